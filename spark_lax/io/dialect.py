"""How one delimited file is written, from its first megabyte. Imports no Spark."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from charset_normalizer import from_bytes

from spark_lax import limits
from spark_lax.core.packing import BLANKS
from spark_lax.errors import InputError
from spark_lax.io.names import header_position

SEPARATORS = ",;\t|"
PADDING = BLANKS + "\ufeff"
_TITLE_ROWS = 50
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    line_end: str
    header: tuple[str, ...]
    titles: tuple[tuple[str, ...], ...]


def dialect_of(
    head: bytes, is_whole: bool, file: str, expected: Sequence[str], encoding: str | None, separator: str | None
) -> Dialect | None:
    """None for a file with nothing in it. `expected` are names that its header may have."""
    if not is_whole:
        # An even length that ends after a line break splits no character, in UTF-8 or UTF-16.
        end = head.rfind(b"\n") + 1
        head = head[: end + end % 2] if b"\0" in head else head[:end] or head
    encoding = encoding or _encoding_of(head, file)
    try:
        text = head.decode(encoding).lstrip("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read '{file}' as {encoding} ({error}). Give its encoding= (--encoding).") from None
    separator = separator or _separator_of(text, expected)
    rows = _rows(text, separator, is_whole, file)
    position = header_position(rows, expected)
    if position is None:
        return None
    if len(rows[position]) > limits.MAX_COLUMNS:
        raise too_many_columns(file, len(rows[position]))
    # Not CRLF: its CR is trimmed as padding, so rows appended on another system are read too.
    line_end = "\r" if re.match(r"[^\r\n]*\r+[^\r\n]", text) else "\n"
    return Dialect(encoding, separator, line_end, rows[position], tuple(row for row in rows[:position] if row))


def too_many_columns(file: str, columns: int) -> InputError:
    return InputError(f"'{file}' has {columns:,} columns; the limit is {limits.MAX_COLUMNS:,}. Save one row per vote.")


def without_padding(row: Sequence[str]) -> tuple[str, ...]:
    cells = [cell.strip(PADDING) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return tuple(cells)


def _encoding_of(head: bytes, file: str) -> str:
    # Which encodings fit is certain. The library's ranking of them is a guess, which can garble valid UTF-8.
    fitting = from_bytes(head, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not fitting:
        raise InputError(f"'{file}' is not UTF-8, UTF-16 or Windows text. Give its encoding= (--encoding), or format=.")
    return min((match.encoding for match in fitting), key=_ENCODINGS.index)


def _separator_of(text: str, expected: Sequence[str]) -> str:
    lines = text.splitlines()[:_TITLE_ROWS]
    cells = [[cell.strip(PADDING + '"') for cell in re.split(f"[{SEPARATORS}]", line)] for line in lines]
    position = header_position(cells, expected)
    try:
        # Quoted names are left out, as they may hold any separator.
        return csv.Sniffer().sniff(re.sub('"[^"]*"', "x", lines[position or 0]), SEPARATORS).delimiter
    except (csv.Error, IndexError):
        return ","


def _rows(text: str, separator: str, is_whole: bool, file: str) -> list[tuple[str, ...]]:
    if len(separator) != 1:
        raise InputError(f"separator is {separator!r}. Give one character.")
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))
    end_mark = "\x01"
    reader = csv.reader(io.StringIO(f"{text}\n{end_mark}", newline=""), delimiter=separator, skipinitialspace=True)
    rows: list[tuple[str, ...]] = []
    line = 0
    for row in reader if is_whole else islice(reader, _TITLE_ROWS):
        if is_whole and row and row[-1].endswith(f"\n{end_mark}"):
            raise InputError(f"'{file}', line {line + 1}: a quote is opened and never closed. Close it, or remove it.")
        line = reader.line_num
        if len(rows) < _TITLE_ROWS and row != [end_mark]:
            rows.append(without_padding(row))
    return rows
