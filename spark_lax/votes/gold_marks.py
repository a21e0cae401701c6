"""The column that marks the labels which were set by gold, and so cannot be scored against it."""

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array
from spark_lax.votes.columns import Column, HasColumns
from spark_lax.votes.text import as_text


def gold_mark(table: HasColumns, label: Column | None = None) -> str | None:
    """Told from a user's column of known answers by the columns beside it, or by being boolean unlike the label."""
    names = {name.removeprefix("lax_") for name in table.names}
    is_ours = (
        {"confidence", "agreement"} <= names
        or {"confidence", "probabilities", "votes"} <= names
        or "wild_votes" in names
    )
    for name in ("lax_gold", "gold"):
        if name in table.names and not (label and label.name == name):
            is_switch = pa.types.is_boolean(table.column(name).type)
            if is_ours or (is_switch and label and not pa.types.is_boolean(label.type)):
                return name
    return None


def is_marked(rows: pa.Table, mark: str | None) -> Array:
    if mark is None:
        return pa.repeat(False, len(rows))
    return pc.equal(pc.utf8_lower(as_text(rows[mark])), "true").fill_null(False)
