"""Features for numbers and ratings: a prediction is averaged with the votes, each by its precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_lax.core.counts import WorkerCounts
from spark_lax.core.feature_model import LinearScores, Predictor
from spark_lax.core.shard import Vocabulary
from spark_lax.core.value_shard import ValueShard
from spark_lax.features.learner import Choice, FeatureLearner, prior_matrix
from spark_lax.features.linear import regressions
from spark_lax.features.moments import Examples, Moments, covariances
from spark_lax.kinds.base import Fitted
from spark_lax.methods.base import Method
from spark_lax.methods.numbers.base import Average, Estimate
from spark_lax.methods.numbers.weighted import WeightedMean, WeightedMedian

# Half the width of a 95% interval, in standard deviations, for the few votes that a task usually has.
_MARGIN_IN_DEVIATIONS = 2.5
# The votes' noise explains a part of the residuals. At least this share is taken to be the model's own error.
_LEAST_OWN_ERROR = 0.25
_PRIOR_NAMES = ("shift", "variance")


@dataclass(frozen=True, kw_only=True)
class WeightedMeanWithPriors(WeightedMean):
    def estimate(self, average: Average, shard: ValueShard, counts: WorkerCounts) -> Estimate:
        value, margin = super().estimate(average, shard, counts)
        shift, prior_variance = prior_matrix(shard, _PRIOR_NAMES).T
        variance = (margin / _MARGIN_IN_DEVIATIONS) ** 2
        # The share is 0 where a task has no features or no interval.
        share = np.nan_to_num(variance / (variance + prior_variance))
        return Estimate(value + share * np.nan_to_num(shift), margin * np.sqrt(1 - share))


@dataclass(frozen=True, kw_only=True)
class WeightedMedianWithPriors(WeightedMeanWithPriors, WeightedMedian):
    name = WeightedMedian.name


@dataclass(frozen=True)
class NumberLearner(FeatureLearner):
    def targets(self, shard: ValueShard, counts: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
        """The value that the votes give, and its variance."""
        method = self.labeller.method
        value, margin = method.estimate(method.average(shard, counts), shard, counts)
        return value[:, None], (margin[:, None] / _MARGIN_IN_DEVIATIONS) ** 2

    def choose(self, moments: Moments, fitted: Fitted[Any]) -> Choice:
        sample = moments.sample
        mean = covariances(moments).target_mean

        def squared_error(score: LinearScores) -> float:
            return float(np.mean((sample.targets - mean - score(sample.features, sample.fold)) ** 2))

        best = min(regressions(moments), key=squared_error)
        residual = max(squared_error(best), 1e-30)
        noise = float(sample.evidence.mean())
        own_error = max(residual - noise, _LEAST_OWN_ERROR * residual)
        evidence = len(sample.targets) / 2 * np.log(max(sample.targets.var(), 1e-30) / residual)
        return Choice(
            predictor=Predictor(scores=best, baseline=mean, variance=own_error),
            weight=round(noise / (noise + own_error), 4),
            # Where no task has two votes, nothing shows how far a prediction should move a label.
            evidence=0.0 if np.isnan(noise) else float(evidence),
        )

    def priors(self, predictor: Predictor, examples: Examples) -> np.ndarray:
        """The prediction is given by its distance from the votes' value, which single precision holds well enough."""
        shift = predictor.baseline + predictor.scores(examples.features, examples.fold) - examples.targets
        return np.column_stack([shift, np.full(len(shift), predictor.variance)])

    def prior_names(self, vocabulary: Vocabulary) -> tuple[str, ...]:
        return _PRIOR_NAMES

    def with_priors(self, method: Method) -> Method:
        heeding = WeightedMedianWithPriors if isinstance(method, WeightedMedian) else WeightedMeanWithPriors
        return heeding(**method.settings)
