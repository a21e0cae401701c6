"""A table of counts too large for the driver: summed, kept and looked up on the executors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.chunks import ROWS_AT_ONCE, chunks
from spark_lax.core.counts import Counts, SummedCounts, Totals, add, add_placing, add_totals
from spark_lax.core.hashing import text_keys
from spark_lax.core.placement import by_address
from spark_lax.engines.base import Engine, Parts, RunCache


class Piece(NamedTuple):
    counts: Counts
    # The shard that they come from, which is sent their sums, and their positions among its workers.
    shard: int | None = None
    positions: np.ndarray | None = None


class Reply(NamedTuple):
    positions: np.ndarray
    rows: np.ndarray


class _Outline(NamedTuple):
    """What the driver knows of a table of counts."""

    totals: Totals
    size: int
    width: int


@dataclass(frozen=True)
class DistributedCounts:
    buckets: Parts[Counts]
    totals: Totals
    size: int
    width: int
    # The shards that were summed, and what `looked_up` gives for them, which came at little cost with the sum.
    shards: object = None
    replies: Parts[tuple[int, Reply]] | None = None


def count_parts(engine: Engine, table: SummedCounts) -> Parts[Counts]:
    if isinstance(table, DistributedCounts):
        return table.buckets
    assert isinstance(table, Counts)
    return engine.parts([table])


def gathered(table: SummedCounts) -> Counts:
    """In this process, whatever its size."""
    counts = table.buckets.reduce(add) if isinstance(table, DistributedCounts) else table
    assert isinstance(counts, Counts)
    return Counts(counts.workers, counts.rows, table.totals)


def bucket_count(rows: int) -> int:
    return max(-(-2 * rows // ROWS_AT_ONCE), 2)


def pieces_of(buckets: int, counts: Counts, shard: int | None = None) -> Iterator[tuple[int, Piece]]:
    """Splits the counts into buckets by worker. The totals go to bucket 0."""
    addresses = text_keys(counts.workers) % buckets
    for bucket, at in enumerate(by_address(addresses, buckets)):
        if len(at) or bucket == 0:
            part = Counts(counts.workers.take(at), counts.rows[at], counts.totals if bucket == 0 else {})
            yield bucket, Piece(part, shard, None if shard is None else at.astype(np.int32))


def summed(parts: Parts[Counts], size: int, driver_limit: int, cache: RunCache | None) -> SummedCounts:
    """From at least one part, with at most `size` workers in all."""
    if size > driver_limit:
        buckets = bucket_count(size)
        return merged(parts.flat_map(partial(pieces_of, buckets)), buckets, cache)
    counts = parts.reduce(add, fan_in=8)
    assert counts is not None
    return counts


def merged(
    pieces: Parts[tuple[int, Piece]], buckets: int, cache: RunCache | None, shards: object = None
) -> DistributedCounts:
    """The sum of pieces. Those that name a shard come from that one of `shards`."""
    sums = pieces.shuffle(buckets, gather)
    sums = cache.persist(sums) if cache else sums
    tables = sums.flat_map(_only_counts)
    outline = tables.map(lambda counts: _Outline(counts.totals, *counts.rows.shape)).reduce(_add_outlines)
    assert outline is not None
    return DistributedCounts(
        buckets=tables,
        totals=outline.totals,
        size=outline.size,
        width=outline.width,
        shards=shards,
        replies=sums.flat_map(_only_replies),
    )


def gather(bucket: int, pieces: Iterator[Piece]) -> Iterator[Any]:
    """The bucket's sum, and then a reply to each shard that sent a piece."""
    earlier: list[Counts] = []
    owed = []
    for chunk in chunks(pieces, lambda piece: piece.counts.size):
        total, places = add_placing([*earlier, *(piece.counts for piece in chunk)])
        for piece, place in zip(chunk, places[len(earlier) :], strict=True):
            if piece.positions is not None:
                owed.append((piece.shard, piece.positions, place))
        earlier = [total]
    yield total
    for shard, positions, place in owed:
        yield shard, Reply(positions, total.rows[place])


def looked_up(
    table: DistributedCounts, shards: object, workers: Parts[tuple[int, pa.Array]], most: int
) -> Parts[tuple[int, Reply]]:
    """To each shard, its workers' rows of the table. `workers` has those of each shard, and `most` is their number."""
    if table.shards is shards and table.replies is not None:
        return table.replies
    buckets = bucket_count(table.size + most)
    width = table.width

    def ask(shard: tuple[int, pa.Array]) -> Iterator[tuple[int, Piece]]:
        address, ids = shard
        return pieces_of(buckets, Counts(ids, np.zeros((len(ids), width)), {}), address)

    # A shard asks for its workers with a piece that adds nothing.
    sums = workers.flat_map(ask).union(table.buckets.flat_map(partial(pieces_of, buckets))).shuffle(buckets, gather)
    return sums.flat_map(_only_replies)


def _only_counts(gathered_part: Any) -> list[Counts]:
    return [gathered_part] if isinstance(gathered_part, Counts) else []


def _only_replies(gathered_part: Any) -> list[tuple[int, Reply]]:
    return [] if isinstance(gathered_part, Counts) else [gathered_part]


def _add_outlines(outlines: list[_Outline]) -> _Outline:
    totals = add_totals(outline.totals for outline in outlines)
    return _Outline(totals, sum(outline.size for outline in outlines), outlines[0].width)
