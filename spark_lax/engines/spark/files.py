"""Paths as a Spark session sees them, and the bytes of files on its executors.

A classic session reaches remote paths through Hadoop, with Spark's own credentials. Spark Connect
has no JVM on the client, so there Arrow reaches them, and client and cluster must see the same path.
"""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import fs
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_lax.engines.base import FileSplit, Split
from spark_lax.engines.files import (
    ArrowFiles,
    Location,
    PathLike,
    file_key,
    is_remote,
    on_databricks,
    path_text,
    through_arrow,
    unreadable,
)
from spark_lax.engines.listing import is_hidden
from spark_lax.engines.spark.backends import HadoopFiles, ReaderFiles, file_reader
from spark_lax.engines.spark.parts import SparkParts
from spark_lax.engines.spark.session import is_classic
from spark_lax.engines.table_names import is_table_name
from spark_lax.errors import InputError
from spark_lax.wording import cause_of

# A larger file goes to Python line by line, and not as one cell.
WHOLE_FILE_BYTES = 64_000_000


def locate(spark: SparkSession, path: PathLike) -> Location:
    text = path_text(path)
    if on_databricks():
        text = _with_databricks_scheme(spark, text)
    is_volume = on_databricks() and text.removeprefix("dbfs:").startswith("/Volumes/")
    if is_volume or not is_classic(spark):
        return through_arrow(text)
    return _through_hadoop(spark, text)


def _with_databricks_scheme(spark: SparkSession, text: str) -> str:
    """Gives a path with no scheme one meaning in classic sessions and under Spark Connect."""
    if is_remote(text) or text.startswith(("file:", "/Volumes/")):
        return text
    if text.startswith("/Workspace/"):
        # A classic session used to take this for a folder in DBFS, and what it stored there must still be found.
        is_in_dbfs = is_classic(spark) and _through_hadoop(spark, text).exists()
        return text if is_in_dbfs else f"file:{text}"
    if is_classic(spark):
        return text  # Spark resolves it in DBFS.
    if not text.startswith("/"):
        raise InputError(
            f"On Databricks, '{text}' could be in DBFS or beside the notebook. Write 'dbfs:/{text}' or "
            f"'file:{os.path.abspath(text)}', or use a path in a volume."
        )
    return f"dbfs:{text}"


def _through_hadoop(spark: SparkSession, text: str) -> Location:
    jvm: Any = spark._jvm
    try:
        hadoop_path = jvm.org.apache.hadoop.fs.Path(text)
        system = hadoop_path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
    except Exception as error:
        cause = cause_of(error)
        raise InputError(f"Spark cannot use the path '{text}' ({cause}). Check it, and Spark's connectors.") from None
    qualified = system.makeQualified(hadoop_path)
    if qualified.toUri().getScheme() == "file":
        # Hadoop would put a checksum file beside each small file, and refuse one that was edited.
        return Location(qualified.toString(), qualified.toUri().getPath(), ArrowFiles(fs.LocalFileSystem()))
    return Location(qualified.toString(), qualified.toString(), HadoopFiles(jvm, system))


def locate_source(spark: SparkSession, path: PathLike, readers: ReaderFiles) -> Location:
    """Whatever Spark can read, also where this process cannot."""
    text = path_text(path)
    if on_databricks() and not is_classic(spark):
        if is_table_name(text) and not os.path.exists(text):
            return through_arrow(text)  # Nothing is there, so the caller goes on to the catalog.
        text = _with_databricks_scheme(spark, text)
    by_spark = Location(text, text, readers)
    # A Connect client must not go to a remote store by itself, with other credentials than the cluster's.
    if not is_classic(spark) and is_remote(text):
        return by_spark
    place = locate(spark, text)
    try:
        is_elsewhere = not place.exists() and not is_classic(spark) and text.startswith("/")
    except OSError:
        return by_spark
    return by_spark if is_elsewhere and by_spark.exists() else place


def listed_files(spark: SparkSession, pattern: str, deep: bool) -> list[str]:
    reader = file_reader(spark).format("binaryFile").option("recursiveFileLookup", deep)
    try:
        uris = reader.load(pattern).inputFiles()
    except AnalysisException:
        return []
    # Spark lists Parquet's `_metadata` files too, but reads no rows from them.
    return sorted(unquote(uri) for uri in uris if not is_hidden(unquote(uri).rpartition("/")[2]))


