"""The Bayesian vote of Singer et al.: P(Y | votes, X, A)."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import WorkerCounts
from spark_lax.core.probabilities import Calibration
from spark_lax.methods.base import setting
from spark_lax.methods.classes.confusion import normalised, shrunk, worker_cells
from spark_lax.methods.classes.la_confusion import LaConfusion
from spark_lax.require import require_number


@dataclass(frozen=True, kw_only=True)
class Bayes(LaConfusion):
    """A confusion matrix per worker and group (A), and a class prior per group or per task (X).

    Each group's matrix and prior are shrunk, by `group_strength` votes or tasks, toward those of all groups.
    """

    name = "bayes"
    takes_prior = False
    by_group = True

    group_strength: float = setting(20.0, "shrinkage of a group toward all groups")
    max_iterations: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("group_strength", self.group_strength, 0.001, 1e9)

    def tempered(self, is_panel: bool, has_groups: bool) -> Calibration:
        """Even doubt makes sure negatives look like missed positives, which skews the groups' expected error rates."""
        return Calibration(1.0, 0.02, 0.05) if has_groups and not is_panel else self.tempering[is_panel]

    def confusion(self, counts: WorkerCounts) -> np.ndarray:
        overall = super().confusion(counts)
        return shrunk(worker_cells(counts), overall, self.group_strength) if counts.vocabulary.groups else overall

    def class_prior(self, counts: WorkerCounts) -> np.ndarray:
        tasks = counts.totals["classes"]
        overall = normalised(tasks.sum(axis=0, keepdims=True) + 1)
        return shrunk(tasks, overall, self.group_strength) if counts.vocabulary.groups else overall
