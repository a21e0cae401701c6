"""The one place where an intermediate result is kept for later passes."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from spark_lax.engine.files import Location, PathLike, locate


class Holder:
    """Keeps DataFrames in Spark's cache or, given a scratch path, as files there."""

    def __init__(self, spark: SparkSession, scratch: PathLike | None = None) -> None:
        self._spark = spark
        self._scratch: Location | None = None
        if scratch is not None:
            self._scratch = locate(spark, scratch) / f"spark-lax-{uuid.uuid4().hex}"
        self._cached: list[DataFrame] = []
        self.warnings: list[str] = []

    def hold(self, frame: DataFrame) -> DataFrame:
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

    @contextmanager
    def released_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        while self._cached:
            self._cached.pop().unpersist()
        if self._scratch is not None:
            self._scratch.delete()
