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
    """The path to the first part that does not fit, such as ".totals.sizes". None if all of it fits."""
    if isinstance(shape, tuple):
        faults = [_fault(value, alternative) for alternative in shape]
        # The alternative that got furthest is the one that was meant.
        return None if None in faults else max(map(str, faults), key=len)
    if not isinstance(shape, list | dict):
        return None if _fits(value, shape) else ""
    if not isinstance(value, type(shape)):
        return ""
    for key, part, part_shape in _parts(value, shape):
        if (fault := _fault(part, part_shape)) is not None:
            return f".{key}{fault}"
    return None


def _fits(value: Any, shape: Any) -> bool:
    if shape is None:
        return value is None
    return type(value) is shape if isinstance(shape, type) else bool(shape(value))


def _parts(value: Any, shape: list[Any] | dict[Any, Any]) -> list[tuple[Any, Any, Any]]:
    """The key, the value and the shape of each part. A missing or misnamed part is `...`, which fits no shape."""
    if isinstance(shape, list):
        return [(position, item, shape[0]) for position, item in enumerate(value)]
    if str in shape:
        return [(key, item if text(key) else ..., shape[str]) for key, item in value.items()]
    return [(key, value.get(key, ...), part_shape) for key, part_shape in shape.items()]
