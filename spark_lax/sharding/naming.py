"""Our tables under the user's names and types."""

from collections.abc import Mapping, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import Parts, Table
from spark_lax.engines.tables import Computed, with_user_names
from spark_lax.votes.columns import Column
from spark_lax.votes.keys import key_values
from spark_lax.votes.names import unused_name


def under_user_names(table: Table, user_columns: Mapping[str, Column], is_sorted: bool = True) -> Table:
    """`user_columns` has, by our name, the user's column that one of ours stands for.

    Our other columns keep their names, unless one of the user's has the same. A key of several columns is split.
    """
    user_columns = {ours: column for ours, column in user_columns.items() if ours in table.names}
    names_in_use = [name for column in user_columns.values() for name in column.source_names]
    shown = {name: user_columns.get(name) or unused_name(name, names_in_use) for name in table.names}
    renamed = with_user_names(table, shown, is_sorted)
    keys = [column for column in user_columns.values() if column.parts]
    return _with_key_split(renamed, keys[0], is_sorted) if keys else renamed


def _with_key_split(table: Table, key: Column, is_sorted: bool) -> Table:
    """The key's parts take its place. A group that is also one of them is shown once."""
    parts = [part.named(part.name) for part in key.parts]
    others = [column for column in table.columns if column.name not in (key.name, *key.source_names)]

    def load(names: Sequence[str]) -> Parts[pa.Table]:
        other_names = [name for name in names if name not in key.source_names]
        return table.parts([key.name, *other_names]).map(partial(_split, key, is_sorted))

    size = table.size if isinstance(table, Computed) else None
    return Computed(table.engine, [*parts, *others], load, size, parts[0].name if is_sorted else None)


def _split(key: Column, is_sorted: bool, rows: pa.Table) -> pa.Table:
    others = {name: rows[name] for name in rows.column_names if name != key.name}
    rows = pa.table(key_values(rows[key.name], key) | others)
    if not is_sorted:
        return rows
    # A frame is sorted by its first column alone, and that sort keeps this order among equals.
    return rows.take(pc.sort_indices(rows, [(name, "ascending") for name in key.source_names]))
