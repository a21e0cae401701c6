"""Outliers, such as 9999 among ratings. The values of each task are in rising order."""

from collections.abc import Callable

import numpy as np

from spark_lax.core.value_shard import ValueShard

_FAR = 12.0
# Magnitudes are counted in bins of a quarter of a power of two. The middle bin is that of 1.
_BINS_PER_DOUBLING = 4
_MIDDLE_BIN = 1400
_BIN_SIZES = 2.0 ** ((np.arange(2 * _MIDDLE_BIN) - _MIDDLE_BIN) / _BINS_PER_DOUBLING)


def magnitudes(values: np.ndarray, deviations: np.ndarray) -> dict[str, np.ndarray]:
    """Histograms that add up, of the votes and of their distances from their tasks' middle votes."""
    return {
        "deviations": _histogram(deviations[deviations > 0]),
        "above": _histogram(values[values > 0]),
        "below": _histogram(-values[values < 0]),
        "zeros": np.array([np.count_nonzero(values == 0)]),
    }


def centre_and_unit(totals: dict[str, np.ndarray]) -> tuple[float, float]:
    """About the median value; and the median distance between differing votes, or the median magnitude if smaller."""
    signed_values = np.concatenate([-_BIN_SIZES[::-1], [0], _BIN_SIZES])
    signed_counts = np.concatenate([totals["below"][::-1], totals["zeros"], totals["above"]])
    histograms = [totals["deviations"], totals["above"] + totals["below"]]
    unit = min((quantile_of(histogram, 0.5) for histogram in histograms if histogram.any()), default=1.0)
    return quantile_of(signed_counts, 0.5, signed_values), unit


def quantile_of(histogram: np.ndarray, share: float, values: np.ndarray = _BIN_SIZES) -> float:
    return float(values[np.searchsorted(np.cumsum(histogram), histogram.sum() * share)])


def screen(
    values: np.ndarray, shard: ValueShard, centre: float, units_at: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Which votes are outliers, and each task's median without them.

    An outlier is far from its task's middle vote by the standards of the table, of the task, and of that vote's size.
    """
    firsts = shard.starts[:-1]
    sizes = shard.sizes
    lower = values[firsts + (sizes - 1) // 2]
    upper = values[firsts + sizes // 2]
    middle = np.where(np.abs(lower - centre) <= np.abs(upper - centre), lower, upper)
    distance = np.abs(values - middle[shard.task])
    is_outlier = distance > np.maximum(_FAR * units_at(middle), np.abs(middle) / 2)[shard.task]
    if not is_outlier.any():
        return is_outlier, (lower + upper) / 2

    doubted_tasks = np.flatnonzero(shard.per_task(is_outlier))
    doubted_sizes = sizes[doubted_tasks]
    votes = np.flatnonzero(np.isin(shard.task, doubted_tasks))
    rising_distances = distance[votes][np.lexsort((distance[votes], shard.task[votes]))]
    median_distance = rising_distances[np.cumsum(doubted_sizes) - doubted_sizes + (doubted_sizes - 1) // 2]
    is_outlier[votes] &= distance[votes] > _FAR * np.repeat(median_distance, doubted_sizes)

    firsts = firsts + shard.per_task((is_outlier & (values < middle[shard.task])).astype(int))
    sizes = sizes - shard.per_task(is_outlier.astype(int))
    return is_outlier, (values[firsts + (sizes - 1) // 2] + values[firsts + sizes // 2]) / 2


def _histogram(sizes: np.ndarray) -> np.ndarray:
    bins = np.clip(np.rint(np.log2(sizes) * _BINS_PER_DOUBLING) + _MIDDLE_BIN, 0, len(_BIN_SIZES) - 1)
    return np.bincount(bins.astype(int), minlength=len(_BIN_SIZES))
