"""A batch's columns and values in the types of the store. What would change on the way is refused."""

from dataclasses import replace
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, whole
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column, VoteColumns, is_number
from spark_lax.votes.text import as_text, from_text, text_like

# As text, these are other ids than the number that they spell.
_ODD_NUMBER = r"^\s|\s$|^\+|^-?0\d|^-0$|[a-zA-Z]"


def shared_columns(own: VoteColumns, stored: VoteColumns | None, has_times: bool) -> VoteColumns:
    """The store's names and types, widened where the batch has another kind of whole or real number."""
    shared = {}
    for role, column in own.roles.items():
        kept = (getattr(stored, role) if stored else None) or column
        kind = kept.type
        if pa.types.is_null(kind) or (role == "time" and not has_times):
            kind = column.type
        elif kind != column.type and pa.types.is_integer(kind) and pa.types.is_integer(column.type):
            kind = pa.int64()
        elif kind != column.type and pa.types.is_floating(kind) and is_number(column.type):
            kind = kind if pa.types.is_integer(column.type) else pa.float64()
        shared[role] = Column(kept.name, kind)
    return replace(stored or own, **shared, left_out=None, gold=None)


def require_storable(values: Array, column: Column, is_id: bool) -> None:
    if column.is_text or values.type == column.type:
        return
    distinct = whole(values).unique().drop_null()
    if _fits(distinct, column.type, is_id):
        return
    # Halving finds the value that a cast fails on, which Arrow does not give.
    while len(distinct) > 1:
        half = len(distinct) // 2
        distinct = distinct[half:] if _fits(distinct[:half], column.type, is_id) else distinct[:half]
    raise InputError(
        f"The store's '{column.name}' has the type {column.type_name}, which cannot hold '{as_text(distinct)[0]}' "
        "as it is. Correct that value, or start a store with this column as text."
    )


def _fits(values: pa.Array, kind: pa.DataType, is_id: bool) -> bool:
    own, texts = as_text(values), text_like(values, kind)
    try:
        if not as_text(from_text(texts, kind)).equals(texts):
            return False
    except (ValueError, NotImplementedError):
        return False
    if not is_number(kind) or not is_id:
        return True
    is_changed = pc.not_equal(own, texts)
    own, texts = own.filter(is_changed), texts.filter(is_changed)
    odd = _ODD_NUMBER + r"|\." * pa.types.is_integer(kind)
    if not is_number(values.type) and pc.any(pc.match_substring_regex(own, odd)).as_py():
        return False
    return all(Decimal(one) == Decimal(other) for one, other in zip(own.to_pylist(), texts.to_pylist(), strict=True))