@contextmanager
def reading(name: object, container: str) -> Iterator[None]:
    """Turns Spark's failure to read a file into one plain message."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, PySparkException) and type(error).__name__ != "Py4JJavaError":
            raise
        raise unreadable(name, container, str(error)) from None


def file_splits(spark: SparkSession, files: list[Location], split: Split) -> SparkParts[FileSplit]:
    """Spark opens the files, so that its credentials serve, and Python gets their bytes."""
    for file in files:
        if file.name.startswith(("_", ".")):
            raise InputError(f"Spark skips files whose name starts with _ or a dot, such as '{file}'. Rename it.")
    patterns = [file.pattern for file in files]
    if max(file.size() for file in files) <= WHOLE_FILE_BYTES:
        contents = file_reader(spark).format("binaryFile").load(patterns).select("path", "content")
        return SparkParts(contents, _whole_files, len(files))
    place = [F.col("_metadata.file_path").alias("path"), F.col("_metadata.file_block_start").alias("start")]
    line = F.col("value").cast("binary").alias("line")
    if split is Split.AT_LINES or (split is Split.OUTSIDE_QUOTES and not _has_open_quotes(spark, patterns)):
        return SparkParts(file_reader(spark).text(patterns).select(*place, line), partial(_from_lines, True))
    # Cut at one byte and joined with it again, the lines are the file exactly, in any encoding.
    lines = file_reader(spark).text(patterns, lineSep="\n")
    numbered = lines.select(*place, line, F.monotonically_increasing_id().alias("at"))
    in_order = numbered.repartition(len(files), "path").sortWithinPartitions("path", "start", "at")
    return SparkParts(in_order.drop("at"), partial(_from_lines, False), len(files))


def _has_open_quotes(spark: SparkSession, patterns: list[str]) -> bool:
    quoted = file_reader(spark).text(patterns).where(F.col("value").contains('"'))
    quotes = F.octet_length("value") - F.octet_length(F.replace("value", F.lit('"')))
    return not quoted.where(quotes % 2 == 1).isEmpty()


class _Lines(NamedTuple):
    """Consecutive lines of one block of a file, joined."""

    path: str
    block_start: int
    data: pa.Buffer


def _whole_files(batches: Iterable[pa.RecordBatch]) -> Iterator[FileSplit]:
    for batch in batches:
        for path, content in zip(batch["path"], batch["content"], strict=True):
            yield FileSplit(file_key(path.as_py()), _stream_of([content.as_buffer()]), is_start=True)


def _from_lines(is_split: bool, batches: Iterable[pa.RecordBatch]) -> Iterator[FileSplit]:
    """One stream for each block of a file if `is_split`, and otherwise one for each file."""

    def stream_key(lines: _Lines) -> tuple[str, int]:
        return lines.path, lines.block_start if is_split else 0

    all_lines = chain.from_iterable(map(_join_lines, batches))
    for (path, start), lines in groupby(all_lines, stream_key):
        yield FileSplit(file_key(unquote(path)), _stream_of(_with_line_breaks(lines)), is_start=start == 0)


def _with_line_breaks(all_lines: Iterable[_Lines]) -> Iterator[Any]:
    for number, lines in enumerate(all_lines):
        if number:
            yield b"\n"
        yield lines.data


def _join_lines(batch: pa.RecordBatch) -> Iterator[_Lines]:
    if not len(batch):
        return
    changes = (pc.not_equal(batch[name][1:], batch[name][:-1]) for name in ("path", "start"))
    starts = [0, *(row + 1 for row in pc.indices_nonzero(pc.or_(*changes)).to_pylist())]
    joined = pc.binary_join(pa.ListArray.from_arrays([*starts, len(batch)], batch["line"].cast(pa.binary())), b"\n")
    for row, lines in zip(starts, joined, strict=True):
        yield _Lines(batch["path"][row].as_py(), batch["start"][row].as_py(), lines.as_buffer())


def _stream_of(chunks: Iterable[Any]) -> IO[bytes]:
    return io.BufferedReader(_Chunks(iter(chunks)))


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[Any]) -> None:
        self._chunks = chunks
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        while not self._left:
            if (chunk := next(self._chunks, None)) is None:
                return 0
            self._left = memoryview(chunk).cast("B")
        size = min(len(target), len(self._left))
        target[:size] = self._left[:size]
        self._left = self._left[size:]
        return size
