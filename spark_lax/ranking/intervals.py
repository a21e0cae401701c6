"""Intervals of scores and of ranks, from the scores' covariance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

_MISS = 0.05
# Below this, Student's quantile is so large that an interval would say nothing. A warning names such data.
_FEWEST_DEGREES = 2


@dataclass(frozen=True, kw_only=True)
class Uncertainty:
    """A covariance is a matrix or, where the items are too many, its diagonal. The wider interval of the two holds."""

    # Where the intervals are centred.
    centre: np.ndarray
    # By the model, which takes the comparisons as independent.
    model: np.ndarray
    # The sandwich estimate with tasks as clusters, and the effective number of tasks behind each item.
    clustered: np.ndarray | None = None
    tasks: np.ndarray | None = None
    # The variance of a factor that would stretch all scores alike, and so leaves their order alone.
    scale_variance: float = 0.0

    def score_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        margin = np.hypot(self._score_margins(_MISS), ndtri(_MISS / 2) * np.sqrt(self.scale_variance) * self.centre)
        return self.centre - margin, self.centre + margin

    def is_order_clear(self) -> bool:
        """Whether the scores differ by far more than their noise."""
        z_scores = ndtri(_MISS / 2) * self.centre / np.maximum(self._score_margins(_MISS), 1e-9)
        return bool(z_scores @ z_scores > 2 * len(z_scores) + 50)

    def difference_margins(self, miss: float = _MISS) -> np.ndarray:
        """[item, item]: half the width of the interval of their difference. It needs whole matrices."""
        if self.clustered is None or self.tasks is None:
            return _margins(miss, _of_differences(self.model), None, None)
        tasks = np.minimum.outer(self.tasks, self.tasks)
        return _margins(miss, _of_differences(self.model), _of_differences(self.clustered), tasks)

    def rank_bounds(self, piece: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An item's rank is bounded by the items that are surely better and surely worse (Mogstad et al. 2024).

        Bonferroni's correction over its differences to the others makes each item's own interval hold at 95%.
        """
        items = len(self.centre)
        miss = _MISS / (items - 1)
        if self.model.ndim == 2:
            beats = self.centre[:, None] - self.centre > self.difference_margins(miss)
            beats &= piece[:, None] == piece
            return 1 + beats.sum(axis=0), items - beats.sum(axis=1)

        margin = self._score_margins(miss)
        # Lifting each component above the one before lets one sorted array serve them all.
        lift = piece * (np.ptp(self.centre) + 2 * margin.max() + 1)
        low = self.centre - margin + lift
        high = self.centre + margin + lift
        sizes = np.bincount(piece)
        ends = np.cumsum(sizes)
        better = ends[piece] - np.searchsorted(np.sort(low), high, "right")
        worse = np.searchsorted(np.sort(high), low, "left") - (ends - sizes)[piece]
        return 1 + better, items - worse

    def _score_margins(self, miss: float) -> np.ndarray:
        clustered = None if self.clustered is None else _diagonal(self.clustered)
        return _margins(miss, _diagonal(self.model), clustered, self.tasks)


def _margins(miss: float, model: np.ndarray, clustered: np.ndarray | None, tasks: np.ndarray | None) -> np.ndarray:
    margins = -ndtri(miss / 2) * np.sqrt(np.maximum(model, 0))
    if clustered is None or tasks is None:
        return margins
    degrees = np.maximum(tasks - 1, _FEWEST_DEGREES).round(1)
    distinct, position = np.unique(degrees, return_inverse=True)
    quantile = -stdtrit(distinct, miss / 2)[position].reshape(degrees.shape)
    by_tasks = quantile * np.sqrt(np.maximum(clustered, 0) * (degrees + 1) / degrees)
    # One task cannot show how tasks vary.
    return np.where(tasks > 1, np.maximum(margins, by_tasks), margins)


def _diagonal(covariance: np.ndarray) -> np.ndarray:
    return covariance if covariance.ndim == 1 else np.diag(covariance)


def _of_differences(covariance: np.ndarray) -> np.ndarray:
    variances = np.diag(covariance)
    return variances[:, None] + variances - 2 * covariance
