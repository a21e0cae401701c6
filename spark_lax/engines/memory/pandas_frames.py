"""pandas DataFrames."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, combine_chunks
from spark_lax.engines.base import Engine
from spark_lax.engines.memory.arrow_frames import in_plain_type
from spark_lax.engines.memory.dict_column import DictArray, maps_from
from spark_lax.engines.memory.frames import Copied, FrameTable, NewColumns
from spark_lax.votes.columns import Column, plain_type
from spark_lax.votes.spelling import text_of
from spark_lax.votes.text import encodable

_NOTES_KEY = "spark_lax"
# How many cells are looked at to tell whether a column repeats its string objects.
_SAMPLE_SIZE = 10_000
_SEQUENCES = (list, tuple, set, frozenset, np.ndarray)
_CONTAINERS = (dict, *_SEQUENCES)


class PandasTable(FrameTable):
    def __init__(self, engine: Engine, frame: pd.DataFrame) -> None:
        super().__init__(engine, frame.copy(deep=False), frame.columns)
        self._converted: dict[str, Array] = {}

    def describe(self, name: str) -> Column:
        series = self._series(name)
        notes = self.frame.attrs.get(_NOTES_KEY, {})
        if series.dtype == object and pd.api.types.infer_dtype(series.to_numpy()[:1000]) == "string":
            return Column(name, pa.string(), native=series.dtype, notes=notes)
        self._converted[name] = _to_arrow(series)
        return Column(name, plain_type(self._converted[name].type), native=series.dtype, notes=notes)

    def values(self, column: Column, start: int, stop: int) -> Array:
        if column.name in self._converted:
            return in_plain_type(self._converted[column.name][start:stop], column.type)
        # Python's strings are converted one slice at a time, so that no copy of them all is kept.
        return _strings_to_arrow(self._series(column.name).to_numpy()[start:stop])

    def _series(self, name: str) -> pd.Series:
        return self.frame.iloc[:, self.column_index[name]]

    @staticmethod
    def build(columns: NewColumns) -> pd.DataFrame:
        series = {}
        index = None
        notes: dict[str, Any] = {}
        for name, entry in columns.items():
            if isinstance(entry, Copied):
                copied = entry.table.frame.iloc[entry.positions, entry.table.column_index[entry.name]]
                series[name] = copied.reset_index(drop=True)
                index = copied.index
            else:
                column, values = entry
                series[name] = _to_pandas(column, values)
                notes |= column.notes
        frame = pd.DataFrame(series, copy=False)
        if index is not None:
            frame.index = index
        if notes:
            frame.attrs[_NOTES_KEY] = notes
        return frame


def _to_arrow(series: pd.Series) -> Array:
    """A column with values of several types, as a spreadsheet gives them, becomes text."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        categories = combine_chunks(_to_arrow(series.cat.categories.to_series()))
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories)
    if series.dtype == object and isinstance(next(iter(series.dropna()), None), _CONTAINERS):
        return _containers_to_arrow(series)
    try:
        return pa.array(series, from_pandas=True)
    except (ValueError, TypeError, OverflowError, NotImplementedError):
        return _cells_as_text(series)


def _containers_to_arrow(series: pd.Series) -> pa.Array:
    """Lists of plain values stay lists, and dicts or lists of pairs become maps."""
    if isinstance(series.dropna().iloc[0], _SEQUENCES):
        lists = _lists_to_arrow(series)
        if lists is not None:
            return lists
    try:
        return maps_from(series)
    except (ValueError, TypeError, OverflowError, NotImplementedError):
        # No argument takes a column of this type, so it is refused by name if it is used at all.
        return pa.nulls(len(series), pa.list_(pa.list_(pa.null())))


def _lists_to_arrow(series: pd.Series) -> pa.Array | None:
    """None if the lists hold the entries of maps."""
    cells = [_as_list(cell) for cell in series]
    first_element = next((cell[0] for cell in cells if cell), None)
    if isinstance(first_element, _CONTAINERS):
        is_pair = set(first_element) == {"key", "value"} if isinstance(first_element, dict) else len(first_element) == 2
        return None if is_pair else _records_to_arrow(series)
    try:
        return pa.array(cells, from_pandas=True)
    except (ValueError, TypeError, OverflowError):
        texts = [None if cell is None else [text_of(element) for element in cell] for cell in cells]
        return pa.array(texts, pa.list_(pa.string()))


