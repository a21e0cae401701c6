"""The one thing that a method can do with the votes: sum a statistic over the shards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spark_lax.core.counts import Counts, Known, Table, add
from spark_lax.core.shard import NONE, Shard

# Its counts have a row for each of the shard's workers, in their order, or else only totals.
Statistic = Callable[[Shard, Known], Counts]


class Passes(Protocol):
    @property
    def has_gold(self) -> bool: ...

    def total(self, statistic: Statistic, given: Table | None = None, plus: Table | None = None) -> Table:
        """`plus`, and the statistic of every shard, each knowing its workers' rows of `given`."""


def known_to(shard: Shard, table: Table | None) -> Known:
    if table is None:
        return Known.nothing(len(shard.workers), shard.space)
    assert isinstance(table, Counts)
    return Known(table.rows_of(shard.workers), table.totals, shard.space)


@dataclass(frozen=True)
class PassesInMemory:
    shards: Sequence[Shard]

    @property
    def has_gold(self) -> bool:
        return any(np.any(shard.gold != NONE) for shard in self.shards)

    def total(self, statistic: Statistic, given: Table | None = None, plus: Table | None = None) -> Counts:
        parts = [statistic(shard, known_to(shard, given)) for shard in self.shards]
        return add([*parts, plus] if isinstance(plus, Counts) else parts)


@dataclass(frozen=True)
class GoldHidden:
    """Passes that do not see one fold of the gold labels, so that these can judge the result."""

    passes: Passes
    fold: int
    has_gold = True

    def total(self, statistic: Statistic, given: Table | None = None, plus: Table | None = None) -> Table:
        fold = self.fold
        return self.passes.total(lambda shard, known: statistic(shard.hiding(fold), known), given, plus)
