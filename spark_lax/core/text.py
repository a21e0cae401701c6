"""Inside the engine ids and classes are text, so that CSV's "7" and Parquet's 7 give one answer."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

import numpy as np

from spark_lax.errors import InputError, listed


def text_of(value: object) -> str:
    """A Python value, spelled as the engine spells the same value in a column."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def spelling_key(text: str) -> str | Decimal:
    """Equal for labels that differ only in case, or that spell the same number."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text.casefold()
    return number if number.is_finite() and "_" not in text else text.casefold()


def find_class(value: object, classes: Sequence[str]) -> str | None:
    """The class that a setting names: exactly, or else by the only other spelling of it."""
    text = text_of(value)
    if text in classes:
        return text
    alike = [name for name in classes if spelling_key(name) == spelling_key(text)]
    return alike[0] if len(alike) == 1 else None


def require_class(setting: str, value: object, classes: Sequence[str]) -> str:
    found = find_class(value, classes)
    if found is None:
        raise InputError(f"{setting} is {value!r}, which is not a class. Name one of: {listed(classes)}.")
    return found
