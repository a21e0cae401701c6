"""The kinds of frame that live in memory."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.engines.base import Engine, Parts, Table
from spark_lax.engines.memory.parts import MemoryParts
from spark_lax.engines.tables import POSITION
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column
from spark_lax.votes.names import distinct_names

_ROWS_AT_ONCE = 250_000


class Copied(NamedTuple):
    """A column of a user's frame, at some positions. It never passes through Arrow, so it can hold anything."""

    table: FrameTable
    name: str
    positions: np.ndarray


class FrameTable(Table):
    """A subclass serves one library."""

    def __init__(self, engine: Engine, frame: Any, names: Sequence[object]) -> None:
        self.engine, self.frame = engine, frame
        self.places = {name: at for at, name in enumerate(distinct_names(list(map(str, names))))}
        self._columns: dict[str, Column] = {}

    @property
    def names(self) -> list[str]:
        return list(self.places)

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self.describe(name)
        return self._columns[name]

    def parts(self, names: Sequence[str]) -> Parts[pa.Table]:
        columns = [Column(name, pa.int64()) if name == POSITION else self.column(name) for name in names]

        def rows(start: int) -> pa.Table:
            stop = min(start + _ROWS_AT_ONCE, self.count())
            arrays = [
                np.arange(start, stop) if each.name == POSITION else self.values(each, start, stop) for each in columns
            ]
            return pa.table(arrays, names=list(names))

        return MemoryParts.of(range(0, self.count(), _ROWS_AT_ONCE)).map(rows)

    def count(self) -> int:
        return len(self.frame)

    def origin(self, name: str) -> tuple[Table, str]:
        return self, name

    @abstractmethod
    def describe(self, name: str) -> Column: ...

    @abstractmethod
    def values(self, column: Column, start: int, stop: int) -> Array:
        """In the column's type."""

    @staticmethod
    @abstractmethod
    def build(made: dict[str, tuple[Column, Array] | Copied]) -> Any:
        """A frame of this library."""


def kind_of(frame: Any, name: str) -> type[FrameTable]:
    from spark_lax.engines.memory.arrow_frames import ArrowTable, PolarsTable
    from spark_lax.engines.memory.pandas_frames import PandasTable

    lineage = {(each.__module__.partition(".")[0], each.__name__) for each in type(frame).__mro__}
    kinds: dict[tuple[str, str], type[FrameTable]] = {
        ("pandas", "DataFrame"): PandasTable,
        ("polars", "DataFrame"): PolarsTable,
        ("pyarrow", "Table"): ArrowTable,
        ("pyarrow", "RecordBatch"): ArrowTable,
    }
    for known in lineage & kinds.keys():
        return kinds[known]
    if ("polars", "LazyFrame") in lineage:
        raise InputError(f"{name} is a Polars LazyFrame. Call collect() on it first.")
    if hasattr(type(frame), "mapInArrow"):
        raise InputError(
            f"{name} is a Spark DataFrame, and the first table is not. Call toPandas() on it, or give all in Spark."
        )
    raise InputError(
        f"{name} is a {type(frame).__name__}, not a Spark, pandas or Polars DataFrame or a pyarrow Table. "
        "Make one with spark_lax.read_votes."
    )
