"""How often each item beat each other one, with intervals that take tasks as the sample."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lax import limits
from spark_lax.core.intervals import wilson
from spark_lax.ranking.comparisons import Comparisons, sparse_sums


class PairSums(NamedTuple):
    """[item, other]: sums over the tasks in which they met n times, and the item won y times, a tie being half."""

    tasks: sparse.csr_array
    n: sparse.csr_array
    y: sparse.csr_array
    ties: sparse.csr_array
    nn: sparse.csr_array
    ny: sparse.csr_array
    yy: sparse.csr_array


def best_items(scores: np.ndarray) -> np.ndarray:
    """Whether each item is among those whose pairs are listed."""
    is_listed = np.zeros(len(scores), bool)
    is_listed[np.argsort(-scores, kind="stable")[: limits.JOINT_ITEMS]] = True
    return is_listed


def pair_sums(is_listed: np.ndarray, workers: int, comparisons: Comparisons) -> PairSums:
    """Only for an item below the other."""
    items = len(is_listed)
    votes = comparisons.take(
        is_listed[comparisons.left] & is_listed[comparisons.right] & (comparisons.worker < workers)
    )
    pair, won = votes.by_pair(items)
    cells, cell = np.unique(votes.units.astype(np.int64) * items**2 + pair, return_inverse=True)
    item, other = np.divmod(cells % items**2, items)
    n, y, ties = (np.bincount(cell, values, len(cells)) for values in (np.ones(len(won)), won, won == 0.5))
    by_cell = [np.ones(len(cells)), n, y, ties, n * n, n * y, y * y]
    return PairSums(*(sparse_sums(values, item, other, (items, items)) for values in by_cell))


def win_rates(sums: PairSums) -> pa.Table:
    """A row for each two items that met, in both orders. `item` and `other` are positions."""
    item, other = sums.tasks.nonzero()
    tasks, n, y, ties, nn, ny, yy = (matrix[item, other] if len(item) else np.zeros(0) for matrix in sums)
    rate = y / n
    variance = np.maximum(yy - 2 * rate * ny + rate**2 * nn, 0) / n**2 * tasks / np.maximum(tasks - 1, 1)
    # If a task's comparisons always agreed, they would be worth Kish's number of coin tosses. They are worth more as
    # far as the variance is lower than that of such tosses. One more toss on each side keeps a few tasks from ruling.
    tosses = n**2 / nn
    effective = tosses * (tosses * rate * (1 - rate) + 1) / (tosses**2 * variance + 1)
    low, high = np.clip(wilson(rate * effective, effective), 0, 1)
    wins = y - ties / 2
    losses = n - ties - wins

    def counts(of_item: np.ndarray, of_other: np.ndarray) -> np.ndarray:
        return np.concatenate([of_item, of_other]).astype(np.int64)

    return pa.table(
        {
            "item": counts(item, other),
            "other": counts(other, item),
            "win_rate": np.concatenate([rate, 1 - rate]),
            "low": np.concatenate([low, 1 - high]),
            "high": np.concatenate([high, 1 - low]),
            "wins": counts(wins, losses),
            "ties": counts(ties, ties),
            "losses": counts(losses, wins),
            "tasks": counts(tasks, tasks),
        }
    )
