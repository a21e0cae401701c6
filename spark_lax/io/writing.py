"""One table as files. Parquet, ORC and Delta are exact; CSV is made safe to open in a spreadsheet."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import Array, combine_chunks, map_entries, mask, only_where
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.files import Location
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column
from spark_lax.votes.text import as_text, each_distinct
from spark_lax.votes.times import NUMBER
from spark_lax.wording import listed

OUTPUT_FORMATS = ("parquet", "csv", "json", "jsonl", "orc", "delta", "iceberg")
_TEXT_FORMATS = ("csv", "json", "jsonl")
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"


def output_format(name: str | None) -> str:
    if name is not None and name not in OUTPUT_FORMATS:
        raise InputError(f"There is no output format {name!r}. Choose one of: {listed(OUTPUT_FORMATS)}.")
    return name or "parquet"


def require_folder_format(name: str | None) -> None:
    if output_format(name) == "iceberg":
        raise InputError(
            "An Iceberg table lives in a catalog, and not in an output folder. Name the tables with --output-table."
        )


def write_table(table: Table, folder: Location, format: str, rows: int = 0, is_sorted: bool = True) -> None:
    """Writes a folder of part files, and checks that it holds every row.

    Text formats are written as one file, sorted by the first column, unless `rows` says that they are many.
    """
    require_folder_format(format)
    if format in _TEXT_FORMATS and rows <= limits.SORTED_ROWS and is_sorted:
        table = _in_one_part(table)
    if format == "csv":
        table = as_csv_cells(table)
    table.engine.write(table, folder, "json" if format == "jsonl" else format)


def unguarded(texts: Array) -> Array:
    """Undoes the guard against formulas, for labels that are read back."""
    return pc.replace_substring_regex(texts, r"^'(\s*[=+\-@]|[\t\r])", r"\1")


def sorted_by_first_column(rows: pa.Table) -> pa.Table:
    first_type = rows.schema[0].type
    if pa.types.is_nested(first_type) or pa.types.is_null(first_type):
        return rows
    return rows.take(pc.sort_indices(rows.column(0)))


def _in_one_part(table: Table) -> Table:
    def load(_: Sequence[str]) -> Parts[pa.Table]:
        # `take` makes a copy, as pickling a slice would send the whole table that it is from.
        addressed = table.parts(table.names).map(lambda rows: (0, rows.take(np.arange(len(rows)))))
        return addressed.shuffle(1, lambda _, parts: [sorted_by_first_column(pa.concat_tables(parts))])

    return _SameRows(table.engine, table.columns, load, source=table)


@dataclass(frozen=True, kw_only=True)
class _SameRows(Computed):
    """It has as many rows as its source, so that the check of a write compares the files with the source."""

    source: Table

    def count(self) -> int:
        return self.source.count()


def as_csv_cells(table: Table, in_one_part: bool = False) -> Table:
    """All columns as text. An apostrophe keeps text from being a formula. One part is sorted by the first column."""
    if in_one_part:
        table = _in_one_part(table)
    cells = table.parts(table.names).map(_cells)
    header = ["'" + name if re.search(_FORMULA, name) else name for name in table.names]
    # Excel reads UTF-8 only after a byte-order mark, which cannot stand before a name in quotes.
    is_ascii = "".join(header).isascii() and not cells.map(_has_non_ascii).reduce(any)
    if not is_ascii and not re.search('[",\r\n]', header[0]):
        header[0] = "\ufeff" + header[0]
    renamed = cells.map(lambda rows: rows.rename_columns(header))
    return _SameRows(table.engine, [Column(name) for name in header], lambda _: renamed, source=table)


def _has_non_ascii(cells: pa.Table) -> bool:
    return any(pc.all(pc.string_is_ascii(column)).as_py() is False for column in cells.columns)


def _cells(rows: pa.Table) -> pa.Table:
    return pa.table([_guard_formulas(combine_chunks(column)) for column in rows.columns], rows.column_names)


def _guard_formulas(values: pa.Array) -> pa.Array:
    texts = cell_texts(values)
    if not pa.types.is_string(values.type):
        return texts
    is_formula = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)


def cell_texts(values: pa.Array) -> pa.Array:
    """Each value as the text of one cell. Lists, maps and structs become JSON."""
    if pa.types.is_floating(values.type):
        return _float_texts(values)
    if pa.types.is_map(values.type) and pa.types.is_floating(values.type.item_type):
        return _probability_texts(values)
    if pa.types.is_nested(values.type):
        return _json_texts(values)
    if pa.types.is_timestamp(values.type):
        return _time_texts(values)
    return as_text(values)


def _float_texts(values: pa.Array) -> pa.Array:
    texts = values.cast(pa.string())
    looks_like_integer = pc.match_substring_regex(texts, r"^-?\d+$")
    return pc.if_else(looks_like_integer, pc.binary_join_element_wise(texts, ".0", ""), texts)


def _probability_texts(maps: pa.Array) -> pa.Array:
    """What `_json_texts` would give, with no Python for each row."""
    row_of_entry, classes, probabilities = map_entries(maps)
    keys = each_distinct(as_text(classes), partial(json.dumps, ensure_ascii=False))
    entries = pc.binary_join_element_wise(keys, _float_texts(probabilities).fill_null("null"), ":")
    entries_per_row = np.bincount(row_of_entry, minlength=len(maps))
    offsets = np.concatenate([[0], np.cumsum(entries_per_row)]).astype(np.int32)
    contents = pc.binary_join(pa.ListArray.from_arrays(offsets, entries), ",")
    return only_where(mask(maps.is_valid()), pc.binary_join_element_wise("{", contents, "}", ""))


def _json_texts(values: pa.Array) -> pa.Array:
    def dump(value: Any) -> str:
        plain = dict(value) if pa.types.is_map(values.type) else value
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"), default=str)

    return pa.array([None if value is None else dump(value) for value in values.to_pylist()], pa.string())


def _time_texts(times: pa.Array) -> pa.Array:
    """In ISO format, to the millisecond, and in UTC if they have a zone."""
    milliseconds = times.cast(pa.timestamp("ms", times.type.tz), safe=False).cast(pa.int64())
    texts = milliseconds.cast(pa.timestamp("ms")).cast(pa.string())
    return pc.binary_join_element_wise(pc.replace_substring(texts, " ", "T"), "Z" if times.type.tz else "", "")
