"""The one-coin model, fitted by EM: ZenCrowd (Demartini et al. 2012)."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import Counts, WorkerCounts, tally
from spark_lax.core.probabilities import Calibration, probabilities
from spark_lax.core.shard import Shard
from spark_lax.core.vote import WorkerWeights
from spark_lax.methods.classes.base import Tempering
from spark_lax.methods.classes.iteration import Iterative, belief_with_gold, sum_by_worker, vote_shares


@dataclass(frozen=True, kw_only=True)
class OneCoin(Iterative):
    """A worker is right with probability q, and otherwise picks evenly among the other classes.

    A vote weighs ln(q·(K − 1) / (1 − q)), with q = (agreed + 1) / (votes + 2).
    """

    name = "one-coin"
    tempering = Tempering(Calibration(1.2, 0.1, 0.2), Calibration(0.8, 0.15, 0.6))

    def weights(self, counts: WorkerCounts) -> WorkerWeights:
        wrong_classes = max(counts.vocabulary.class_count - 1, 1)
        odds = (counts.agreed + 1) / (counts.votes - counts.agreed + 1)
        return WorkerWeights(np.log(odds * wrong_classes), sharpness=1.0)

    def first_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        return _counts(shard, vote_shares(shard))

    def next_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        return _counts(shard, probabilities(self.decide(shard, counts), shard.vocabulary.class_count)[0])


def _counts(shard: Shard, of_option: np.ndarray) -> Counts:
    return tally(shard.workers, [shard.per_worker(), sum_by_worker(shard, belief_with_gold(shard, of_option))])
