"""Computing on Spark. It uses the DataFrame API alone, so that it runs under Spark Connect."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.engines.base import Compute, Part, Parts, Table
from spark_lax.engines.files import PathLike
from spark_lax.engines.memory.compute import collected
from spark_lax.engines.memory.engine import MemoryEngine
from spark_lax.engines.spark.cache import ScratchCache, SparkCache
from spark_lax.engines.spark.frames import SparkTable, as_frame
from spark_lax.engines.spark.parts import SparkParts
from spark_lax.engines.spark.python_worker import Batches
from spark_lax.engines.spark.result_frames import computed_table, result_frame
from spark_lax.engines.spark.session import is_classic
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError

_MOST_PARTITIONS = 100_000
_MOST_BROADCAST_KEYS = 2_000_000


class SparkCompute(Compute):
    session: SparkSession

    @property
    def driver_workers(self) -> int:
        return limits.DRIVER_WORKERS

    @cached_property
    def time_zone(self) -> str:
        return str(self.session.sql("SELECT current_timezone()").take(1)[0][0])

    def table(self, frame: Any, name: str) -> Table:
        if isinstance(frame, Table):
            return frame
        if not hasattr(type(frame), "mapInArrow"):
            return self._from_memory(MemoryEngine().table(frame, name))
        if frame.isStreaming:
            raise InputError(f"{name} is a streaming DataFrame. Pass it to LabelStore.stream.")
        return computed_table(frame) or SparkTable(self.engine, frame)

    def frame(self, table: Table) -> DataFrame:
        return as_frame(table) if isinstance(table, SparkTable) else result_frame(table)

    def parts(self, values: Sequence[Part]) -> Parts[Part]:
        def read(batches: Batches) -> Sequence[Part]:
            return values if list(batches) else ()

        return SparkParts(self.session.range(1, numPartitions=1), read, width=1)

    def numbers(self, count: int) -> Parts[int]:
        width = min(count, _MOST_PARTITIONS)
        return SparkParts(self.session.range(count, numPartitions=width), _ids, width)

    def cache(self, scratch: PathLike | None = None, *, on_disk: bool = False) -> SparkCache:
        if scratch is None:
            return SparkCache(on_disk)
        folder = self.engine.locate(scratch)
        self.engine.require_shared(folder, "scratch folder")
        return ScratchCache(self.session, folder)

    def semi_join(self, table: Table, keys: Table, size: int | None = None) -> Table:
        (key,) = keys.names
        rows = as_frame(table)
        wanted = as_frame(keys)
        if size is None or size > _MOST_BROADCAST_KEYS:
            return SparkTable(self.engine, rows.join(wanted, key, "left_semi").select(rows.columns))
        # A few keys go to the table, which is then never shuffled.
        hashes = F.broadcast(wanted.select(F.xxhash64(key).alias("wanted")))
        return SparkTable(self.engine, rows.join(hashes, F.xxhash64(key) == F.col("wanted"), "left_semi"))

    def latest_per_key(self, table: Table, key: str, by: str, present: str | None = None) -> Table:
        newest_first = Window.partitionBy(key).orderBy(F.desc(by))
        ranked = as_frame(table).withColumn("place", F.rank().over(newest_first))
        is_kept = (F.col("place") == 1) & F.col(present or key).isNotNull()
        return SparkTable(self.engine, ranked.where(is_kept).drop("place"))

    def describe(self, step: str | None) -> None:
        if is_classic(self.session):
            self.session.sparkContext.setJobDescription(step and f"spark-lax: {step}")  # type: ignore[arg-type]

    def activity(self) -> str:
        if not is_classic(self.session):
            return ""
        tracker = self.session.sparkContext.statusTracker()
        stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
        return "".join(f"; stage {info.stageId}: {info.numCompletedTasks} of {info.numTasks} tasks" for info in stages)

    @contextmanager
    def quiet_logs(self) -> Iterator[None]:
        levels = {logger: logger.level for logger in _failure_loggers()}
        for logger in levels:
            logger.setLevel(logging.CRITICAL)
        try:
            yield
        finally:
            for logger, level in levels.items():
                logger.setLevel(level)

    def _from_memory(self, local: Table) -> Table:
        def load(names: Sequence[str]) -> Parts[Any]:
            return self.parts([collected(local, [local.column(name) for name in names])])

        return Computed(self.engine, local.columns, load, local.count())


def _ids(batches: Batches) -> Iterator[int]:
    for batch in batches:
        yield from batch["id"].to_pylist()


def _failure_loggers() -> list[logging.Logger]:
    """Spark 4 logs each failed query as a block of JSON."""
    loggers = [logging.getLogger("py4j")]
    try:
        from pyspark.logger import PySparkLogger
    except ImportError:
        return loggers
    # `logging.getLogger` would make plain loggers under these names, on which Spark's later calls fail.
    return loggers + [PySparkLogger.getLogger(f"{source}QueryContextLogger") for source in ("SQL", "DataFrame")]
