"""Majority vote on paths: every worker weighs the same."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import SummedCounts, WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.methods.base import Fit
from spark_lax.methods.paths.base import PathMethod
from spark_lax.methods.paths.shard import PathShard


@dataclass(frozen=True, kw_only=True)
class PathMajority(PathMethod):
    """A node's confidence is the share of the task's votes that pass through it."""

    name = "majority"

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        return Fit(passes.total(self.count))

    def chances(self, shard: PathShard, counts: WorkerCounts) -> list[np.ndarray]:
        voters = shard.voters[shard.task]
        return [
            np.bincount(level.option, shard.portions[level.vote]) / voters[level.first_vote] for level in shard.levels
        ]

    def vote_weights(self, shard: PathShard, counts: WorkerCounts) -> np.ndarray:
        return np.ones(len(shard.label))
