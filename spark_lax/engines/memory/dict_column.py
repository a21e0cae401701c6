"""A pandas column whose cells read as dicts and are kept as an Arrow map.

Real dicts would take ten times the memory, and `to_parquet` refuses those whose keys are not text.
Pickles of results name this module and its two classes, so they must keep their names.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take
from pandas.api.indexers import check_array_indexer

from spark_lax.core.arrays import NONE, maps_of, mask, take_or_null


def maps_from(cells: Iterable[Any]) -> pa.Array:
    """Makes Arrow maps from dicts, or from the lists of pairs that pandas reads from Parquet."""
    dicts = [dict(cell) if isinstance(cell, dict | list | tuple | np.ndarray) else None for cell in cells]
    is_present = np.array([cell is not None for cell in dicts], bool)
    entries = [cell or {} for cell in dicts]
    row_of_entry = np.repeat(np.arange(len(entries)), [len(cell) for cell in entries])
    keys = [key for cell in entries for key in cell]
    values = [value for cell in entries for value in cell.values()]
    key_array = pa.array(keys) if keys else pa.array([], pa.string())
    return maps_of(row_of_entry, key_array, pa.array(values, pa.float64()), is_present)


class DictDtype(ExtensionDtype):
    name = "dict"
    type = dict
    na_value = None

    @classmethod
    def construct_array_type(cls) -> Any:
        return DictArray

    def __str__(self) -> str:
        """Parquet files record this, and pandas must be able to read them without spark-lax."""
        return "object"


class DictArray(ExtensionArray):
    def __init__(self, maps: pa.Array) -> None:
        self._maps = maps

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> DictArray:
        if isinstance(scalars, DictArray):
            return scalars.copy()
        if not all(isinstance(cell, dict) or cell is None or cell is np.nan for cell in scalars):
            raise TypeError("This column holds dicts.")
        return cls(maps_from(scalars))

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[DictArray]) -> Any:
        if len({array._maps.type for array in to_concat}) > 1:
            return np.concatenate([np.asarray(array) for array in to_concat])
        return cls(pa.concat_arrays([array._maps for array in to_concat]))

    @property
    def dtype(self) -> DictDtype:
        return DictDtype()

    @property
    def nbytes(self) -> int:
        return int(self._maps.nbytes)

    def __len__(self) -> int:
        return len(self._maps)

    def __iter__(self) -> Iterator[dict[Any, float] | None]:
        for start in range(0, len(self), 10_000):
            for pairs in self._maps[start : start + 10_000].to_pylist():
                yield None if pairs is None else dict(pairs)

    def __getitem__(self, key: Any) -> Any:
        if pd.api.types.is_integer(key):
            pairs = self._maps[int(key)].as_py()
            return None if pairs is None else dict(pairs)
        if not isinstance(key, slice | tuple):
            key = check_array_indexer(self, key)
        return self.take(np.arange(len(self))[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        cells: np.ndarray = np.asarray(self)
        cells[key] = value
        self._maps = maps_from(cells)

    def __eq__(self, other: Any) -> Any:
        return np.asarray(self) == (other if isinstance(other, dict) else np.asarray(other))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        cells: np.ndarray = np.fromiter(self, object, len(self))
        return cells if dtype is None else cells.astype(dtype)

    def __arrow_array__(self, type: Any = None) -> pa.Array:
        return self._maps if type is None else self._maps.cast(type)

    def isna(self) -> np.ndarray:
        return mask(self._maps.is_null())

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> DictArray:
        rows = take(np.arange(len(self)), indices, allow_fill=allow_fill, fill_value=NONE)
        return DictArray(take_or_null(self._maps, rows))

    def copy(self) -> DictArray:
        return DictArray(self._maps)
