"""A table of counts too large for the driver: summed, kept and looked up on the executors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_lax.core.chunks import ROWS_AT_ONCE, chunks
from spark_lax.core.counts import Counts, Totals, add_placing, add_totals
from spark_lax.engine import parcels
from spark_lax.engine.hold import Holder
from spark_lax.engine.parcels import RESIDENT, Parcel

_MOST_BUCKETS = 1024
_BYTE_HASHES = np.random.RandomState(0).randint(2**31, size=256).astype(np.uint32)


@dataclass(frozen=True)
class Spread:
    # One parcel of Counts for each bucket of workers.
    frame: DataFrame
    buckets: int
    totals: Totals
    size: int
    width: int
    # The shards that were summed, and what `looked_up` gives for them, which came at little cost with the sum.
    shards: DataFrame | None = None
    replies: DataFrame | None = None


def bucket_count(rows: int) -> int:
    return min(max(-(-2 * rows // ROWS_AT_ONCE), 2), _MOST_BUCKETS)


def pieces_of(counts: Counts, buckets: int, sender: int = RESIDENT) -> Iterator[Parcel]:
    """To each bucket, positions among the workers and those workers' counts. The totals go to bucket 0."""
    for bucket, positions in _positions_by_bucket(counts.workers, buckets):
        piece = Counts(counts.workers.take(positions), counts.rows[positions], counts.totals if bucket == 0 else {})
        yield Parcel(bucket, (positions, piece), sender)


def scattered(parts: DataFrame, buckets: int) -> DataFrame:
    """The pieces of parcels of Counts."""
    return parcels.mapped(
        parts, lambda arrived: (each for part in arrived for each in pieces_of(part.contents, buckets))
    )


def merged(pieces: DataFrame, buckets: int, holder: Holder | None, shards: DataFrame | None = None) -> Spread:
    """The distributed sum of pieces. Those that name a sender come from that one of `shards`."""
    # At the most buckets, nothing bounds the pieces that one would have to remember.
    replying = shards is not None and buckets < _MOST_BUCKETS
    frame = parcels.mapped(parcels.delivered(pieces, buckets), partial(gather, replying))
    frame = holder.hold(frame) if holder else frame
    is_table = F.col("sender") == RESIDENT
    totals, sizes, widths = zip(*parcels.collected(parcels.notes(frame.where(is_table))), strict=True)
    table = Spread(frame.where(is_table), buckets, add_totals(totals), sum(sizes), widths[0])
    return replace(table, shards=shards, replies=frame.where(~is_table)) if replying else table


def gather(replying: bool, arrived: Iterator[Parcel]) -> Iterator[Parcel]:
    for bucket, pieces in parcels.by_address(arrived):
        earlier: list[Counts] = []
        owed = []
        for chunk in chunks(pieces, lambda piece: piece.contents[1].size):
            total, places = add_placing([*earlier, *(piece.contents[1] for piece in chunk)])
            for piece, place in zip(chunk, places[len(earlier) :], strict=True):
                if replying and piece.sender != RESIDENT:
                    owed.append((piece.sender, piece.contents[0], place))
            earlier = [total]
        yield Parcel(bucket, total, note=(total.totals, *total.rows.shape))
        for shard, positions, place in owed:
            yield Parcel(shard, (positions, total.rows[place]), sender=bucket)


def looked_up(table: Spread, shards: DataFrame) -> DataFrame:
    """Parcels to each shard: positions among its workers, and those workers' rows of the table."""
    if table.shards is shards and table.replies is not None:
        return table.replies
    buckets, width = table.buckets, table.width

    def ask(arrived: Iterator[Parcel]) -> Iterator[Parcel]:
        for parcel in arrived:
            workers = parcel.contents.workers
            for bucket, positions in _positions_by_bucket(workers, buckets):
                yield Parcel(bucket, (positions, workers.take(positions)), sender=parcel.address)

    def answer(arrived: Iterator[Parcel]) -> Iterator[Parcel]:
        for bucket, here in parcels.by_address(arrived):
            resident = next(here)
            assert resident.sender == RESIDENT
            for questions in chunks(here, lambda question: len(question.contents[0])):
                rows = resident.contents.rows_of(pa.concat_arrays([q.contents[1] for q in questions]))
                ends = np.cumsum([len(question.contents[0]) for question in questions])
                for question, reply in zip(questions, np.split(rows.reshape(-1, width), ends[:-1]), strict=True):
                    yield Parcel(question.sender, (question.contents[0], reply), sender=bucket)

    # The shards stand first in the union, so that they keep their addresses.
    return parcels.mapped(parcels.delivered(parcels.mapped(shards, ask).union(table.frame), buckets), answer)


def _positions_by_bucket(workers: pa.Array, buckets: int) -> Iterator[tuple[int, np.ndarray]]:
    bucket = np.zeros(len(workers), dtype=np.uint16)
    if len(workers):
        _, offset_buffer, text_buffer = workers.buffers()
        offsets = np.frombuffer(offset_buffer, np.int32)[workers.offset :][: len(workers) + 1]
        text = np.frombuffer(text_buffer, np.uint8)[: offsets[-1]]
        bucket = (np.add.reduceat(_BYTE_HASHES[text], offsets[:-1]) % buckets).astype(np.uint16)
    order = np.argsort(bucket, kind="stable").astype(np.int32)
    return enumerate(np.split(order, np.cumsum(np.bincount(bucket, minlength=buckets))[:-1]))
