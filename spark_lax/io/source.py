"""What a user's name for their data stands for: files of some format, or a catalog table."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrameReader, SparkSession

from spark_lax.engine.files import Location, PathLike, locate
from spark_lax.engine.tables import is_table_name, sql_name
from spark_lax.errors import InputError, listed

CONTAINERS = ("csv", "tsv", "json", "jsonl", "parquet", "orc", "delta", "xlsx", "table")
_BY_SUFFIX = {name: name for name in CONTAINERS[:6]} | {
    "tsv": "csv",
    "txt": "csv",
    "tab": "csv",
    "jsonl": "json",
    "ndjson": "json",
    "pq": "parquet",
    "xlsx": "xlsx",
    "xlsm": "xlsx",
}
HEAD_BYTES = 1_000_000


class NoRowsError(InputError):
    """The source is there, but empty. For a label store that is a quiet night."""

    def __init__(self, name: object) -> None:
        super().__init__(f"'{name}' is empty, so there are no rows. Check the path.")


@dataclass(frozen=True)
class Source:
    spark: SparkSession
    name: str
    # csv, json, parquet, orc, delta, xlsx or table.
    container: str
    # The paths or globs, as Spark's readers take them, and the files in them.
    patterns: list[str]
    files: list[str]

    @staticmethod
    def of(spark: SparkSession, source: PathLike, container: str | None = None, deep: bool = False) -> Source:
        """`deep` takes in the files of all folders below the source."""
        name = os.fspath(source)
        container = container and _BY_SUFFIX.get(container, container)
        if container == "table":
            return _table(spark, name)
        place = locate(spark, name)
        is_glob = not place.exists()
        if is_glob and not any(letter in name for letter in "*?[{"):
            if container is None and is_table_name(name) and _suffix(name) not in _BY_SUFFIX:
                return _table(spark, name)
            raise InputError(f"There is no file or folder '{name}'. Check the path.")
        if container == "delta" or (place.is_folder() and (place / "_delta_log").exists()):
            return Source(spark, name, "delta", [place.uri], [])
        pattern = place.uri if is_glob else place.pattern
        try:
            files = _listed_files(spark, place, pattern, deep)
        except AnalysisException:
            files = []
        if not files and (is_glob or any(entry[0] not in "._" for entry in place.names())):
            raise InputError(
                f"'{name}' matches no file. Check the path; for files in folders, use a glob such as */*.csv."
            )
        if not files:
            raise NoRowsError(name)
        return Source(spark, name, container or _container_of(name, files), [pattern], files)

    @staticmethod
    def of_files(spark: SparkSession, files: list[str], container: str | None) -> Source:
        container = _BY_SUFFIX.get(container, container) if container else _container_of(files[0], files)
        return Source(spark, files[0], container, [locate(spark, file).pattern for file in files], files)

    def reader(self, **options: Any) -> DataFrameReader:
        return file_reader(self.spark).options(**options)

    def place(self, file: str) -> Location:
        return locate(self.spark, file)

    def head(self, file: str) -> tuple[bytes, bool]:
        """The first bytes of a file, unzipped, and whether they are all of it."""
        place = self.place(file)
        data = place.read_bytes(HEAD_BYTES)
        if not file.endswith(".gz"):
            return data, place.size() <= HEAD_BYTES
        try:
            unzipper = zlib.decompressobj(zlib.MAX_WBITS | 16)
            return unzipper.decompress(data, HEAD_BYTES), unzipper.eof and not unzipper.unused_data
        except zlib.error:
            raise InputError(f"'{place}' is not a gzip file. Remove .gz from its name, or zip it again.") from None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns Spark's failure to read a file into one plain message."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, PySparkException) and type(error).__name__ != "Py4JJavaError":
                raise
            cause = str(error).rpartition("\nCaused by: ")[2].partition("\n")[0][:300]
            raise InputError(
                f"Cannot read '{self.name}' as {self.container} ({cause}). "
                "Check the file, or name its format= (--format)."
            ) from None


def file_reader(spark: SparkSession) -> DataFrameReader:
    # Hadoop's checksumming file system cannot open a local file that has a colon in its name.
    raw = {"fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem", "fs.file.impl.disable.cache": "true"}
    return spark.read.options(**raw)


def _listed_files(spark: SparkSession, place: Location, pattern: str, deep: bool) -> list[str]:
    reader = file_reader(spark).format("binaryFile").option("recursiveFileLookup", deep)
    files = sorted(unquote(file) for file in reader.load(pattern).inputFiles())
    if not files and place.exists() and not place.is_folder() and place.size():
        raise InputError(f"Spark skips files whose name starts with _ or a dot, such as '{place}'. Rename it.")
    return [file for file in files if locate(spark, file).size()] if len(files) == 1 else files


def _suffix(name: str) -> str:
    return name.lower().removesuffix(".gz").rpartition(".")[2]


def _container_of(name: str, files: list[str]) -> str:
    found = {_BY_SUFFIX.get(_suffix(file)) for file in files}
    if len(found) == 1 and (container := found.pop()):
        return container
    kinds = sorted({f".{_suffix(file.rpartition('/')[2])}" for file in files})
    if len(kinds) > 1:
        raise InputError(
            f"'{name}' holds files of several kinds ({listed(kinds)}). Pick some with a glob, such as *.csv."
        )
    raise InputError(
        f"Cannot tell the format of '{name}' from its name. Give format= (--format): {listed(CONTAINERS)}."
    )


def _table(spark: SparkSession, name: str) -> Source:
    try:
        exists = spark.catalog.tableExists(sql_name(name))
    except AnalysisException:
        exists = False
    if not exists:
        raise InputError(f"There is no file, folder or table '{name}'. Check the name, and the catalog of the session.")
    return Source(spark, name, "table", [sql_name(name)], [])
