"""CSV and TSV files as one table of text."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import pyarrow as pa

from spark_lax import limits
from spark_lax.core.chunks import runs_of_rows
from spark_lax.engines.base import FileSplit, Parts, Split, Table
from spark_lax.engines.files import Location, file_key
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.io.source import NoRowsError, Source, head_of
from spark_lax.io.text.csv_rows import CsvRows
from spark_lax.io.text.dialect import Dialect, dialect_of
from spark_lax.votes.columns import Column
from spark_lax.votes.names import distinct_names, plain
from spark_lax.wording import listed


class _Layout(NamedTuple):
    dialect: Dialect
    # The position of each column, under the name that it has in the table.
    positions: dict[str, int]


def read_delimited(source: Source, expected: Sequence[str], encoding: str | None, separator: str | None) -> Table:
    """Files may differ in encoding, separator and order of columns. Cells are trimmed, and null if blank."""
    if len(source.files) > limits.MAX_TEXT_FILES:
        raise InputError(
            f"'{source.name}' has {len(source.files):,} files; the limit for CSV is {limits.MAX_TEXT_FILES:,}. "
            "Join them, or use Parquet."
        )
    files = []
    for place in source.places:
        head, is_whole = head_of(place)
        if dialect := dialect_of(head, is_whole, place.name, expected, encoding, separator):
            files.append((place, dialect))
    if not files:
        raise NoRowsError(source.name)
    _require_one_kind(files, expected)
    layouts = _layouts([dialect for _, dialect in files])
    by_file = {file_key(place.uri): layouts[dialect] for place, dialect in files}
    # A file can be cut at a line break only where that is one byte.
    has_wide_encoding = any(b"\0" in "\n".encode(dialect.encoding) for dialect in layouts)
    split = Split.NOWHERE if has_wide_encoding else Split.OUTSIDE_QUOTES

    @cache
    def file_splits() -> Parts[FileSplit]:
        return source.engine.file_splits([place for place, _ in files], split)

    columns = map(Column, dict.fromkeys(name for layout in layouts.values() for name in layout.positions))
    return Computed(
        source.engine, list(columns), lambda names: file_splits().map_partitions(partial(_rows, by_file, names))
    )


def _require_one_kind(files: list[tuple[Location, Dialect]], expected: Sequence[str]) -> None:
    """Files may differ in their other columns, but must have the same of the expected ones."""
    first_place, first = files[0]
    needed = set(map(plain, expected))
    for place, dialect in files:
        if set(map(plain, dialect.header)) & needed != set(map(plain, first.header)) & needed:
            raise InputError(
                f"'{place}' has the columns {listed(dialect.header)}, but "
                f"'{first_place}' has {listed(first.header)}. Read only files of one kind."
            )


def _layouts(dialects: list[Dialect]) -> dict[Dialect, _Layout]:
    """A column keeps the spelling that it has in the first file with it."""
    spellings: dict[str, str] = {}
    layouts = {}
    for dialect in dict.fromkeys(dialects):
        header = list(dialect.header)
        if dialect.header != dialects[0].header:
            earlier_names = set(spellings.values())
            header = [name if name in earlier_names else spellings.get(plain(name), name) for name in header]
        spellings = {plain(name): name for name in header} | spellings
        layouts[dialect] = _Layout(dialect, {name: at for at, name in enumerate(distinct_names(header))})
    return layouts


def _rows(layouts: Mapping[str, _Layout], names: Sequence[str], file_splits: Iterator[FileSplit]) -> Iterator[pa.Table]:
    return runs_of_rows(
        batch for file_split in file_splits for batch in _batches(layouts[file_split.file], names, file_split)
    )


def _batches(layout: _Layout, names: Sequence[str], file_split: FileSplit) -> Iterator[pa.RecordBatch]:
    present = [name for name in names if name in layout.positions]
    for block in CsvRows(file_split, layout.dialect, [layout.positions[name] for name in present] or [0]).blocks():
        columns = dict(zip(present, block, strict=False))
        missing = pa.nulls(len(block[0]), pa.string())
        yield pa.record_batch([columns.get(name, missing) for name in names], list(names))
