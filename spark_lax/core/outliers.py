"""Outliers, such as 9999 among ratings. The values of each task are in rising order."""

import numpy as np

from spark_lax.core.value_shard import ValueShard

_FAR = 12.0
# Magnitudes are counted in bins of a quarter of a power of two.
_STEPS, _MIDDLE = 4, 1400


def magnitudes(values: np.ndarray, shard: ValueShard) -> dict[str, np.ndarray]:
    """Histograms that add up, from which `centre_and_unit` follows."""
    lower = values[shard.starts[:-1] + (shard.sizes - 1) // 2]
    deviations = np.abs(values - lower[shard.task])
    return {
        "deviations": _histogram(deviations[deviations > 0]),
        "above": _histogram(values[values > 0]),
        "below": _histogram(-values[values < 0]),
        "zeros": np.array([np.count_nonzero(values == 0)]),
    }


def centre_and_unit(totals: dict[str, np.ndarray]) -> tuple[float, float]:
    """About the median value; and the median distance between differing votes, or the median magnitude if smaller."""
    sizes = 2.0 ** ((np.arange(2 * _MIDDLE) - _MIDDLE) / _STEPS)
    signed = np.concatenate([totals["below"][::-1], totals["zeros"], totals["above"]])
    spreads = [_median(sizes, each) for each in (totals["deviations"], totals["above"] + totals["below"]) if each.any()]
    return _median(np.concatenate([-sizes[::-1], [0], sizes]), signed), min(spreads, default=1.0)


def screen(values: np.ndarray, shard: ValueShard, centre: float, unit: float) -> tuple[np.ndarray, np.ndarray]:
    """Which votes are outliers, and each task's median without them.

    An outlier is far from its task's middle vote by the standards of the table, of the task, and of that vote's size.
    """
    firsts, sizes = shard.starts[:-1], shard.sizes
    lower, upper = values[firsts + (sizes - 1) // 2], values[firsts + sizes // 2]
    middle = np.where(np.abs(lower - centre) <= np.abs(upper - centre), lower, upper)[shard.task]
    distance = np.abs(values - middle)
    is_outlier = distance > np.maximum(_FAR * unit, np.abs(middle) / 2)
    if not is_outlier.any():
        return is_outlier, (lower + upper) / 2
    doubted = np.flatnonzero(shard.per_task(is_outlier))
    votes = np.flatnonzero(np.isin(shard.task, doubted))
    ranked = distance[votes][np.lexsort((distance[votes], shard.task[votes]))]
    scatter = ranked[np.cumsum(sizes[doubted]) - sizes[doubted] + (sizes[doubted] - 1) // 2]
    is_outlier[votes] &= distance[votes] > _FAR * np.repeat(scatter, sizes[doubted])
    firsts = firsts + shard.per_task((is_outlier & (values < middle)).astype(int))
    sizes = sizes - shard.per_task(is_outlier.astype(int))
    return is_outlier, (values[firsts + (sizes - 1) // 2] + values[firsts + sizes // 2]) / 2


def _histogram(sizes: np.ndarray) -> np.ndarray:
    bins = np.clip(np.rint(np.log2(sizes) * _STEPS) + _MIDDLE, 0, 2 * _MIDDLE - 1)
    return np.bincount(bins.astype(int), minlength=2 * _MIDDLE)


def _median(values: np.ndarray, counts: np.ndarray) -> float:
    return float(values[np.searchsorted(np.cumsum(counts), counts.sum() / 2)])
