"""Sorting and dictionary encoding, the two costliest steps in packing a shard.

On large arrays they run as compiled loops. Without Numba, NumPy and Arrow give the same results more slowly.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.compiling import compiled
from spark_lax.core.hashing import SPARK_SEED, hash_texts

# A shorter array is done in less time than Numba takes to load.
_WORTH_COMPILING = 150_000
# Up to this many values, insertion is the quickest sort.
_SMALL_BUCKET = 32
_EMPTY = -1


def sort_integers(values: np.ndarray) -> np.ndarray:
    """`np.sort`, and about three times as fast for int64 values that are spread evenly from 0 on."""
    is_suitable = len(values) >= _WORTH_COMPILING and values.dtype == np.int64 and values.min() >= 0
    kernel = compiled(_bucket_sort) if is_suitable else None
    if kernel is None:
        return np.sort(values)
    largest = int(values.max())
    # About four values a bucket.
    shift = max(largest.bit_length() - (len(values) // 4).bit_length(), 0)
    in_order = np.empty_like(values)
    ends = np.zeros((largest >> shift) + 1, np.int32)
    kernel(values, shift, ends, in_order)
    sizes = np.diff(ends, prepend=0)
    large_buckets = np.flatnonzero(sizes > _SMALL_BUCKET)
    for end, size in zip(ends[large_buckets].tolist(), sizes[large_buckets].tolist(), strict=True):
        in_order[end - size : end].sort()
    return in_order


def _bucket_sort(values: Any, shift: Any, ends: Any, in_order: Any) -> None:
    """Puts the values into buckets by their highest bits, and sorts the small buckets. It fills in their `ends`."""
    for value in values:
        ends[value >> shift] += 1
    start = 0
    for bucket in range(len(ends)):
        size = ends[bucket]
        ends[bucket] = start
        start += size
    for value in values:
        in_order[ends[value >> shift]] = value
        ends[value >> shift] += 1
    start = 0
    for end in ends:
        if end - start <= _SMALL_BUCKET:
            for unsorted in range(start + 1, end):
                value = in_order[unsorted]
                at = unsorted
                while at > start and in_order[at - 1] > value:
                    in_order[at] = in_order[at - 1]
                    at -= 1
                in_order[at] = value
        start = end


def dictionary_encode(texts: pa.Array) -> pa.DictionaryArray:
    """`texts.dictionary_encode()`. It is faster than that where many of the texts are distinct, as tasks are."""
    is_suitable = len(texts) >= _WORTH_COMPILING and texts.type == pa.string() and not texts.null_count
    kernel = compiled(_number_hashes) if is_suitable else None
    if kernel is None:
        return texts.dictionary_encode()
    slots = np.full(2 ** (len(texts) * 3 // 2).bit_length(), _EMPTY)
    codes = np.empty(len(texts), np.int32)
    first_rows = np.empty(len(texts), np.int32)
    kernel(hash_texts(texts, SPARK_SEED).view(np.int64), slots, codes, first_rows)
    distinct = texts.take(first_rows[: codes.max() + 1])
    # Comparing the texts in one sweep afterwards is much quicker than comparing each in the loop.
    if not distinct.take(codes).equals(texts):
        return texts.dictionary_encode()  # Two texts share a hash.
    return pa.DictionaryArray.from_arrays(codes, distinct, safe=False)


def _number_hashes(hashes: Any, slots: Any, codes: Any, first_rows: Any) -> None:
    """Numbers the hashes as they first appear. A slot of the hash table holds a hash's high half and its number."""
    last_slot = len(slots) - 1
    distinct = 0
    for row in range(len(hashes)):
        high_half = hashes[row] >> 32
        slot = hashes[row] & last_slot
        while slots[slot] != _EMPTY and slots[slot] >> 32 != high_half:
            slot = (slot + 1) & last_slot
        if slots[slot] == _EMPTY:
            slots[slot] = high_half << 32 | distinct
            first_rows[distinct] = row
            distinct += 1
        codes[row] = slots[slot] & 0xFFFFFFFF
