"""How many tasks of each group to label positive.

The aim is the largest Σ (2·score − 1)·label with all groups' rates in a band [m, m + ε]. That is concave in the band's
floor m, so bisection finds m. Whole numbers of tasks are then chosen inside the band, in exact fractions.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeVar

from spark_lax.fairness.parity.histogram import Histogram

# Rounding costs most in the smallest groups, so bands that suit this many of them exactly are tried too.
_GROUPS_TO_SUIT = 6
_BISECTIONS = 48

Number = TypeVar("Number", int, float, Fraction)


def gap_of(counts: Sequence[int], groups: Sequence[Histogram]) -> Fraction:
    rates = _rates(counts, groups)
    return max(rates) - min(rates)


def reachable(epsilon: float, size: int) -> Fraction:
    """ε as it was written (0.3 is 3/10), or one task of a group of that size if that is more."""
    return max(Fraction(repr(float(epsilon))), Fraction(1, size))


def limit_of_large(epsilon: float, groups: Sequence[Histogram]) -> tuple[Fraction, list[int]]:
    """The finest limit, down to ε, that two groups or more can meet; and the indices of those groups."""
    second_largest = sorted(group.size for group in groups)[-2]
    width = reachable(epsilon, second_largest)
    return width, [index for index, group in enumerate(groups) if group.size * width >= 1]


def fair_counts(groups: Sequence[Histogram], epsilon: float) -> list[int] | None:
    """None where the labels already meet ε. A group too small for it comes within one of its tasks of all others."""
    width, large = limit_of_large(epsilon, groups)
    large_groups = [groups[index] for index in large]
    current = [group.positives for group in groups]
    current_of_large = {index: current[index] for index in large}
    large_meet_limit = gap_of(list(current_of_large.values()), large_groups) <= width
    if large_meet_limit and _add_small_groups(groups, current_of_large, wanted=current) == current:
        return None
    best_of_large = dict(zip(large, best_counts(large_groups, width), strict=True))
    return _add_small_groups(groups, best_of_large, wanted=[group.likely for group in groups])


def best_counts(groups: Sequence[Histogram], width: Fraction) -> list[int]:
    """The counts with the highest gain whose rates fit in a band of this width. Fewer flips break a tie."""
    likely = [group.likely for group in groups]
    if gap_of(likely, groups) <= width:
        return likely
    best_floor = Fraction(_best_floor(groups, float(width)))
    floors = {best_floor}
    for group in sorted(groups, key=lambda group: group.size)[:_GROUPS_TO_SUIT]:
        for offset in (0, width):
            edge = (best_floor + offset) * group.size
            floors.add(Fraction(math.floor(edge), group.size) - offset)
            floors.add(Fraction(math.ceil(edge), group.size) - offset)

    def utility(counts: list[int]) -> tuple[float, int, list[int]]:
        gain = sum(group.gain(count) for group, count in zip(groups, counts, strict=True))
        flips = sum(group.flips(count) for group, count in zip(groups, counts, strict=True))
        return round(gain, 6), -flips, counts

    candidates = [_counts_in_band(groups, _clamp(floor, Fraction(0), 1 - width), width) for floor in floors]
    return max(candidates, key=utility)


def thresholds(groups: Sequence[Histogram], counts: Sequence[int]) -> list[float]:
    """For each group, a score between its last positive task and its first negative one.

    Within that freedom they are moved until Σ π·(2·threshold − 1) = 0, where π is a group's share of the tasks. For two
    groups that gives the ½ ± β / (2π) of Singer et al. Whole tasks can leave the sum short by one task's step.
    """
    ranges = []
    for group, count in zip(groups, counts, strict=True):
        above = group.score_at(count - 1) if count else max(1.0, group.score_at(0))
        below = group.score_at(count) if count < group.size else 0.0
        ranges.append((below, above))
    rates = _rates(counts, groups)
    lowest_rate = min(rates)
    highest_rate = max(rates)
    chosen = [_clamp(0.5, below, above) for below, above in ranges]
    excess = sum(group.size * (threshold - 0.5) for group, threshold in zip(groups, chosen, strict=True))
    # Groups whose count was moved go first. One that was not may shift only if it lies on the band's edge.
    for index in sorted(range(len(groups)), key=lambda index: counts[index] == groups[index].likely):
        group = groups[index]
        may_fall = counts[index] > group.likely or rates[index] == lowest_rate
        may_rise = counts[index] < group.likely or rates[index] == highest_rate
        wanted = _clamp(chosen[index] - excess / group.size, 0 if may_fall else 0.5, 1 if may_rise else 0.5)
        moved = _clamp(wanted, *ranges[index])
        excess += group.size * (moved - chosen[index])
        chosen[index] = moved
    return chosen


def _add_small_groups(groups: Sequence[Histogram], counts_of_large: dict[int, int], wanted: Sequence[int]) -> list[int]:
    """Gives each remaining group, the largest first, the count nearest to `wanted` that is within one task of all."""
    counts = dict(counts_of_large)
    rates = [Fraction(count, groups[index].size) for index, count in counts.items()]
    low = min(rates)
    high = max(rates)
    small = [index for index in range(len(groups)) if index not in counts]
    for index in sorted(small, key=lambda index: -groups[index].size):
        size = groups[index].size
        counts[index] = _clamp(wanted[index], math.ceil(high * size) - 1, math.floor(low * size) + 1)
        low = min(low, Fraction(counts[index], size))
        high = max(high, Fraction(counts[index], size))
    return [counts[index] for index in range(len(groups))]


def _counts_in_band(groups: Sequence[Histogram], floor: Fraction, width: Fraction) -> list[int]:
    return [
        _clamp(group.likely, math.ceil(floor * group.size), math.floor((floor + width) * group.size))
        for group in groups
    ]


def _best_floor(groups: Sequence[Histogram], width: float) -> float:
    rates = [group.likely / group.size for group in groups]
    low = min(rates)
    high = max(rates) - width
    for _ in range(_BISECTIONS):
        floor = (low + high) / 2
        slope = 0.0
        for group, rate in zip(groups, rates, strict=True):
            rate_in_band = _clamp(rate, floor, floor + width)
            if rate_in_band != rate:
                slope += group.size * (2 * group.score_at(rate_in_band * group.size) - 1)
        if slope > 0:
            low = floor
        else:
            high = floor
    return (low + high) / 2


def _rates(counts: Sequence[int], groups: Sequence[Histogram]) -> list[Fraction]:
    return [Fraction(count, group.size) for count, group in zip(counts, groups, strict=True)]


def _clamp(value: Number, low: Number, high: Number) -> Number:
    return min(max(value, low), high)
