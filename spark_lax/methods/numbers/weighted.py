"""The default methods for numbers and ratings: votes weigh by their workers' precision, less their bias."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core import outliers
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.core.value_shard import ValueShard
from spark_lax.methods.numbers.base import (
    Average,
    Estimate,
    NumberFit,
    NumberMethod,
    margin_of,
    nearest_level,
    traits_of,
    weighted_average,
)
from spark_lax.methods.numbers.correction import correction_of, fit_correction
from spark_lax.methods.numbers.ranks import Ranks
from spark_lax.methods.numbers.scale import Scale

# Weights are summed as whole numbers of this unit, so that the sums are exact.
_WHOLE_WEIGHT = 2**30
_NEARLY_BALANCED = _WHOLE_WEIGHT // 20


@dataclass(frozen=True, kw_only=True)
class WeightedMean(NumberMethod):
    """Outliers get no weight. Given gold, a ridge regression corrects the mean."""

    name = "numeric"
    pass_count = 3

    def fit_values(self, passes: Passes, ranks: Ranks | None) -> NumberFit:
        fit = super().fit_values(passes, ranks)
        return fit_correction(passes, self, fit) if fit.counts.totals["gold_tasks"] else fit

    def average(self, shard: ValueShard, counts: WorkerCounts) -> Average:
        scale = Scale.of(counts.totals)
        is_outlier, median = outliers.screen(scale.vote_values(shard), shard, scale.centre, scale.units_at)
        average = weighted_average(shard, scale, traits_of(counts), is_outlier, median)
        return _within_own_votes(average, shard) if scale.growth else average

    def estimate(self, average: Average, shard: ValueShard, counts: WorkerCounts) -> Estimate:
        value = average.mean + correction_of(average, shard, counts)
        # A correction does not leave the range that was seen, but new votes may.
        lowest = np.minimum(counts.totals["range"][0], average.median)
        highest = np.maximum(counts.totals["range"][1], average.median)
        return Estimate(np.clip(value, lowest, highest), margin_of(average, shard, counts))


@dataclass(frozen=True, kw_only=True)
class WeightedMedian(WeightedMean):
    """For ratings. The weights and biases are those of the weighted mean, which stays the `score`."""

    name = "ordinal"

    def levels(
        self, average: Average, estimate: Estimate, shard: ValueShard, counts: WorkerCounts, scale: np.ndarray
    ) -> np.ndarray:
        # Only a bias of most of a step moves a vote.
        bias = traits_of(counts).bias[shard.worker] * counts.totals["unit"]
        vote_level = nearest_level(average.values - bias, scale)
        order = np.argsort(shard.task * len(scale) + vote_level, kind="stable")
        weight_reached = np.cumsum(np.rint(average.weight[order] * _WHOLE_WEIGHT))
        half = (np.append(0, weight_reached)[shard.starts[:-1]] + weight_reached[shard.starts[1:] - 1]) / 2
        # Where the weights nearly balance, the mean picks a level between the two middle votes.
        lower = scale[vote_level[order][np.searchsorted(weight_reached, half - _NEARLY_BALANCED)]]
        upper = scale[vote_level[order][np.searchsorted(weight_reached, half + _NEARLY_BALANCED)]]
        return nearest_level(np.clip(average.mean, lower, upper) + estimate.value - average.mean, scale)


def _within_own_votes(average: Average, shard: ValueShard) -> Average:
    """A bias that was learnt on values of other sizes is not trusted to overrule all of a task's votes."""
    counted = np.where(average.is_outlier, average.median[shard.task], average.values)
    lowest = np.minimum.reduceat(counted, shard.starts[:-1])
    highest = np.maximum.reduceat(counted, shard.starts[:-1])
    return average._replace(mean=np.where(shard.voters > 1, np.clip(average.mean, lowest, highest), average.mean))
