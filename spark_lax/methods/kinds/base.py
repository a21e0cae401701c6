"""What a kind of answer provides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.core.counts import Counts, WorkerCounts
from spark_lax.core.open_shard import OpenShard
from spark_lax.core.shard import Vocabulary
from spark_lax.methods.base import Learner
from spark_lax.votes.columns import Column

Value = TypeVar("Value")
Columns = dict[str, pa.Array | np.ndarray]


class Look(Protocol):
    """The sum of a small value over shards whose answers are still text."""

    def __call__(self, function: Callable[[OpenShard], Value], add: Callable[[list[Value]], Value]) -> Value: ...


@dataclass(frozen=True)
class Reading:
    """How the answers of one table are read."""

    read: Callable[[OpenShard], OpenShard]
    vocabulary: Vocabulary = field(default_factory=lambda: Vocabulary(()))
    # Settings that were worked out from the answers.
    settled: dict[str, Any] = field(default_factory=dict)
    class_votes: Counter[str] = field(default_factory=Counter)
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Kind(Learner, ABC):
    iterates = True
    # How its agreement is measured.
    level: ClassVar[str]
    takes_lists: ClassVar[bool] = False
    worker_columns: ClassVar[dict[str, pa.DataType]]

    @staticmethod
    @abstractmethod
    def texts(values: Array) -> pa.Array:
        """A user's answers as text."""

    @abstractmethod
    def reading(self, look: Look, label: Column, known: Vocabulary) -> Reading:
        """`known` holds the classes of a model."""

    @abstractmethod
    def fit(self, passes: Any) -> Counts:
        """From `core.passes.Passes` over shards that were read."""

    @abstractmethod
    def label_columns(self, label: Column) -> dict[str, Column]:
        """Under our names. The first is `label`."""

    @abstractmethod
    def labels(self, label: Column, shard: OpenShard, known: WorkerCounts) -> Columns:
        """A gold task has its gold."""

    @abstractmethod
    def workers(self, known: WorkerCounts) -> Columns: ...

    def facts(self, counts: Counts) -> tuple[dict[str, Any], list[str]]:
        """For the summary, and its warnings."""
        return {}, []


def add_counters(parts: list[Counter[Any]]) -> Counter[Any]:
    """Unlike `+`, this keeps a count of 0."""
    total = Counter[Any]()
    for part in parts:
        total.update(part)
    return total
