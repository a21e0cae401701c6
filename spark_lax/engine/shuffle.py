"""The one shuffle of the votes, into shards of whole tasks."""

import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.core.counts import Counts, add_within
from spark_lax.core.hashing import task_keys
from spark_lax.core.packing import pack
from spark_lax.core.passes import Statistic, known_to
from spark_lax.core.survey import Survey
from spark_lax.engine import parcels
from spark_lax.engine.hold import Holder
from spark_lax.engine.rows import task_key
from spark_lax.errors import InputError


class Found(NamedTuple):
    survey: Survey
    # The sum of the opening statistic. None without one, or with too many workers for the driver.
    counts: Counts | None = None


def packed(
    rows: DataFrame, count: int, seed: int, holder: Holder, opening: Statistic | None
) -> tuple[DataFrame, Found]:
    """One parcel for each shard that has rows, and what was found in them.

    A shard's address is the number of the Spark task that packs it. A union renumbers the tasks of its second
    side, so a shard that is packed there again, for want of a cache, would get another address.
    """
    # Rows with no task belong together nowhere, and could be too many for one shard.
    placement = F.when(F.col("task") != "", task_key(F.col("task"), seed)).otherwise(F.xxhash64("worker", "label"))
    # The id keeps Spark from answering with the cache of an earlier run, whose source may have changed.
    packer = partial(_pack_partition, uuid.uuid4().hex, int(seed), opening, limits.DRIVER_WORKERS)
    # Any step between the shuffle and Python would copy every row again.
    frame = holder.hold(rows.repartition(count, placement).mapInArrow(packer, parcels.SCHEMA))
    found = parcels.summed(parcels.notes(frame), count, partial(_add, limits.DRIVER_WORKERS))
    if found.survey.problems:
        raise InputError(found.survey.problems[0])
    return frame, found


def _add(most_workers: int, parts: list[Found]) -> Found:
    counts = [part.counts for part in parts if part.survey.tasks]
    return Found(sum((part.survey for part in parts), Survey()), add_within(most_workers, counts) if counts else None)


def _pack_partition(
    run_id: str, seed: int, opening: Statistic | None, most_workers: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    context = TaskContext.get()
    assert context is not None
    kept, rows = [], 0
    for batch in batches:
        rows += len(batch)
        if rows <= limits.MAX_SHARD_ROWS:
            kept.append(batch)
    if not rows:
        return
    try:
        if rows > limits.MAX_SHARD_ROWS:
            raise InputError(
                f"One shard would hold {rows:,} rows; the limit is {limits.MAX_SHARD_ROWS:,}. "
                "Ask for more shards, and check that the task column tells the tasks apart."
            )
        shard, survey = pack(pa.Table.from_batches(kept), partial(task_keys, seed=seed))
    except InputError as error:
        # Raised here, it would be retried and then reach the user inside a Java stack trace.
        shard, survey = None, Survey(problems=[str(error)])
    del kept
    counts = None
    if opening and shard and 0 < len(shard.workers) <= most_workers:
        # A copy, so that what the statistic works out on the way is not kept with the shard.
        counts = opening(shard.within(shard.space), known_to(shard, None))
    yield from parcels.wrapped([parcels.Parcel(context.partitionId(), shard, note=Found(survey, counts))])
