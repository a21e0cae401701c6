"""A group's tasks as bins, from the most to the least positive.

Tasks are ordered by their rank (see `fairness.scores`) and then by a seeded hash. A task's *key* packs the rank and the
top half of that hash into one integer. A *count* is a number of tasks from the top, which are to be labelled positive.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_lax.fairness.scores import SCORE_STEPS

HASH_BITS = 32
LOWEST_HASH = -(2**63)
HIGHEST_RANK = 2 * SCORE_STEPS + 1
# The lowest rank that is positive when nothing constrains the labels.
NEUTRAL_RANK = SCORE_STEPS + 1


class Bin(NamedTuple):
    low_key: int
    # In a bin of one task, its hash. Otherwise a hash below that of every task with `low_key`.
    low_hash: int
    high_key: int
    tasks: int
    positives: int
    # Sums of scores in steps: of all tasks, and of those whose label is positive.
    scores: int
    positive_scores: int
    # Tasks of at least the neutral rank.
    likely: int


def score_of(key: int) -> float:
    return (key >> (HASH_BITS + 1)) / SCORE_STEPS


class Histogram:
    def __init__(self, bins: Iterable[Bin]) -> None:
        self.bins = sorted(bins, reverse=True)
        self.edges = np.cumsum([0, *(bin.tasks for bin in self.bins)])
        self.size = int(self.edges[-1])
        self.positives = sum(bin.positives for bin in self.bins)
        self.likely = sum(bin.likely for bin in self.bins)

    def is_edge(self, count: int) -> bool:
        return bool(self.edges[np.searchsorted(self.edges, count)] == count)

    def bin_at(self, position: float) -> int:
        """The index of the bin that holds the task at this position from the top."""
        index = int(self.edges.searchsorted(position, "right")) - 1
        return min(max(index, 0), len(self.bins) - 1)

    def score_at(self, position: float) -> float:
        """Exact at both ends of a bin, and interpolated between them."""
        index = self.bin_at(position)
        bin = self.bins[index]
        high = score_of(bin.high_key)
        low = score_of(bin.low_key)
        offset = min(max(int(position) - int(self.edges[index]), 0), bin.tasks - 1)
        return high + (low - high) * offset / max(bin.tasks - 1, 1)

    def gain(self, count: int) -> float:
        """Σ (2·score − 1) over the top tasks: the expected number of right labels, up to a constant."""
        return 2 * float(np.interp(count, self.edges, self._cumulative_scores)) - count

    @property
    def current_gain(self) -> float:
        """The same sum over the tasks that are labelled positive now."""
        return 2 * sum(bin.positive_scores for bin in self.bins) / SCORE_STEPS - self.positives

    def flips(self, count: int) -> int:
        staying_positive = float(np.interp(count, self.edges, self._cumulative_positives))
        return round(count + self.positives - 2 * staying_positive)

    def bins_around(self, count: int, most_tasks: int) -> list[Bin]:
        """The bin in which a count ends, and its neighbours while all together have no more than `most_tasks`."""
        index = self.bin_at(count)
        reach = (most_tasks - self.bins[index].tasks) // 2
        first = int(np.searchsorted(self.edges, self.edges[index] - reach))
        end = int(np.searchsorted(self.edges, self.edges[index + 1] + reach, "right")) - 1
        return self.bins[min(first, index) : max(end, index + 1)]

    def with_finer_bins(self, low_key: int, high_key: int, finer: Iterable[Bin]) -> Histogram:
        outside = [bin for bin in self.bins if not low_key <= bin.low_key <= high_key]
        return Histogram([*outside, *finer])

    @cached_property
    def _cumulative_scores(self) -> np.ndarray:
        return np.cumsum([0.0, *(bin.scores / SCORE_STEPS for bin in self.bins)])

    @cached_property
    def _cumulative_positives(self) -> np.ndarray:
        return np.cumsum([0, *(bin.positives for bin in self.bins)])
