"""Features for sets of classes: they raise or lower each class's log odds on each task."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_lax.core.counts import WorkerCounts
from spark_lax.core.feature_model import LinearScores, Predictor
from spark_lax.core.special import logit
from spark_lax.core.value_shard import ValueShard
from spark_lax.features.learner import Choice, FeatureLearner, prior_matrix
from spark_lax.features.linear import regressions
from spark_lax.features.moments import Examples, Moments, covariances
from spark_lax.kinds.base import Fitted
from spark_lax.methods.base import Method
from spark_lax.methods.sets.blocks import Block, TickedShard
from spark_lax.methods.sets.weighted import WeightedSets

_WEIGHTS = 2.0 ** np.arange(-2, 4.5, 0.5)
# Features move the odds of a class by at most this factor.
_MOST_ODDS_RATIO = 30.0


@dataclass(frozen=True, kw_only=True)
class WeightedSetsWithPriors(WeightedSets):
    def scores(self, ticked: TickedShard, counts: WorkerCounts) -> Iterator[tuple[Block, np.ndarray, np.ndarray]]:
        shifts = np.nan_to_num(prior_matrix(ticked.shard, ticked.shard.vocabulary.classes))
        for block, logits, size_terms in super().scores(ticked, counts):
            yield block, logits + shifts[block.tasks].T, size_terms


@dataclass(frozen=True)
class SetLearner(FeatureLearner):
    def targets(self, shard: ValueShard, counts: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
        """The probability of each class, which serves as both."""
        chances = np.hstack([decision.chances for decision in self.labeller.method.decide(shard, counts)]).T
        return chances, chances

    def choose(self, moments: Moments, fitted: Fitted[Any]) -> Choice:
        sample = moments.sample
        frequency = covariances(moments).target_mean.clip(1e-4, 1 - 1e-4)

        def squared_error(model: LinearScores) -> float:
            return float(np.sum((sample.targets - frequency - model(sample.features, sample.fold)) ** 2))

        best = min(regressions(moments), key=squared_error)
        scores = best(sample.features, sample.fold)

        def log_likelihood(weight: float) -> float:
            """Of the votes, with each class's presence summed out, against that without features."""
            prior = 1 / (1 + np.exp(-logit(frequency) - _shifts(scores, weight, frequency)))
            present = prior * sample.evidence / frequency
            absent = (1 - prior) * (1 - sample.evidence) / (1 - frequency)
            return round(float(np.log(present + absent).sum()), 3)

        weight = float(max(_WEIGHTS, key=log_likelihood))
        return Choice(Predictor(scores=best, baseline=frequency, weight=weight), weight, log_likelihood(weight))

    def priors(self, predictor: Predictor, examples: Examples) -> np.ndarray:
        return _shifts(predictor.scores(examples.features, examples.fold), predictor.weight, predictor.baseline)

    def with_priors(self, method: Method) -> Method:
        return WeightedSetsWithPriors(**method.settings)


def _shifts(scores: np.ndarray, weight: float, frequency: np.ndarray) -> np.ndarray:
    shifts = logit((frequency + weight * scores).clip(1e-9, 1 - 1e-9)) - logit(frequency)
    return shifts.clip(-np.log(_MOST_ODDS_RATIO), np.log(_MOST_ODDS_RATIO))
