"""Computing in this process, with threads."""

import sys
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import combine_chunks, index_in
from spark_lax.engines.base import Compute, Part, Parts, RunCache, Table
from spark_lax.engines.files import PathLike
from spark_lax.engines.memory.parts import MemoryCache, MemoryParts
from spark_lax.engines.tables import POSITION, of_rows, rows_where
from spark_lax.votes.columns import Column


class MemoryCompute(Compute):
    @property
    def driver_workers(self) -> int:
        return sys.maxsize

    def parts(self, values: Sequence[Part]) -> Parts[Part]:
        return MemoryParts.of(values)

    def numbers(self, count: int) -> Parts[int]:
        return MemoryParts.of(range(count))

    def cache(self, scratch: PathLike | None = None, *, on_disk: bool = False) -> RunCache:
        return MemoryCache()

    def semi_join(self, table: Table, keys: Table, size: int | None = None) -> Table:
        (key,) = keys.names
        wanted = combine_chunks(collected(keys, keys.columns)[key])
        return rows_where(table, [key], lambda rows: pc.is_in(rows[key], wanted))

    def latest_per_key(self, table: Table, key: str, by: str, present: str | None = None) -> Table:
        rows = collected(table, table.columns)
        per_key = rows.group_by(key).aggregate([(by, "max")])
        highest = per_key[f"{by}_max"].take(index_in(rows[key], per_key[key]))
        is_kept = pc.and_(pc.equal(rows[by], highest), rows[present or key].is_valid())
        return of_rows(self.engine, table.columns, rows.filter(is_kept))


def collected(table: Table, columns: Sequence[Column], order: str | None = None) -> pa.Table:
    """All rows of a table of this engine, sorted by the column `order` unless they are too many."""
    rows = table.parts([column.name for column in columns]).reduce(pa.concat_tables)
    if rows is None:
        return pa.table({column.name: pa.array([], column.type) for column in columns})
    if order is None or not _needs_sorting(rows, order):
        return rows
    return rows.take(pc.sort_indices(rows[order].combine_chunks()))


def _needs_sorting(rows: pa.Table, order: str) -> bool:
    if order == POSITION:  # The rows of a user's frame keep their order at any size.
        return not np.all(np.diff(rows[order]) > 0)
    return len(rows) <= limits.SORTED_ROWS and not pa.types.is_null(rows[order].type)
