"""The names and types of a store's columns, in the JSON of Spark's `StructField`, with or without pyspark."""

import re
from typing import Any

import pyarrow as pa

from spark_lax.errors import InputError
from spark_lax.formats.store_state import Json
from spark_lax.votes.columns import FROM_TEXT, Column, VoteColumns

_TYPES = {
    "string": pa.string(),
    "binary": pa.binary(),
    "boolean": pa.bool_(),
    "byte": pa.int8(),
    "short": pa.int16(),
    "integer": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
    "void": pa.null(),
}
# Spark has no unsigned integers, so each is stored as the next type that holds all its values.
_UNSIGNED = {"uint8": "short", "uint16": "integer", "uint32": "long", "uint64": "decimal(20,0)"}
_NAMES = {str(arrow_type): name for name, arrow_type in _TYPES.items()} | _UNSIGNED | {"large_string": "string"}


def columns_to_json(columns: VoteColumns) -> dict[str, Json]:
    return {role: _field_json(column) for role, column in columns.roles.items()}


def columns_from_json(stored: dict[str, Json], has_unsigned_types: bool) -> VoteColumns:
    """Raises KeyError, TypeError or ValueError for JSON that is damaged."""
    return VoteColumns(**{role: _column_from_json(field, has_unsigned_types) for role, field in stored.items()})


def _column_from_json(field: Json, has_unsigned_types: bool) -> Column:
    metadata = field["metadata"]
    is_uint64 = has_unsigned_types and metadata.get("arrow_type") == "uint64"
    return Column(
        name=field["name"],
        type=pa.uint64() if is_uint64 else _arrow_type(field["type"]),
        notes={FROM_TEXT: True} if metadata.get(FROM_TEXT) else {},
        parts=tuple(_column_from_json(part, has_unsigned_types) for part in metadata.get("parts", [])),
    )


def _field_json(column: Column) -> Json:
    metadata: Json = {}
    if column.type == pa.uint64():
        metadata["arrow_type"] = "uint64"
    if column.parts:
        metadata["parts"] = [_field_json(part) for part in column.parts]
    if column.notes.get(FROM_TEXT):
        metadata[FROM_TEXT] = True
    return {"name": column.name, "type": _type_json(column.type, column), "nullable": True, "metadata": metadata}


def _type_json(arrow_type: pa.DataType, column: Column) -> str | Json:
    if pa.types.is_list(arrow_type) or pa.types.is_large_list(arrow_type):
        return {"type": "array", "elementType": _type_json(arrow_type.value_type, column), "containsNull": True}
    if pa.types.is_struct(arrow_type):
        return {"type": "struct", "fields": [_field_json(Column(field.name, field.type)) for field in arrow_type]}
    if pa.types.is_decimal(arrow_type):
        return f"decimal({arrow_type.precision},{arrow_type.scale})"
    if pa.types.is_timestamp(arrow_type):
        return "timestamp" if arrow_type.tz else "timestamp_ntz"
    if str(arrow_type) not in _NAMES:
        raise InputError(f"A store cannot hold '{column.name}', of the type {column.type_name}. Turn it into text.")
    return _NAMES[str(arrow_type)]


def _arrow_type(stored: Any) -> pa.DataType:
    if isinstance(stored, dict) and stored["type"] == "struct":
        return pa.struct([(field["name"], _arrow_type(field["type"])) for field in stored["fields"]])
    if isinstance(stored, dict):
        return pa.list_(_arrow_type(stored["elementType"]))
    if decimal := re.fullmatch(r"decimal\((\d{1,2}),(-?\d{1,2})\)", stored):
        return pa.decimal128(int(decimal[1]), int(decimal[2]))
    return _TYPES[stored]
