"""Steps that stay in the JVM, so that Spark can push a filter down to the files."""

from collections.abc import Mapping

import pyarrow as pa
from pyspark.sql import functions as F

from spark_lax.engines.base import Table
from spark_lax.engines.spark.expressions import column, frame_with_user_names
from spark_lax.engines.spark.frames import native_frame, spark_type
from spark_lax.store.question_keys import MARK
from spark_lax.votes.columns import Column


def shown_natively(rows: Table, shown: Mapping[str, Column | str]) -> Table | None:
    """`contents.as_shown` for rows that Spark reads itself; None for any others."""
    frame = native_frame(rows)
    if frame is None:
        return None
    if "question" in shown:
        pieces = F.split("task", MARK, 2)
        frame = frame.withColumns({"question": pieces[0], "task": pieces[1]})
    # Rows that an earlier version wrote lack these.
    if flags := [name for name in ("gold", "corrected") if name in shown]:
        frame = frame.fillna(False, flags)
    return rows.engine.table(frame_with_user_names(frame, shown), "labels")


def rows_from(source: Table, times: Column, start: int) -> Table | None:
    """The rows from `start` on, and those with no time; None unless the source is a DataFrame."""
    frame = native_frame(source)
    if frame is None:
        return None
    first = F.lit(start)
    if pa.types.is_temporal(times.type):
        first = F.timestamp_micros(first).cast(spark_type(times))
    # Comparing the column itself with a constant lets Spark skip files and partitions.
    return source.engine.table(frame.where((column(times.name) >= first) | column(times.name).isNull()), "votes")
