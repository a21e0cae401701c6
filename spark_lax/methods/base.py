"""What every method provides: statistics of a shard, and weights from their sum."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts, tally
from spark_lax.core.passes import Passes, Statistic
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.vote import Decision, Weights, vote, vote_weights


def setting(default: Any, help: str) -> Any:
    """A field of a method. It becomes an argument, a flag and a config key."""
    return field(default=default, metadata={"help": help})


class Tempering(NamedTuple):
    """What makes a method's confidence honest without gold (docs/judges.md): for a crowd, and for a panel."""

    crowd: Calibration
    panel: Calibration


@dataclass(frozen=True)
class Fit:
    counts: SummedCounts
    # What a scan started from; it needs the same start to repeat its decisions.
    start: SummedCounts | None = None
    iterations: int = 1
    converged: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Learner:
    """The fields of a subclass are the settings that users can give."""

    name: ClassVar[str]
    takes_prior: ClassVar[bool] = False
    # These two put a limit on the number of workers.
    iterates: ClassVar[bool] = False
    has_confusion: ClassVar[bool] = False
    by_group: ClassVar[bool] = False
    # Its totals that are no counts.
    signed_totals: ClassVar[tuple[str, ...]] = ()

    @property
    def settings(self) -> dict[str, Any]:
        return {name: v.item() if isinstance(v, np.generic) else v for name, v in asdict(self).items()}

    @property
    def first_pass(self) -> Statistic | None:
        """The first pass of a fresh fit, if a shard can make it without knowing the other shards' classes.

        It then runs while the shards are packed, which saves a job.
        """
        return None

    def cells(self, vocabulary: Vocabulary) -> int:
        """The number of its own counts for each worker."""
        return 0

    def scores_a_task(self, vocabulary: Vocabulary) -> int:
        """About how many numbers it holds for each task, if it has confusion matrices."""
        return vocabulary.class_count

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        """The totals that its weights need, besides the sum of the workers' rows."""
        return {}

    def widened(self, counts: Counts, old: Vocabulary, new: Vocabulary) -> Counts:
        """The same counts, laid out for a vocabulary with more classes or groups."""
        return counts


@dataclass(frozen=True, kw_only=True)
class Method(Learner, ABC):
    """For answers that are one class."""

    # Whether it is meant to stop before it has converged.
    stops_early: ClassVar[bool] = False
    # Whether `weights` says all, so that Spark can predict without Python.
    is_table_of_weights: ClassVar[bool] = True
    # Further columns of `labels`, which its decisions have as `extras`.
    task_columns: ClassVar[tuple[str, ...]] = ()
    tempering: ClassVar[Tempering] = Tempering(Calibration(1.1, 0.12), Calibration(1.3, 0.2, 0.7))

    @property
    def beta_prior(self) -> tuple[float, float]:
        """The α and β behind the reported quality of a worker."""
        return 2.0, 2.0

    def tempered(self, is_panel: bool, has_groups: bool) -> Calibration:
        return self.tempering[is_panel]

    @abstractmethod
    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit: ...

    @abstractmethod
    def weights(self, known: WorkerCounts) -> Weights: ...

    def counts_for_deciding(self, fit: Fit) -> SummedCounts | None:
        """The table that `decide` is given for the votes that were fitted."""
        return fit.counts

    def decide(self, shard: Shard, known: WorkerCounts) -> Decision:
        return vote(shard, self.weights(known))

    def predict(self, shard: Shard, known: WorkerCounts) -> Decision:
        """For votes that were not fitted."""
        return vote(shard, self.weights(known))

    def vote_weights(self, shard: Shard, known: WorkerCounts) -> np.ndarray:
        return vote_weights(shard, self.weights(known))

    def as_prior(self, counts: Counts) -> tuple["Method", Counts]:
        """What a later fit continues from."""
        return self, counts

    def check(self, vocabulary: Vocabulary) -> None:
        """Refuse settings that do not fit the classes."""


def agreement_counts(shard: Shard, label: np.ndarray, **totals: np.ndarray | float) -> Counts:
    """Each worker's votes, and how many of them match the given label of their task."""
    return tally(shard.workers, [shard.per_worker(), shard.per_worker(shard.label == label[shard.task])], **totals)
