"""Two more ways to reach files: through Spark's Hadoop, and through its readers alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F

from spark_lax.engines.files import escaped, file_key
from spark_lax.wording import cause_of


def file_reader(spark: SparkSession) -> DataFrameReader:
    # Hadoop's checksumming file system cannot open a local file that has a colon in its name.
    raw = {"fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem", "fs.file.impl.disable.cache": "true"}
    return spark.read.options(**raw)


def _as_os_error(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except Exception as error:
            raise OSError(cause_of(error)) from error

    return call


@dataclass(frozen=True)
class HadoopFiles:
    jvm: Any
    system: Any

    def _hadoop_path(self, path: str) -> Any:
        return self.jvm.org.apache.hadoop.fs.Path(path)

    @_as_os_error
    def kind(self, path: str) -> str | None:
        if not self.system.exists(self._hadoop_path(path)):
            return None
        return "folder" if self.system.getFileStatus(self._hadoop_path(path)).isDirectory() else "file"

    @_as_os_error
    def entries(self, path: str) -> dict[str, int]:
        return {entry.getPath().getName(): entry.getLen() for entry in self.system.listStatus(self._hadoop_path(path))}

    @_as_os_error
    def size(self, path: str) -> int:
        return int(self.system.getFileStatus(self._hadoop_path(path)).getLen())

    @_as_os_error
    def read(self, path: str, most: int) -> bytes:
        stream = self.system.open(self._hadoop_path(path))
        try:
            # Java 8, which Databricks 15.4 has, lacks `readNBytes`.
            return bytes(self.jvm.org.apache.commons.io.IOUtils.toByteArray(stream, min(most, self.size(path))))
        finally:
            stream.close()

    @_as_os_error
    def write(self, path: str, data: bytes) -> None:
        stream = self.system.create(self._hadoop_path(path), True)
        try:
            stream.write(data)
        finally:
            stream.close()

    @_as_os_error
    def delete(self, path: str, with_contents: bool) -> None:
        self.system.delete(self._hadoop_path(path), with_contents)

    @_as_os_error
    def move(self, path: str, target: str) -> None:
        self.system.mkdirs(self._hadoop_path(target).getParent())
        if not self.system.rename(self._hadoop_path(path), self._hadoop_path(target)):
            raise OSError(f"Could not move {path} to {target}.")


@dataclass(frozen=True)
class ReaderFiles:
    """Read-only. It opens what `spark.read` can, with credentials that only the cluster has."""

    spark: SparkSession
    # For each path that was listed, the size of every file below it, by the rest of its path.
    _listings: dict[str, dict[str, int]] = field(default_factory=dict)

    def kind(self, path: str) -> str | None:
        below = self._below(path)
        if not below:
            return None
        return "file" if "" in below else "folder"

    def entries(self, path: str) -> dict[str, int]:
        return {rest.partition("/")[0]: size for rest, size in self._below(path).items()}

    def size(self, path: str) -> int:
        return self._below(path)[""]

    def read(self, path: str, most: int) -> bytes:
        if self.size(path) <= 64 * most and not path.endswith(".gz"):
            return bytes(self._files(path).select(F.substring("content", 1, most)).take(1)[0][0])
        # A large file cannot be one cell, so its start comes in pieces, unzipped.
        pieces = file_reader(self.spark).text(escaped(path), lineSep="\n").select(F.col("value").cast("binary"))
        return b"\n".join(row[0] for row in pieces.take(1000))[:most] + b"\n"

    def write(self, path: str, data: bytes) -> None:
        raise OSError("this path can only be read")

    def delete(self, path: str, with_contents: bool) -> None:
        self.write(path, b"")

    def move(self, path: str, target: str) -> None:
        self.write(path, b"")

    def _files(self, path: str) -> DataFrame:
        return file_reader(self.spark).format("binaryFile").option("recursiveFileLookup", True).load(escaped(path))

    def _below(self, path: str) -> dict[str, int]:
        key = file_key(path).rstrip("/")
        for listed, sizes in self._listings.items():
            # Spark lists no name that starts with _, such as _delta_log, unless it is asked for that one.
            if f"{key}/".startswith(f"{listed}/") and "/_" not in key[len(listed) :]:
                return _inside(key[len(listed) + 1 :], sizes)
        try:
            rows = self._files(path).select("path", "length").collect()
            sizes = {file_key(row["path"]): row["length"] for row in rows}
        except AnalysisException as error:
            # Databricks refuses to read a Delta table as files, which shows that it is one.
            sizes = {file_key(f"{path}/_delta_log"): 0} if "DELTA_" in str(error) else {}
        self._listings[key] = _inside(key, sizes)
        return self._listings[key]


def _inside(folder: str, sizes: dict[str, int]) -> dict[str, int]:
    start = f"{folder}/" if folder else ""
    return {name[len(start) :]: size for name, size in sizes.items() if f"{name}/".startswith(start)}
