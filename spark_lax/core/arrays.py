"""Small operations on Arrow arrays that the rules share."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NONE = -1
Array: TypeAlias = pa.Array | pa.ChunkedArray


def combine_chunks(column: Array) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 0:
        return pa.array([], column.type)
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)


def to_numpy(column: Array) -> np.ndarray:
    """Nulls become NaN."""
    return combine_chunks(column).to_numpy(zero_copy_only=False)


def mask(column: Array) -> np.ndarray:
    """Nulls become false."""
    return to_numpy(pc.fill_null(column, False))


def index_in(values: Array, among: Array) -> np.ndarray:
    """NONE for a value that is not among them."""
    return to_numpy(pc.index_in(values, combine_chunks(among)).fill_null(NONE)).astype(np.int64)


def take_or_null(values: Array, at: np.ndarray) -> pa.Array:
    """Null where `at` is NONE."""
    return combine_chunks(values.take(pa.array(at, mask=at == NONE)))


def only_where(keep: Array | np.ndarray, values: Array) -> pa.Array:
    return combine_chunks(pc.if_else(keep, values, pa.scalar(None, values.type)))


def sort_order(**columns: np.ndarray | Array) -> np.ndarray:
    by = [(name, "ascending") for name in columns]
    return pc.sort_indices(pa.table(columns), sort_keys=by).to_numpy().astype(np.int64)


def last_of_runs(keys: np.ndarray) -> np.ndarray:
    """Whether each of some sorted keys is the last of its value."""
    return np.append(keys[1:] != keys[:-1], True)[: len(keys)]


def summed_by(rows: pa.Table, keys: list[str], names: Iterable[str]) -> pa.Table:
    sums = rows.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in names])
    return sums.rename_columns([name if name in keys else name.removesuffix("_sum") for name in sums.column_names])


def map_entries(maps: Array) -> tuple[np.ndarray, pa.Array, pa.Array]:
    """The row, key and value of each entry."""
    maps = combine_chunks(maps)
    if not len(maps):
        return np.zeros(0, np.int64), pa.array([], maps.type.key_type), pa.array([], maps.type.item_type)
    offsets = maps.offsets.to_numpy()
    row = np.repeat(np.arange(len(maps)), np.diff(offsets))
    keys, values = (side[offsets[0] : offsets[-1]] for side in (maps.keys, maps.items))
    if maps.null_count:
        present = mask(maps.is_valid())[row]
        return row[present], pc.filter(keys, present), pc.filter(values, present)
    return row, keys, values


def maps_of(row: np.ndarray, keys: Array, values: Array | np.ndarray, present: np.ndarray) -> pa.Array:
    """The reverse of `map_entries`. `present` says of each row whether it has a map."""
    offsets = np.concatenate([[0], np.cumsum(np.bincount(row, minlength=len(present)))]).astype(np.int32)
    items = pa.array(values) if isinstance(values, np.ndarray) else combine_chunks(values)
    maps = pa.MapArray.from_arrays(offsets, combine_chunks(keys), items)
    return maps if present.all() else take_or_null(maps, np.where(present, np.arange(len(present)), NONE))


def lists_of_sizes(sizes: np.ndarray, values: pa.Array) -> pa.Array:
    """The values, cut into lists of these sizes."""
    return pa.ListArray.from_arrays(np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32), values)


def lists_of(rows: np.ndarray) -> pa.Array:
    """A list for each row of a matrix."""
    offsets = np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
    return pa.ListArray.from_arrays(offsets, pa.array(rows.ravel()))
