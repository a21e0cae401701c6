"""How often workers tick a class that is there, and leave one out that is not."""

from typing import NamedTuple

import numpy as np

from spark_lax.core.counts import CELLS, VOTES, WorkerCounts
from spark_lax.core.special import logit

# How firmly a worker's rates, and a class's, are held at the crowd's, in votes.
_WORKER_STRENGTH = 4.0
CLASS_STRENGTH = 20.0
_RATE_OF_A_NEW_CROWD = 0.75


class Rates(NamedTuple):
    """Both have the sensitivity in their first row, and the specificity in their second."""

    of_workers: np.ndarray
    # The factor by which each class changes the odds of a worker's rates.
    class_odds: np.ndarray


def rates_of(counts: WorkerCounts) -> Rates:
    crowd = counts.totals["workers"]
    class_count = counts.totals["fitted_classes"] / crowd[VOTES]
    usual = _shrunk(crowd[None, CELLS:], crowd[:1] * class_count, np.array(_RATE_OF_A_NEW_CROWD), _WORKER_STRENGTH)
    class_strength = float(counts.totals.get("class_strength", CLASS_STRENGTH))
    of_classes = _shrunk(counts.totals["by_class"], crowd[VOTES], usual, class_strength)
    of_workers = _shrunk(counts.rows[:, CELLS:], counts.votes * class_count, usual, _WORKER_STRENGTH)
    return Rates(of_workers, np.exp(logit(of_classes) - logit(usual)))


def class_frequencies(counts: WorkerCounts) -> np.ndarray:
    """The share of the tasks that have each class."""
    tasks_with_class = counts.totals["classes"]
    tasks = counts.totals["sizes"].sum()
    usual = (tasks_with_class.sum() + 1) / (tasks * len(tasks_with_class) + 2)
    return (tasks_with_class + _WORKER_STRENGTH * usual) / (tasks + _WORKER_STRENGTH)


def _shrunk(cells: np.ndarray, decisions: np.ndarray, toward: np.ndarray, strength: float) -> np.ndarray:
    """`decisions` is how often a class could have been ticked."""
    hits, true, ticks = cells.T
    absent = decisions - true
    right = np.array([hits, absent - (ticks - hits)])
    tried = np.array([true, absent])
    return np.clip((right + strength * toward) / (tried + strength), 1e-6, 1 - 1e-6)
