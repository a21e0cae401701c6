"""Lists and objects in one cell, whether typed, as in Parquet, or spelled out, as in CSV."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from typing import Any

from spark_lax.votes.spelling import text_of
from spark_lax.votes.text import encodable, json_text

_SEPARATORS = ("|", ";", "\n", "\t", ",")
# These also occur within names, so they count only if a cell repeats a piece, as a list of votes that agree does.
_DOUBTFUL_SEPARATORS = ("#", "/", " ")
_QUOTED = r"""'[^']*'|"[^"]*\""""
# NumPy prints an array without commas, and pandas saves it so.
_NUMPY_ARRAY = re.compile(rf"\[\s*(?:(?:{_QUOTED}|[-+.\deE]+|True|False|nan|None)(?:\s+|(?=\])))+\]")
_MISSING = ("null", "nan", "None")
_LONGEST_LITERAL = 1_000_000


def parse_cell(cell: Any) -> Any:
    """The list or dict that a text spells as JSON, Python, NumPy or Spark would. Anything else stays as it is."""
    if not isinstance(cell, str) or cell[:1] + cell[-1:] not in ("[]", "{}", "()"):
        return cell
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        pass
    if _NUMPY_ARRAY.fullmatch(cell):
        pieces = re.findall(rf"{_QUOTED}|\S+", cell[1:-1])
        return [None if piece in _MISSING else piece.strip("'\"") for piece in pieces]
    literal = _python_literal(cell)
    if isinstance(literal, list | tuple | dict):
        return list(literal) if isinstance(literal, tuple) else literal
    if cell[0] == "[" and not re.search(r"[\[\]{}]", cell[1:-1]):
        pieces = [piece.strip(" '\"") for piece in cell[1:-1].split(",")]
        return [None if piece in _MISSING else piece for piece in pieces]
    return cell


def is_spelled_container(cell: str) -> bool:
    """Also true of one that a sample has cut short."""
    return cell.startswith(("[", "{")) or isinstance(parse_cell(cell), list)


def separator_of(cells: Sequence[str]) -> str | None:
    """What stands between the entries of cells such as "a, b, a"."""
    plain = [cell for cell in cells if not is_spelled_container(cell)]
    for separator in _SEPARATORS:
        if any(separator in cell for cell in plain):
            return separator
    for separator in _DOUBTFUL_SEPARATORS:
        split = [[piece for piece in cell.split(separator) if piece] for cell in plain]
        if any(len(set(pieces)) < len(pieces) for pieces in split):
            return separator
    return None


def entry_text(entry: Any) -> str | None:
    """One answer or id as text, or None if it is blank."""
    if entry is None or entry != entry:
        return None
    text = json_text(entry) if isinstance(entry, list | dict) else text_of(entry)
    return encodable((text or "").strip()) or None


def _python_literal(text: str) -> Any:
    if len(text) > _LONGEST_LITERAL:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A backslash in the text is no concern of the user's.
            literal = ast.literal_eval(text)
        json.dumps(literal)  # Refuses sets and bytes.
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    return literal
