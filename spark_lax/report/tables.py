"""The tables of a report, and the few rows that fill them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import Table
from spark_lax.engines.grouping import first_rows
from spark_lax.report.cells import LONGEST_TEXT
from spark_lax.report.html import Card
from spark_lax.votes.text import as_text

SHOWN_ROWS = 15
SHOWN_TASKS = 8
# The most workers that a chart draws.
SHOWN_WORKERS = 300
Rows: TypeAlias = list[dict[str, Any]]


def listing(title: str, caption: str, rows: Rows, names: Sequence[str], texts: int = 1) -> list[Card]:
    """A table of the named columns, or no card if there are no rows. A column with `_low` and `_high` shows them."""

    def value(row: dict[str, Any], name: str) -> Any:
        return (row[name], row[f"{name}_low"], row[f"{name}_high"]) if f"{name}_low" in row else row[name]

    if not rows:
        return []
    header = [name.replace("_", " ") for name in names]
    cells = [[value(row, name) for name in names] for row in rows]
    return [Card(title, caption, header=header, rows=cells, texts=texts)]


def top_rows(
    table: Table,
    by: Sequence[tuple[str, str]],
    most: int = SHOWN_ROWS,
    prepare: Callable[[pa.Table], pa.Table] = lambda rows: rows,
) -> Rows:
    """The first rows in that order, without columns of maps. `prepare` may drop rows or add columns to sort by."""
    names = [name for name in table.names if not pa.types.is_map(table.column(name).type)]
    return to_rows(first_rows(table.parts(names).map(prepare), by, most))


def to_rows(table: pa.Table | None) -> Rows:
    return [] if table is None else table.to_pylist()


def shorten(rows: pa.Table, *names: str) -> pa.Table:
    """Cuts these columns to the length of a cell, so that long ids do not fill the driver's memory."""
    short = {name: pc.utf8_slice_codeunits(as_text(rows[name]), 0, LONGEST_TEXT) for name in names}
    return pa.table({name: short.get(name, rows[name]) for name in rows.column_names})
