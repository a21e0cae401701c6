"""The engine for Spark DataFrames. It uses the DataFrame API alone, so that it runs under Spark Connect."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax import limits
from spark_lax.engines.base import Engine, Part, Parts, Ranges, Split, Stretch, Table
from spark_lax.engines.files import Location, PathLike
from spark_lax.engines.memory.engine import MemoryEngine, collected
from spark_lax.engines.spark import files
from spark_lax.engines.spark.backends import ReaderFiles
from spark_lax.engines.spark.cache import SparkCache
from spark_lax.engines.spark.catalog import delta_options, needs_delta, sql_name
from spark_lax.engines.spark.frames import SparkTable, as_frame, native_frame, spark_type
from spark_lax.engines.spark.parquet_write import write_by_workers
from spark_lax.engines.spark.parts import SparkParts
from spark_lax.engines.spark.session import is_classic
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column

_MOST_PARTITIONS = 100_000
_MOST_BROADCAST = 2_000_000


class SparkEngine(Engine):
    name = "spark"

    def __init__(self, session: SparkSession) -> None:
        self.session, self._readers = session, ReaderFiles(session)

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
            local = MemoryEngine().table(frame, name)
            return Computed(
                self,
                local.columns,
                lambda names: self.parts([collected(local, list(map(local.column, names)))]),
                local.count(),
            )
        if frame.isStreaming:
            raise InputError(f"{name} is a streaming DataFrame. Pass it to LabelStore.stream.")
        # Spark cannot leave out columns that Python makes, and a table of ours can.
        if (ours := vars(frame).get("_lax_table")) and not vars(frame).get("is_cached"):
            return ours
        return SparkTable(self, frame)

    def frame(self, table: Table) -> DataFrame:
        frame = as_frame(table)
        if not isinstance(table, SparkTable):
            vars(frame)["_lax_table"] = table
        return frame

    def parts(self, values: Sequence[Part]) -> Parts[Part]:
        return SparkParts(self.session.range(0, 1, 1, 1), lambda batches: values if list(batches) else (), 1)

    def numbers(self, count: int) -> Parts[int]:
        width = min(count, _MOST_PARTITIONS)
        ids = self.session.range(0, count, 1, width)
        return SparkParts(ids, lambda batches: (each for batch in batches for each in batch["id"].to_pylist()), width)

    def cache(self, scratch: PathLike | None = None) -> SparkCache:
        return SparkCache(self.session, scratch)

    def locate(self, path: PathLike) -> Location:
        return files.locate(self.session, path)

    def locate_source(self, path: PathLike) -> Location:
        return files.locate_source(self.session, path, self._readers)

    def files(self, place: Location, is_glob: bool, deep: bool) -> list[str]:
        if not is_glob and not place.is_folder():
            return [place.uri]
        return files.listed_files(self.session, place.uri if is_glob else place.pattern, deep)

    def stretches(self, places: list[Location], split: Split) -> Parts[Stretch]:
        return files.stretches(self.session, places, split)

    def has_table(self, name: str) -> bool:
        try:
            return self.session.catalog.tableExists(sql_name(name))
        except AnalysisException:
            return False

    def read(self, name: str, container: str, patterns: list[str], paths: list[str]) -> Table:
        with files.reading(name, container), needs_delta():
            if container == "table":
                return SparkTable(self, self.session.table(sql_name(name)))
            if container == "delta":
                return SparkTable(self, self.session.read.format("delta").load(patterns[0]))
            return SparkTable(self, self.session.read.format(container).option("mergeSchema", True).load(patterns))

    def read_own(self, columns: Sequence[Column], sources: Sequence[tuple[Sequence[Location], Ranges]]) -> Table:
        schema = T.StructType([T.StructField(column.name, spark_type(column)) for column in columns])
        frames = []
        for folders, ranges in (each for each in sources if each[0]):
            frame = self.session.read.schema(schema).parquet(*(folder.pattern for folder in folders))
            for name, (low, high) in ranges.items():
                frame = frame if low is None else frame.where(F.col(name) >= low)
                frame = frame if high is None else frame.where(F.col(name) <= high)
            frames.append(frame)
        return SparkTable(
            self,
            reduce(lambda one, other: one.union(other), frames)
            if frames
            else self.session.createDataFrame([], schema).limit(0),
        )

    def among(self, table: Table, keys: Table, size: int | None = None) -> Table:
        (key,), rows, wanted = keys.names, as_frame(table), as_frame(keys)
        if size is None or size > _MOST_BROADCAST:
            return SparkTable(self, rows.join(wanted, key, "left_semi").select(rows.columns))
        # A few keys go to the table, which is then never shuffled.
        hashes = F.broadcast(wanted.select(F.xxhash64(key).alias("wanted")))
        return SparkTable(self, rows.join(hashes, F.xxhash64(key) == F.col("wanted"), "left_semi"))

    def newest(self, table: Table, key: str, by: str, present: str | None = None) -> Table:
        ranked = as_frame(table).withColumn("place", F.rank().over(Window.partitionBy(key).orderBy(F.desc(by))))
        return SparkTable(self, ranked.where((F.col("place") == 1) & F.col(present or key).isNotNull()).drop("place"))

    def write(self, table: Table, folder: Location, format: str) -> None:
        frame = as_frame(table)
        exact = {"ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}
        options: dict[str, Any] = {"header": True, "escape": '"', **exact} if format == "csv" else {}
        with needs_delta():
            frame.write.format(format).options(**delta_options(frame) if format == "delta" else options).save(
                folder.uri
            )
        if not is_classic(self.session) and not folder.names():
            raise InputError(
                f"Spark wrote to '{folder}', and this client sees nothing there. Use a path that both can see."
            )

    def write_own(self, table: Table, folder: Location) -> None:
        if is_classic(self.session) and folder.uri.startswith("file:") and native_frame(table) is None:
            write_by_workers(table, folder)
        else:
            self.write(table, folder, "parquet")

    def describe(self, step: str) -> None:
        if is_classic(self.session):
            self.session.sparkContext.setJobDescription(f"spark-lax: {step}")

    def activity(self) -> str:
        if not is_classic(self.session):
            return ""
        tracker = self.session.sparkContext.statusTracker()
        stages = [info for stage in tracker.getActiveStageIds() if (info := tracker.getStageInfo(stage))]
        return "".join(f"; stage {info.stageId}: {info.numCompletedTasks} of {info.numTasks} tasks" for info in stages)
