"""The user's columns of features as one vector of numbers for each task."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, combine_chunks, lists_of, lists_of_sizes, mask, to_numpy
from spark_lax.errors import InputError
from spark_lax.sharding.task_table import KEY
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import Column, is_number

# Longer vectors are folded to this length by a count sketch, as the statistics grow with its square.
MOST_DIMENSIONS = 1024
_SPARK_VECTOR = ["type", "size", "indices", "values"]


def require_features(columns: Sequence[Column]) -> None:
    for column in columns:
        value_type = column.type.value_type if _is_list(column.type) else column.type
        is_readable = is_number(value_type) or pa.types.is_boolean(value_type) or pa.types.is_string(value_type)
        if not is_readable and not _is_spark_vector(column.type):
            raise InputError(
                f"The feature '{column.name}' has the type {column.type_name}. Give numbers, or lists of numbers."
            )


def vector_rows(names: Sequence[str], rows: pa.Table) -> pa.Table:
    """`task`, `vector` and its `length` before folding. A task whose vector is null has no row."""
    columns = {name: _as_numbers(name, combine_chunks(rows[name])) for name in names}
    is_present = np.ones(len(rows), bool)
    for values in columns.values():
        if _is_list(values.type):
            is_present &= to_numpy(pc.list_value_length(values).fill_null(0)) > 0
    tasks = combine_chunks(rows[KEY])
    if not is_present.all():
        tasks = pc.filter(tasks, is_present)
        columns = {name: pc.filter(values, is_present) for name, values in columns.items()}
    blocks = [_as_block(name, values) for name, values in columns.items()]
    matrix = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
    length = np.full(len(matrix), matrix.shape[1], np.int32)
    return pa.table({"task": tasks, "vector": lists_of(_folded(matrix)), "length": length})


def as_matrix(lists: Array) -> np.ndarray:
    """From at least one list, all of one length."""
    return to_numpy(combine_chunks(lists).flatten()).reshape(len(lists), -1)


def unequal_lengths(shortest: int, longest: int) -> InputError:
    return InputError(f"One task has {shortest:,} features, and another {longest:,}. Give vectors of one length.")


def _as_numbers(name: str, values: pa.Array) -> pa.Array:
    """Floats, or lists of floats. Vectors need no more than single precision, which halves the shuffle."""
    if _is_spark_vector(values.type):
        return _dense(values)
    try:
        if pa.types.is_string(values.type):
            values = _parse(values)
        if _is_list(values.type):
            return values.cast(pa.list_(pa.float32()), safe=False)
        return values if values.type == pa.float32() else values.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"The feature '{name}' holds something other than numbers ({error}). Turn text into an embedding, and a "
            "category into columns of 0 and 1."
        ) from None


def _parse(texts: pa.Array) -> pa.Array:
    """A text file has a vector as JSON, or as NumPy prints it."""
    texts = combine_chunks(null_if_blank(pc.utf8_trim_whitespace(texts)))
    if pc.any(pc.starts_with(texts, "[")).as_py():
        return pc.split_pattern_regex(null_if_blank(pc.utf8_trim(texts, "[] \n")), r"[,\s]+")
    return pc.replace_substring(texts, ",", ".")


def _as_block(name: str, values: pa.Array) -> np.ndarray:
    """[task, number]. A missing number is NaN."""
    if not len(values):
        return np.zeros((0, 1), np.float32)
    if _is_list(values.type):
        lengths = to_numpy(pc.list_value_length(values))
        if lengths.min() != lengths.max():
            raise unequal_lengths(lengths.min(), lengths.max())
        block = as_matrix(values)
    else:
        block = to_numpy(values)[:, None]
    if np.isinf(block).any():
        raise InputError(f"The feature '{name}' holds an infinite number. Replace it, or leave it empty.")
    return block


def _dense(vectors: pa.StructArray) -> pa.Array:
    """Spark ML's vectors, of which the sparse ones have `size` and `indices`."""
    _, size, indices, values = vectors.flatten()
    stored = to_numpy(pc.list_value_length(values).fill_null(0))
    is_sparse = mask(size.is_valid())
    lengths = np.where(is_sparse, to_numpy(size.fill_null(0)), stored)
    row = np.repeat(np.arange(len(vectors)), stored)
    place = np.arange(len(row)) - (np.cumsum(stored) - stored)[row]
    place[is_sparse[row]] = to_numpy(indices.flatten())
    dense = np.zeros(lengths.sum(), np.float32)
    dense[(np.cumsum(lengths) - lengths)[row] + place] = to_numpy(values.flatten())
    return lists_of_sizes(lengths, pa.array(dense))


def _folded(matrix: np.ndarray) -> np.ndarray:
    length = matrix.shape[1]
    if length <= MOST_DIMENSIONS:
        return matrix
    # The legacy generator gives the same signs in every version of NumPy.
    signs = np.random.RandomState(0).choice([-1, 1], length).astype(matrix.dtype)
    folded = np.zeros((len(matrix), MOST_DIMENSIONS), matrix.dtype)
    for start in range(0, length, MOST_DIMENSIONS):
        run = slice(start, start + MOST_DIMENSIONS)
        folded[:, : min(MOST_DIMENSIONS, length - start)] += np.nan_to_num(matrix[:, run]) * signs[run]
    return folded


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind) or pa.types.is_large_list(kind))


def _is_spark_vector(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and [field.name for field in kind] == _SPARK_VECTOR
