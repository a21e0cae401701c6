"""JSON and JSON Lines as one table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from spark_lax.core.chunks import runs_of_rows
from spark_lax.engines.base import FileSplit, Parts, Split, Table
from spark_lax.engines.files import Location
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.io.source import NoRowsError, Source, head_of
from spark_lax.io.text.header import PADDING, require_few_columns
from spark_lax.io.text.json_records import Record, invalid_record, is_object, read_records
from spark_lax.votes.columns import Column
from spark_lax.votes.names import distinct_names
from spark_lax.votes.text import encodable, json_text

# From a record, and the path of its file, to its rows.
Flatten = Callable[[Record, str], Iterable[Record]]

_RECORDS_AT_ONCE = 20_000
_DEEPEST_TYPE = 10
_MOST_FIELDS = 100


@dataclass(frozen=True)
class _Schema:
    records: int
    types: dict[str, pa.DataType]


def read_json(source: Source, flatten: Flatten | None = None) -> Table:
    """A key is a column. One whose values have no type in common is text."""
    places = [place for place in source.places if place.size()]
    if not places:
        raise NoRowsError(source.name)
    split = Split.AT_LINES if _is_json_lines(places[0]) else Split.NOWHERE
    return _table_of(source, source.engine.file_splits(places, split).flat_map(partial(_runs_of_records, flatten)))


def read_documents(source: Source, rows_of_file: Callable[[FileSplit], Iterator[Record]]) -> Table:
    """Files of another syntax, each of which is read as a whole."""

    def runs_of_rows_in(file_split: FileSplit) -> Iterator[list[Record]]:
        rows = rows_of_file(file_split)
        while run := list(islice(rows, _RECORDS_AT_ONCE)):
            yield run

    return _table_of(source, source.engine.file_splits(source.places, Split.NOWHERE).flat_map(runs_of_rows_in))


def _table_of(source: Source, runs: Parts[list[Record]]) -> Table:
    schema = runs.map(_schema_of).reduce(partial(_merge_schemas, source.name))
    if not schema or not schema.types:
        raise NoRowsError(source.name)
    keys = sorted(schema.types)
    key_of = dict(zip(distinct_names(keys), keys, strict=True))
    types = {name: _with_text_for_null(schema.types[key]) for name, key in key_of.items()}

    def batch(names: Sequence[str], records: list[Record]) -> pa.RecordBatch:
        return pa.record_batch([_array(records, key_of[name], types[name]) for name in names], list(names))

    def rows(names: Sequence[str], parts: Iterator[list[Record]]) -> Iterator[pa.Table]:
        return runs_of_rows(batch(names, records) for records in parts)

    columns = [Column(name, data_type) for name, data_type in types.items()]
    return Computed(source.engine, columns, lambda names: runs.map_partitions(partial(rows, names)), schema.records)


def _is_json_lines(place: Location) -> bool:
    head, _ = head_of(place)
    first_line = head.decode("utf-8-sig", "replace").lstrip().partition("\n")[0]
    return b"\0" not in head and is_object(first_line)


def _runs_of_records(flatten: Flatten | None, file_split: FileSplit) -> Iterator[list[Record]]:
    records = read_records(file_split)
    try:
        if flatten:
            records = (row for record in records for row in _flatten_record(flatten, record, file_split))
        while run := list(islice(records, _RECORDS_AT_ONCE)):
            yield run
    except UnicodeError as error:
        raise InputError(f"'{file_split.name}' is not valid JSON in UTF-8 ({error}). Save it in UTF-8.") from None


def _flatten_record(flatten: Flatten, record: Record, file_split: FileSplit) -> list[Record]:
    try:
        return list(flatten(record, file_split.file))
    except (AttributeError, TypeError, RecursionError):
        raise invalid_record(file_split, str(list(record)), "valid JSON of this format") from None


def _schema_of(records: list[Record]) -> _Schema:
    keys = set(chain.from_iterable(records))
    require_few_columns("The JSON", len(keys))
    return _Schema(len(records), {encodable(key): _type_of([record.get(key) for record in records]) for key in keys})


def _type_of(values: list[Any]) -> pa.DataType:
    python_types = set(map(type, values)) - {type(None)}
    if str in python_types or (len(python_types) > 1 and python_types != {int, float}):
        return pa.string()
    # Objects that are keyed by worker would make a struct with a field for each worker.
    if python_types == {dict} and len(set(chain.from_iterable(filter(None, values)))) > _MOST_FIELDS:
        return pa.string()
    try:
        data_type = pa.array(values).type
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.string()
    return data_type if _is_storable(data_type, _DEEPEST_TYPE) else pa.string()


def _is_storable(data_type: pa.DataType, depth: int) -> bool:
    if not pa.types.is_nested(data_type):
        return True
    if not depth or not 0 < data_type.num_fields <= _MOST_FIELDS:
        return False
    return all(_is_storable(data_type.field(at).type, depth - 1) for at in range(data_type.num_fields))


def _with_text_for_null(data_type: pa.DataType) -> pa.DataType:
    """What is always null is text."""
    if pa.types.is_struct(data_type):
        return pa.struct(sorted((field.name, _with_text_for_null(field.type)) for field in data_type))
    if pa.types.is_list(data_type):
        return pa.list_(_with_text_for_null(data_type.value_type))
    return pa.string() if pa.types.is_null(data_type) else data_type


def _merge_schemas(source_name: str, schemas: list[_Schema]) -> _Schema:
    types: dict[str, pa.DataType] = {}
    for schema in schemas:
        for key, data_type in schema.types.items():
            types[key] = _common_type(types.get(key, data_type), data_type)
    require_few_columns(source_name, len(types))
    return _Schema(sum(schema.records for schema in schemas), types)


def _common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    try:
        schemas = [pa.schema({"value": one}), pa.schema({"value": other})]
        return pa.unify_schemas(schemas, promote_options="permissive")[0].type
    except pa.ArrowException:
        return pa.string()


def _array(records: list[Record], key: str, data_type: pa.DataType) -> pa.Array:
    values = [record.get(key) for record in records]
    if pa.types.is_floating(data_type):
        return pa.array([None if value is None else float(value) for value in values], data_type)
    if not pa.types.is_string(data_type):
        return pa.array(values, data_type)
    texts = map(json_text, values)
    return pa.array([text and encodable(text.strip(PADDING)) for text in texts], data_type)
