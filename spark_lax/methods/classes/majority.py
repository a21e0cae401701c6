"""Majority vote: every worker weighs the same."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts
from spark_lax.core.passes import Passes, Statistic
from spark_lax.core.probabilities import UNCALIBRATED
from spark_lax.core.shard import NONE, Shard, Vocabulary
from spark_lax.core.vote import WorkerWeights, final_labels
from spark_lax.methods.base import Fit, setting
from spark_lax.methods.classes.base import Tempering, VotingMethod, agreement_counts
from spark_lax.votes.spelling import find_class, require_class, text_of


@dataclass(frozen=True, kw_only=True)
class Majority(VotingMethod):
    """`tie_label` wins every tie that it is part of, as the positive class does in Singer et al."""

    name = "majority"
    takes_prior = True
    tempering = Tempering(UNCALIBRATED, UNCALIBRATED)

    tie_label: Any = setting(None, "the class that wins ties")

    def __post_init__(self) -> None:
        if self.tie_label is not None:
            object.__setattr__(self, "tie_label", text_of(self.tie_label))

    def check(self, vocabulary: Vocabulary) -> None:
        if self.tie_label is not None and vocabulary.class_count > 1:
            require_class("tie_label", self.tie_label, vocabulary.classes)

    @property
    def first_pass(self) -> Statistic | None:
        return self._agreement if self.tie_label is None else None

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        return Fit(passes.total(self._agreement, plus=prior))

    def weights(self, counts: WorkerCounts) -> WorkerWeights:
        classes = counts.vocabulary.classes
        favoured = None if self.tie_label is None else find_class(self.tie_label, classes)
        tie_winner = NONE if favoured is None else classes.index(favoured)
        return WorkerWeights(np.ones(len(counts.rows)), sharpness=None, tie_winner=tie_winner)

    def _agreement(self, shard: Shard, counts: WorkerCounts) -> Counts:
        return agreement_counts(shard, final_labels(shard, self.decide(shard, counts)))
