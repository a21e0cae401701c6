"""Coefficients of agreement, each 1 − observed / expected disagreement, with intervals by the delta method.

A unit, which is a task or one worker's vote, has the features below. The sums of their products add up over shards,
and hold all that the coefficients and their variances need.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from spark_lax.core.arrays import last_of_runs
from spark_lax.core.intervals import t_95

# For alpha: the observed and the expected disagreement of the unit's values that can be paired, and their number.
OBSERVED, EXPECTED, VALUES = range(3)
# For the others: the unit's share of pairs that differ, their mean weighted distance, whether it has any pair, and the
# mean frequency of its answers. The last feature is always 1, so its products are the plain sums.
UNLIKE, DISTANCE, PAIRED, FREQUENCY, ONE = range(3, 8)
FEATURES = 8

Weights: TypeAlias = Literal["quadratic", "linear"]
COEFFICIENTS = ("alpha", "fleiss_kappa", "gwet_ac1", "gwet_ac2")


class Estimate(NamedTuple):
    """One value for each group of units, with its 95% interval. It is NaN where it is undefined."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def columns(self, name: str) -> dict[str, np.ndarray]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


class _Mean(NamedTuple):
    """The sum of one feature over the sum of another."""

    feature: int
    per: int


def products(features: list[np.ndarray], group: np.ndarray, groups: int) -> np.ndarray:
    """[group, feature, feature]"""
    sums = np.empty((groups, FEATURES, FEATURES))
    for one, other in zip(*np.triu_indices(FEATURES), strict=True):
        sums[:, one, other] = np.bincount(group, features[one] * features[other], groups)
        sums[:, other, one] = sums[:, one, other]
    return sums


def alpha(sums: np.ndarray, *, has_own_margins: bool = True) -> Estimate:
    """Krippendorff's. `has_own_margins` says that these units also made the frequencies, as one worker's do not."""
    return _coefficient(sums, _Mean(OBSERVED, VALUES), _Mean(EXPECTED, VALUES), (0, 1), has_own_margins)


def coefficients(
    sums: np.ndarray, categories: int | None, weights: Weights | None = None, *, has_own_margins: bool = True
) -> dict[str, np.ndarray]:
    """All that apply, by name. Without categories only alpha is defined, and only weights give Gwet's AC2."""
    undefined = Estimate(*np.full((3, len(sums)), np.nan))
    unlike = _Mean(UNLIKE, PAIRED)

    def by_frequency(observed: _Mean, chance_weight: float) -> Estimate:
        """Chance agreement is `chance_weight` times the chance that two random answers differ."""
        line = (1 - chance_weight, chance_weight)
        return _coefficient(sums, observed, _Mean(FREQUENCY, ONE), line, has_own_margins)

    fleiss = ac1 = undefined
    raw_agreement = undefined.value
    if categories is not None:
        raw_agreement = 1 - _mean(sums, unlike)
        fleiss = _coefficient(sums, unlike, _Mean(FREQUENCY, ONE), (1, -1), has_own_margins)
        ac1 = by_frequency(unlike, 1 / max(categories - 1, 1))
    columns = {"raw_agreement": raw_agreement}
    columns |= alpha(sums, has_own_margins=has_own_margins).columns("alpha")
    columns |= fleiss.columns("fleiss_kappa") | ac1.columns("gwet_ac1")
    if weights and categories is not None:
        chance_weight = _total_weight(categories, weights) / (categories * max(categories - 1, 1))
        columns |= by_frequency(_Mean(DISTANCE, PAIRED), chance_weight).columns("gwet_ac2")
    return columns


def against_the_rest(sums: np.ndarray) -> np.ndarray:
    """Each class against all others, from sums in which EXPECTED is its paired votes and FREQUENCY its share of a task.

    The true features are linear in those, so their sums of products follow by a change of basis.
    """
    totals = sums[:, ONE]
    values = totals[:, VALUES]
    class_votes = totals[:, EXPECTED]
    share = totals[:, FREQUENCY] / totals[:, ONE]
    change = np.tile(np.eye(FEATURES), (len(sums), 1, 1))
    change[:, EXPECTED, EXPECTED] = (values - 2 * class_votes) / np.maximum(values - 1, 1)
    change[:, EXPECTED, VALUES] = class_votes / np.maximum(values - 1, 1)
    change[:, FREQUENCY, FREQUENCY] = 2 * share - 1
    change[:, FREQUENCY, ONE] = 1 - share
    return change @ sums @ change.transpose(0, 2, 1)


def cohen(pair: np.ndarray, tasks: np.ndarray, distance: np.ndarray, by_chance: np.ndarray) -> Estimate:
    """Each pair's kappa, from cells that count the `tasks` with the same two answers.

    `by_chance` adds, for both answers, the mean distance to the other worker's answers.
    """
    size = np.bincount(pair, tasks)
    observed = np.bincount(pair, tasks * distance) / size
    expected = _positive(np.bincount(pair, tasks * by_chance) / size / 2)
    ratio = observed / expected
    influence = distance - observed[pair] - ratio[pair] * (by_chance - 2 * expected[pair])
    variance = np.bincount(pair, tasks * influence**2) / (size * expected) ** 2
    usual_distance = np.bincount(pair, tasks * distance**2) / _positive(size * observed)
    chance_to_differ = expected / np.nan_to_num(usual_distance, nan=1)
    return _estimate(ratio, variance, size, np.minimum(expected, 1), chance_to_differ)


