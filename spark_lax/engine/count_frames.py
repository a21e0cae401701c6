"""A table of counts as a DataFrame with a row per worker, and back."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from spark_lax.core.counts import AGREED, CELLS, VOTES, Counts, Table, Totals, add, tally
from spark_lax.engine import parcels, spread
from spark_lax.engine.hold import Holder
from spark_lax.engine.parcels import Parcel

COUNTS_SCHEMA = T.StructType(
    [
        T.StructField("worker", T.StringType()),
        T.StructField("votes", T.DoubleType()),
        T.StructField("agreed", T.DoubleType()),
        T.StructField("cells", T.ArrayType(T.DoubleType())),
    ]
)


def as_parcels(spark: SparkSession, table: Table) -> DataFrame:
    return table.frame if isinstance(table, spread.Spread) else parcels.from_driver(spark, [Parcel(0, table)])


def list_array(rows: np.ndarray) -> pa.ListArray:
    offsets = np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
    return pa.ListArray.from_arrays(offsets, pa.array(rows.ravel()))


def as_frame(spark: SparkSession, table: Table) -> DataFrame:
    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for parcel in parcels.opened(batches):
            workers, rows = parcel.contents.workers, parcel.contents.rows
            columns = [workers, pa.array(rows[:, VOTES]), pa.array(rows[:, AGREED]), list_array(rows[:, CELLS:])]
            yield pa.record_batch(columns, names=COUNTS_SCHEMA.names)

    return as_parcels(spark, table).mapInArrow(unpack, COUNTS_SCHEMA)


def as_table(frame: DataFrame, size: int, driver_limit: int, totals: Totals, holder: Holder | None) -> Table:
    """`frame` has `size` rows, at least one. `totals` are those that cannot be summed from the rows."""

    def to_counts(batches: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
        for batch in filter(len, batches):
            cells = batch["cells"].flatten().to_numpy().reshape(len(batch), len(batch["cells"][0]))
            columns = [batch["votes"].to_numpy(), batch["agreed"].to_numpy(), cells]
            yield Parcel(0, tally(batch["worker"].cast(pa.string()), columns))

    parts = frame.select(COUNTS_SCHEMA.names).mapInArrow(lambda b: parcels.wrapped(to_counts(b)), parcels.SCHEMA)
    if size <= driver_limit:
        counts = add(parcels.collected(parts))
        return replace(counts, totals={**totals, **counts.totals})
    assert not totals.keys() - {"workers"}, "only methods with a limit on workers keep other totals"
    buckets = spread.bucket_count(size)
    return spread.merged(spread.scattered(parts, buckets), buckets, holder)


def lasting(table: Table) -> Table:
    """Without the totals that describe one run and not the workers."""
    assert isinstance(table, Counts | spread.Spread)
    return replace(table, totals={name: total for name, total in table.totals.items() if name != "uncompiled"})
