"""Which row of a sheet or a delimited file holds the names of the columns."""

from collections.abc import Sequence

from spark_lax import limits
from spark_lax.errors import InputError
from spark_lax.votes.blanks import BLANKS
from spark_lax.votes.names import matching

PADDING = BLANKS + "\ufeff"
TITLE_ROWS = 50


def header_position(rows: Sequence[Sequence[str]], expected: Sequence[str]) -> int | None:
    """Below any title: the first row with two known names, or with one and more cells; else the first full one."""
    filled = [[cell for cell in row if cell] for row in rows]
    known = [len(matching(cells, expected)) for cells in filled]
    widest = max(map(len, filled), default=0)
    for wanted in (
        lambda at: known[at] >= 2,
        lambda at: known[at] and len(filled[at]) > max([1, *map(len, filled[:at])]),
        lambda at: len(filled[at]) >= max(min(widest, 2), widest - 1, 1),
    ):
        for at in filter(wanted, range(len(rows))):
            return at
    return None


def without_padding(row: Sequence[str]) -> tuple[str, ...]:
    cells = [cell.strip(PADDING) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return tuple(cells)


def require_few_columns(file: object, columns: int) -> None:
    if columns > limits.MAX_COLUMNS:
        raise InputError(
            f"'{file}' has {columns:,} columns; the limit is {limits.MAX_COLUMNS:,}. Save one row per vote."
        )