def distance_sums(group: np.ndarray, value: np.ndarray, count: np.ndarray, weights: Weights) -> np.ndarray:
    """For each entry, the sum of its distances to all entries of its group, each taken `count` times."""
    size = np.bincount(group, count)[group]
    total = np.bincount(group, count * value)[group]
    if weights == "quadratic":
        squares = (value - total / size) ** 2
        return size * squares + np.bincount(group, count * squares)[group]

    order = np.lexsort((value, group))
    last_of_group = np.flatnonzero(last_of_runs(group[order]))
    last = np.repeat(last_of_group, np.diff(last_of_group, prepend=-1))

    def sum_above(terms: np.ndarray) -> np.ndarray:
        running = np.cumsum(terms[order])
        above = np.empty(len(order))
        above[order] = running[last] - running
        return above

    return value * (size - 2 * sum_above(count)) + 2 * sum_above(count * value) - total


def set_distance(shared: np.ndarray, one: np.ndarray, other: np.ndarray, *, is_masi: bool) -> np.ndarray:
    """From the sizes of two sets and of what they share: Jaccard's distance, or Passonneau's MASI."""
    either = one + other - shared
    similarity = np.where(either > 0, shared / np.maximum(either, 1), 1.0)
    if is_masi:
        is_subset = shared == np.minimum(one, other)
        similarity = similarity * np.where(shared == either, 1, np.where(is_subset, 2 / 3, 1 / 3))
    return 1 - similarity


def relative_variance(sums: np.ndarray, feature: int) -> float:
    """Of one group's mean of a feature per value: its variance over its square."""
    total = sums[ONE, feature]
    mean = total / sums[ONE, VALUES]
    squares = sums[feature, feature] - 2 * mean * sums[feature, VALUES] + mean**2 * sums[VALUES, VALUES]
    return float(squares / total**2) if total > 0 else 0.0


def _total_weight(levels: int, weights: Weights) -> float:
    """The sum of the table of weights, which fall from 1 for the same level to 0 for the two ends of the scale."""
    apart = np.arange(1, levels)
    distance = (apart / max(levels - 1, 1)) ** (2 if weights == "quadratic" else 1)
    return float(levels + 2 * (levels - apart) @ (1 - distance))


def _mean(sums: np.ndarray, mean: _Mean) -> np.ndarray:
    return sums[:, ONE, mean.feature] / _positive(sums[:, ONE, mean.per])


def _coefficient(
    sums: np.ndarray, observed: _Mean, basis: _Mean, line: tuple[float, float], has_own_margins: bool
) -> Estimate:
    """The expected disagreement is a `line` (offset, slope) of the mean `basis`."""
    offset, slope = line
    expected = _positive(offset + slope * _mean(sums, basis))
    ratio = _mean(sums, observed) / expected
    # The expected disagreement is over pairs of values, so a unit that is among them counts in it twice.
    by_basis = -ratio * slope * (2 if has_own_margins else 1) / expected
    influence = np.zeros((len(sums), FEATURES))
    for mean, derivative in ((observed, 1 / expected), (basis, by_basis)):
        per_unit = derivative / _positive(sums[:, ONE, mean.per])
        influence[:, mean.feature] += per_unit
        influence[:, mean.per] -= per_unit * _mean(sums, mean)
    variance = np.maximum(np.einsum("gi,gij,gj->g", influence, sums, influence), 0)
    return _estimate(ratio, variance, sums[:, ONE, PAIRED], expected, expected)


def _estimate(
    ratio: np.ndarray, variance: np.ndarray, units: np.ndarray, expected: np.ndarray, chance_to_differ: np.ndarray
) -> Estimate:
    """1 − ratio. Its lower end is that of a score interval: as for a count, the variance grows with the ratio."""
    degrees = _positive(units - 1)
    # Units that are all alike leave the doubt that the next would differ: by agreeing, or else by disagreeing.
    # Only as many of them count as would disagree by chance, which for a rare class is few.
    telling_units = units * np.minimum(chance_to_differ, 1)
    variance = np.maximum(variance * units / degrees, (ratio / (telling_units + 1)) ** 2)
    variance_per_ratio = np.where(ratio > 1e-12, variance / np.maximum(ratio, 1e-12), 1 / (degrees * expected))
    reach = t_95(degrees) ** 2 * variance_per_ratio
    value = 1 - ratio
    low = value - reach / 2 - np.sqrt(reach * np.maximum(ratio, 0) + reach**2 / 4)
    # A large ratio can also come from a low expected disagreement, so the variance is not taken to shrink above.
    high = value + t_95(degrees) * np.sqrt(variance)
    return Estimate(value, np.maximum(low, np.minimum(value, -1)), np.minimum(high, 1))


def _positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > 1e-12, values, np.nan)
