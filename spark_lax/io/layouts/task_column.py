"""Which column identifies the task, in a table that has a row for each task."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
import pyarrow as pa

from spark_lax.engines.base import Parts, Table
from spark_lax.engines.sampling import Sample
from spark_lax.engines.tables import Derived, Made, all_of
from spark_lax.errors import InputError
from spark_lax.io.text.json_records import KEY_COLUMN
from spark_lax.votes import names
from spark_lax.votes.columns import Column
from spark_lax.wording import listed, option

ID_NAMES = ("id", "uid", "uuid", "idx", "index", "key")
# Such as "pairID" and "image_id", but not "valid".
_ENDS_IN_ID = re.compile(r"(?i:[\s_.-]u?idx?)$|[a-z](ID|Id)$")
# What pandas' index is called in a file that has no name for it.
_UNNAMED_INDEX = ("column 1", "Unnamed: 0")
ROW_NUMBER = "\0row number"
ROWS_ARE_NUMBERED = " No column is an id, so the tasks are the rows' numbers, from 0."


def task_by_name(columns: Sequence[str], sample: Sample, repeats: bool = False) -> str | None:
    """The column whose name says that it is an id. Unless tasks may repeat, its values must bear that out."""
    if KEY_COLUMN in columns:
        return KEY_COLUMN
    usual = names.matching(columns, ["task"]) or names.matching(columns, names.SYNONYMS["task"])
    plain_ids = names.matching(columns, ID_NAMES)
    other_ids = [name for name in columns if _ENDS_IN_ID.search(name)]
    unnamed = [name for name in columns if name in _UNNAMED_INDEX]
    if repeats:
        return next((group[0] for group in (usual, plain_ids, other_ids) if len(group) == 1), None)
    if len(usual) == 1 and len(set(sample.filled(usual[0]))) > 1:
        return usual[0]
    for group in (usual, plain_ids, other_ids, unnamed):
        if unique := [name for name in group if sample.is_unique(name)]:
            # SNLI's pairID extends its captionID: the longer id is the more specific.
            return max(unique, key=lambda name: _mean_length(sample, name))
    return task_by_name(columns, sample, repeats=True)


def task_by_values(columns: Sequence[str], sample: Sample) -> str | None:
    """The first column that has another value in each row, such as a file's name or a text."""
    return next((name for name in columns if sample.is_unique(name)), None)


def with_row_numbers(table: Table) -> Table:
    """Adds ROW_NUMBER, from 0. Rows have an order only while one thread or Spark task reads them all."""
    runs = table.parts(table.names[:1]).map_partitions(lambda parts: [int(sum(map(len, parts)) > 0)]).reduce(sum)
    if (runs or 0) > 1:
        raise no_task_column(table.names)

    def change(parts: Parts[pa.Table]) -> Parts[tuple[pa.Table, Made]]:
        return parts.map_partitions(_number_rows)

    return Derived(table, all_of(table) | {ROW_NUMBER: Column(ROW_NUMBER, pa.int64())}, table.names[:1], change)


def no_task_column(columns: Sequence[str]) -> InputError:
    return InputError(
        f"No column tells the tasks apart. The table has: {listed(columns)}. "
        f"Name one with {option('task_col')}, or add a column of ids."
    )


def _number_rows(parts: Iterator[pa.Table]) -> Iterator[tuple[pa.Table, Made]]:
    start = 0
    for rows in parts:
        yield rows, {ROW_NUMBER: pa.array(np.arange(start, start + len(rows), dtype=np.int64))}
        start += len(rows)


def _mean_length(sample: Sample, name: str) -> float:
    return fmean(map(len, sample.filled(name)))
