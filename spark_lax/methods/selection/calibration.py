"""Calibration on held-out gold, shrunk toward the method's own tempering so that a few tasks cannot move it far."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from spark_lax.core.exact import quantise
from spark_lax.core.probabilities import Calibration, probabilities
from spark_lax.core.vote import Decision

_GRID = np.array(list(product(np.arange(-12, 9) * np.log(2) / 3, (0.0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6))))
GRID_SIZE = len(_GRID)
# The prior's standard deviations: of the logarithm of the scale, and of the doubt.
_SPREAD = np.array([0.7, 0.15])


@dataclass(frozen=True)
class Evidence:
    """The log loss of each calibration around `start`. It adds up over batches."""

    start: Calibration
    loss: np.ndarray

    @property
    def calibration(self) -> Calibration:
        """The mean of the posterior."""
        cost = self.loss + (((_GRID - [0, self.start.doubt]) / _SPREAD) ** 2).sum(axis=1) / 2
        stretch, doubt = np.average(_GRID, axis=0, weights=np.exp(cost.min() - cost))
        return replace(
            self.start, scale=round(self.start.scale * float(np.exp(stretch)), 6), doubt=round(float(doubt), 6)
        )


def losses(decision: Decision, right: np.ndarray, classes: int, start: Calibration) -> np.ndarray:
    def loss(stretch: float, doubt: float) -> float:
        tried = replace(start, scale=start.scale * np.exp(stretch), doubt=doubt)
        confidence = probabilities(decision, classes, tried)[0][decision.winner]
        return quantise(-np.log(np.maximum(np.where(right, confidence, 1 - confidence), 1e-9))).sum()

    return np.array([loss(*each) for each in _GRID])
