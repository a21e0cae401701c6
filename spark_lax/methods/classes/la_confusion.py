"""LA-confusion: a confusion matrix per worker, from a few parallel passes."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import WorkerCounts
from spark_lax.methods.base import setting
from spark_lax.methods.classes.confusion import ConfusionMethod, crowd_cells, normalised, shrunk, worker_cells
from spark_lax.require import require_number


@dataclass(frozen=True, kw_only=True)
class LaConfusion(ConfusionMethod):
    """A worker is expected to err as the crowd does, at the rate that their own accuracy implies.

    Their accuracy is shrunk toward the crowd's by `accuracy_strength` votes, and each row of their
    matrix toward that expectation by `confusion_strength` votes.
    """

    name = "la-confusion"
    takes_prior = True
    stops_early = True

    confusion_strength: float = setting(10.0, "shrinkage of a matrix, in votes")
    accuracy_strength: float = setting(4.0, "shrinkage of an accuracy, in votes")
    max_iterations: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("confusion_strength", self.confusion_strength, 0.001, 1e9)
        require_number("accuracy_strength", self.accuracy_strength, 0.001, 1e9)

    def confusion(self, counts: WorkerCounts) -> np.ndarray:
        identity = np.eye(counts.vocabulary.class_count)
        crowd = normalised(crowd_cells(counts).sum(axis=0) + (identity + 1 / len(identity)) / 2)
        crowd_votes, crowd_agreed = counts.totals["workers"][:2]
        crowd_accuracy = (crowd_agreed + 1.5) / (crowd_votes + 2)
        accuracy = (counts.agreed + self.accuracy_strength * crowd_accuracy) / (counts.votes + self.accuracy_strength)
        odds_ratio = accuracy / (1 - accuracy) * (1 - crowd_accuracy) / crowd_accuracy
        expected = normalised(crowd * (1 + identity * (odds_ratio[:, None, None] - 1)))
        return shrunk(worker_cells(counts).sum(axis=1), expected, self.confusion_strength)[:, None]
