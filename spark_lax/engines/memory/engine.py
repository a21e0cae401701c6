"""The engine for frames and files that fit on one machine."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from spark_lax.core.arrays import Array, to_numpy
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.memory.compute import MemoryCompute, collected
from spark_lax.engines.memory.frames import Copied, FrameTable
from spark_lax.engines.memory.libraries import open_frame
from spark_lax.engines.memory.pandas_frames import PandasTable
from spark_lax.engines.memory.storage import MemoryStorage
from spark_lax.engines.tables import POSITION
from spark_lax.votes.columns import Column


@dataclass(frozen=True)
class MemoryEngine(MemoryCompute, MemoryStorage, Engine):
    name = "memory"

    # The kind of frame that results are given as.
    kind: type[FrameTable] = PandasTable

    def table(self, frame: Any, name: str) -> Table:
        return frame if isinstance(frame, Table) else open_frame(self, frame, name)

    def frame(self, table: Table) -> Any:
        """A column that only copies one of the user's frame is taken from there, and so keeps its exact type."""
        copies = {}
        for name in table.names:
            origin = table.origin(name)
            if origin and isinstance(origin[0], self.kind):
                copies[name] = origin[0], origin[1]
        computed = [table.column(name) for name in table.names if name not in copies]
        if copies:
            rows = collected(table, [*computed, Column(POSITION, pa.int64())], order=POSITION)
        else:
            rows = collected(table, computed, order=table.order)
        columns: dict[str, tuple[Column, Array] | Copied] = {}
        for name in table.names:
            if name in copies:
                columns[name] = Copied(*copies[name], to_numpy(rows[POSITION]))
            else:
                columns[name] = table.column(name), rows[name]
        return self.kind.build(columns)
