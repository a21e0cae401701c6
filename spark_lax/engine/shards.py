"""Run kernels over the shards, and sum what they yield."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from spark_lax.core.counts import Counts, Known, Table, add_within
from spark_lax.core.passes import Passes, PassesInMemory, Statistic, known_to
from spark_lax.core.shard import Shard, Space
from spark_lax.core.survey import Survey
from spark_lax.engine import parcels, spread
from spark_lax.engine.count_frames import as_parcels
from spark_lax.engine.hold import Holder
from spark_lax.engine.parcels import Parcel
from spark_lax.errors import InputError

Value = TypeVar("Value")

_BYTES_PER_MERGE = 192_000_000


@dataclass(frozen=True)
class Shards:
    """`core.passes.Passes` on Spark."""

    frame: DataFrame
    count: int
    survey: Survey
    space: Space
    holder: Holder
    # The most workers whose counts may come to the driver, and how many numbers each has.
    driver_limit: int
    row_width: int
    # Raised past `driver_limit`, by methods that cannot work with a spread table.
    refusal: InputError | None = None
    # A statistic that was summed while the shards were packed, and its sum.
    opening: tuple[Statistic, Counts] | None = None

    @property
    def has_gold(self) -> bool:
        return self.survey.gold_tasks > 0

    def solve(self, fit: Callable[[Passes], Value], prior: Table | None) -> Value:
        """With one shard all passes run inside one Spark task, which saves a job for each."""
        workers = self.survey.shard_workers + (prior.size if prior else 0)
        if self.count > 1 or (self.opening and not self.has_gold) or workers > self.driver_limit:
            return fit(self)
        results = self._each(lambda shard, _: fit(PassesInMemory([shard])), None)
        return parcels.collected(results)[0]

    def total(self, statistic: Statistic, given: Table | None = None, plus: Table | None = None) -> Table:
        if self.opening and statistic == self.opening[0] and given is None and plus is None:
            return self.opening[1]
        limit, shard_workers = self.driver_limit, self.survey.shard_workers
        if max(shard_workers / self.count, given.size if given else 0, plus.size if plus else 0) <= limit:
            workers = min(max(given.size, shard_workers / self.count) if given else shard_workers, limit)
            fan_in = int(np.clip(_BYTES_PER_MERGE / (workers * (8 * self.row_width + 16)), 2, 32))
            counts = parcels.summed(self._each(statistic, given), self.count, partial(add_within, limit), fan_in)
            if counts is not None and isinstance(plus, Counts):
                counts = add_within(limit, [counts, plus])
            if counts is not None:
                return counts
        if self.refusal:
            raise self.refusal
        return self._spread_total(statistic, given, plus)

    def rows(
        self, function: Callable[[Shard, Known], pa.RecordBatch], given: Table | None, schema: T.StructType | str
    ) -> DataFrame:
        frame, informed = self._informed(given)

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for _, shard, known in informed(parcels.opened(batches)):
                yield function(shard, known)

        return frame.mapInArrow(run, schema)

    def repeating_tasks(self) -> DataFrame:
        def tasks(shard: Shard, _: Known) -> pa.RecordBatch:
            return pa.record_batch([shard.tasks.filter(pa.array(shard.has_repeats))], names=["task"])

        return self.rows(tasks, None, "task string")

    def _spread_total(self, statistic: Statistic, given: Table | None, plus: Table | None) -> spread.Spread:
        buckets = spread.bucket_count(self.survey.shard_workers + (plus.size if plus else 0))
        frame, informed = self._informed(given)

        def scatter(arrived: Iterator[Parcel]) -> Iterator[Parcel]:
            for at, shard, known in informed(arrived):
                yield from spread.pieces_of(statistic(shard, known), buckets, sender=at)

        pieces = parcels.mapped(frame, scatter)
        if plus is not None:
            pieces = pieces.union(spread.scattered(as_parcels(self.frame.sparkSession, plus), buckets))
        return spread.merged(pieces, buckets, self.holder, self.frame)

    def _each(self, function: Callable[[Shard, Known], Any], given: Table | None) -> DataFrame:
        frame, informed = self._informed(given)
        return parcels.mapped(
            frame, lambda arrived: (Parcel(at, function(shard, known)) for at, shard, known in informed(arrived))
        )

    def _informed(
        self, given: Table | None
    ) -> tuple[DataFrame, Callable[[Iterator[Parcel]], Iterator[tuple[int, Shard, Known]]]]:
        """Parcels, and a reader of them that yields each shard with its workers' rows of `given`."""
        if not isinstance(given, spread.Spread):
            return self.frame, partial(_with_table, self.space, given)
        frame = parcels.delivered(self.frame.union(spread.looked_up(given, self.frame)), self.count)
        return frame, partial(_with_replies, Known(np.zeros((0, given.width)), given.totals, self.space))


def _with_table(space: Space, table: Table | None, arrived: Iterator[Parcel]) -> Iterator[tuple[int, Shard, Known]]:
    for parcel in arrived:
        if len(parcel.contents.tasks):
            shard = parcel.contents.within(space)
            yield parcel.address, shard, known_to(shard, table)


def _with_replies(empty: Known, arrived: Iterator[Parcel]) -> Iterator[tuple[int, Shard, Known]]:
    for address, here in parcels.by_address(arrived):
        shard = next(here).contents
        if len(shard.tasks):
            rows = np.zeros((len(shard.workers), empty.rows.shape[1]))
            for reply in here:
                positions, found = reply.contents
                rows[positions] = found
            yield address, shard.within(empty.space), Known(rows, empty.totals, empty.space)
