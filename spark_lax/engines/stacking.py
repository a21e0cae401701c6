"""Several tables as one, with a column that says which each row is from."""

from collections.abc import Mapping, Sequence
from functools import partial

import pyarrow as pa

from spark_lax.core.arrays import combine_chunks
from spark_lax.engines.base import Parts, Table, united
from spark_lax.engines.tables import Computed
from spark_lax.votes.columns import Column, is_number
from spark_lax.votes.text import as_text, from_text, json_text


def stacked(tables: Mapping[str, Table], key: Column, place: int = 1) -> Table:
    """The tables one below the other. A column that a table lacks is null there.

    The column `key`, at position `place`, holds each row's key in `tables`, turned from text into that column's type.
    """
    first = next(iter(tables.values()))
    names = dict.fromkeys(name for table in tables.values() for name in table.names if name != key.name)
    columns = [
        shared_column([table.column(name) for table in tables.values() if name in table.names]) for name in names
    ]
    columns.insert(place, key)

    def load(wanted: Sequence[str]) -> Parts[pa.Table]:
        types = {column.name: column.type for column in columns if column.name in wanted}
        parts = []
        for key_text, table in tables.items():
            present = [name for name in types if name in table.names and name != key.name]
            # Any column shows how many rows there are.
            parts.append(table.parts(present or table.names[:1]).map(partial(_align, types, key.name, key_text)))
        return united(parts)

    sizes = [getattr(table, "size", None) for table in tables.values()]
    size = None if None in sizes else sum(filter(None, sizes))
    return Computed(first.engine, columns, load, size, sorted_by=first.order)


def shared_column(columns: Sequence[Column]) -> Column:
    """A column that can hold the values of all of these."""
    typed = [column for column in columns if not pa.types.is_null(column.type)] or columns
    first = typed[0]
    types = {column.type for column in typed}
    if len(types) == 1:
        is_alike = all(type(column.native) is type(first.native) and column.native == first.native for column in typed)
        return first if is_alike else Column(first.name, first.type, notes=first.notes)
    if all(map(pa.types.is_integer, types)):
        return Column(first.name, pa.int64())
    if all(map(is_number, types)):
        return Column(first.name, pa.float64())
    return Column(first.name)


def _align(types: Mapping[str, pa.DataType], key_name: str, key_text: str, rows: pa.Table) -> pa.Table:
    columns = {}
    for name, data_type in types.items():
        if name == key_name:
            columns[name] = from_text(pa.repeat(key_text, len(rows)), data_type)
        elif name in rows.column_names:
            columns[name] = _cast(combine_chunks(rows[name]), data_type)
        else:
            columns[name] = pa.nulls(len(rows), data_type)
    return pa.table(columns)


def _cast(values: pa.Array, data_type: pa.DataType) -> pa.Array:
    if values.type == data_type:
        return values
    if not pa.types.is_string(data_type):
        return values.cast(data_type, safe=False)
    if pa.types.is_nested(values.type):
        return pa.array(map(json_text, values.to_pylist()), pa.string())
    return as_text(values)
