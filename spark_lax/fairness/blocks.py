"""Ranks and hashes packed into arrays, so that the passes over them move no single rows. Imports no Spark."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.chunks import chunks
from spark_lax.fairness.histogram import HASH_BITS, NEUTRAL_RANK

# A block is some tasks of one group (side 0), or only the number of some tasks with one label (side 1).
BLOCKS = "side int, name string, tasks long, unscored long, ranks binary, hashes binary"
PART_BINS = "name string, position long, own_hash long, low_key long, high_key long, " + ", ".join(
    f"{total} long" for total in ("tasks", "positives", "scores", "positive_scores", "likely")
)
BUCKETS = "bucket long, hashes binary"


class Window(NamedTuple):
    """The keys to count, and how many low bits of them a bin spans. None gives each task its own bin."""

    low_key: int
    high_key: int
    shift: int | None


def packed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """From rows of group, rank, hash and label. A rank of -1 stands for a bad score."""
    for chunk in map(pa.Table.from_batches, chunks(filter(len, batches), len)):
        groups = chunk["group"].combine_chunks().dictionary_encode(null_encoding="encode")
        codes = groups.indices.to_numpy()
        order = np.argsort(codes.astype(np.min_scalar_type(len(groups.dictionary))), kind="stable")
        edges = np.cumsum([0, *np.bincount(codes)])
        ranks, hashes = (chunk[name].to_numpy()[order] for name in ("rank", "hash"))
        unscored = np.add.reduceat(ranks < 0, edges[:-1], dtype=np.int64)
        yield _blocks(0, groups.dictionary, np.diff(edges), unscored, _cut(ranks, edges), _cut(hashes, edges))
        labels, tasks = pc.value_counts(chunk["label"]).flatten()
        unused = (pa.nulls(len(labels), kind) for kind in (pa.int64(), pa.binary(), pa.binary()))
        yield _blocks(1, labels, tasks, *unused)


def part_bins(windows: Mapping[str, Window], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Each block's share of the bins inside its group's window."""
    for name, ranks, hashes in (row for batch in batches for row in zip(*batch.columns, strict=True)):
        window = windows[name.as_py()]
        hashed = _numbers(hashes)
        keys = (_numbers(ranks, np.int32).astype(np.int64) << HASH_BITS) + (hashed >> HASH_BITS) + 2 ** (HASH_BITS - 1)
        inside = (keys >= window.low_key) & (keys <= window.high_key)
        if not inside.any():
            continue
        if window.shift is None:
            keys, own_hashes = keys[inside], hashed[inside]
            positions, starts = keys, np.arange(len(keys))
        else:
            keys = np.sort(keys[inside])
            positions = (keys - window.low_key) >> window.shift
            starts = np.flatnonzero(np.diff(positions, prepend=-1))
            own_hashes = pa.nulls(len(starts), pa.int64())
        ends, rank = np.append(starts[1:], len(keys)), keys >> HASH_BITS
        positive, steps = rank & 1, rank >> 1
        sums = (positive, steps, steps * positive, rank >= NEUTRAL_RANK)
        columns = [pa.repeat(name.as_py(), len(starts)), positions[starts], own_hashes, keys[starts], keys[ends - 1]]
        columns += [ends - starts, *(np.add.reduceat(each, starts, dtype=np.int64) for each in sums)]
        yield pa.record_batch(columns, names=_names(PART_BINS))


def by_bucket(buckets: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Equal hashes get the same bucket."""
    for block in (block for batch in batches for block in batch["hashes"]):
        hashes = np.sort(_numbers(block).view(np.uint64))
        bucket = ((hashes >> np.uint64(HASH_BITS)) * np.uint64(buckets)) >> np.uint64(HASH_BITS)
        starts = np.flatnonzero(np.diff(bucket.view(np.int64), prepend=-1))
        columns = [bucket[starts].view(np.int64), _cut(hashes, np.append(starts, len(hashes)))]
        yield pa.record_batch(columns, names=_names(BUCKETS))


def repeated(most: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Some of the hashes that occur more than once."""
    blocks = [_numbers(block) for batch in batches for block in batch["hashes"]]
    hashes = np.sort(np.concatenate([np.zeros(0, np.int64), *blocks]))
    yield pa.record_batch([np.unique(hashes[1:][hashes[1:] == hashes[:-1]])[:most]], names=["hash"])


def _blocks(side: int, names: pa.Array, *columns: pa.Array | np.ndarray) -> pa.RecordBatch:
    sides = np.full(len(names), side, np.int32)
    return pa.record_batch([sides, names.cast(pa.string()), *columns], names=_names(BLOCKS))


def _cut(numbers: np.ndarray, edges: np.ndarray) -> pa.Array:
    offsets = (edges * numbers.itemsize).astype(np.int32)
    return pa.Array.from_buffers(pa.binary(), len(edges) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(numbers)])


def _numbers(block: pa.BinaryScalar, kind: type = np.int64) -> np.ndarray:
    return np.frombuffer(block.as_buffer(), kind)


def _names(schema: str) -> list[str]:
    return [field.split()[0] for field in schema.split(", ")]
