"""Majority vote on each class of a set: every worker weighs the same."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spark_lax import limits
from spark_lax.core.counts import SummedCounts, WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.core.special import logit
from spark_lax.core.value_shard import ValueShard
from spark_lax.methods.base import Fit
from spark_lax.methods.sets.base import SetMethod, counts_by_shares
from spark_lax.methods.sets.blocks import Block, TickedShard

# Keeps the logit of a class that all or none ticked finite.
_SMALLEST_SHARE = 1e-12


@dataclass(frozen=True, kw_only=True)
class SetMajority(SetMethod):
    """A task gets the classes that more than half of its voters ticked. A class's probability is its share."""

    name = "majority"

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        return Fit(passes.total(counts_by_shares))

    def scores(self, ticked: TickedShard, counts: WorkerCounts) -> Iterator[tuple[Block, np.ndarray, np.ndarray]]:
        most = min(counts.vocabulary.class_count, self.max_labels or limits.MAX_LABELS)
        for block in ticked.blocks(most + 1):
            shares = np.clip(ticked.tick_shares(block), _SMALLEST_SHARE, 1 - _SMALLEST_SHARE)
            yield block, logit(shares), np.zeros((most + 1, 1))

    def vote_weights(self, shard: ValueShard, counts: WorkerCounts) -> np.ndarray:
        return np.ones(len(shard.label))
