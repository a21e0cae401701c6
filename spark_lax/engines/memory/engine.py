"""The engine for frames and files that fit on one machine."""

import io
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import Array, numbers, positions, whole
from spark_lax.engines.base import Engine, Part, Parts, Ranges, RunCache, Split, Stretch, Table
from spark_lax.engines.files import Location, PathLike, file_key, path_text, through_arrow
from spark_lax.engines.memory import capacity, files
from spark_lax.engines.memory.frames import Copied, FrameTable
from spark_lax.engines.memory.libraries import open_frame
from spark_lax.engines.memory.pandas_frames import PandasTable
from spark_lax.engines.memory.parts import MemoryCache, MemoryParts
from spark_lax.engines.tables import POSITION, of_rows, rows_where
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column


@dataclass(frozen=True)
class MemoryEngine(Engine):
    name = "memory"

    # The kind of frame that results are given as.
    kind: type[FrameTable] = PandasTable

    @property
    def driver_workers(self) -> int:
        return sys.maxsize

    def table(self, frame: Any, name: str) -> Table:
        return frame if isinstance(frame, Table) else open_frame(self, frame, name)

    def frame(self, table: Table) -> Any:
        origins = {name: table.origin(name) for name in table.names}
        copies = {name: origin for name, origin in origins.items() if origin and isinstance(origin[0], self.kind)}
        columns = [table.column(name) for name in table.names if name not in copies]
        rows = collected(
            table, [*columns, *[Column(POSITION, pa.int64())] * bool(copies)], POSITION if copies else table.order
        )
        made: dict[str, tuple[Column, Array] | Copied] = {each.name: (each, rows[each.name]) for each in columns}
        made |= {name: Copied(*origin, numbers(rows[POSITION])) for name, origin in copies.items()}  # type: ignore[arg-type]
        return self.kind.build({name: made[name] for name in table.names})

    def parts(self, values: Sequence[Part]) -> Parts[Part]:
        return MemoryParts.of(values)

    def numbers(self, count: int) -> Parts[int]:
        return MemoryParts.of(range(count))

    def cache(self, scratch: PathLike | None = None) -> RunCache:
        return MemoryCache()

    def locate(self, path: PathLike) -> Location:
        return through_arrow(path_text(path))

    def files(self, place: Location, is_glob: bool, deep: bool) -> list[str]:
        places = files.matches(self, place.uri) if is_glob else [place]
        return sorted({file for each in places for file in files.files_in(each, deep)})

    def stretches(self, places: list[Location], split: Split) -> Parts[Stretch]:
        capacity.require_room(places)
        return MemoryParts.of(places).flat_map(_opened)

    def has_table(self, name: str) -> bool:
        return False

    def read(self, name: str, container: str, patterns: list[str], paths: list[str]) -> Table:
        if container not in ("parquet", "orc"):
            raise needs_spark(f"Reading '{name}', a {container.replace('delta', 'Delta table')},")
        capacity.require_room([self.locate(file) for file in paths], container)
        return files.read_typed(self, name, container, paths)

    def read_own(self, columns: Sequence[Column], sources: Sequence[tuple[Sequence[Location], Ranges]]) -> Table:
        def within(rows: pa.Table, ranges: Ranges) -> pa.Table:
            for name, bounds in ranges.items():
                for compare, bound in zip((pc.greater_equal, pc.less_equal), bounds, strict=True):
                    rows = rows if bound is None else rows.filter(compare(rows[name], bound))
            return rows

        return of_rows(
            self,
            columns,
            pa.concat_tables(within(files.read_own(self, columns, each), ranges) for each, ranges in sources),
        )

    def among(self, table: Table, keys: Table, size: int | None = None) -> Table:
        (key,), wanted = keys.names, whole(collected(keys, keys.columns).column(0))
        return rows_where(table, [key], lambda rows: pc.is_in(rows[key], wanted))

    def newest(self, table: Table, key: str, by: str, present: str | None = None) -> Table:
        rows = collected(table, table.columns)
        highest = rows.group_by(key).aggregate([(by, "max")])
        is_newest = pc.equal(rows[by], highest[f"{by}_max"].take(positions(rows[key], highest[key])))
        return of_rows(self, table.columns, rows.filter(pc.and_(is_newest, rows[present or key].is_valid())))

    def write(self, table: Table, folder: Location, format: str) -> None:
        if format == "delta":
            raise needs_spark("Writing Delta")
        files.write_rows(collected(table, table.columns, table.order), folder, format)


def collected(table: Table, columns: Sequence[Column], order: str | None = None) -> pa.Table:
    """All rows of a table of this engine."""
    rows = table.parts([column.name for column in columns]).total(pa.concat_tables)
    if rows is None:
        return pa.table({column.name: pa.array([], column.type) for column in columns})
    if order is None or pa.types.is_null(rows[order].type):
        return rows
    if np.all(np.diff(rows[order]) > 0) if order == POSITION else len(rows) > limits.SORTED_ROWS:
        return rows
    return rows.take(pc.sort_indices(rows[order].combine_chunks()))


def needs_spark(what: str) -> InputError:
    return InputError(f"{what} needs Spark. Pass --engine spark or, in Python, give a session first.")


def _opened(file: Location) -> Iterator[Stretch]:
    system, path = file.in_arrow
    with io.BufferedReader(system.open_input_stream(path, compression=None)) as stream:
        yield Stretch(file_key(file.uri), stream, True)
