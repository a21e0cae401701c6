"""Several tables as one, with a column that says which each row is from."""

from collections.abc import Mapping, Sequence
from functools import partial

import pyarrow as pa

from spark_lax.core.arrays import whole
from spark_lax.engines.base import Parts, Table, united
from spark_lax.engines.tables import Computed
from spark_lax.votes.columns import Column, is_number
from spark_lax.votes.text import as_text, from_text, json_text


def stacked(tables: Mapping[str, Table], key: Column, place: int = 1) -> Table:
    """The keys are text of the type of `key`, which goes at that place. A column that a table lacks is null there."""
    first = next(iter(tables.values()))
    names = dict.fromkeys(name for table in tables.values() for name in table.names if name != key.name)
    columns = [shared_column([each.column(name) for each in tables.values() if name in each.names]) for name in names]
    columns.insert(place, key)

    def load(wanted: Sequence[str]) -> Parts[pa.Table]:
        types = {column.name: column.type for column in columns if column.name in wanted}
        return united(
            [
                table.parts(
                    [name for name in types if name in table.names and name != key.name] or table.names[:1]
                ).map(partial(_aligned, types, key.name, value))
                for value, table in tables.items()
            ]
        )

    sizes = [getattr(table, "size", None) for table in tables.values()]
    return Computed(first.engine, columns, load, None if None in sizes else sum(filter(None, sizes)), first.order)


def shared_column(columns: Sequence[Column]) -> Column:
    """One that can hold the values of all."""
    typed = [column for column in columns if not pa.types.is_null(column.type)] or columns
    first, kinds = typed[0], {column.type for column in typed}
    if len(kinds) == 1:
        is_alike = all(type(each.native) is type(first.native) and each.native == first.native for each in typed)
        return first if is_alike else Column(first.name, first.type, notes=first.notes)
    if all(map(is_number, kinds)):
        return Column(first.name, pa.int64() if all(map(pa.types.is_integer, kinds)) else pa.float64())
    return Column(first.name)


def _aligned(types: Mapping[str, pa.DataType], key: str, value: str, rows: pa.Table) -> pa.Table:
    def values(name: str, kind: pa.DataType) -> pa.Array:
        if name == key:
            return from_text(pa.repeat(value, len(rows)), kind)
        if name not in rows.column_names:
            return pa.nulls(len(rows), kind)
        own = whole(rows[name])
        if own.type == kind or not pa.types.is_string(kind):
            return own if own.type == kind else own.cast(kind, safe=False)
        is_nested = pa.types.is_nested(own.type)
        return pa.array(map(json_text, own.to_pylist()), pa.string()) if is_nested else as_text(own)

    return pa.table({name: values(name, kind) for name, kind in types.items()})
