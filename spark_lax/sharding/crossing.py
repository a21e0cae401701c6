"""Several columns of groups as one, whose name and values join theirs: "sex × age", "f × 30"."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import Table
from spark_lax.engines.tables import Made, all_of, with_columns
from spark_lax.errors import InputError
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import BY, Column, find_id
from spark_lax.votes.keys import key_values
from spark_lax.votes.names import matching
from spark_lax.votes.text import as_text


def crossed_name(group_col: Any) -> Any:
    return BY.join(map(str, group_col)) if isinstance(group_col, list | tuple) else group_col


def parts_of(table: Table | None, name: str | None) -> Sequence[str]:
    """The columns that a crossed name joins. There are none for a plain name, or if the table has that column."""
    if not isinstance(name, str) or BY not in name or (table and matching(table.names, [name])):
        return []
    return name.split(BY)


def crossed(table: Table, name: str | None) -> Table:
    """With that column, if it names others. A task that lacks one of its parts has no group."""
    parts = [find_id(table, part, "group_col").name for part in parts_of(table, name)]
    if not name or not parts:
        return table

    def join(rows: pa.Table) -> Made:
        texts = [null_if_blank(as_text(rows[part])) for part in parts]
        if any(pc.any(pc.match_substring(text, BY.strip())).as_py() for text in texts):
            raise InputError(f"A group's name holds '{BY.strip()}', which joins crossed groups. Respell it.")
        return {name: pc.binary_join_element_wise(*texts, BY)}

    return with_columns(table, all_of(table) | {name: Column(name)}, parts, join)


def uncrossed(labels: Table, group: Column | None, votes: Table) -> Table:
    """With the parts of a crossed group beside it, in the types that they have in the votes."""
    names = parts_of(None, group.name if group else None)
    if not group or not names or not all(matching(votes.names, [name]) for name in names):
        return labels
    parts = tuple(find_id(votes, name, "group_col") for name in names)
    key = Column(group.name, parts=parts)
    layout = all_of(labels) | {part.name: part.named(part.name) for part in parts}
    return with_columns(labels, layout, [key.name], lambda rows: key_values(rows[key.name], key))
