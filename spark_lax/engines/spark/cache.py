"""The one place where an intermediate result is kept for later passes."""

import uuid
from typing import Any

import numpy as np
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_lax.engines.base import Part, Parts, RunCache
from spark_lax.engines.files import Location, PathLike
from spark_lax.engines.spark.files import locate
from spark_lax.engines.spark.parts import SparkParts, pieces


class SparkCache(RunCache):
    """Keeps DataFrames in Spark's cache or, given a scratch path, as files there."""

    def __init__(self, spark: SparkSession, scratch: PathLike | None = None) -> None:
        super().__init__()
        self._spark = spark
        self._scratch: Location | None = None
        if scratch is not None:
            self._scratch = locate(spark, scratch) / f"spark-lax-{uuid.uuid4().hex}"
        self._cached: list[DataFrame] = []

    def hold(self, parts: Parts[Part]) -> Parts[Part]:
        assert isinstance(parts, SparkParts)
        return SparkParts(self.hold_frame(parts.cells()), width=None if self._scratch else parts.width)

    def hold_apart(self, pairs: Parts[tuple[int, Any]], count: int) -> list[Parts[Any]]:
        """Spark picks the cells, so that Python is sent only those that it wants."""
        assert isinstance(pairs, SparkParts)
        frame, width = self.hold_frame(pairs.cells(np.arange(count))), None if self._scratch else pairs.width
        return [SparkParts(frame.where(F.col("slot") == slot), pieces, width) for slot in range(count)]

    def hold_frame(self, frame: DataFrame) -> DataFrame:
        if self._scratch is not None:
            folder = self._scratch / uuid.uuid4().hex
            frame.write.parquet(folder.uri)
            return self._spark.read.schema(frame.schema).parquet(folder.pattern)
        try:
            self._cached.append(frame.persist(StorageLevel.MEMORY_AND_DISK_DESER))
        except PySparkException:
            self.warnings[:] = [
                "This session refuses to cache, so every pass reads and shuffles the votes again. "
                "Give scratch= (--scratch) a path that Spark can write."
            ]
        return frame

    def release(self) -> None:
        while self._cached:
            self._cached.pop().unpersist()
        if self._scratch is not None:
            self._scratch.delete()
