"""A group's tasks as bins, from the most to the least positive.

A task's *rank* is twice its quantised score, plus one if its label is positive. Tasks are ordered by
rank and then by a seeded hash; their *key* packs the rank and the top half of that hash into one integer.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

SCORE_STEPS = 2**29
HASH_BITS = 32
LOWEST_HASH = -(2**63)
HIGHEST_RANK = 2 * SCORE_STEPS + 1
# The lowest rank that is positive when nothing constrains the labels.
NEUTRAL_RANK = SCORE_STEPS + 1


class Bin(NamedTuple):
    low_key: int
    # The hash of a bin of one key and hash; otherwise below that of every task with `low_key`.
    low_hash: int
    high_key: int
    tasks: int
    positives: int
    # Sums of quantised scores: of all tasks, and of those whose label is positive.
    scores: int
    positive_scores: int
    # Tasks of at least the neutral rank.
    likely: int


def score_of(key: int | np.ndarray) -> float | np.ndarray:
    return (key >> (HASH_BITS + 1)) / SCORE_STEPS


class Histogram:
    def __init__(self, bins: Iterable[Bin]) -> None:
        self.bins = sorted(bins, reverse=True)
        self.edges = np.cumsum([0, *(each.tasks for each in self.bins)])
        self.size = int(self.edges[-1])
        self.positives = sum(each.positives for each in self.bins)
        self.likely = sum(each.likely for each in self.bins)

    def is_edge(self, taken: int) -> bool:
        return bool(self.edges[np.searchsorted(self.edges, taken)] == taken)

    def bin_at(self, position: float) -> int:
        return min(max(int(self.edges.searchsorted(position, "right")) - 1, 0), len(self.bins) - 1)

    def score_at(self, position: float) -> float:
        """Exact at both ends of a bin, and so everywhere in a bin of one score; else interpolated."""
        at = self.bin_at(position)
        found = self.bins[at]
        high, low = float(score_of(found.high_key)), float(score_of(found.low_key))
        inside = min(max(int(position) - int(self.edges[at]), 0), found.tasks - 1)
        return high + (low - high) * inside / max(found.tasks - 1, 1)

    def gain(self, taken: int) -> float:
        """Σ (2·score − 1) over the first tasks."""
        return 2 * float(np.interp(taken, self.edges, self._scores)) - taken

    @property
    def gain_now(self) -> float:
        return 2 * sum(each.positive_scores for each in self.bins) / SCORE_STEPS - self.positives

    def flips(self, taken: int) -> int:
        kept = float(np.interp(taken, self.edges, self._positives))
        return round(taken + self.positives - 2 * kept)

    def around(self, taken: int, tasks: int) -> list[Bin]:
        """The bin that holds a cut, and its neighbours while all together have no more than `tasks`."""
        at = self.bin_at(taken)
        reach = (tasks - self.bins[at].tasks) // 2
        first = min(int(np.searchsorted(self.edges, self.edges[at] - reach)), at)
        end = max(int(np.searchsorted(self.edges, self.edges[at + 1] + reach, "right")) - 1, at + 1)
        return self.bins[first:end]

    def refined(self, low_key: int, high_key: int, finer: Iterable[Bin]) -> Histogram:
        return Histogram([*(each for each in self.bins if not low_key <= each.low_key <= high_key), *finer])

    @cached_property
    def _scores(self) -> np.ndarray:
        return np.cumsum([0.0, *(each.scores / SCORE_STEPS for each in self.bins)])

    @cached_property
    def _positives(self) -> np.ndarray:
        return np.cumsum([0, *(each.positives for each in self.bins)])
