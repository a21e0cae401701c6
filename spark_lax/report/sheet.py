"""A page that is put together from charts and tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from matplotlib.axes import Axes

from spark_lax.engines.base import Table
from spark_lax.engines.grouping import first_rows
from spark_lax.report.facts import SHOWN_ROWS, Rows
from spark_lax.report.html import Finding, Page, svg_of


@dataclass(frozen=True)
class Card:
    title: str
    caption: str
    draw: Callable[[], Axes] | None = None
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    # How many of the first columns are text.
    texts: int = 1

    @property
    def is_wide(self) -> bool:
        return len(self.header) > 3


@dataclass(frozen=True, repr=False)
class Sheet(Page):
    lead: str
    found: Sequence[Finding | None]
    tiles: Mapping[str, Any]
    sections: Sequence[tuple[str, Sequence[Card]]]
    title: str = "Label report"

    def _findings(self) -> list[Finding]:
        return [finding for finding in self.found if finding]

    def _contents(self) -> tuple[str, dict[str, Any]]:
        return "sheet.html", {"sheet": self, "svg": svg_of}


def listing(title: str, caption: str, rows: Rows, names: Sequence[str], texts: int = 1) -> list[Card]:
    """No card if there are no rows. A column with a `_low` and a `_high` beside it shows its interval."""

    def value(row: dict[str, Any], name: str) -> Any:
        return (row[name], row[f"{name}_low"], row[f"{name}_high"]) if f"{name}_low" in row else row[name]

    cells = [[value(row, name) for name in names] for row in rows]
    return [Card(title, caption, None, [name.replace("_", " ") for name in names], cells, texts)] * bool(rows)


def top_rows(
    table: Table,
    by: Sequence[tuple[str, str]],
    most: int = SHOWN_ROWS,
    keep: Callable[[pa.Table], pa.Table] = lambda rows: rows,
) -> Rows:
    names = [name for name in table.names if not pa.types.is_map(table.column(name).type)]
    rows = first_rows(table.parts(names).map(keep), by, most)
    return [] if rows is None else rows.to_pylist()
