"""How one delimited file is written, from its first megabyte."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from charset_normalizer import from_bytes

from spark_lax import limits
from spark_lax.errors import InputError
from spark_lax.io.text.header import TITLE_ROWS, header_position, require_few_columns, without_padding
from spark_lax.votes.names import matching

SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CHARACTERS_TRIED = 250_000


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    header: tuple[str, ...]
    titles: tuple[tuple[str, ...], ...]
    # The lines up to the end of the header, and the fields of the row below it, with any blank ones at its end.
    header_lines: int
    fields: int


class _Fit(NamedTuple):
    """How well a separator makes a table of a file. The earlier fields weigh more."""

    splits_most_rows: bool
    known_names: int
    rows_within_header: int
    # Unlike commas, tabs seldom stand within a cell.
    is_tab: bool
    rows_as_wide: int
    columns: int


def dialect_of(
    head: bytes, is_whole: bool, file: str, expected: Sequence[str], encoding: str | None, separator: str | None
) -> Dialect | None:
    """None for a file with nothing in it. `expected` are names that its header may have."""
    if not is_whole:
        head = _whole_lines(head)
    encoding = encoding or _encoding_of(head, file)
    try:
        text = head.decode(encoding).lstrip("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise wrong_encoding(file, encoding, error) from None
    separator = separator or _separator_of(text, expected)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError(f"separator is {separator!r}. Give one ASCII character that is no quote or line break.")
    reader = csv_rows(text, separator)
    raw_rows = []
    lines_read = []
    for row in islice(reader, TITLE_ROWS):
        raw_rows.append(row)
        lines_read.append(reader.line_num)
    rows = [without_padding(row) for row in raw_rows]
    position = header_position(rows, expected)
    if position is None:
        return None
    header = rows[position]
    require_few_columns(file, len(header))
    row_below = raw_rows[min(position + 1, len(raw_rows) - 1)]
    return Dialect(
        encoding=encoding,
        separator=separator,
        header=header,
        titles=tuple(row for row in rows[:position] if row),
        header_lines=lines_read[position],
        fields=min(max(len(header), len(row_below)), 2 * limits.MAX_COLUMNS),
    )


def csv_rows(text: str, separator: str) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def wrong_encoding(file: str, encoding: str, error: Exception) -> InputError:
    return InputError(f"Cannot read '{file}' as {encoding} ({error}). Give its encoding= (--encoding).")


def _whole_lines(head: bytes) -> bytes:
    """An even length that ends after a line break splits no character, in UTF-8 or UTF-16."""
    end = max(head.rfind(b"\n"), head.rfind(b"\r")) + 1
    if b"\0" in head:
        return head[: end + end % 2]
    return head[:end] or head


def _encoding_of(head: bytes, file: str) -> str:
    # Which encodings fit is certain. The library's ranking of them is a guess, which can garble valid UTF-8.
    fitting = from_bytes(head, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not fitting:
        raise InputError(f"'{file}' is not UTF-8, UTF-16 or Windows text. Give its encoding= (--encoding), or format=.")
    return min((match.encoding for match in fitting), key=_ENCODINGS.index)


def _separator_of(text: str, expected: Sequence[str]) -> str:
    """Names and cells may hold any of the separators, so each is tried, and the one that gives a table wins."""
    fits = {separator: fit for separator in SEPARATORS if (fit := _fit_of(separator, text, expected))}
    return max(fits, key=fits.__getitem__, default=",")


def _fit_of(separator: str, text: str, expected: Sequence[str]) -> _Fit | None:
    """None if the separator leaves the header in one piece."""
    raw_rows = list(islice(csv_rows(text[:_CHARACTERS_TRIED], separator), TITLE_ROWS))
    rows = [without_padding(row) for row in raw_rows]
    position = header_position(rows, expected)
    if position is None or len(raw_rows[position]) < 2:
        return None
    header = rows[position]
    below = [at for at in range(position + 1, len(rows)) if rows[at]]
    within_header = sum(len(raw_rows[at]) > 1 and len(rows[at]) <= len(header) for at in below)
    return _Fit(
        splits_most_rows=within_header >= len(below) / 2,
        known_names=len(matching(header, expected)),
        rows_within_header=within_header,
        is_tab=separator == "\t",
        rows_as_wide=sum(len(raw_rows[at]) == len(raw_rows[position]) for at in below),
        columns=len(header),
    )
