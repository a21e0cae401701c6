"""A kind's own columns as JSON text, so that every kind fits the one stored table of labels."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.core.probabilities import UNCALIBRATED
from spark_lax.engines.base import Table
from spark_lax.engines.tables import all_of, with_columns
from spark_lax.kinds.base import Labeller
from spark_lax.store.settings import StoreSettings
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.text import from_text

# These have a column of their own in the stored table. `details` holds all others but the label.
_SHARED = ("task", "votes", "group", "gold", "corrected", "confidence")
_dump = partial(json.dumps, ensure_ascii=False, separators=(",", ":"), default=str)


def label_columns(settings: StoreSettings, columns: VoteColumns) -> list[Column]:
    """Those that `aggregate` gives for this kind, under our names, with `gold` and `corrected`."""
    labeller = Labeller(
        kind=settings.answer_kind,
        method=settings.any_method,
        calibration=UNCALIBRATED,
        label=columns.label,
        has_groups=columns.group is not None,
        has_corrections=True,
    )
    return labeller.columns


def to_stored(rows: pa.Table) -> pa.Table:
    stored = {name: rows[name] for name in rows.column_names if name in _SHARED}
    others = rows.drop_columns([*stored, "label"])
    details = [_dump(row) for row in others.to_pylist()] if others.num_columns else [None] * len(rows)
    return pa.table(stored | {"label": to_json(rows["label"]), "details": pa.array(details, pa.string())})


def to_json(values: Array) -> pa.Array:
    return pa.array([_dump(value) for value in values.to_pylist()], pa.string())


def from_stored(rows: Table, columns: Sequence[Column]) -> Table:
    """The stored rows, with the kind's columns in their own types."""
    own_columns = [column for column in columns if column.name not in _SHARED]
    layout = all_of(rows) | {column.name: column for column in own_columns}
    return with_columns(rows, layout, ["label", "details"], partial(_read_details, own_columns))


def with_typed_labels(rows: Table, names: Sequence[str], label: Column) -> Table:
    """For columns that hold stored labels."""
    layout = all_of(rows) | {name: label.named(name) for name in names}
    return with_columns(rows, layout, names, lambda part: {name: _from_json(part[name], label.type) for name in names})


def _read_details(columns: list[Column], rows: pa.Table) -> dict[str, Array]:
    details = [json.loads(text or "{}") for text in rows["details"].to_pylist()]
    values = {}
    for column in columns:
        if column.name == "label":
            values["label"] = _from_json(rows["label"], column.type)
        else:
            values[column.name] = _typed([row.get(column.name) for row in details], column.type)
    return values


def _from_json(texts: Array, arrow_type: pa.DataType) -> pa.Array:
    return _typed([None if text is None else json.loads(text) for text in texts.to_pylist()], arrow_type)


def _typed(values: list[Any], arrow_type: pa.DataType) -> pa.Array:
    if pa.types.is_nested(arrow_type) or _is_text_in_json(arrow_type):
        values = [_restore(value, arrow_type) for value in values]
    return pa.array(values, arrow_type)


def _restore(value: Any, arrow_type: pa.DataType) -> Any:
    """JSON has no tuples, which Arrow wants for a map, and no dates or decimals."""
    if value is None:
        return None
    if pa.types.is_map(arrow_type):
        return [(_restore(key, arrow_type.key_type), item) for key, item in value]
    if pa.types.is_list(arrow_type):
        return [_restore(item, arrow_type.value_type) for item in value]
    if pa.types.is_struct(arrow_type):
        return {field.name: _restore(value.get(field.name), field.type) for field in arrow_type}
    return from_text(pa.array([value]), arrow_type)[0].as_py() if _is_text_in_json(arrow_type) else value


def _is_text_in_json(arrow_type: pa.DataType) -> bool:
    return bool(pa.types.is_decimal(arrow_type) or pa.types.is_date(arrow_type))
