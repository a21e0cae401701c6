"""What the tables of pandas, Polars and pyarrow have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.engines.base import Engine, Parts, Table
from spark_lax.engines.memory.parts import MemoryParts
from spark_lax.engines.tables import POSITION
from spark_lax.votes.columns import Column
from spark_lax.votes.names import distinct_names

_ROWS_PER_PART = 250_000


class Copied(NamedTuple):
    """Some rows of a column of the user's frame. They never pass through Arrow, so they can hold anything."""

    table: FrameTable
    name: str
    positions: np.ndarray


# The columns of a frame that is about to be built, by name. Each is either computed or copied from the user's frame.
NewColumns: TypeAlias = Mapping[str, tuple[Column, Array] | Copied]


class FrameTable(Table):
    """A user's frame, read as Arrow. There is one subclass for each library."""

    def __init__(self, engine: Engine, frame: Any, names: Sequence[object]) -> None:
        self.engine = engine
        self.frame = frame
        # A frame's names may repeat or be no text, so its columns are read by position.
        unique_names = distinct_names([str(name) for name in names])
        self.column_index = {name: index for index, name in enumerate(unique_names)}
        self._columns: dict[str, Column] = {}

    @property
    def names(self) -> list[str]:
        return list(self.column_index)

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self.describe(name)
        return self._columns[name]

    def parts(self, names: Sequence[str]) -> Parts[pa.Table]:
        columns = {name: self.column(name) for name in names if name != POSITION}
        row_count = self.count()

        def read_part(start: int) -> pa.Table:
            stop = min(start + _ROWS_PER_PART, row_count)
            arrays = [
                np.arange(start, stop) if name == POSITION else self.values(columns[name], start, stop)
                for name in names
            ]
            return pa.table(arrays, names=list(names))

        return MemoryParts.of(range(0, row_count, _ROWS_PER_PART)).map(read_part)

    def count(self) -> int:
        return len(self.frame)

    def origin(self, name: str) -> tuple[Table, str]:
        return self, name

    @abstractmethod
    def describe(self, name: str) -> Column:
        """The column's Arrow type, and the type that the library itself gives it."""

    @abstractmethod
    def values(self, column: Column, start: int, stop: int) -> Array:
        """A slice of the column, in the Arrow type that `describe` gave."""

    @staticmethod
    @abstractmethod
    def build(columns: NewColumns) -> Any:
        """Makes a frame of this library."""
