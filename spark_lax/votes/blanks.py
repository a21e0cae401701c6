"""Rows that are no votes."""

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, combine_chunks, only_where

BLANKS = " \t\r\n\u00a0"
# A row is rejected for the first of these columns that is blank, unless its reader gave another reason.
BLANK_REASONS = {"task": "blank task", "worker": "blank worker", "label": "blank label"}


def is_blank(texts: Array) -> pa.Array:
    return combine_chunks(pc.equal(pc.utf8_trim(texts, BLANKS), "").fill_null(True))


def null_if_blank(texts: Array) -> pa.Array:
    return only_where(pc.invert(is_blank(texts)), texts)


def unusable_reasons(rows: pa.Table) -> pa.Array:
    """Null for a usable row."""
    given = [rows["left_out"]] if "left_out" in rows.column_names else []
    blanks = [
        pc.if_else(is_blank(rows[role]), why, pa.scalar(None, pa.string())) for role, why in BLANK_REASONS.items()
    ]
    return combine_chunks(pc.coalesce(*given, *blanks))
