"""The one place where an intermediate result is kept for later passes."""

import uuid
from functools import partial
from typing import Any

import numpy as np
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_lax.engines.base import Part, Parts, RunCache
from spark_lax.engines.files import Location
from spark_lax.engines.spark.parts import SparkParts, pieces
from spark_lax.engines.spark.shared_paths import NOT_SHARED, if_marker_is_seen, not_shared, runs_on_one_machine


class SparkCache(RunCache):
    """Keeps parts in Spark's cache."""

    def __init__(self, on_disk: bool = False) -> None:
        super().__init__()
        self._on_disk = on_disk
        self._cached: list[DataFrame] = []

    def persist(self, parts: Parts[Part]) -> Parts[Part]:
        frame, width = self._keep(parts, None)
        return SparkParts(frame, width=width)

    def persist_apart(self, pairs: Parts[tuple[int, Any]], count: int) -> list[Parts[Any]]:
        """Spark picks the cells, so that Python is sent only those that it wants."""
        frame, width = self._keep(pairs, np.arange(count))
        return [SparkParts(frame.where(F.col("slot") == slot), pieces, width) for slot in range(count)]

    def release(self) -> None:
        while self._cached:
            self._cached.pop().unpersist()

    def _keep(self, parts: Parts[Any], slots: np.ndarray | None) -> tuple[DataFrame, int | None]:
        """Returns the kept cells and, if it is known, the most partitions that they are in."""
        assert isinstance(parts, SparkParts)
        cells = parts.cells(slots)
        # What a single task made is too little to fragment the heap.
        level = StorageLevel.DISK_ONLY if self._on_disk and parts.width != 1 else StorageLevel.MEMORY_AND_DISK_DESER
        try:
            self._cached.append(cells.persist(level))
        except PySparkException:
            self.warnings[:] = [
                "This session refuses to cache, so every pass reads and shuffles the votes again. "
                "Give scratch= (--scratch) a path that Spark can write."
            ]
        return cells, parts.width


class ScratchCache(SparkCache):
    """Keeps parts as files, in a folder of its own below the scratch path."""

    def __init__(self, spark: SparkSession, scratch: Location) -> None:
        super().__init__()
        self._spark = spark
        self._scratch = scratch
        self._folder = scratch / f"spark-lax-{uuid.uuid4().hex}"

    def release(self) -> None:
        self._folder.delete()

    def _keep(self, parts: Parts[Any], slots: np.ndarray | None) -> tuple[DataFrame, int | None]:
        parts = self._guarded(parts)
        assert isinstance(parts, SparkParts)
        cells = parts.cells(slots)
        target = self._folder / uuid.uuid4().hex
        try:
            cells.write.parquet(target.uri)
        except Exception as error:
            if NOT_SHARED in str(error):
                raise not_shared(self._scratch, "scratch folder") from None
            raise
        return self._spark.read.schema(cells.schema).parquet(target.pattern), None

    def _guarded(self, parts: Parts[Any]) -> Parts[Any]:
        """Counting the cells would repeat the work, so each task proves instead that it writes to the shared folder."""
        if not self._folder.uri.startswith("file:") or runs_on_one_machine(self._spark):
            return parts
        marker = self._folder / ".marker"
        if not marker.exists():
            marker.write_text("\n")
        return parts.map_partitions(partial(if_marker_is_seen, str(marker)))
