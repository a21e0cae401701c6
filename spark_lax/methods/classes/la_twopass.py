"""LA-twopass (Yang et al., eq. 21)."""

from dataclasses import dataclass

from spark_lax.core.counts import SummedCounts, WorkerCounts
from spark_lax.core.shard import Shard
from spark_lax.core.value_of_votes import TYPICAL_QUALITY
from spark_lax.core.vote import Decision, WorkerWeights
from spark_lax.methods.base import Fit
from spark_lax.methods.classes.la_onepass import LaOnePass, typical_logit
from spark_lax.methods.classes.own_evidence import vote_showing_ties


@dataclass(frozen=True, kw_only=True)
class LaTwoPass(LaOnePass):
    """The scan learns the qualities; then every task is decided again with weights K·quality − 1."""

    name = "la-twopass"

    def weights(self, counts: WorkerCounts) -> WorkerWeights:
        classes = max(counts.vocabulary.class_count, 2)
        # Divided by K, so that sums stay far from overflow however many the classes are.
        sharpness = typical_logit(classes) / (TYPICAL_QUALITY - 1 / classes)
        return WorkerWeights(self.quality(counts) - 1 / classes, sharpness)

    def counts_for_deciding(self, fit: Fit) -> SummedCounts | None:
        return fit.counts

    def decide(self, shard: Shard, counts: WorkerCounts) -> Decision:
        return vote_showing_ties(self, shard, counts)
