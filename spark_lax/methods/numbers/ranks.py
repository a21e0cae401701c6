"""Only the order of a rating's levels counts, so levels that are unevenly spaced are replaced by their ranks."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from spark_lax.core.arrays import to_numpy
from spark_lax.core.counts import Counts, WorkerCounts, only_totals
from spark_lax.core.passes import Passes
from spark_lax.core.value_shard import ValueShard

# A slip, such as 99 on a scale of 1 to 5, lies this many times further from the scale than the scale is long...
_FAR = 12.0
# ...and fewer than this share of its votes are in the middle of a task that has others.
_SELDOM = 0.05
_SMALLEST_STEP = 1e-4
_LARGEST_LEVEL = 1e9


@dataclass(frozen=True)
class Ranks:
    # In rising order. With none, every value stands for itself.
    levels: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def of_values(self, values: np.ndarray) -> np.ndarray:
        """A value beyond the levels goes on at the last step's pace, so a slip stays an outlier."""
        if not len(self.levels):
            return values
        below = np.minimum(values - self.levels[0], 0) / (self.levels[1] - self.levels[0])
        above = np.maximum(values - self.levels[-1], 0) / (self.levels[-1] - self.levels[-2])
        return np.interp(values, self.levels, self._ranks) + below + above

    def values_of(self, ranks: np.ndarray) -> np.ndarray:
        return np.interp(ranks, self._ranks, self.levels) if len(self.levels) else ranks

    @property
    def _ranks(self) -> np.ndarray:
        return np.arange(1, len(self.levels) + 1)


def find_ranks(passes: Passes) -> Ranks:
    levels = passes.gather(_voted_levels, None, lambda parts: np.unique(np.concatenate(parts)))
    if _is_even(levels):
        return Ranks()
    totals = passes.total(partial(_uses_of_levels, levels)).totals
    is_backed = totals["middle_votes"] > _SELDOM * totals["votes"]
    if is_backed.sum() < 2:
        # In so small a table, start from the two levels that are nearest to each other.
        nearest = np.argmin(np.diff(levels))
        is_backed[nearest : nearest + 2] = True
    scale = _without_slips(levels, is_backed)
    return Ranks() if _is_even(scale) else Ranks(scale)


def _without_slips(levels: np.ndarray, is_backed: np.ndarray) -> np.ndarray:
    """The levels that votes agree on, and all that can be reached from them by steps that are not far too long."""
    backed = np.flatnonzero(is_backed)
    first = backed[0]
    last = backed[-1]
    while True:
        reach = _FAR * (levels[last] - levels[first])
        if first > 0 and levels[first] - levels[first - 1] <= reach:
            first -= 1
        elif last + 1 < len(levels) and levels[last + 1] - levels[last] <= reach:
            last += 1
        else:
            return levels[first : last + 1]


def _is_even(levels: np.ndarray) -> bool:
    """Levels of an extreme size do not count as even, as sums of them would be lost in rounding."""
    steps = np.diff(levels)
    if not len(steps):
        return True
    is_ordinary = steps.min() >= _SMALLEST_STEP and np.abs(levels).max() <= _LARGEST_LEVEL
    return bool(is_ordinary and np.ptp(steps) <= 1e-6 * steps.min())


def _voted_levels(shard: ValueShard, _: WorkerCounts) -> np.ndarray:
    return to_numpy(shard.answers)[np.unique(shard.label)]


def _uses_of_levels(levels: np.ndarray, shard: ValueShard, _: WorkerCounts) -> Counts:
    level = np.searchsorted(levels, to_numpy(shard.answers))[shard.label]
    lower = level[shard.starts[:-1] + (shard.sizes - 1) // 2]
    upper = level[shard.starts[:-1] + shard.sizes // 2]
    is_middle = ((lower == upper) & (shard.sizes > 1))[shard.task] & (level == lower[shard.task])
    return only_totals(
        votes=np.bincount(level, minlength=len(levels)), middle_votes=np.bincount(level, is_middle, len(levels))
    )
