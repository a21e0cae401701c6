"""What the methods for single classes share: each ends in one weighted vote."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from spark_lax.core.counts import Counts, WorkerCounts, tally
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import Shard
from spark_lax.core.vote import Decision, Weights, vote, vote_weights
from spark_lax.methods.base import Method


class Tempering(NamedTuple):
    """What makes a method's confidence honest without gold (docs/judges.md): for a crowd, and for a panel."""

    crowd: Calibration
    panel: Calibration


@dataclass(frozen=True, kw_only=True)
class VotingMethod(Method, ABC):
    """Turns the workers' counts into a table of weights, which `core.vote` applies."""

    # Whether `weights` alone decides a task, so that Spark can predict without Python.
    is_table_of_weights: ClassVar[bool] = True
    # Further columns of `labels`, which its decisions carry as `extras`.
    task_columns: ClassVar[tuple[str, ...]] = ()
    tempering: ClassVar[Tempering] = Tempering(Calibration(1.1, 0.12), Calibration(1.3, 0.2, 0.7))

    @property
    def beta_prior(self) -> tuple[float, float]:
        """The α and β behind the reported quality of a worker."""
        return 2.0, 2.0

    def tempered(self, is_panel: bool, has_groups: bool) -> Calibration:
        return self.tempering.panel if is_panel else self.tempering.crowd

    @abstractmethod
    def weights(self, counts: WorkerCounts) -> Weights: ...

    def decide(self, shard: Shard, counts: WorkerCounts) -> Decision:
        """Decides the tasks whose votes were fitted."""
        return vote(shard, self.weights(counts))

    def predict(self, shard: Shard, counts: WorkerCounts) -> Decision:
        """Decides tasks whose votes were not fitted."""
        return vote(shard, self.weights(counts))

    def vote_weights(self, shard: Shard, counts: WorkerCounts) -> np.ndarray:
        return vote_weights(shard, self.weights(counts))


def agreement_counts(shard: Shard, label: np.ndarray, **totals: np.ndarray | float) -> Counts:
    """Each worker's votes, and how many of them match the given label of their task."""
    agrees = shard.label == label[shard.task]
    return tally(shard.workers, [shard.per_worker(), shard.per_worker(agrees)], **totals)
