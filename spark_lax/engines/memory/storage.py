"""Files without Spark, in the layouts that Spark reads and writes."""

import io
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import FileSplit, Parts, Ranges, Split, Storage, Table
from spark_lax.engines.files import Location, PathLike, file_key, path_text, through_arrow
from spark_lax.engines.listing import without_strays, without_uncommitted
from spark_lax.engines.memory import capacity, delta, files
from spark_lax.engines.memory.compute import collected
from spark_lax.engines.memory.parts import MemoryParts
from spark_lax.engines.memory.writers import write_rows
from spark_lax.engines.tables import of_rows
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column

_TABLE_TITLES = {"iceberg": "an Iceberg table", "table": "a table"}


class MemoryStorage(Storage):
    def locate(self, path: PathLike) -> Location:
        return through_arrow(path_text(path))

    def files(self, place: Location, is_glob: bool, deep: bool) -> list[str]:
        if is_glob:
            return sorted({file for match in files.glob_matches(place.uri) for file in files.files_in(match, deep)})
        listed = without_uncommitted(place, sorted(files.files_in(place, deep)))
        return listed if deep else without_strays(place, listed)

    def file_splits(self, places: list[Location], split: Split) -> Parts[FileSplit]:
        capacity.require_room(places)
        return MemoryParts.of(places).flat_map(_open)

    def has_table(self, name: str) -> bool:
        return False

    def read(self, name: str, container: str, patterns: list[str], paths: list[str]) -> Table:
        if container == "delta":
            return delta.read_delta(self.engine, self.locate(name))
        if container in _TABLE_TITLES:
            raise needs_spark(f"Reading '{name}', {_TABLE_TITLES[container]},")
        capacity.require_room([self.locate(file) for file in paths], container)
        return files.read_typed(self.engine, name, container, paths)

    def read_own(self, columns: Sequence[Column], sources: Sequence[tuple[Sequence[Location], Ranges]]) -> Table:
        tables = [_within(files.read_own(self.engine, columns, folders), ranges) for folders, ranges in sources]
        return of_rows(self.engine, columns, pa.concat_tables(tables))

    def write(self, table: Table, folder: Location, format: str) -> int:
        if format == "iceberg":
            raise needs_spark("Writing Iceberg")
        rows = collected(table, table.columns, table.order)
        if format == "delta":
            delta.write_delta(rows, folder)
        else:
            write_rows(rows, folder, format)
        return len(rows)


def needs_spark(what: str) -> InputError:
    return InputError(f"{what} needs Spark. Pass --engine spark or, in Python, give a session first.")


def _open(file: Location) -> Iterator[FileSplit]:
    system, path = file.in_arrow
    with io.BufferedReader(system.open_input_stream(path, compression=None)) as stream:
        yield FileSplit(file_key(file.uri), stream, is_start=True)


def _within(rows: pa.Table, ranges: Ranges) -> pa.Table:
    for name, (low, high) in ranges.items():
        if low is not None:
            rows = rows.filter(pc.greater_equal(rows[name], low))
        if high is not None:
            rows = rows.filter(pc.less_equal(rows[name], high))
    return rows
