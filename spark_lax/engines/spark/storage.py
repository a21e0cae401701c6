"""Files and catalog tables through Spark. Every path is checked to be shared, and every write to be whole."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engines.base import FileSplit, Parts, Ranges, Split, Storage, Table
from spark_lax.engines.files import Location, PathLike
from spark_lax.engines.listing import without_strays
from spark_lax.engines.spark import files, shared_paths
from spark_lax.engines.spark.backends import ReaderFiles
from spark_lax.engines.spark.catalog import delta_options, needs_format, sql_name
from spark_lax.engines.spark.frames import SparkTable, as_frame, native_frame, spark_type
from spark_lax.engines.spark.parquet_write import workers_can_write, write_by_workers
from spark_lax.engines.spark.session import is_classic
from spark_lax.engines.spark.written_rows import count_written_rows
from spark_lax.errors import InputError, WriteError
from spark_lax.steps import log
from spark_lax.votes.columns import Column
from spark_lax.wording import counted

_CSV_OPTIONS: dict[str, Any] = {
    "header": True,
    "escape": '"',
    "ignoreLeadingWhiteSpace": False,
    "ignoreTrailingWhiteSpace": False,
}
# Where a table that is given by its path has files of its own from the start.
_LOG_FOLDERS = {"delta": "_delta_log", "iceberg": "metadata"}


class SparkStorage(Storage):
    def __init__(self, session: SparkSession) -> None:
        self.session = session
        self._readers = ReaderFiles(session)
        # The folders and files that the executors were shown to see.
        self._shared: set[str] = set()

    def locate(self, path: PathLike) -> Location:
        return files.locate(self.session, path)

    def locate_source(self, path: PathLike) -> Location:
        return files.locate_source(self.session, path, self._readers)

    def require_shared(self, folder: Location, what: str) -> None:
        shared_paths.require_shared_folder(self.session, folder, what)
        self._shared.add(folder.uri.rstrip("/"))

    def require_lasting(self, folder: Location, what: str) -> None:
        # In cluster mode the driver runs on some machine of the cluster, whose own disk the user cannot reach.
        if is_classic(self.session) and self.session.conf.get("spark.submit.deployMode", None) == "cluster":
            self.require_shared(folder, what)
        else:
            super().require_lasting(folder, what)

    def files(self, place: Location, is_glob: bool, deep: bool) -> list[str]:
        if is_glob:
            return files.listed_files(self.session, place.uri, deep)
        if not place.is_folder():
            return [place.uri]
        listed = files.listed_files(self.session, place.pattern, deep)
        return listed if deep else without_strays(place, listed)

    def file_splits(self, places: list[Location], split: Split) -> Parts[FileSplit]:
        self._require_readable(places, places[0], "input")
        return files.file_splits(self.session, places, split)

    def has_table(self, name: str) -> bool:
        try:
            return self.session.catalog.tableExists(sql_name(name))
        except AnalysisException:
            return False

    def read(self, name: str, container: str, patterns: list[str], paths: list[str]) -> Table:
        if container in _LOG_FOLDERS:
            self._require_readable_folders([self.locate_source(patterns[0]) / _LOG_FOLDERS[container]], name, "input")
        elif paths:
            self._require_readable([self.locate_source(path) for path in shared_paths.sample_of(paths)], name, "input")
        with files.reading(name, container), needs_format(container):
            if container == "table":
                frame = self.session.table(sql_name(name))
            elif container in _LOG_FOLDERS:
                frame = self.session.read.format(container).load(patterns[0])
            else:
                frame = self.session.read.format(container).option("mergeSchema", True).load(patterns)
            return SparkTable(self.engine, frame)

    def read_own(self, columns: Sequence[Column], sources: Sequence[tuple[Sequence[Location], Ranges]]) -> Table:
        schema = T.StructType([T.StructField(column.name, spark_type(column)) for column in columns])
        frames = []
        for folders, ranges in sources:
            if folders:
                self._require_readable_folders(folders, folders[0], "folder")
                frame = self.session.read.schema(schema).parquet(*(folder.pattern for folder in folders))
                frames.append(_within(frame, ranges))
        if not frames:
            return SparkTable(self.engine, self.session.createDataFrame([], schema).limit(0))
        return SparkTable(self.engine, reduce(lambda first, second: first.union(second), frames))

    def write(self, table: Table, folder: Location, format: str) -> int:
        expected_rows = table.count()
        frame = as_frame(table)
        writer = frame.write.format(format)
        if format == "csv":
            writer = writer.options(**_CSV_OPTIONS)
        elif format == "delta":
            writer = writer.options(**delta_options(frame))
        with needs_format(format):
            writer.save(folder.uri)
        return self._require_rows(folder, format, expected_rows)

    def write_own(self, table: Table, folder: Location) -> int:
        if native_frame(table) is not None or not workers_can_write(self.session, table, folder):
            log.debug(f"Spark writes '{folder}'")
            return self.write(table, folder, "parquet")
        log.debug(f"Python workers write '{folder}' directly")
        return self._require_rows(folder, "parquet", write_by_workers(table, folder))

    def _require_rows(self, folder: Location, format: str, expected_rows: int) -> int:
        """A folder that fails the check is removed, so that nobody takes it for whole."""
        try:
            written_rows = count_written_rows(self.session, folder, format)
            if written_rows == expected_rows and folder.exists():
                return written_rows
            self.require_shared(folder, "folder")
        except InputError:
            folder.delete()
            raise
        folder.delete()
        raise WriteError(
            f"'{folder}' should hold {counted(expected_rows, 'row')}, and holds {written_rows:,} after Spark wrote it. "
            "Check that every executor sees this path, and that the source does not change during a run."
        )

    def _require_readable(self, places: Sequence[Location], name: object, what: str) -> None:
        unchecked = [place for place in places if self._may_be_unshared(place)]
        if unchecked:
            shared_paths.require_shared_files(self.session, unchecked, name, what)
            self._shared.update(place.uri for place in unchecked)

    def _require_readable_folders(self, folders: Sequence[Location], name: object, what: str) -> None:
        unchecked = [folder for folder in folders if self._may_be_unshared(folder)]
        if unchecked:
            places = [folder / entry for folder in shared_paths.sample_of(unchecked) for entry in folder.names()]
            shared_paths.require_shared_files(self.session, places, name, what)
            self._shared.update(folder.uri for folder in unchecked)

    def _may_be_unshared(self, place: Location) -> bool:
        """A URI of any other scheme names the same file on every machine."""
        if not place.uri.startswith("file:") or shared_paths.runs_on_one_machine(self.session):
            return False
        steps = place.uri.split("/")
        return not any("/".join(steps[:depth]) in self._shared for depth in range(1, len(steps) + 1))


def _within(frame: DataFrame, ranges: Ranges) -> DataFrame:
    for name, (low, high) in ranges.items():
        if low is not None:
            frame = frame.where(F.col(name) >= low)
        if high is not None:
            frame = frame.where(F.col(name) <= high)
    return frame
