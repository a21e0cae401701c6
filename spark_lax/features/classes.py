"""Features for single classes: they give each task a prior, under which the workers are learnt again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spark_lax.core.arrays import NONE
from spark_lax.core.counts import Counts, WorkerCounts
from spark_lax.core.feature_model import Predictor
from spark_lax.core.probabilities import probabilities
from spark_lax.core.shard import Shard
from spark_lax.core.vote import task_priors
from spark_lax.features.learner import Choice, FeatureLearner
from spark_lax.features.linear import classifier_readings, discriminants
from spark_lax.features.moments import Examples, Moments, covariances
from spark_lax.kinds.base import Fitted
from spark_lax.kinds.classes.labels import typed_classes
from spark_lax.methods.base import Method
from spark_lax.methods.classes.bayes import Bayes
from spark_lax.methods.classes.confusion import confusion_counts, normalised
from spark_lax.methods.classes.dawid_skene import DawidSkene
from spark_lax.methods.classes.la_confusion import LaConfusion
from spark_lax.methods.classes.mace import Mace
from spark_lax.sharding.shards import VoteShards

_WEIGHTS = 2.0 ** np.arange(-5, 7.5, 0.5)
# Before any worker is known, this share of the votes is taken to be a guess.
_GUESSED_SHARE = 0.2
# No features are so sure that votes could not overrule them.
_LEAST_PRIOR = 1e-3


@dataclass(frozen=True, kw_only=True)
class LaConfusionWithPriors(LaConfusion):
    """Its first pass heeds the priors. Otherwise a worker whom no other worker contradicts would seem never to err."""

    def first_counts(self, shard: Shard, known: WorkerCounts) -> Counts:
        class_count = shard.vocabulary.class_count
        votes = np.zeros((class_count, len(shard.tasks)))
        votes[shard.voted.label, shard.voted.task] = shard.option_support
        vote_weight = np.log1p(class_count * (1 - _GUESSED_SHARE) / _GUESSED_SHARE)
        odds = np.exp(vote_weight * (votes - votes.max(axis=0))) * task_priors(shard)[1].clip(1e-9)
        return confusion_counts(shard, odds / sum(odds))


def method_with_priors(method: Method) -> Method:
    """Only a method that has a likelihood of the votes for each class can weigh them against a prior."""
    if type(method) is LaConfusion:
        return LaConfusionWithPriors(**method.settings)
    return method if isinstance(method, Bayes | DawidSkene | Mace) else LaConfusionWithPriors()


@dataclass(frozen=True)
class ClassLearner(FeatureLearner):
    def targets(self, shard: Shard, counts: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
        """Soft labels, and the same with some doubt, as the likelihood of each class."""
        class_count = shard.vocabulary.class_count
        decision = self.labeller.method.decide(shard, counts)
        of_option, of_other = probabilities(decision, class_count, self.labeller.calibration)
        calibrated = np.repeat(of_other[:, None], class_count, axis=1)
        calibrated[decision.options.task, decision.options.label] = of_option
        is_known = shard.gold != NONE
        calibrated[is_known] = np.eye(class_count)[shard.gold[is_known]]
        soft_labels = normalised(calibrated - calibrated.min(axis=1, keepdims=True) + 1e-9)
        return soft_labels, (soft_labels + calibrated) / 2 * 0.95 + 0.05 / class_count

    def choose(self, moments: Moments, fitted: Fitted[Any]) -> Choice:
        """By the likelihood of the votes, with the true class summed out. Noisy labels then do not blunt the weight."""
        sample = moments.sample
        class_shares = normalised(covariances(moments).target_mean.clip(1e-6))
        likelihood = sample.evidence.astype(np.float64)
        if fitted.solution.method.has_confusion:
            # Such a method's probabilities already hold the balance of the classes.
            likelihood = likelihood / sample.evidence.mean(axis=0)
        without_features = np.log(likelihood @ class_shares).sum()

        classes = typed_classes(fitted.shards.vocabulary.classes, self.labeller.label)
        sorted_classes = np.argsort(np.array(classes.to_pylist()))
        choices = []
        for model in [*classifier_readings(moments, sorted_classes), *discriminants(moments)]:
            scores = model(sample.features, sample.fold)
            fits = [
                np.log((_priors(scores, weight, class_shares) * likelihood).sum(axis=1)).sum() for weight in _WEIGHTS
            ]
            weight = float(_WEIGHTS[np.argmax(np.round(fits, 3))])
            predictor = Predictor(scores=model, baseline=class_shares, weight=weight)
            choices.append(Choice(predictor, weight, round(max(fits) - without_features, 3)))
        return max(choices, key=lambda choice: choice.evidence)

    def priors(self, predictor: Predictor, examples: Examples) -> np.ndarray:
        return _priors(predictor.scores(examples.features, examples.fold), predictor.weight, predictor.baseline)

    def with_priors(self, method: Method) -> Method:
        return method_with_priors(method)

    def apply(self, fitted: Fitted[Any], shards: VoteShards, refit: Callable[..., Fitted[Any]]) -> Fitted[Any]:
        return refit(shards, replace(fitted.options, candidates=[self.with_priors(fitted.solution.method)]))


def _priors(scores: np.ndarray, weight: float, class_shares: np.ndarray) -> np.ndarray:
    odds = np.exp(weight * (scores - scores.max(axis=1, keepdims=True))) * class_shares
    return normalised(odds) * (1 - _LEAST_PRIOR) + _LEAST_PRIOR / len(class_shares)
