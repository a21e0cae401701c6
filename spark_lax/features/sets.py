"""Features for sets of classes: they raise or lower each class's log odds on each task."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spark_lax.core.counts import WorkerCounts
from spark_lax.core.value_shard import ValueShard
from spark_lax.features.learner import Choice, FeatureLearner, prior_matrix, with_method
from spark_lax.features.linear import LinearScores, regressions
from spark_lax.features.moments import Examples, Moments, covariances
from spark_lax.kinds.base import Fitted
from spark_lax.methods.sets.blocks import Block, TickedShard
from spark_lax.methods.sets.rates import logit
from spark_lax.methods.sets.weighted import WeightedSets
from spark_lax.sharding.shards import VoteShards

_WEIGHTS = 2.0 ** np.arange(-2, 4.5, 0.5)
# Features move the odds of a class by at most this factor.
_MOST_ODDS_RATIO = 30.0


@dataclass(frozen=True, kw_only=True)
class WeightedSetsWithPriors(WeightedSets):
    def scores(self, ticked: TickedShard, counts: WorkerCounts) -> Iterator[tuple[Block, np.ndarray, np.ndarray]]:
        shifts = np.nan_to_num(prior_matrix(ticked.shard, ticked.shard.vocabulary.class_count))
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
        best = min(regressions(moments), key=lambda score: np.sum((sample.targets - frequency - score(sample)) ** 2))
        scores = best(sample)

        def log_likelihood(weight: float) -> float:
            """Of the votes, with each class's presence summed out, against that without features."""
            prior = 1 / (1 + np.exp(-logit(frequency) - _shifts(scores, weight, frequency)))
            present = prior * sample.evidence / frequency
            absent = (1 - prior) * (1 - sample.evidence) / (1 - frequency)
            return round(float(np.log(present + absent).sum()), 3)

        weight = float(max(_WEIGHTS, key=log_likelihood))
        return Choice(best.description, weight, log_likelihood(weight), partial(_priors, best, weight, frequency))

    def apply(self, fitted: Fitted[Any], shards: VoteShards, refit: Callable[..., Fitted[Any]]) -> Fitted[Any]:
        return with_method(replace(fitted, shards=shards), WeightedSetsWithPriors(**fitted.solution.method.settings))


def _priors(score: LinearScores, weight: float, frequency: np.ndarray, examples: Examples) -> np.ndarray:
    return _shifts(score(examples), weight, frequency)


def _shifts(scores: np.ndarray, weight: float, frequency: np.ndarray) -> np.ndarray:
    shifts = logit((frequency + weight * scores).clip(1e-9, 1 - 1e-9)) - logit(frequency)
    return shifts.clip(-np.log(_MOST_ODDS_RATIO), np.log(_MOST_ODDS_RATIO))
