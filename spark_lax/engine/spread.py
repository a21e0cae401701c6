"""A table of counts too large for the driver: summed, kept and looked up on the executors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from spark_lax.core.chunks import ROWS_AT_ONCE, chunks
from spark_lax.core.counts import Counts, Totals, add, add_totals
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


def bucket_count(rows: int) -> int:
    return min(max(-(-2 * rows // ROWS_AT_ONCE), 2), _MOST_BUCKETS)


def split(counts: Counts, buckets: int) -> Iterator[Parcel]:
    """The totals go to bucket 0."""
    for bucket, positions in _positions_by_bucket(counts.workers, buckets):
        totals = counts.totals if bucket == 0 else {}
        yield Parcel(bucket, Counts(counts.workers.take(positions), counts.rows[positions], totals))


def merged(parts: DataFrame, buckets: int, holder: Holder | None) -> Spread:
    """The distributed sum of parcels of Counts."""

    def scatter(arrived: Iterator[Parcel]) -> Iterator[Parcel]:
        for parcel in arrived:
            yield from split(parcel.contents, buckets)

    def gather(arrived: Iterator[Parcel]) -> Iterator[Parcel]:
        for bucket, pieces in parcels.by_address(arrived):
            total: list[Counts] = []
            for chunk in chunks((piece.contents for piece in pieces), lambda counts: counts.size):
                total = [add([*total, *chunk])]
            yield Parcel(bucket, total[0], note=(total[0].totals, *total[0].rows.shape))

    frame = parcels.mapped(parcels.delivered(parcels.mapped(parts, scatter), buckets), gather)
    frame = holder.hold(frame) if holder else frame
    totals, sizes, widths = zip(*parcels.collected(parcels.notes(frame)), strict=True)
    return Spread(frame, buckets, add_totals(totals), sum(sizes), widths[0])


def looked_up(table: Spread, shards: DataFrame) -> DataFrame:
    """Parcels to each shard: positions among its workers, and those workers' rows of the table."""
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

    return parcels.mapped(parcels.delivered(table.frame.union(parcels.mapped(shards, ask)), buckets), answer)


def _positions_by_bucket(workers: pa.Array, buckets: int) -> Iterator[tuple[int, np.ndarray]]:
    bucket = np.zeros(len(workers), dtype=np.uint16)
    if len(workers):
        _, offset_buffer, text_buffer = workers.buffers()
        offsets = np.frombuffer(offset_buffer, np.int32)[workers.offset :][: len(workers) + 1]
        text = np.frombuffer(text_buffer, np.uint8)[: offsets[-1]]
        bucket = (np.add.reduceat(_BYTE_HASHES[text], offsets[:-1]) % buckets).astype(np.uint16)
    order = np.argsort(bucket, kind="stable").astype(np.int32)
    return enumerate(np.split(order, np.cumsum(np.bincount(bucket, minlength=buckets))[:-1]))
