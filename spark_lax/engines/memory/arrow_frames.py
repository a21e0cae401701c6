"""pyarrow Tables, and the tables of any library that exports an Arrow stream."""

import json
from typing import Any

import pyarrow as pa

from spark_lax.core.arrays import Array, combine_chunks, maps_of, mask, to_numpy
from spark_lax.engines.base import Engine
from spark_lax.engines.memory.frames import Copied, FrameTable, NewColumns
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column, plain_type
from spark_lax.wording import cause_of

_NOTES_KEY = b"spark_lax"
_READ_ONCE = "A stream can be read only once. To use it again, keep its rows with pyarrow.table(stream) and pass those."


def in_plain_type(values: Array, target: pa.DataType) -> Array:
    """Converts values to the type that `plain_type` gives for theirs."""
    if values.type == target:
        return values
    values = combine_chunks(values)
    if pa.types.is_dictionary(values.type):
        return in_plain_type(values.dictionary, target).take(values.indices)
    if not pa.types.is_map(target):
        return values.cast(target)
    if pa.types.is_map(values.type):
        entry_type = pa.struct([values.type.key_field, values.type.item_field])
        values = values.cast(pa.list_(entry_type))
    keys, items = values.flatten().flatten()
    row_of_entry = to_numpy(values.value_parent_indices())
    return maps_of(row_of_entry, in_plain_type(keys, target.key_type), items, mask(values.is_valid()))


def read_stream(source: Any, name: str) -> pa.Table:
    """Reads all rows of an object with `__arrow_c_stream__`, because a run passes over its input several times."""
    try:
        rows = pa.table(source)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{name} is a {type(source).__name__}, whose Arrow stream gave no table: {cause_of(error)}. "
            "Give a table with named columns that has not been read before."
        ) from error
    # A reader that is used up looks empty, and a store would take it for a night without votes.
    if isinstance(source, pa.RecordBatchReader) and not len(rows):
        raise InputError(f"{name} is a RecordBatchReader with no rows left. {_READ_ONCE}")
    return rows


class ArrowTable(FrameTable):
    def __init__(self, engine: Engine, frame: pa.Table | pa.RecordBatch) -> None:
        super().__init__(engine, frame, frame.schema.names)

    def describe(self, name: str) -> Column:
        field = self.frame.schema.field(self.column_index[name])
        metadata = field.metadata or {}
        notes = json.loads(metadata.get(_NOTES_KEY, "{}"))
        return Column(name, plain_type(field.type), native=field.type, notes=notes)

    def values(self, column: Column, start: int, stop: int) -> Array:
        values = self.frame.column(self.column_index[column.name])
        return in_plain_type(values[start:stop], column.type)

    @staticmethod
    def build(columns: NewColumns) -> pa.Table:
        fields = []
        arrays = []
        for name, entry in columns.items():
            metadata = None
            if isinstance(entry, Copied):
                values = _copy_rows(entry)
            else:
                column, values = entry
                values = _in_native_type(values, column)
                if column.notes:
                    metadata = {_NOTES_KEY: json.dumps(column.notes)}
            fields.append(pa.field(name, values.type, metadata=metadata))
            arrays.append(values)
        return pa.table(arrays, schema=pa.schema(fields))


def _copy_rows(copied: Copied) -> Array:
    values = copied.table.frame.column(copied.table.column_index[copied.name])
    # Not every pyarrow can `take` from the view types, which DuckDB, DataFusion and Polars export.
    wide_type = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(str(values.type))
    if wide_type is not None:
        return values.cast(wide_type).take(copied.positions).cast(values.type)
    return values.take(copied.positions)


def _in_native_type(values: Array, column: Column) -> Array:
    if isinstance(column.native, pa.DictionaryType):
        values = combine_chunks(values).cast(column.native.value_type).dictionary_encode()
    if isinstance(column.native, pa.DataType) and not pa.types.is_map(column.type):
        values = values.cast(column.native)
    return values
