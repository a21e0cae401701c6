"""Bringing together the rows that share a key, and keeping the first few of many."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import combine_chunks
from spark_lax.core.hashing import task_keys
from spark_lax.core.placement import by_address, shard_of
from spark_lax.engines.base import Parts, united
from spark_lax.errors import InputError
from spark_lax.votes.coding import joined

Sides = dict[str, pa.Table]


def shards_for(rows: int) -> int:
    return max(-(-rows // limits.VOTES_PER_SHARD), 1)


def cogroup(
    key: str, count: int, seed: int = 0, most_rows: int | None = None, **sides: Parts[pa.Table] | None
) -> Parts[tuple[int, Sides]]:
    """For each of `count` shards that has rows: its address, and the rows of each side whose text `key` it holds."""
    pieces = [parts.flat_map(partial(_split, key, count, seed, side)) for side, parts in sides.items() if parts]
    return united(pieces).shuffle(count, partial(_gather, most_rows))


def first_rows(parts: Parts[pa.Table], by: Sequence[tuple[str, str]], most: int) -> pa.Table | None:
    """The first `most` rows in the order `by`, which pairs column names with "ascending" or "descending"."""
    first = keeping_first(by, most)
    return parts.map(lambda rows: first([rows])).reduce(first)


def keeping_first(by: Sequence[tuple[str, str]], most: int) -> Callable[[list[pa.Table]], pa.Table]:
    """A function for `Parts.reduce` that keeps what `first_rows` would."""

    def first(tables: list[pa.Table]) -> pa.Table:
        rows = pa.concat_tables(tables).combine_chunks()
        if len(rows) > most:
            rows = rows.take(pc.select_k_unstable(rows, most, list(by)))
        return rows.sort_by(list(by))

    return first


def _split(key: str, count: int, seed: int, side: str, rows: pa.Table) -> Iterator[tuple[int, tuple[str, pa.Table]]]:
    addresses = np.zeros(len(rows), np.int32)
    if count > 1:
        texts = combine_chunks(rows[key])
        addresses = shard_of(task_keys(texts, seed), count)
        # Rows with no key belong together nowhere, and could be too many for one shard.
        keyless = np.flatnonzero(pc.binary_length(texts).fill_null(0).to_numpy() == 0)
        addresses[keyless] = keyless % count
    rows = rows.combine_chunks()
    for address, positions in enumerate(by_address(addresses, count)):
        if len(positions):
            yield address, (side, pc.take(rows, positions, boundscheck=False))


def _gather(most_rows: int | None, address: int, pieces: Iterator[tuple[str, pa.Table]]) -> Iterator[tuple[int, Sides]]:
    # In a function of its own, so that the pieces are freed before the shard is worked on.
    yield address, _concatenate(most_rows, pieces)


def _concatenate(most_rows: int | None, pieces: Iterator[tuple[str, pa.Table]]) -> Sides:
    sides: dict[str, list[pa.Table]] = {}
    size = 0
    for side, rows in pieces:
        size += len(rows)
        if most_rows is None or size <= most_rows:
            sides.setdefault(side, []).append(rows)
    if most_rows is not None and size > most_rows:
        raise InputError(
            f"One shard would hold {size:,} rows; the limit is {most_rows:,}. "
            "Ask for more shards, and check that the task column tells the tasks apart."
        )
    return {side: joined(tables) for side, tables in sides.items()}
