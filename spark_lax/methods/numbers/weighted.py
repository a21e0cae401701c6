"""The default methods for numbers and ratings: votes weigh by their workers' precision, less their bias."""

from dataclasses import dataclass, replace

import numpy as np

from spark_lax.core import outliers
from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.core.value_shard import ValueShard
from spark_lax.methods.base import Fit
from spark_lax.methods.numbers.base import (
    Average,
    Estimate,
    NumberMethod,
    margin_of,
    nearest_level,
    traits_of,
    vote_values,
    weighted_average,
)
from spark_lax.methods.numbers.correction import correction_of, fit_correction

# Weights are summed as whole numbers of this unit, so that the sums are exact.
_WHOLE_WEIGHT = 2**30
_NEARLY_BALANCED = _WHOLE_WEIGHT // 20


@dataclass(frozen=True, kw_only=True)
class WeightedMean(NumberMethod):
    """Outliers get no weight. Given gold, a ridge regression corrects the mean."""

    name = "numeric"
    pass_count = 3

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        fit = super().fit(passes, prior)
        assert isinstance(fit.counts, Counts)
        if not fit.counts.totals["gold_tasks"]:
            return fit
        return replace(fit, counts=fit_correction(passes, self, fit.counts))

    def average(self, shard: ValueShard, counts: WorkerCounts) -> Average:
        unit = counts.totals["unit"]
        is_outlier, median = outliers.screen(vote_values(shard), shard, float(counts.totals["centre"]), float(unit))
        return weighted_average(shard, traits_of(counts), is_outlier, median, unit)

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
