"""Majority vote on matched spans or boxes: every worker weighs the same."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import SummedCounts, WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.methods.base import Fit
from spark_lax.methods.marks.base import MarkMethod, heaviest_classes, winners
from spark_lax.methods.marks.shard import MarkShard


@dataclass(frozen=True, kw_only=True)
class MarkMajority(MarkMethod):
    """An object's confidence is the share of its task's voters who marked it."""

    name = "majority"

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        return Fit(passes.total(self.count))

    def chances(self, shard: MarkShard, counts: WorkerCounts) -> np.ndarray:
        marked = np.bincount(shard.candidates.of_mark, shard.portions[shard.vote_marks.owner])
        return marked / shard.voters[shard.candidates.task]

    def choose_classes(self, shard: MarkShard, counts: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
        candidate, label, votes = heaviest_classes(shard, np.ones(len(shard.label)))
        best = winners(candidate)
        return label[best], votes[best] / np.bincount(candidate, votes)

    def position_weights(self, shard: MarkShard, counts: WorkerCounts) -> np.ndarray:
        return np.ones(len(shard.workers))

    def vote_weights(self, shard: MarkShard, counts: WorkerCounts) -> np.ndarray:
        return np.ones(len(shard.label))
