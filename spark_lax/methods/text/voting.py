"""Votes on aligned words: a plain one, and one that weighs each answer."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import SummedCounts, WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.methods.base import Fit
from spark_lax.methods.text.alignment import TextShard
from spark_lax.methods.text.base import COMPARED, ERROR, TextMethod, errors_in_columns, vote_in_columns

_PASSES = 3
# How firmly a worker's error rate is held at the crowd's, in answers.
_STRENGTH = 2.0
# How much an answer's own distance from the merged text counts, beside its worker's error rate.
_OWN_SHARE = 0.5
# Keeps the weight of a faultless answer finite.
_LEAST_ERROR = 0.05
# With fewer answers the weights are flattened. The heaviest answer largely makes the text that it is measured against,
# and would otherwise overrule two that agree.
_ANSWERS_FOR_FULL_WEIGHT = 7
# The error rate of a crowd whose answers could not be compared.
_USUAL_ERROR = 0.15


@dataclass(frozen=True, kw_only=True)
class WordMajority(TextMethod):
    """ROVER: each column of aligned words goes to the word that most answers have."""

    name = "majority"

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        return Fit(passes.total(self.count))

    def weights(self, shard: TextShard, counts: WorkerCounts) -> np.ndarray:
        return np.ones(len(shard.label))


@dataclass(frozen=True, kw_only=True)
class WeightedWords(TextMethod):
    """An answer weighs by its worker's error rate, and by its own distance from the merged text."""

    name = "text"

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        counts = passes.total(WordMajority().count)
        for _ in range(_PASSES - 1):
            counts = passes.total(self.count, counts)
        return Fit(counts, iterations=_PASSES)

    def weights(self, shard: TextShard, counts: WorkerCounts) -> np.ndarray:
        of_worker = error_rates(counts)[shard.worker]
        of_answer = errors_in_columns(shard, vote_in_columns(shard, weight_of_error(of_worker)))
        sharpness = np.minimum(shard.voters / _ANSWERS_FOR_FULL_WEIGHT, 1)[shard.task]
        return weight_of_error((1 - _OWN_SHARE) * of_worker + _OWN_SHARE * of_answer) ** sharpness


def crowd_error_rate(counts: WorkerCounts) -> float:
    crowd = counts.totals["workers"]
    return float((crowd[ERROR] + _USUAL_ERROR) / (crowd[COMPARED] + 1))


def error_rates(counts: WorkerCounts) -> np.ndarray:
    """Each worker's, pulled toward the crowd's."""
    crowd_rate = crowd_error_rate(counts)
    return (counts.rows[:, ERROR] + _STRENGTH * crowd_rate) / (counts.rows[:, COMPARED] + _STRENGTH)


def weight_of_error(error: np.ndarray) -> np.ndarray:
    return _LEAST_ERROR / (error + _LEAST_ERROR)
