"""Answers that mark places in a text, a picture or a recording. Their labels are no classes of the whole task."""

from typing import Any

from spark_lax.errors import InputError

# Finds the cells that are worth parsing.
MAY_HOLD_MARKS = r'(?s)^\s*[\[{].*(\d\s*,\s*\d|"(start|start_offset|startOffset|x|left|points|rle|ranges)")'
_PLACES = (
    {"start", "end"},
    {"start_offset", "end_offset"},
    {"startOffset", "endOffset"},
    {"x", "y"},
    {"left", "top"},
    {"points"},
    {"rle"},
    {"ranges"},
)
_DEEPEST = 4


def is_mark(value: Any) -> bool:
    """Such as {"start": 0, "end": 4}, {"x": 1, "y": 2}, or doccano's [0, 4, "ORG"]."""
    if isinstance(value, dict):
        # A form's ticks, as in {"x": true, "y": false}, are no places.
        keys = {key for key, entry in value.items() if entry is not None and not isinstance(entry, bool)}
        return any(place <= keys for place in _PLACES)
    if isinstance(value, list) and len(value) == 3:
        return _is_number(value[0]) and _is_number(value[1]) and isinstance(value[2], str)
    return False


def holds_marks(value: Any, depth: int = _DEEPEST) -> bool:
    if is_mark(value):
        return True
    if not depth or not isinstance(value, list | dict):
        return False
    return any(holds_marks(entry, depth - 1) for entry in (value.values() if isinstance(value, dict) else value))


def marks_error(where: str, example: str = "") -> InputError:
    such_as = f", such as {example[:80]}" if example else ""
    return InputError(
        f"The answers in {where} are spans or regions{such_as}. Their labels belong to places in the task, and not to "
        "the task. To merge them, pass kind='spans' (--kind spans) or kind='boxes' (--kind boxes). Or read a question "
        "about the whole task or, if all workers judged the same spans, save each span as a task of its own."
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
