"""The model, and the sums that fitting it needs.

P(left wins) = σ(reliability · (left's score − right's score) + position bias), with a tie as half a win for each.

A worker with few comparisons has traits that are known only roughly. Fitting them as if they were exact inflates the
scores (Neyman and Scott's problem), so the loss is averaged over a normal posterior of each worker's traits.
"""

from typing import NamedTuple

import numpy as np

from spark_lax.ranking.comparisons import Comparisons

# Terms are rounded to this, so that they add up exactly, however the rows are split.
GRID = 2.0**20


class Point(NamedTuple):
    scores: np.ndarray
    # By worker: the posterior means, and the variances unless the traits count as exact.
    reliability: np.ndarray
    bias: np.ndarray
    reliability_variance: np.ndarray | None = None
    bias_variance: np.ndarray | None = None


class Terms(NamedTuple):
    """One value for each comparison."""

    # The left item's score less the right one's.
    lead: np.ndarray
    reliability: np.ndarray
    reliability_variance: np.ndarray | float
    logit_variance: np.ndarray | float
    loss: np.ndarray
    # The loss's first and second derivative by the logit.
    residual: np.ndarray
    weight: np.ndarray


class Derivatives(NamedTuple):
    """Of the loss of the data: a row of slopes and a row of curvatures for each kind of parameter."""

    loss: float
    scores: np.ndarray
    reliability: np.ndarray
    bias: np.ndarray


def terms(point: Point, comparisons: Comparisons) -> Terms:
    """Gold counts as a worker with a reliability of 1 and no bias."""
    worker = comparisons.worker
    lead = point.scores[comparisons.left] - point.scores[comparisons.right]
    reliability = np.append(point.reliability, 1)[worker]
    logit = reliability * lead + np.append(point.bias, 0)[worker]
    loss, chance = _loss_and_chance(logit, comparisons.won)
    if point.reliability_variance is None or point.bias_variance is None:
        return Terms(lead, reliability, 0.0, 0.0, loss, chance - comparisons.won, chance * (1 - chance))

    # Gauss-Hermite quadrature with three nodes.
    reliability_variance = np.append(point.reliability_variance, 0)[worker]
    logit_variance = reliability_variance * lead**2 + np.append(point.bias_variance, 0)[worker]
    reach = np.sqrt(3 * logit_variance + 1e-8)
    loss_below, chance_below = _loss_and_chance(logit - reach, comparisons.won)
    loss_above, chance_above = _loss_and_chance(logit + reach, comparisons.won)
    return Terms(
        lead=lead,
        reliability=reliability,
        reliability_variance=reliability_variance,
        logit_variance=logit_variance,
        loss=(loss_below + 4 * loss + loss_above) / 6,
        residual=(chance_below + 4 * chance + chance_above) / 6 - comparisons.won,
        weight=(chance_above - chance_below) / (2 * reach),
    )


def derivatives(point: Point, comparisons: Comparisons) -> Derivatives:
    items = len(point.scores)
    workers = len(point.bias)

    def by_item(values: np.ndarray, sign_on_the_right: int) -> np.ndarray:
        values = _on_grid(values)
        on_the_left = np.bincount(comparisons.left, values, items)
        return on_the_left + sign_on_the_right * np.bincount(comparisons.right, values, items)

    def by_worker(values: np.ndarray) -> np.ndarray:
        return np.bincount(comparisons.worker, _on_grid(values), workers + 1)[:workers]

    row = terms(point, comparisons)
    lead_slope = row.residual * row.reliability
    lead_curvature = row.weight * row.reliability**2
    if point.reliability_variance is not None:
        lead_slope += row.weight * row.reliability_variance * row.lead
        lead_curvature += row.weight * row.reliability_variance
    return Derivatives(
        loss=_on_grid(row.loss).sum(),
        scores=np.array([by_item(lead_slope, -1), by_item(lead_curvature, 1)]),
        reliability=np.array([by_worker(row.residual * row.lead), by_worker(row.weight * row.lead**2)]),
        bias=np.array([by_worker(row.residual), by_worker(row.weight)]),
    )


def _loss_and_chance(logit: np.ndarray, won: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    logit = np.clip(logit, -200, 200)
    chance = 1 / (1 + np.exp(-logit))
    return logit * (1 - won) - np.log(chance), chance


def _on_grid(values: np.ndarray) -> np.ndarray:
    return np.rint(values * GRID) / GRID
