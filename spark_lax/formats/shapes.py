"""The shape that stored JSON must have, so that a damaged file is refused before any of it is used.

A shape is a type, None, a predicate, a tuple of alternatives, [the shape of each item], {str: the shape of each
value}, or a dict of required keys.
"""

import math
from typing import Any

from spark_lax.errors import InputError


def number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value)


def whole(value: Any) -> bool:
    return type(value) is int and -(2**63) <= value < 2**63


def count(value: Any) -> bool:
    return whole(value) and value >= 0


def share(value: Any) -> bool:
    return number(value) and 0 <= value <= 1


def text(value: Any) -> bool:
    return isinstance(value, str) and value.encode(errors="replace").decode() == value


def sorted_texts(value: Any) -> bool:
    return isinstance(value, list) and all(map(text, value)) and value == sorted(set(value))


CALIBRATION = {"scale": lambda value: number(value) and 0 < value < 1e6, "doubt": share, "overlap": share}


def require_shape(value: Any, shape: Any, file: object) -> None:
    if (fault := _fault(value, shape)) is not None:
        raise damaged(file, f"'{fault.lstrip('.')[:100]}' is missing or wrong")


def damaged(file: object, cause: str) -> InputError:
    return InputError(f"'{file}' is damaged: {cause}. Restore it from a copy.")


def _fault(value: Any, shape: Any) -> str | None:
    """The path to the first part that does not fit."""
    if isinstance(shape, tuple):
        faults = [_fault(value, each) for each in shape]
        return None if None in faults else max(map(str, faults), key=len)
    if not isinstance(shape, list | dict):
        fits = value is None if shape is None else type(value) is shape if isinstance(shape, type) else shape(value)
        return None if fits else ""
    parts: list[tuple[Any, Any, Any]]
    if isinstance(shape, list) and isinstance(value, list):
        parts = [(at, each, shape[0]) for at, each in enumerate(value)]
    elif not isinstance(shape, dict) or not isinstance(value, dict):
        return ""
    elif str in shape:
        parts = [(key, each if text(key) else ..., shape[str]) for key, each in value.items()]
    else:
        parts = [(key, value.get(key, ...), inner) for key, inner in shape.items()]
    return next((f".{key}{fault}" for key, *pair in parts if (fault := _fault(*pair)) is not None), None)
