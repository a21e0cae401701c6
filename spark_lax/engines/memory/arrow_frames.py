"""pyarrow Tables and Polars DataFrames."""

import json
from typing import Any

import pyarrow as pa

from spark_lax.core.arrays import Array, maps_of, mask, numbers, whole
from spark_lax.engines.base import Engine
from spark_lax.engines.memory.frames import Copied, FrameTable
from spark_lax.votes.columns import Column, plain_type

_NOTES_KEY = b"spark_lax"


def in_plain_type(values: Array, kind: pa.DataType) -> Array:
    """See `plain_type`."""
    if values.type == kind:
        return values
    values = whole(values)
    if pa.types.is_dictionary(values.type):
        return in_plain_type(values.dictionary, kind).take(values.indices)
    if not pa.types.is_map(kind):
        return values.cast(kind)
    if pa.types.is_map(values.type):
        values = values.cast(pa.list_(pa.struct([values.type.key_field, values.type.item_field])))
    keys, items = values.flatten().flatten()
    row = numbers(values.value_parent_indices())
    return maps_of(row, in_plain_type(keys, kind.key_type), items, mask(values.is_valid()))


class ArrowTable(FrameTable):
    def __init__(self, engine: Engine, frame: Any) -> None:
        super().__init__(engine, frame, frame.schema.names)

    def describe(self, name: str) -> Column:
        field = self.frame.schema.field(self.places[name])
        return Column(
            name, plain_type(field.type), field.type, json.loads((field.metadata or {}).get(_NOTES_KEY, "{}"))
        )

    def values(self, column: Column, start: int, stop: int) -> Array:
        return in_plain_type(self.frame.column(self.places[column.name])[start:stop], column.type)

    @staticmethod
    def build(made: dict[str, tuple[Column, Array] | Copied]) -> pa.Table:
        fields, arrays = [], []
        for name, entry in made.items():
            notes = None
            if isinstance(entry, Copied):
                values = entry.table.frame.column(entry.table.places[entry.name]).take(entry.positions)
            else:
                column, values = entry
                notes = {_NOTES_KEY: json.dumps(column.notes)} if column.notes else None
                if isinstance(column.native, pa.DictionaryType):
                    values = whole(values).cast(column.native.value_type).dictionary_encode()
                if isinstance(column.native, pa.DataType) and not pa.types.is_map(column.type):
                    values = values.cast(column.native)
            fields.append(pa.field(name, values.type, metadata=notes))
            arrays.append(values)
        return pa.table(arrays, schema=pa.schema(fields))


class PolarsTable(FrameTable):
    def __init__(self, engine: Engine, frame: Any) -> None:
        super().__init__(engine, frame, frame.columns)

    def describe(self, name: str) -> Column:
        series = self.frame.to_series(self.places[name])
        return Column(name, plain_type(series.head(0).to_arrow().type), series.dtype)

    def values(self, column: Column, start: int, stop: int) -> Array:
        return in_plain_type(self.frame.to_series(self.places[column.name])[start:stop].to_arrow(), column.type)

    @staticmethod
    def build(made: dict[str, tuple[Column, Array] | Copied]) -> Any:
        import polars as pl

        def series(entry: tuple[Column, Array] | Copied) -> Any:
            if isinstance(entry, Copied):
                return entry.table.frame.to_series(entry.table.places[entry.name]).gather(entry.positions)
            column, values = entry
            converted, kind = pl.Series(whole(values)), column.native
            if isinstance(kind, pl.Enum):  # Gold can bring a class that no vote has.
                kind = pl.Enum(dict.fromkeys([*kind.categories, *converted.drop_nulls().unique().sort()]).keys())
            return converted.cast(kind) if isinstance(kind, pl.DataType) else converted

        return pl.DataFrame({name: series(entry) for name, entry in made.items()})
