"""JSON and JSON Lines as one table."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from spark_lax.core.chunks import runs_of_rows
from spark_lax.engines.base import Split, Stretch, Table
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.io.source import NoRowsError, Source, head_of, unzipped
from spark_lax.io.text.header import PADDING, require_few_columns
from spark_lax.votes.columns import Column
from spark_lax.votes.names import distinct_names
from spark_lax.votes.text import encodable, json_text

Record = dict[str, Any]
# From a record of an export, and the path of its file, to its rows.
Flatten = Callable[[Record, str], Iterable[Record]]
Types = dict[str, pa.DataType]

_RECORDS_AT_ONCE = 20_000
_DEEPEST_TYPE = 10


def read_json(source: Source, flatten: Flatten | None = None) -> Table:
    """A key is a column. One whose values have no type in common is text."""
    places = [place for place in source.places if place.size()]
    if not places:
        raise NoRowsError(source.name)
    head = head_of(places[0])[0]
    is_lines = b"\0" not in head and _is_object(head.decode("utf-8-sig", "replace").lstrip().partition("\n")[0])
    runs = source.engine.stretches(places, Split.AT_LINES if is_lines else Split.NOWHERE).flat_map(
        partial(_runs, flatten)
    )
    found = runs.map(lambda records: (len(records), _types_of(records))).total(partial(_add, source.name))
    if not found or not found[1]:
        raise NoRowsError(source.name)
    keys = sorted(found[1])
    types = {name: (key, _usable(found[1][key])) for name, key in zip(distinct_names(keys), keys, strict=True)}

    def rows(names: Sequence[str], parts: Iterator[list[Record]]) -> Iterator[pa.Table]:
        return runs_of_rows(
            pa.record_batch([_array(records, *types[name]) for name in names], list(names)) for records in parts
        )

    columns = [Column(name, kind) for name, (_, kind) in types.items()]
    return Computed(source.engine, columns, lambda names: runs.through(partial(rows, names)), found[0])


def _runs(flatten: Flatten | None, stretch: Stretch) -> Iterator[list[Record]]:
    records = _records(stretch)
    try:
        if flatten:
            records = (row for record in records for row in _flattened(flatten, record, stretch))
        while run := list(islice(records, _RECORDS_AT_ONCE)):
            yield run
    except UnicodeError as error:
        raise InputError(f"'{stretch.name}' is not valid JSON in UTF-8 ({error}). Save it in UTF-8.") from None


def _flattened(flatten: Flatten, record: Record, stretch: Stretch) -> list[Record]:
    try:
        return list(flatten(record, stretch.file))
    except (AttributeError, TypeError, RecursionError):
        raise _not_valid(stretch, str(list(record)), " of this format") from None


def _records(stretch: Stretch) -> Iterator[Record]:
    with unzipped(stretch) as stream:
        text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]))  # type: ignore[attr-defined]
        lines = filter(None, (line.strip(PADDING) for line in iter(text.readline, "")))
        first = next(lines, "")
        is_lines = not stretch.is_start or _is_object(first)
        for piece in filter(None, chain([first], lines) if is_lines else [first + "\n" + text.read() if first else ""]):
            value = _value(piece, stretch)
            for record in value if isinstance(value, list) else [value]:
                if not isinstance(record, dict):
                    raise _not_valid(stretch, piece, " object")
                yield record


def _value(text: str, stretch: Stretch) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InputError(f"'{stretch.name}' has JSON that is nested too deeply to read. Export it flat.") from None
    except ValueError as error:
        if getattr(error, "msg", "") != "Extra data":
            raise _not_valid(stretch, text, f" ({error})") from None
    raise InputError(
        f"'{stretch.name}' has several JSON values in a row. Save it as one array, or with one object on each line."
    )


def _not_valid(stretch: Stretch, text: str, why: str) -> InputError:
    kind = "a valid JSON object" if why == " object" else f"valid JSON{why}"
    return InputError(f"'{stretch.name}' has a record that is not {kind}: {text[:80]!r}. Correct or remove it.")


def _is_object(line: str) -> bool:
    try:
        return line.startswith("{") and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _types_of(records: list[Record]) -> Types:
    keys = set(chain.from_iterable(records))
    require_few_columns("The JSON", len(keys))
    return {encodable(key): _type_of([record.get(key) for record in records]) for key in keys}


def _type_of(values: list[Any]) -> pa.DataType:
    kinds = set(map(type, values)) - {type(None)}
    if str in kinds or (len(kinds) > 1 and kinds != {int, float}):
        return pa.string()
    try:
        kind = pa.array(values).type
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.string()
    return kind if _is_storable(kind, _DEEPEST_TYPE) else pa.string()


def _is_storable(kind: pa.DataType, depth: int) -> bool:
    if not pa.types.is_nested(kind):
        return True
    inner = [kind.field(at).type for at in range(kind.num_fields)]
    return bool(depth) and 0 < len(inner) <= 100 and all(_is_storable(each, depth - 1) for each in inner)


def _usable(kind: pa.DataType) -> pa.DataType:
    """What is always null is text."""
    if pa.types.is_struct(kind):
        return pa.struct(sorted((field.name, _usable(field.type)) for field in kind))
    if pa.types.is_list(kind):
        return pa.list_(_usable(kind.value_type))
    return pa.string() if pa.types.is_null(kind) else kind


def _add(name: str, parts: list[tuple[int, Types]]) -> tuple[int, Types]:
    types: Types = {}
    for key, kind in (pair for _, part in parts for pair in part.items()):
        try:
            both = [pa.schema({key: each}) for each in (types.get(key, kind), kind)]
            types[key] = pa.unify_schemas(both, promote_options="permissive")[0].type
        except pa.ArrowException:
            types[key] = pa.string()
    require_few_columns(name, len(types))
    return sum(size for size, _ in parts), types


def _array(records: list[Record], key: str, kind: pa.DataType) -> pa.Array:
    values = [record.get(key) for record in records]
    if pa.types.is_floating(kind):
        return pa.array([value if value is None else float(value) for value in values], kind)
    if not pa.types.is_string(kind):
        return pa.array(values, kind)
    texts = map(json_text, values)
    return pa.array([text and encodable(text.strip(PADDING)) for text in texts], kind)