def _records_to_arrow(series: pd.Series) -> pa.Array:
    """Lists of records, such as spans. If they have no one type they become JSON, so that each is judged alone."""
    try:
        return pa.array(series, from_pandas=True)
    except (ValueError, TypeError, OverflowError, NotImplementedError):
        cells = [None if is_missing else cell for cell, is_missing in zip(series, series.isna(), strict=True)]
        texts = [cell if isinstance(cell, str) else json.dumps(cell, default=_as_json_value) for cell in cells]
        return pa.array([encodable(text) for text in texts], pa.string())


def _as_json_value(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _as_list(cell: Any) -> list[Any] | None:
    """In a column of lists, a single value counts as a list of one."""
    if isinstance(cell, _SEQUENCES):
        return list(cell)
    return None if pd.isna(cell) else [cell]


def _strings_to_arrow(cells: np.ndarray) -> pa.Array:
    """Converting holds the GIL. pandas' readers share one object among equal cells, so each is converted only once."""
    addresses = np.frombuffer(cells.tobytes(), np.intp)
    if len(cells) > _SAMPLE_SIZE and len(np.unique(addresses[:_SAMPLE_SIZE])) < 0.7 * _SAMPLE_SIZE:
        encoded = pa.array(addresses).dictionary_encode()
        row_of_object = np.empty(len(encoded.dictionary), np.int64)
        row_of_object[encoded.indices.to_numpy()] = np.arange(len(cells))
        return pc.take(_strings_to_arrow(cells[row_of_object]), encoded.indices, boundscheck=False)
    try:
        return pa.array(cells, pa.string(), from_pandas=True)
    except (TypeError, ValueError):
        return _cells_as_text(cells)


def _cells_as_text(cells: pd.Series | np.ndarray) -> pa.Array:
    texts = [
        None if is_missing else encodable(text_of(cell)) for cell, is_missing in zip(cells, pd.isna(cells), strict=True)
    ]
    return pa.array(texts, pa.string())


def _to_pandas(column: Column, values: Array) -> pd.Series:
    """A column that stands for one of the user's gets that column's dtype back."""
    dtype = column.native
    if pa.types.is_map(column.type):
        return pd.Series(DictArray(combine_chunks(values)))
    if pa.types.is_list(column.type):
        return pd.Series(values.to_pylist(), dtype=object)
    if isinstance(dtype, pd.CategoricalDtype):
        return _to_categorical(values, dtype)
    if isinstance(dtype, pd.ArrowDtype) and not isinstance(dtype, pd.StringDtype):
        chunks = pa.chunked_array([combine_chunks(values).cast(dtype.pyarrow_dtype)])
        return pd.Series(pd.arrays.ArrowExtensionArray(chunks))
    if values.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
        # By default these would become floats, which changes large ids.
        nullable_dtype = pd.array(np.zeros(0, column.type.to_pandas_dtype())).dtype
        return pd.Series(nullable_dtype.__from_arrow__(values))
    # Most ids are distinct, so looking for equal strings among them would only cost time.
    is_mostly_distinct = column.is_text and len(values[:1000].unique()) >= 900
    series = values.to_pandas(deduplicate_objects=not is_mostly_distinct)
    if series.dtype != object:
        series = series.copy()  # Arrow's own memory is read-only.
    if isinstance(dtype, pd.api.extensions.ExtensionDtype):
        return series.astype(dtype)
    return series


def _to_categorical(values: Array, dtype: pd.CategoricalDtype) -> pd.Series:
    encoded = combine_chunks(values).dictionary_encode()
    used = pd.Index(encoded.dictionary.to_pandas())
    categories = dtype.categories
    # Categories of mixed types went in as text, so they are looked up as Arrow has them.
    lookup = pd.Index(combine_chunks(_to_arrow(categories.to_series())).to_pandas())
    added = used.difference(lookup)
    if len(added):  # Gold can bring a class that no vote has.
        lookup = lookup.append(added)
        categories = categories.append(added)
    code_of_used = np.append(lookup.get_indexer(used), -1)
    codes = code_of_used[encoded.indices.fill_null(-1).to_numpy()]
    return pd.Series(pd.Categorical.from_codes(codes, categories, dtype.ordered))
