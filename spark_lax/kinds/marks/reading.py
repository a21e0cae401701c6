"""From a user's lists of marks to canonical JSON, which crosses the shuffle, and from that to arrays."""

import ast
import io
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from spark_lax import limits
from spark_lax.core.arrays import Array, combine_chunks, index_in, to_numpy
from spark_lax.errors import InputError
from spark_lax.kinds.marks.shapes import FaultyAnswerError, Shape, Span
from spark_lax.kinds.marks.tags import are_tags, spans_of_tags
from spark_lax.methods.marks.shard import Marks
from spark_lax.votes.blanks import BLANKS
from spark_lax.votes.columns import Column, HasColumns, find_column
from spark_lax.votes.spelling import respelled, text_of
from spark_lax.votes.text import encodable

_CLASS_KEYS = ("label", "labels", "class", "category", "type", "tag", "entity")
_ROWS_AT_ONCE = 10_000


def find_marks(table: HasColumns, name: str, setting: str, what: str = "table") -> Column:
    """A column of lists of marks, or of their JSON."""
    column = find_column(table, name, setting, what)
    if not (column.is_text or pa.types.is_nested(column.type) or pa.types.is_null(column.type)):
        raise InputError(
            f"Column '{column.name}' has the type {column.type_name}, which cannot hold marks. "
            "Name a column of lists of marks, or of their JSON, with label_col= (--label-col)."
        )
    return column


def canonical_texts(shape: Shape, answers: Array) -> tuple[pa.Array, pa.Array]:
    """Each answer as JSON with its marks sorted, and the reason to reject it or null. A faulty answer stays as it is.

    A null list is no answer. Text files cannot tell null from empty, so null text is an answer without marks.
    """
    answers = combine_chunks(answers)
    if pa.types.is_string(answers.type) or pa.types.is_null(answers.type):
        answers = answers.cast(pa.string()).fill_null("")
    template = "{" + "".join(f'"{name}":%r,' for name in shape.names) + '"label":%s}'
    texts: list[str | None] = []
    faults: list[str | None] = []
    for start in range(0, len(answers), _ROWS_AT_ONCE):
        for answer in answers[start : start + _ROWS_AT_ONCE].to_pylist():
            try:
                marks = _read_answer(shape, answer)
                texts.append(None if marks is None else f"[{','.join([template % mark for mark in marks])}]")
                faults.append(None)
            except FaultyAnswerError as fault:
                texts.append(str(answer))
                faults.append(str(fault))
    return pa.array(texts, pa.string()), pa.array(faults, pa.string())


def as_lists(shape: Shape, texts: pa.Array) -> pa.Array:
    """From canonical JSON to lists of structs."""
    list_type = pa.list_(pa.struct(shape.fields))
    if not len(texts):
        return pa.array([], list_type)
    lines = pc.binary_join_element_wise('{"marks":', texts, "}\n", "")
    size = pc.sum(pc.binary_length(lines)).as_py()
    block_size = max(2 * pc.max(pc.binary_length(lines)).as_py(), 2**22)
    table = pyarrow.json.read_json(
        io.BytesIO(lines.buffers()[2][:size]),
        pyarrow.json.ReadOptions(use_threads=False, block_size=block_size),
        pyarrow.json.ParseOptions(explicit_schema=pa.schema([("marks", list_type)])),
    )
    return combine_chunks(table["marks"])


def as_marks(shape: Shape, texts: pa.Array, changes: Mapping[str, str] | None = None) -> tuple[Marks, tuple[str, ...]]:
    """The marks of some canonical answers, owned by their positions, and their classes, respelled by `changes`."""
    lists = as_lists(shape, texts)
    *coordinates, labels = lists.flatten().flatten()
    labels = respelled(labels, changes or {}).fill_null("")
    class_names = tuple(sorted(labels.unique().to_pylist()))
    marks = Marks(
        owner=to_numpy(pc.list_parent_indices(lists)).astype(np.intp),
        edges=shape.to_edges(np.column_stack([to_numpy(column) for column in coordinates])),
        label=index_in(labels, pa.array(class_names, pa.string())),
    )
    return marks, class_names


def _read_answer(shape: Shape, answer: Any) -> list[tuple[Any, ...]] | None:
    """Each mark as its numbers and the JSON of its class. A mark that is given twice counts once."""
    if isinstance(answer, str):
        answer = answer.strip(BLANKS)
        answer = answer if are_tags(answer) else _load(answer or "[]")
    if isinstance(shape, Span) and are_tags(answer):
        answer = spans_of_tags(answer)
    if answer is None:
        return None
    if isinstance(answer, dict):
        answer = [answer]
    if not isinstance(answer, list | tuple):
        raise FaultyAnswerError("no list of marks")
    if len(answer) > limits.MAX_MARKS_IN_AN_ANSWER:
        raise InputError(
            f"An answer has {len(answer):,} marks, and the limit is {limits.MAX_MARKS_IN_AN_ANSWER:,}. "
            "Split its text or image into several tasks, or leave the row out."
        )
    marks = set()
    for mark in answer:
        if isinstance(mark, list | tuple) and len(mark) - len(shape.keys) in (0, 1):
            mark = dict(zip([*shape.names, "label"], mark, strict=False))
        if not isinstance(mark, dict):
            raise FaultyAnswerError("no list of marks")
        coordinates = shape.checked(shape.numbers_in(mark))
        for label in _classes_of(mark):
            marks.add((*coordinates, label))
    return sorted(marks)


def _load(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        # pandas writes a list to CSV as Python spells it.
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise FaultyAnswerError("broken JSON") from None


def _classes_of(mark: Mapping[str, Any]) -> list[str]:
    """As JSON. A region with several classes is as many marks."""
    value = mark.get("label")
    if isinstance(value, str):
        return [_class_json(value)]
    value = next((mark[key] for key in _CLASS_KEYS if mark.get(key) is not None), None)
    labels = value if isinstance(value, list) else [value]
    if any(isinstance(label, dict | list) for label in labels):
        raise FaultyAnswerError("mark whose label is no class")
    return [_class_json("" if label is None else text_of(label)) for label in labels] or ["null"]


@lru_cache(limits.MAX_CLASSES)
def _class_json(name: str) -> str:
    return json.dumps(encodable(name.strip(BLANKS)) or None, ensure_ascii=False)
