"""The one thing that a method can do with the votes: sum a statistic over the shards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np

from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts, add
from spark_lax.core.shard import NONE, Shard

# Its counts have a row for each of the shard's workers, in their order, or else only totals.
# It is given a `Shard`, or the subclass that its kind of answer has.
Statistic = Callable[[Any, WorkerCounts], Counts]
Value = TypeVar("Value")


class Passes(Protocol):
    """A method's view of the votes. Each `total` or `gather` is one map and reduce over the shards: on Spark, a job."""

    @property
    def memo(self) -> dict[Any, Any]:
        """Results that several fits share, and that no gold goes into."""

    def gather(
        self,
        function: Callable[[Any, WorkerCounts], Value],
        given: SummedCounts | None,
        add: Callable[[list[Value]], Value],
    ) -> Value:
        """Maps `function` over the shards and reduces with `add`, for a small value that is no table of counts."""

    @property
    def has_gold(self) -> bool: ...

    def total(
        self, statistic: Statistic, given: SummedCounts | None = None, plus: SummedCounts | None = None
    ) -> SummedCounts:
        """The sum of `statistic` over the shards, added to `plus`.

        Each shard's statistic gets its own workers' rows of `given`, which is usually the sum of the last pass.
        """


def counts_of_workers(shard: Shard, table: SummedCounts | None) -> WorkerCounts:
    if table is None:
        return WorkerCounts.nothing(len(shard.workers), shard.vocabulary)
    assert isinstance(table, Counts)
    return WorkerCounts(table.rows_of(shard.workers), table.totals, shard.vocabulary)


@dataclass(frozen=True)
class PassesInMemory:
    shards: Sequence[Shard]
    memo: dict[Any, Any] = field(default_factory=dict)

    def gather(
        self,
        function: Callable[[Any, WorkerCounts], Value],
        given: SummedCounts | None,
        add: Callable[[list[Value]], Value],
    ) -> Value:
        return add([function(shard, counts_of_workers(shard, given)) for shard in self.shards])

    @property
    def has_gold(self) -> bool:
        return any(np.any(shard.gold != NONE) for shard in self.shards)

    def total(
        self, statistic: Statistic, given: SummedCounts | None = None, plus: SummedCounts | None = None
    ) -> Counts:
        parts = [statistic(shard, counts_of_workers(shard, given)) for shard in self.shards]
        return add([*parts, plus] if isinstance(plus, Counts) else parts)


@dataclass(frozen=True)
class GoldHidden:
    """Passes without one fold of the gold labels, for cross-validation. With `fold=None` all gold is hidden."""

    passes: Passes
    fold: int | None

    @property
    def has_gold(self) -> bool:
        return self.fold is not None

    @property
    def memo(self) -> dict[Any, Any]:
        return self.passes.memo

    def gather(
        self,
        function: Callable[[Any, WorkerCounts], Value],
        given: SummedCounts | None,
        add: Callable[[list[Value]], Value],
    ) -> Value:
        fold = self.fold
        return self.passes.gather(lambda shard, counts: function(shard.without_gold(fold), counts), given, add)

    def total(
        self, statistic: Statistic, given: SummedCounts | None = None, plus: SummedCounts | None = None
    ) -> SummedCounts:
        fold = self.fold
        return self.passes.total(lambda shard, counts: statistic(shard.without_gold(fold), counts), given, plus)
