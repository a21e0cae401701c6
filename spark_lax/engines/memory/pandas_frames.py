"""pandas DataFrames."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, whole
from spark_lax.engines.base import Engine
from spark_lax.engines.memory.arrow_frames import in_plain_type
from spark_lax.engines.memory.dict_column import DictArray, maps_from
from spark_lax.engines.memory.frames import Copied, FrameTable
from spark_lax.votes.columns import Column, plain_type
from spark_lax.votes.spelling import text_of
from spark_lax.votes.text import encodable

_NOTES_KEY = "spark_lax"
_SAMPLE = 10_000
_CONTAINERS = (dict, list, tuple, set, frozenset, np.ndarray)


class PandasTable(FrameTable):
    def __init__(self, engine: Engine, frame: pd.DataFrame) -> None:
        super().__init__(engine, frame.copy(deep=False), frame.columns)
        self._converted: dict[str, Array] = {}

    def describe(self, name: str) -> Column:
        series = self._series(name)
        notes = self.frame.attrs.get(_NOTES_KEY, {})
        if series.dtype == object and pd.api.types.infer_dtype(series.to_numpy()[:1000]) == "string":
            return Column(name, pa.string(), series.dtype, notes)
        self._converted[name] = _as_arrow(series)
        return Column(name, plain_type(self._converted[name].type), series.dtype, notes)

    def values(self, column: Column, start: int, stop: int) -> Array:
        if column.name in self._converted:
            return in_plain_type(self._converted[column.name][start:stop], column.type)
        # Python's strings are converted a run at a time, so that no copy of them all is kept.
        return _strings(self._series(column.name).to_numpy()[start:stop])

    def _series(self, name: str) -> pd.Series:
        return self.frame.iloc[:, self.places[name]]

    @staticmethod
    def build(made: dict[str, tuple[Column, Array] | Copied]) -> pd.DataFrame:
        columns, index, notes = {}, None, dict[str, Any]()
        for name, entry in made.items():
            if isinstance(entry, Copied):
                copied = entry.table.frame.iloc[entry.positions, entry.table.places[entry.name]]
                columns[name], index = copied.reset_index(drop=True), copied.index
            else:
                columns[name] = _as_pandas(*entry)
                notes |= entry[0].notes
        frame = pd.DataFrame(columns, copy=False)
        if index is not None:
            frame.index = index
        if notes:
            frame.attrs[_NOTES_KEY] = notes
        return frame


def _as_arrow(series: pd.Series) -> Array:
    """Values of several types, as a spreadsheet gives them, become text."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(
            pa.array(codes, mask=codes < 0), whole(_as_arrow(series.cat.categories.to_series()))
        )
    first = next(iter(series.dropna()), None) if series.dtype == object else None
    if isinstance(first, _CONTAINERS[1:]) and (lists := _as_lists(series)) is not None:
        return lists
    try:
        return maps_from(series) if isinstance(first, _CONTAINERS) else pa.array(series, from_pandas=True)
    except (ValueError, TypeError, OverflowError, NotImplementedError):
        if isinstance(first, _CONTAINERS):
            return pa.nulls(len(series), pa.list_(pa.list_(pa.null())))
        return _as_texts(series)


def _as_lists(series: pd.Series) -> pa.Array | None:
    """None unless they hold plain values. A value beside lists is a list of one."""
    cells = [list(cell) if isinstance(cell, _CONTAINERS[1:]) else None if pd.isna(cell) else [cell] for cell in series]
    if isinstance(next((cell[0] for cell in cells if cell), None), _CONTAINERS):
        return None
    try:
        return pa.array(cells, from_pandas=True)
    except (ValueError, TypeError, OverflowError):
        return pa.array([cell and list(map(text_of, cell)) for cell in cells], pa.list_(pa.string()))


def _strings(cells: np.ndarray) -> pa.Array:
    """Converting holds Python's lock, so an object that many cells share, as pandas' readers make them, goes once."""
    addresses = np.frombuffer(cells.tobytes(), np.intp)
    if len(cells) > _SAMPLE and len(np.unique(addresses[:_SAMPLE])) < 0.7 * _SAMPLE:
        encoded = pa.array(addresses).dictionary_encode()
        example = np.empty(len(encoded.dictionary), np.int64)
        example[encoded.indices.to_numpy()] = np.arange(len(cells))
        return pc.take(_strings(cells[example]), encoded.indices, boundscheck=False)
    try:
        return pa.array(cells, pa.string(), from_pandas=True)
    except (TypeError, ValueError):
        return _as_texts(cells)


def _as_texts(cells: Any) -> pa.Array:
    pairs = zip(cells, pd.isna(cells), strict=True)
    return pa.array([None if blank else encodable(text_of(value)) for value, blank in pairs], pa.string())


def _as_pandas(column: Column, values: Array) -> Any:
    dtype, kind = column.native, column.type
    if pa.types.is_map(kind):
        return pd.Series(DictArray(whole(values)))
    if pa.types.is_list(kind):
        return pd.Series(values.to_pylist(), dtype=object)
    if isinstance(dtype, pd.CategoricalDtype):
        encoded, categories = whole(values).dictionary_encode(), dtype.categories
        used = pd.Index(encoded.dictionary.to_pandas())
        known = pd.Index(whole(_as_arrow(categories.to_series())).to_pandas())
        if len(new := used.difference(known)):  # Gold can bring a class that no vote has.
            known, categories = known.append(new), categories.append(new)
        codes = np.append(known.get_indexer(used), -1)[encoded.indices.fill_null(-1).to_numpy()]
        return pd.Series(pd.Categorical.from_codes(codes, categories, dtype.ordered))
    if isinstance(dtype, pd.ArrowDtype) and not isinstance(dtype, pd.StringDtype):
        return pd.Series(pd.arrays.ArrowExtensionArray(pa.chunked_array([whole(values).cast(dtype.pyarrow_dtype)])))
    if values.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        # As floats, large ids would change.
        nullable = pd.array(np.zeros(0, kind.to_pandas_dtype())).dtype
        return pd.Series(nullable.__from_arrow__(values))
    # Most ids are distinct, so looking for equal strings would only cost time.
    is_few = not column.is_text or len(values[:1000].unique()) < 900
    series = values.to_pandas(deduplicate_objects=is_few)
    series = series if series.dtype == object else series.copy()  # Arrow's own memory is read-only.
    return series.astype(dtype) if isinstance(dtype, pd.api.extensions.ExtensionDtype) else series
