"""Which spellings of a label are one class."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal, InvalidOperation

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, index_in, take_or_null
from spark_lax.errors import InputError
from spark_lax.votes.text import float_text
from spark_lax.wording import listed


def text_of(value: object) -> str:
    """A Python value, spelled as the same value is in a column."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        return float_text(float(value), single=isinstance(value, np.float32)) or "nan"
    return str(value)


def spelling_key(text: str) -> str | Decimal:
    """Equal for labels that are `folded` alike, or that spell the same number."""
    try:
        number = Decimal(text)
        if number.is_finite() and "_" not in text:
            return number
    except InvalidOperation:
        pass
    return folded(text)


def folded(text: str) -> str:
    """Equal for texts that differ only in case, in how an accent is encoded, or in the spaces between their words."""
    return unicodedata.normalize("NFC", re.sub("[ \u00a0]+", " ", text.casefold()))


def find_class(value: object, classes: Sequence[str]) -> str | None:
    """The class that a setting names: exactly, or else by the only other spelling of it."""
    text = text_of(value)
    if text in classes:
        return text
    alike = [name for name in classes if spelling_key(name) == spelling_key(text)]
    return alike[0] if len(alike) == 1 else None


def require_class(setting: str, value: object, classes: Sequence[str]) -> str:
    match = find_class(value, classes)
    if match is None:
        raise InputError(f"{setting} is {value!r}, which is not a class. Name one of: {listed(classes)}.")
    return match


def respellings(counts: Mapping[str, int], known: Iterable[str] = ()) -> dict[str, str]:
    """Maps each variant of a label to one spelling. `counts` are votes by spelling, and `known` a model's classes.

    A known class's spelling wins; otherwise a number's shortest, or a word's commonest.
    """
    known_classes = set(known)

    def preference(text: str) -> tuple[bool, int, int, bool, int, str]:
        """The smallest wins."""
        is_number = isinstance(spelling_key(text), Decimal)
        number_length = len(text) if is_number else 0
        return text not in known_classes, number_length, -counts.get(text, 0), not text.islower(), len(text), text

    spelling_by_key: dict[object, str] = {}
    for text in sorted({*counts, *known_classes}, key=preference):
        spelling_by_key.setdefault(spelling_key(text), text)
    preferred = {text: spelling_by_key[spelling_key(text)] for text in sorted(counts.keys() - known_classes)}
    return {text: spelling for text, spelling in preferred.items() if spelling != text}


def respelled(texts: Array, changes: Mapping[str, str]) -> Array:
    if not changes:
        return texts
    replacements = take_or_null(pa.array(changes.values()), index_in(texts, pa.array(changes.keys())))
    return pc.coalesce(replacements, texts)
