"""How many tasks of each group to label positive.

The aim is the largest Σ (2·score − 1)·label with all groups' rates in a band [m, m + ε]. That is concave
in m, so bisection finds m; whole numbers of tasks are then chosen inside the band, in exact fractions.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from spark_lax.fairness.histogram import Histogram

# Rounding costs most in the smallest groups, so bands that suit them exactly are tried too.
_GROUPS_TO_SUIT = 6


def gap_of(taken: Sequence[int], groups: Sequence[Histogram]) -> Fraction:
    rates = [Fraction(count, group.size) for count, group in zip(taken, groups, strict=True)]
    return max(rates) - min(rates)


def reachable(epsilon: float, size: int) -> Fraction:
    """ε as it was written (0.3 is 3/10), or one task of a group of that size if that is more."""
    return max(Fraction(repr(float(epsilon))), Fraction(1, size))


def limit_of_large(epsilon: float, groups: Sequence[Histogram]) -> tuple[Fraction, list[int]]:
    """The finest limit, down to ε, that two groups or more can meet; and the positions of those groups."""
    width = reachable(epsilon, sorted(group.size for group in groups)[-2])
    return width, [at for at, group in enumerate(groups) if group.size * width >= 1]


def fair_counts(groups: Sequence[Histogram], epsilon: float) -> list[int] | None:
    """None where the labels already meet ε. A group too small for it comes within one of its tasks of all others."""
    width, large = limit_of_large(epsilon, groups)

    def with_small(of_large: Sequence[int], wanted: Sequence[int]) -> list[int]:
        taken = dict(zip(large, of_large, strict=True))
        rates = [Fraction(count, groups[at].size) for at, count in taken.items()]
        low, high = min(rates), max(rates)
        for at in sorted(set(range(len(groups))) - taken.keys(), key=lambda at: (-groups[at].size, at)):
            size = groups[at].size
            taken[at] = min(max(wanted[at], math.ceil(high * size) - 1), math.floor(low * size) + 1)
            low, high = min(low, Fraction(taken[at], size)), max(high, Fraction(taken[at], size))
        return [taken[at] for at in range(len(groups))]

    now, main = [group.positives for group in groups], [groups[at] for at in large]
    as_they_are = [group.positives for group in main]
    if gap_of(as_they_are, main) <= width and with_small(as_they_are, now) == now:
        return None
    return with_small(best_counts(main, width), [group.likely for group in groups])


def best_counts(groups: Sequence[Histogram], width: Fraction) -> list[int]:
    likely = [group.likely for group in groups]
    if gap_of(likely, groups) <= width:
        return likely
    floor = Fraction(_best_floor(groups, float(width)))
    floors = {floor}
    for group in sorted(groups, key=lambda group: group.size)[:_GROUPS_TO_SUIT]:
        for offset in (0, width):
            edge = (floor + offset) * group.size
            floors |= {Fraction(rounded(edge), group.size) - offset for rounded in (math.floor, math.ceil)}

    def worth(taken: list[int]) -> tuple[float, int, list[int]]:
        pairs = list(zip(groups, taken, strict=True))
        return (round(sum(g.gain(count) for g, count in pairs), 6), -sum(g.flips(count) for g, count in pairs), taken)

    return max((_inside(groups, min(max(low, Fraction(0)), 1 - width), width) for low in floors), key=worth)


def _inside(groups: Sequence[Histogram], low: Fraction, width: Fraction) -> list[int]:
    return [
        min(max(group.likely, math.ceil(low * group.size)), math.floor((low + width) * group.size)) for group in groups
    ]


def _best_floor(groups: Sequence[Histogram], width: float) -> float:
    rates = [group.likely / group.size for group in groups]
    low, high = min(rates), max(rates) - width
    for _ in range(48):
        middle, slope = (low + high) / 2, 0.0
        for group, rate in zip(groups, rates, strict=True):
            bound = min(max(rate, middle), middle + width)
            if bound != rate:
                slope += group.size * (2 * group.score_at(bound * group.size) - 1)
        low, high = (middle, high) if slope > 0 else (low, middle)
    return (low + high) / 2


def thresholds(groups: Sequence[Histogram], taken: Sequence[int]) -> list[float]:
    """For each group a score between its last positive task and its first negative one.

    Within that freedom they are moved until Σ π·(2·threshold − 1) = 0, which for two groups is the
    poster's ½ + (2a − 1)·β / (2π). Whole tasks can leave that short by one task's step.
    """
    ranges = []
    for group, count in zip(groups, taken, strict=True):
        above = group.score_at(count - 1) if count else max(1.0, group.score_at(0))
        below = group.score_at(count) if count < group.size else 0.0
        ranges.append((below, above))
    gap = gap_of(taken, groups)
    rates = [Fraction(count, group.size) for count, group in zip(taken, groups, strict=True)]
    lowest = min(rates)
    chosen = [min(max(0.5, below), above) for below, above in ranges]
    excess = sum(group.size * (threshold - 0.5) for group, threshold in zip(groups, chosen, strict=True))
    # Groups that were moved go first; one that was not may shift only if it lies on the band's edge.
    for at in sorted(range(len(groups)), key=lambda at: taken[at] == groups[at].likely):
        group, (below, above) = groups[at], ranges[at]
        may_fall = taken[at] > group.likely or rates[at] == lowest
        may_rise = taken[at] < group.likely or rates[at] == lowest + gap
        wanted = min(max(chosen[at] - excess / group.size, 0 if may_fall else 0.5), 1 if may_rise else 0.5)
        moved = min(max(wanted, below), above)
        excess += group.size * (moved - chosen[at])
        chosen[at] = moved
    return chosen
