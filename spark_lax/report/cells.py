"""Values as a report writes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from spark_lax.wording import counted

# A table cell is cut to this many characters.
LONGEST_TEXT = 120
MISSING = "–"
# How a piece of an answer stands to the merged one.
PieceTone: TypeAlias = Literal["agrees", "differs", "missing"]


@dataclass(frozen=True)
class Flagged:
    """A cell of text with some badges beside it."""

    text: Any
    flags: Sequence[str]


class Piece(NamedTuple):
    text: str
    tone: PieceTone | None = None
    # A class, in small letters after the text.
    tag: str = ""


@dataclass(frozen=True)
class Passage:
    """A cell of running text, some pieces of which are marked."""

    pieces: tuple[Piece, ...]


def cell(value: Any) -> str:
    """A triple is a value with its interval, and a list is a set of classes, or of spans or boxes."""
    if value is None:
        return MISSING
    if isinstance(value, tuple):
        middle, low, high = value
        return cell(middle) if low is None else f"{cell(middle)} ({cell(low)} to {cell(high)})"
    if isinstance(value, float):
        return _decimal(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return counted(len(value), "object")
    if isinstance(value, list):
        value = ", ".join(map(str, value)) or "(none)"
    return str(value)[:LONGEST_TEXT]


def percent(share: float | None, digits: int = 0) -> str:
    return MISSING if share is None else f"{share:.{digits}%}"


def percent_with_interval(row: dict[str, Any], name: str) -> str:
    """From the columns `name`, `name_low` and `name_high`."""
    if row.get(name) is None:
        return MISSING
    return f"{percent(row[name])} ({percent(row[f'{name}_low'])} to {percent(row[f'{name}_high'])})"


def _decimal(value: float) -> str:
    size = abs(value)
    if size == 0 or 1e-4 <= size < 10:
        return f"{value:.3f}"
    if 1e3 <= size < 1e12:
        return f"{value:,.0f}"
    return f"{value:.4g}"
