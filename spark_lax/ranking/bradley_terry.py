"""P(left wins) = σ(reliability·(left's score − right's) + position bias), with a tie as half a win for each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# The precisions of the normal priors of a score, a reliability and a position bias.
PRIORS = (1.0, 1.5, 2.0)
MOST_PASSES, _MEMORY = 200, 10
# It stops when no number would move by more than this many of its standard errors.
_SETTLED = 0.02
# Terms are rounded to this, so that they add up exactly, however the rows are split.
_GRID = 2.0**20


class Pairs(NamedTuple):
    """Positions among all items and all workers. Gold has the position after the last worker."""

    left: np.ndarray
    right: np.ndarray
    worker: np.ndarray
    won: np.ndarray
    weight: float


class Point(NamedTuple):
    scores: np.ndarray
    reliability: np.ndarray
    bias: np.ndarray


def chances(point: Point, pairs: Pairs) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Of each comparison: the left's lead, the worker's reliability, the logit, and P(left wins)."""
    lead = point.scores[pairs.left] - point.scores[pairs.right]
    reliability = np.append(point.reliability, 1)[pairs.worker]
    logit = np.clip(reliability * lead + np.append(point.bias, 0)[pairs.worker], -60, 60)
    return lead, reliability, logit, 1 / (1 + np.exp(-logit))


def slopes(point: Point, pairs: Pairs) -> np.ndarray:
    """The loss, and then its slope and its curvature along each number of the point."""
    lead, reliability, logit, chance = chances(point, pairs)
    miss, spread = (chance - pairs.won) * pairs.weight, chance * (1 - chance) * pairs.weight
    items, workers = len(point.scores), len(point.bias)

    def by_item(values: np.ndarray, sign: int) -> np.ndarray:
        values = _exact(values)
        return np.bincount(pairs.left, values, items) + sign * np.bincount(pairs.right, values, items)

    def by_worker(values: np.ndarray) -> np.ndarray:
        return np.bincount(pairs.worker, _exact(values), workers + 1)[:-1]

    loss = _exact((logit * (1 - pairs.won) - np.log(chance)) * pairs.weight).sum()
    slope = by_item(miss * reliability, -1), by_worker(miss * lead), by_worker(miss)
    return np.concatenate(
        [[loss], *slope, by_item(spread * reliability**2, 1), by_worker(spread * lead**2), by_worker(spread)]
    )


def information(point: Point, pairs: Pairs) -> np.ndarray:
    """[left, right]: what the comparisons of two items say about their difference."""
    _, reliability, _, chance = chances(point, pairs)
    items, amount = len(point.scores), _exact(chance * (1 - chance) * reliability**2 * pairs.weight)
    return np.bincount(pairs.left.astype(np.int64) * items + pairs.right, amount, items**2).reshape(items, items)


def fit(total: Callable[[Point], np.ndarray], piece: np.ndarray, votes: np.ndarray) -> tuple[Point, np.ndarray, int]:
    """By L-BFGS; also each number's curvature, and the passes. `total` sums `slopes`, and `piece` joins items.

    The mean reliability of a vote is 1, which fixes the scale, and each piece's mean score is 0.
    """
    items, workers = len(piece), len(votes)
    prior, shares = np.repeat(PRIORS, [items, workers, workers]), votes / votes.sum()

    def point_at(flat: np.ndarray) -> Point:
        scores, offset, bias = np.split(flat, [items, items + workers])
        return Point(scores, 1 + offset, bias)

    def measured(flat: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        loss, slope, curvature = np.split(total(point_at(flat)), [1, 1 + len(flat)])
        return float(loss[0] + prior @ flat**2 / 2), slope + prior * flat, curvature + prior

    def scaled(slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """The slope over the curvature, within both constraints."""
        step, own = slope / curvature, slice(items, items + workers)
        loose = 1 / curvature[:items]
        step[:items] -= loose * (np.bincount(piece, step[:items]) / np.bincount(piece, loose))[piece]
        step[own] -= shares / curvature[own] * (shares @ step[own]) / (shares @ (shares / curvature[own]))
        return step

    flat, passes, history = np.zeros(len(prior)), 1, list[tuple[np.ndarray, np.ndarray]]()
    loss, slope, curvature = measured(flat)
    while passes < MOST_PASSES and np.abs(scaled(slope, curvature) * np.sqrt(curvature)).max() > _SETTLED:
        step, amounts = slope.copy(), []
        for moved, turned in reversed(history):
            amounts.append(moved @ step / (moved @ turned))
            step -= amounts[-1] * turned
        step = scaled(step, curvature)
        if history:
            step *= history[-1][0] @ history[-1][1] / (history[-1][1] @ scaled(history[-1][1], curvature))
        for (moved, turned), amount in zip(history, reversed(amounts), strict=True):
            step += moved * (amount - turned @ step / (moved @ turned))
        # The loss is a sum of rounded terms, so a rise within their noise is none.
        while (tried := measured(flat - step))[0] > loss + 4 * np.sqrt(votes.sum()) / _GRID and passes < MOST_PASSES:
            step, passes = step / 3, passes + 1
        if step @ (slope - tried[1]) > 1e-12:
            history = [*history[1 - _MEMORY :], (-step, tried[1] - slope)]
        flat, (loss, slope, curvature), passes = flat - step, tried, passes + 1
    return point_at(flat.round(8)), curvature, passes


def variances(pairs: np.ndarray) -> np.ndarray:
    """Of each score, from the summed `information`, relative to the mean of all."""
    both = pairs + pairs.T
    covariance = np.linalg.inv(np.diag(both.sum(axis=1) + PRIORS[0]) - both)
    return (np.diag(covariance) - 1 / (PRIORS[0] * len(pairs))).round(12)


def joined(one: np.ndarray, other: np.ndarray, items: int) -> np.ndarray:
    """For each item, the first of the items that these comparisons connect it to."""
    root = np.arange(items)
    while len(one):
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(root, root[root]):
            root = root[root]
        one, other = root[one], root[other]
        one, other = one[one != other], other[one != other]
    return root


def _exact(values: np.ndarray) -> np.ndarray:
    return np.rint(values * _GRID) / _GRID
