"""Multi-annotator competence estimation (Hovy et al. 2013)."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import WorkerCounts
from spark_lax.core.special import expected_log
from spark_lax.methods.classes.confusion import ConfusionMethod, normalised, worker_cells

# The priors of the variational fit: Beta on knowing, and Dirichlet on what a worker answers otherwise.
_KNOWING, _HABIT = 0.5, 10.0
_ROUNDS = 12


@dataclass(frozen=True, kw_only=True)
class Mace(ConfusionMethod):
    """A worker knows the truth with probability θ, and otherwise answers from a habit ξ of their own.

    P(answer | truth) = θ·[answer = truth] + (1 − θ)·ξ(answer), and all classes are equally likely. Both follow from a
    worker's expected confusion counts, so they are fitted without a further pass.
    """

    name = "mace"
    stops_early = True

    max_iterations: int = 30

    def confusion(self, known: WorkerCounts) -> np.ndarray:
        cells = worker_cells(known).sum(axis=1)
        right, answers = np.diagonal(cells, axis1=1, axis2=2), cells.sum(axis=1)
        knew = np.maximum(right - (answers - right) / max(cells.shape[1] - 1, 1), right / 10)
        for _ in range(_ROUNDS):
            guessed = answers - knew
            both = np.exp(expected_log(np.stack([knew.sum(axis=1), guessed.sum(axis=1)], axis=1) + _KNOWING))
            knowing, habit = both[:, :1], both[:, 1:] * np.exp(expected_log(guessed + _HABIT))
            knew = right * knowing / (knowing + habit)
        return normalised(knowing[:, :, None] * np.eye(cells.shape[1]) + habit[:, None])[:, None]

    def class_prior(self, known: WorkerCounts) -> np.ndarray:
        return normalised(np.ones_like(known.totals["classes"]))
