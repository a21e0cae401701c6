"""Which row of a sheet or a delimited file holds the names of the columns."""

from collections.abc import Sequence

from spark_lax import limits
from spark_lax.errors import InputError
from spark_lax.votes.blanks import BLANKS
from spark_lax.votes.names import matching

PADDING = BLANKS + "\ufeff"
TITLE_ROWS = 50


def header_position(rows: Sequence[Sequence[str]], expected: Sequence[str]) -> int | None:
    """The position of the header below any title, or None if all rows are blank."""
    filled = [[cell for cell in row if cell] for row in rows]
    widths = [len(cells) for cells in filled]
    expected_names = [len(matching(cells, expected)) for cells in filled]
    for at, count in enumerate(expected_names):
        if count >= 2:
            return at
    # A title can be one expected word, but a header is wider than all that stands above it.
    for at, count in enumerate(expected_names):
        if count and widths[at] > max([1, *widths[:at]]):
            return at
    # Failing names, the first row that is full, or lacks only the name of an index.
    widest = max(widths, default=0)
    least_width = max(min(widest, 2), widest - 1, 1)
    return next((at for at, width in enumerate(widths) if width >= least_width), None)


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
