"""A batch's columns and values in the types of the store. What would change on the way is refused."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, combine_chunks
from spark_lax.engines.base import Table
from spark_lax.errors import InputError
from spark_lax.store.settings import StoreSettings
from spark_lax.votes.columns import FROM_TEXT, Column, VoteColumns, is_number, split_task_names
from spark_lax.votes.counting import texts_in
from spark_lax.votes.names import matching
from spark_lax.votes.rows import spelled_like
from spark_lax.votes.text import as_text, from_text, text_like

# As text, these are other ids than the number that they spell.
_ODD_NUMBER = r"^\s|\s$|^\+|^-?0\d|^-0$|[a-zA-Z]"


def find_columns(votes: Table, settings: StoreSettings) -> VoteColumns:
    """The batch's own names and types."""
    is_one_column = matching(votes.names, [settings.task_col])
    columns = VoteColumns.of(
        votes,
        task_col=settings.task_col if is_one_column else split_task_names(settings.task_col),
        worker_col=settings.worker_col,
        label_col=settings.label_col,
        time_col=settings.time_col,
        group_col=settings.group_col,
        question_col=settings.question_col,
        find_answers=settings.answer_kind.answers.find_column,
    )
    if columns.question and not settings.question_col:
        raise InputError(
            f"These votes have questions, and the store has none. "
            f"Start one with question_col='{columns.question.name}'."
        )
    return columns


def merged_columns(
    batch: VoteColumns, stored: VoteColumns | None, has_stored_times: bool, has_classes: bool
) -> VoteColumns:
    """The store's names and types, widened where the batch has another kind of whole or real number."""
    merged = {}
    for role, batch_column in batch.roles.items():
        stored_column = (stored.roles.get(role) if stored else None) or batch_column
        if role == "time" and not has_stored_times:
            merged[role] = Column(stored_column.name, batch_column.type)
        elif role == "label" and not has_classes:
            merged[role] = _merged_answers(stored_column, batch_column)
        else:
            merged[role] = _wider_column(stored_column, batch_column)
    return replace(stored or batch, **merged, left_out=None, gold=None)


def _wider_column(stored: Column, batch: Column) -> Column:
    parts = stored.parts
    if len(batch.parts) == len(parts):
        parts = tuple(map(_wider_column, parts, batch.parts))
    return Column(stored.name, _wider_type(stored.type, batch.type), parts=parts)


def _merged_answers(stored: Column, batch: Column) -> Column:
    """Quantities may be whole numbers in one batch and not in the next."""
    is_real_now = pa.types.is_integer(stored.type) and pa.types.is_floating(batch.type)
    notes = {FROM_TEXT: True} if stored.notes.get(FROM_TEXT) else {}
    return Column(stored.name, pa.float64() if is_real_now else _wider_type(stored.type, batch.type), notes=notes)


def _wider_type(stored: pa.DataType, batch: pa.DataType) -> pa.DataType:
    if stored == batch or pa.types.is_null(stored):
        return batch
    if pa.types.is_integer(stored) and pa.types.is_integer(batch) and stored != pa.uint64():
        return pa.int64()
    if pa.types.is_floating(stored) and is_number(batch) and not pa.types.is_integer(batch):
        return pa.float64()
    return stored


def stored_ids(ids: Any, argument: str, column: Column) -> list[str]:
    """Ids that a user named, spelled as the store has them. Among integers, "007" stays itself and is not 7."""
    spelled = []
    for text in texts_in(ids, argument):
        value = pa.array([text], pa.string())
        is_other_id = is_number(column.type) and not _fits(value, column.type, is_id=True)
        spelled.append(text if is_other_id else spelled_like(value, column)[0].as_py())
    return spelled


def require_storable(values: Array, column: Column, is_id: bool) -> None:
    if column.is_text or values.type == column.type:
        return
    distinct = combine_chunks(values).unique().drop_null()
    if _fits(distinct, column.type, is_id):
        return
    # Bisection finds the value that a cast fails on, which Arrow does not give.
    while len(distinct) > 1:
        half = len(distinct) // 2
        distinct = distinct[half:] if _fits(distinct[:half], column.type, is_id) else distinct[:half]
    raise InputError(
        f"The store's '{column.name}' has the type {column.type_name}, which cannot hold '{as_text(distinct)[0]}' "
        "as it is. Correct that value, or start a store with this column as text."
    )


def _fits(values: pa.Array, stored_type: pa.DataType, is_id: bool) -> bool:
    respelled = text_like(values, stored_type)
    try:
        if not as_text(from_text(respelled, stored_type)).equals(respelled):
            return False
    except (ValueError, NotImplementedError):
        return False
    if not is_number(stored_type) or not is_id:
        return True

    original = as_text(values)
    is_changed = pc.not_equal(original, respelled)
    original = pc.filter(original, is_changed)
    respelled = pc.filter(respelled, is_changed)
    odd_number = rf"{_ODD_NUMBER}|\." if pa.types.is_integer(stored_type) else _ODD_NUMBER
    if not is_number(values.type) and pc.any(pc.match_substring_regex(original, odd_number)).as_py():
        return False
    pairs = zip(original.to_pylist(), respelled.to_pylist(), strict=True)
    return all(Decimal(before) == Decimal(after) for before, after in pairs)
