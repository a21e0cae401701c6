"""Several columns that together name a task. Inside they are one text, such as "prompt 7 × system A"."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array
from spark_lax.errors import InputError
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import BY, Column
from spark_lax.votes.text import from_text, text_like
from spark_lax.wording import listed

# A prompt may hold the sign itself. With a backslash before it, it cannot be taken for the joint.
_SIGN = BY.strip()
_ESCAPED_SIGN = "\\" + _SIGN


def key_texts(rows: pa.Table, key: Column, like: Column | None = None) -> Array:
    """The text of each row's key, spelled as in the column `like`. It is null if one of its parts is blank."""
    like = like or key
    if not key.parts:
        return text_like(rows[key.name], like.type)
    texts = [text_like(rows[part.name], model.type) for part, model in zip(key.parts, like.parts, strict=True)]
    escaped = [pc.replace_substring(null_if_blank(text), _SIGN, _ESCAPED_SIGN) for text in texts]
    return pc.binary_join_element_wise(*escaped, BY)


def key_values(texts: Array, key: Column) -> dict[str, Array]:
    """The user's columns, in their own types. This undoes `key_texts`."""
    if not key.parts:
        return {key.name: from_text(texts, key.type)}
    pieces = pc.split_pattern(texts, BY)
    return {
        part.name: from_text(pc.replace_substring(pc.list_element(pieces, position), _ESCAPED_SIGN, _SIGN), part.type)
        for position, part in enumerate(key.parts)
    }


def text_of_task(task: Any, column: Column) -> str:
    """A task as the shards spell it. Several columns' values come as a tuple, a mapping, or text joined by `BY`."""
    names = column.source_names
    if not column.parts:
        values = [task]
    elif isinstance(task, str) and task.count(BY) == len(names) - 1:
        values = task.split(BY)
    elif isinstance(task, Mapping) and set(names) <= task.keys():
        values = [task[name] for name in names]
    elif isinstance(task, list | tuple) and len(task) == len(names):
        values = list(task)
    else:
        raise InputError(f"The task is {task!r}. Give a value for each of: {listed(names)}.")
    if any(isinstance(value, list | tuple | set | Mapping | np.ndarray) for value in values):
        raise InputError(f"The task is {task!r}. Give one value for {listed(names)}, and call again for each task.")
    row = pa.table([_as_array(value) for value in values], names)
    return str(key_texts(row, column)[0].as_py())


def _as_array(value: Any) -> pa.Array:
    value = value.item() if isinstance(value, np.generic) else value
    # Arrow takes a Python integer for a signed one of 64 bits, which an id need not fit.
    is_huge = isinstance(value, int) and not -(2**63) <= value < 2**63
    return pa.array([str(value) if is_huge else value])
