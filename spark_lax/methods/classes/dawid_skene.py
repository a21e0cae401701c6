"""Dawid and Skene (1979), and with a prior, LFC (Raykar et al. 2010)."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import WorkerCounts
from spark_lax.core.probabilities import Calibration
from spark_lax.methods.base import setting
from spark_lax.methods.classes.base import Tempering
from spark_lax.methods.classes.confusion import ConfusionMethod, crowd_cells, normalised, shrunk, worker_cells
from spark_lax.require import require_number

# Keeps logarithms finite, and gives a worker with no votes the crowd's matrix.
_TRACE = 0.01


@dataclass(frozen=True, kw_only=True)
class DawidSkene(ConfusionMethod):
    """EM on a free confusion matrix per worker.

    `smoothing` is a Dirichlet prior: that many votes are added to each wrong answer's cell,
    and twice as many to the right one's.
    """

    name = "dawid-skene"
    tempering = Tempering(Calibration(1.0, 0.1, 0.2), Calibration(0.7, 0.1, 1.0))

    smoothing: float = setting(0.0, "the Dirichlet prior; 1 gives LFC")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("smoothing", self.smoothing, 0, 1e9)

    def confusion(self, counts: WorkerCounts) -> np.ndarray:
        right_twice = 1 + np.eye(counts.vocabulary.class_count)
        crowd = normalised(crowd_cells(counts) + right_twice)
        return shrunk(worker_cells(counts) + self.smoothing * right_twice, crowd, _TRACE)
