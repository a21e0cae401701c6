"""Coefficients of agreement, each 1 − observed / expected disagreement, with intervals by the delta method.

A unit, which is a task or one worker's vote, has the features below. The sums of their products add up over shards,
and hold all that the coefficients and their variances need.
"""

import numpy as np

from spark_lax.core.intervals import t_95

# For alpha: the observed and expected disagreement of the unit's values that can be paired, and their number. For the
# others: its share of pairs that differ, whether it has any pair, and the mean frequency of its answers.
OBSERVED, EXPECTED, VALUES, UNLIKE, PAIRED, FREQUENCY, ONE = range(7)
FEATURES = 7
COEFFICIENTS = ("alpha", "fleiss_kappa", "gwet_ac1")
NAMES = ("raw_agreement", *(name + end for name in COEFFICIENTS for end in ("", "_low", "_high")))


def products(features: list[np.ndarray], group: np.ndarray, groups: int) -> np.ndarray:
    """[group, feature, feature]"""
    sums = np.empty((groups, FEATURES, FEATURES))
    for one, other in zip(*np.triu_indices(FEATURES), strict=True):
        sums[:, one, other] = sums[:, other, one] = np.bincount(group, features[one] * features[other], groups)
    return sums


def coefficients(sums: np.ndarray, categories: int | None, pull: float = 2.0) -> dict[str, np.ndarray]:
    """NaN where undefined. `pull` is 2 where the units also make the frequencies, and 1 where those are given."""
    totals = sums[:, ONE]

    def mean(feature: int, per: int) -> np.ndarray:
        return totals[:, feature] / _positive(totals[:, per])

    def coefficient(seen: tuple[int, int], basis: tuple[int, int], offset: float, slope: float) -> list[np.ndarray]:
        expected = _positive(offset + slope * mean(*basis))
        ratio, effect = mean(*seen) / expected, np.zeros_like(totals)
        for (feature, per), factor in ((seen, 1 / expected), (basis, -ratio * slope * pull / expected)):
            effect[:, feature] += factor / _positive(totals[:, per])
            effect[:, per] -= factor * mean(feature, per) / _positive(totals[:, per])
        variance = np.maximum(np.einsum("gi,gij,gj->g", effect, sums, effect), 0)
        return [1 - ratio, *interval(ratio, variance, totals[:, PAIRED], expected)]

    alpha = coefficient((OBSERVED, VALUES), (EXPECTED, VALUES), 0, 1)
    others = [np.full(len(sums), np.nan)] * 7
    if categories is not None:
        rest, unlike, frequency = max(categories - 1, 1), (UNLIKE, PAIRED), (FREQUENCY, ONE)
        others = [
            1 - mean(*unlike),
            *coefficient(unlike, frequency, 1, -1),
            *coefficient(unlike, frequency, 1 - 1 / rest, 1 / rest),
        ]
    return dict(zip(NAMES, [others[0], *alpha, *others[1:]], strict=True))


def interval(ratio: np.ndarray, variance: np.ndarray, units: np.ndarray, expected: np.ndarray) -> list[np.ndarray]:
    """Of 1 − ratio. As for a count, the variance grows with the ratio, so full agreement leaves some doubt."""
    freedom = _positive(units - 1)
    grain = np.where(ratio > 1e-12, variance * units / freedom / np.maximum(ratio, 1e-12), 1 / (freedom * expected))
    reach = t_95(freedom) ** 2 * grain
    middle, spread = ratio + reach / 2, np.sqrt(reach * np.maximum(ratio, 0) + reach**2 / 4)
    return [np.maximum(1 - middle - spread, np.minimum(1 - ratio, -1)), np.minimum(1 - middle + spread, 1)]


def against_the_rest(sums: np.ndarray) -> np.ndarray:
    """For each class, from sums in which EXPECTED is its paired votes and FREQUENCY its share of a task."""
    totals = sums[:, ONE]
    values, own, share = totals[:, VALUES], totals[:, EXPECTED], totals[:, FREQUENCY] / totals[:, ONE]
    change = np.tile(np.eye(FEATURES), (len(sums), 1, 1))
    change[:, EXPECTED, [EXPECTED, VALUES]] = (
        np.column_stack([values - 2 * own, own]) / np.maximum(values - 1, 1)[:, None]
    )
    change[:, FREQUENCY, [FREQUENCY, ONE]] = np.column_stack([2 * share - 1, 1 - share])
    return change @ sums @ change.transpose(0, 2, 1)


def cohen(pair: np.ndarray, tasks: np.ndarray, distance: np.ndarray, by_chance: np.ndarray) -> list[np.ndarray]:
    """Kappa and its interval, from cells. `by_chance` adds each answer's mean distance to the other worker's."""
    size = np.bincount(pair, tasks)
    seen, expected = (
        np.bincount(pair, tasks * distance) / size,
        _positive(np.bincount(pair, tasks * by_chance) / size / 2),
    )
    ratio = seen / expected
    effect = (distance - seen[pair] - ratio[pair] * (by_chance - 2 * expected[pair])) / (size * expected)[pair]
    return [1 - ratio, *interval(ratio, np.bincount(pair, tasks * effect**2), size, np.minimum(expected, 1))]


def set_distance(shared: np.ndarray, one: np.ndarray, other: np.ndarray, is_masi: bool) -> np.ndarray:
    """From the sizes of two sets and of what they share: Jaccard's distance, or Passonneau's MASI."""
    either = one + other - shared
    alike = np.where(either > 0, shared / np.maximum(either, 1), 1.0)
    if is_masi:
        alike = alike * np.where(shared == either, 1, np.where(shared == np.minimum(one, other), 2 / 3, 1 / 3))
    return 1 - alike


def _positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > 1e-12, values, np.nan)
