"""The records in a file of JSON or JSON Lines."""

import io
import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from spark_lax.engines.base import FileSplit
from spark_lax.errors import InputError
from spark_lax.io.source import unzipped
from spark_lax.io.text.header import PADDING
from spark_lax.votes import names

Record = dict[str, Any]
# In JSON that is keyed by id, the column that holds the keys.
KEY_COLUMN = "json_key"
_VALUE_COLUMN = "labels"
_ID_NAMES = (*names.SYNONYMS["task"], "id", "uid", "idx")
_FIELD_NAMES = [name + ending for usual in names.SYNONYMS.values() for name in usual for ending in ("", "s")]


def read_records(file_split: FileSplit) -> Iterator[Record]:
    with unzipped(file_split) as stream:
        text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]))  # type: ignore[attr-defined]
        for document in _documents(text, file_split.is_start):
            value = _parse(document, file_split)
            for record in value if isinstance(value, list) else [value]:
                if not isinstance(record, dict):
                    raise invalid_record(file_split, document, "a valid JSON object")
                yield record


def unkeyed(record: Record, file: str) -> Iterator[Record]:
    """The records in {"id 1": {...}, "id 2": {...}} or in {"data": [...]}, or else the record itself."""
    values = list(record.values())
    if wrapped := _wrapped_records(record):
        yield from wrapped
    elif values and all(isinstance(value, dict) for value in values):
        if names.matching(list(record), _ID_NAMES):
            yield from _rows_of_columns(record)
        else:
            yield from ({**value, KEY_COLUMN: key} for key, value in record.items())
    elif values and all(isinstance(value, list) for value in values) and not _has_field_names(record):
        yield from ({KEY_COLUMN: key, _VALUE_COLUMN: value} for key, value in record.items())
    else:
        yield record


def is_object(line: str) -> bool:
    try:
        return line.startswith("{") and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def invalid_record(file_split: FileSplit, text: str, expected: str) -> InputError:
    return InputError(f"'{file_split.name}' has a record that is not {expected}: {text[:80]!r}. Correct or remove it.")


def _wrapped_records(record: Record) -> list[Record]:
    """A wrapper has no id and no field of a vote, and one list of records that have ids."""
    lists = [value for value in record.values() if isinstance(value, list)]
    if len(lists) != 1 or not lists[0] or not all(isinstance(entry, dict) for entry in lists[0]):
        return []
    is_wrapper = not names.matching(list(record), _ID_NAMES) and not _has_field_names(record)
    return lists[0] if is_wrapper and names.matching(list(lists[0][0]), _ID_NAMES) else []


def _has_field_names(record: Record) -> bool:
    return any(names.plain(key).endswith(tuple(map(names.plain, _FIELD_NAMES))) for key in list(record)[:20])


def _rows_of_columns(columns: dict[str, Record]) -> Iterator[Record]:
    """By default, pandas saves a frame as {"column": {"0": ..., "1": ...}}."""
    for row in dict.fromkeys(chain.from_iterable(columns.values())):
        yield {name: cells.get(row) for name, cells in columns.items()}


def _documents(text: io.TextIOWrapper, is_start: bool) -> Iterator[str]:
    """Each line of JSON Lines, or else the whole text."""
    lines = filter(None, (line.strip(PADDING) for line in iter(text.readline, "")))
    first = next(lines, None)
    if first is None:
        return
    if is_start and not is_object(first):
        yield first + "\n" + text.read()
    else:
        yield first
        yield from lines


def _parse(document: str, file_split: FileSplit) -> Any:
    try:
        return json.loads(document)
    except RecursionError:
        raise InputError(f"'{file_split.name}' has JSON that is nested too deeply to read. Export it flat.") from None
    except ValueError as error:
        if getattr(error, "msg", "") != "Extra data":
            raise invalid_record(file_split, document, f"valid JSON ({error})") from None
    raise InputError(
        f"'{file_split.name}' has several JSON values in a row. Save it as one array, or with one object on each line."
    )
