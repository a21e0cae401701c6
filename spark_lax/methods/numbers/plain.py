"""The plain rules for numbers and ratings, in which every vote weighs the same and gold corrects nothing."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.arrays import last_of_runs
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.value_shard import ValueShard
from spark_lax.methods.numbers.base import (
    Average,
    Estimate,
    NumberMethod,
    Traits,
    crowd_variance,
    margin_of,
    weighted_average,
)
from spark_lax.methods.numbers.scale import Scale

# For normal noise, the standard error of a median is this many times that of a mean.
_MEDIAN_ERROR = (np.pi / 2) ** 0.5


@dataclass(frozen=True, kw_only=True)
class Mean(NumberMethod):
    name = "mean"

    def average(self, shard: ValueShard, counts: WorkerCounts) -> Average:
        workers = len(shard.workers)
        alike = Traits(bias=np.zeros(workers), variance=np.full(workers, crowd_variance(counts)))
        no_outliers = np.zeros(len(shard.label), bool)
        scale = Scale.of(counts.totals)
        return weighted_average(shard, scale, alike, no_outliers, _medians(shard, scale.vote_values(shard)))

    def estimate(self, average: Average, shard: ValueShard, counts: WorkerCounts) -> Estimate:
        return Estimate(average.mean, margin_of(average, shard, counts))


@dataclass(frozen=True, kw_only=True)
class Median(Mean):
    """Of an even number of votes, it is halfway between the two in the middle."""

    name = "median"

    def estimate(self, average: Average, shard: ValueShard, counts: WorkerCounts) -> Estimate:
        return Estimate(average.median, _MEDIAN_ERROR * margin_of(average, shard, counts))


@dataclass(frozen=True, kw_only=True)
class CommonestValue(Mean):
    """Among equally common values, the one nearest to the median wins, and then the lower."""

    name = "majority"

    def estimate(self, average: Average, shard: ValueShard, counts: WorkerCounts) -> Estimate:
        task = shard.voted.task
        values = average.values[shard.option_starts[:-1]]
        order = np.lexsort((-values, -np.abs(values - average.median[task]), shard.option_support, task))
        commonest = values[order[last_of_runs(task[order])]]
        # The interval reaches over the whole of the mean's.
        return Estimate(commonest, margin_of(average, shard, counts) + np.abs(commonest - average.mean))


def _medians(shard: ValueShard, values: np.ndarray) -> np.ndarray:
    """A shard holds each task's values in rising order. Portions lie on a grid, so their sums are exact."""
    reached = np.cumsum(shard.portions)
    half = (np.append(0, reached)[shard.starts[:-1]] + reached[shard.starts[1:] - 1]) / 2
    return (values[np.searchsorted(reached, half, "left")] + values[np.searchsorted(reached, half, "right")]) / 2
