"""The gap between groups' rates, with its interval."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from spark_lax.core.intervals import share_interval
from spark_lax.fairness.summaries import Gap

POSITIVE_RATE = "positive_rate"
TRUE_POSITIVE_RATE = "true_positive_rate"
FALSE_POSITIVE_RATE = "false_positive_rate"


class RateCounts(NamedTuple):
    """One rate in every group. Expected counts need not be whole numbers."""

    successes: np.ndarray
    trials: np.ndarray


def simultaneous_z(groups: int, rates: int = 1) -> float:
    """The normal quantile at which all pairs of groups have 95% intervals at once, by Bonferroni's correction."""
    return NormalDist().inv_cdf(1 - 0.05 / (groups * rates * max(groups - 1, 1)))


def gap_with_interval(groups: Sequence[str], rates: dict[str, RateCounts]) -> Gap:
    """The widest gap among the named rates. Each difference gets Newcombe's interval, which is built on Wilson's."""
    z = simultaneous_z(len(groups), len(rates))
    widest = Gap(gap=None, gap_low=None, gap_high=None, measure=None, highest_group=None, lowest_group=None)
    lower_bounds = []
    upper_bounds = []
    for measure, counts in rates.items():
        has_rate = counts.trials > 0
        if has_rate.sum() < 2:
            continue
        successes = counts.successes[has_rate]
        trials = counts.trials[has_rate]
        rate = successes / trials
        lower, upper = _bounds_of_largest_difference(successes, trials, z)
        lower_bounds.append(lower)
        upper_bounds.append(upper)
        gap = _clip(np.ptp(rate))
        if widest["gap"] is None or gap > widest["gap"]:
            names = [group for group, is_measured in zip(groups, has_rate, strict=True) if is_measured]
            ranked = sorted(zip(rate, names, strict=True))
            widest["gap"] = gap
            widest["measure"] = measure
            widest["lowest_group"] = ranked[0][1]
            widest["highest_group"] = ranked[-1][1]
    if lower_bounds:
        widest["gap_low"] = _clip(max(lower_bounds))
        widest["gap_high"] = _clip(max(upper_bounds))
    return widest


def _bounds_of_largest_difference(successes: np.ndarray, trials: np.ndarray, z: float) -> tuple[float, float]:
    rate = successes / trials
    intervals = [share_interval(min(count, size), size, z) for count, size in zip(successes, trials, strict=True)]
    low, high = np.array(intervals).T
    difference = rate[:, None] - rate
    lower = difference - np.hypot((rate - low)[:, None], high - rate)
    upper = difference + np.hypot((high - rate)[:, None], rate - low)
    is_pair = ~np.eye(len(rate), dtype=bool)
    return lower[is_pair].max(), upper[is_pair].max()


def _clip(value: float) -> float:
    return float(np.clip(value, 0, 1))
