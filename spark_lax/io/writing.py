"""One table as files. Parquet, ORC and Delta are exact; CSV is made safe to open in a spreadsheet."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import Array, map_entries, mask, only_where, whole
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.files import Location
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column
from spark_lax.votes.text import as_text, each_distinct
from spark_lax.votes.times import NUMBER
from spark_lax.wording import listed

OUTPUT_FORMATS = ("parquet", "csv", "json", "jsonl", "orc", "delta")
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"


def output_format(name: str | None) -> str:
    if name is not None and name not in OUTPUT_FORMATS:
        raise InputError(f"There is no output format {name!r}. Choose one of: {listed(OUTPUT_FORMATS)}.")
    return name or "parquet"


def write_table(table: Table, folder: Location, format: str, rows: int, is_sorted: bool = True) -> None:
    if format in ("csv", "json", "jsonl") and rows <= limits.SORTED_ROWS and is_sorted:
        table = _in_one_part(table)
    if format == "csv":
        table = _for_spreadsheets(table, table.parts(table.names).map(_cells))
    table.engine.write(table, folder, "json" if format == "jsonl" else format)


def unguarded(texts: Array) -> Array:
    """Undoes the guard against formulas, for labels that are read back."""
    return pc.replace_substring_regex(texts, r"^'(\s*[=+\-@]|[\t\r])", r"\1")


def _in_one_part(table: Table) -> Table:
    """Sorted by the first column."""

    def load(_: Sequence[str]) -> Parts[pa.Table]:
        return table.parts(table.names).map(lambda rows: (0, rows.take(np.arange(len(rows))))).shard(1, _sorted)

    return Computed(table.engine, table.columns, load)


def _sorted(_: int, parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    rows = pa.concat_tables(parts)
    yield (
        rows
        if pa.types.is_nested(rows.schema[0].type) or pa.types.is_null(rows.schema[0].type)
        else rows.take(pc.sort_indices(rows.column(0)))
    )


def _for_spreadsheets(table: Table, cells: Parts[pa.Table]) -> Table:
    """An apostrophe keeps text from being a formula. Excel reads UTF-8 only after a byte-order mark."""
    header = ["'" + name if re.search(_FORMULA, name) else name for name in table.names]
    has_other_text = cells.map(
        lambda rows: any(pc.all(pc.string_is_ascii(each)).as_py() is False for each in rows.columns)
    )
    if (not "".join(header).isascii() or has_other_text.total(any)) and not re.search('[",\r\n]', header[0]):
        header[0] = "\ufeff" + header[0]
    return Computed(table.engine, list(map(Column, header)), lambda _: cells.map(partial(_renamed, header)))


def _renamed(header: list[str], rows: pa.Table) -> pa.Table:
    return rows.rename_columns(header)


def _cells(rows: pa.Table) -> pa.Table:
    return pa.table([_cell(whole(column)) for column in rows.columns], rows.column_names)


def _cell(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_floating(kind):
        texts = values.cast(pa.string())
        return pc.if_else(
            pc.match_substring_regex(texts, r"^-?\d+$"), pc.binary_join_element_wise(texts, ".0", ""), texts
        )
    if pa.types.is_map(kind) and pa.types.is_floating(kind.item_type):
        row, keys, chances = map_entries(values)
        quoted = each_distinct(as_text(keys), partial(json.dumps, ensure_ascii=False))
        entries = pc.binary_join_element_wise(quoted, _cell(chances).fill_null("null"), ":")
        offsets = np.concatenate([[0], np.cumsum(np.bincount(row, minlength=len(values)))]).astype(np.int32)
        inner = pc.binary_join(pa.ListArray.from_arrays(offsets, entries), ",")
        return only_where(mask(values.is_valid()), pc.binary_join_element_wise("{", inner, "}", ""))
    if pa.types.is_nested(kind):
        dumped = partial(json.dumps, ensure_ascii=False, separators=(",", ":"), default=str)
        cells = [dict(each) if each is not None and pa.types.is_map(kind) else each for each in values.to_pylist()]
        return pa.array([each if each is None else dumped(each) for each in cells], pa.string())
    if pa.types.is_timestamp(kind):
        return _time_cell(values)
    texts = as_text(values)
    if not pa.types.is_string(kind):
        return texts
    is_formula = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)


def _time_cell(times: pa.Array) -> pa.Array:
    """ISO, to the millisecond, and in UTC if it has a zone."""
    texts = (
        times.cast(pa.timestamp("ms", times.type.tz), safe=False)
        .cast(pa.int64())
        .cast(pa.timestamp("ms"))
        .cast(pa.string())
    )
    return pc.binary_join_element_wise(pc.replace_substring(texts, " ", "T"), "Z" if times.type.tz else "", "")
