"""Iterative weighted majority voting (Li and Yu 2014)."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import Counts, WorkerCounts
from spark_lax.core.shard import Shard
from spark_lax.core.vote import Decision, WorkerWeights, final_labels, vote
from spark_lax.methods.classes.base import agreement_counts
from spark_lax.methods.classes.iteration import Iterative
from spark_lax.methods.classes.la_twopass import LaTwoPass
from spark_lax.methods.classes.majority import Majority
from spark_lax.methods.classes.own_evidence import vote_showing_ties


@dataclass(frozen=True, kw_only=True)
class Iwmv(Iterative):
    """A vote weighs K·q − 1, where q is the share of the worker's votes that match the last labels.

    A worker with no votes yet has the q of the whole crowd.
    """

    name = "iwmv"

    def weights(self, counts: WorkerCounts) -> WorkerWeights:
        crowd_votes, crowd_agreed = counts.totals["workers"]
        accuracy = np.where(counts.votes > 0, counts.agreed / np.maximum(counts.votes, 1), crowd_agreed / crowd_votes)
        chance = 1 / max(counts.vocabulary.class_count, 2)
        return WorkerWeights(accuracy - chance, LaTwoPass().weights(counts).sharpness)

    def first_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        return agreement_counts(shard, final_labels(shard, Majority().decide(shard, counts)))

    def next_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        return agreement_counts(shard, final_labels(shard, vote(shard, self.weights(counts))))

    def decide(self, shard: Shard, counts: WorkerCounts) -> Decision:
        return vote_showing_ties(self, shard, counts)
