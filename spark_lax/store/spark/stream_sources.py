"""A folder or a table of votes as a stream."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_lax.engines.base import Table
from spark_lax.engines.files import Location, file_key
from spark_lax.engines.spark import files
from spark_lax.engines.spark.backends import file_reader
from spark_lax.engines.spark.catalog import needs_delta, sql_name
from spark_lax.engines.spark.engine import SparkEngine
from spark_lax.io.source import NoRowsError, Source
from spark_lax.io.votes import Reading, votes_table

Prepare = Callable[[DataFrame, list[str]], Table]
_FILE_SCHEMA = "path string, modificationTime timestamp, length long, content binary"


def open_stream(
    engine: SparkEngine, name: str, files_per_batch: int, reading: Reading, keeps_votes: bool
) -> tuple[DataFrame, Prepare]:
    """A stream, and what turns each of its batches into votes.

    Files arrive as their paths, so that each is read exactly as a batch would read it.
    """
    place = engine.locate_source(name)
    format = reading.format
    reader = engine.session.readStream
    if place.is_folder() and not (place / "_delta_log").exists():
        pattern = place.pattern
    else:
        source = Source.of(engine, name, format if format in ("table", "delta") else None)
        if source.container in ("table", "delta"):
            # An UPDATE or DELETE makes Delta send whole files again, and only stored votes can tell what is new.
            reader = reader.option("ignoreChanges", keeps_votes)
            with files.reading(name, source.container), needs_delta():
                if source.container == "table":
                    rows = reader.table(sql_name(name))
                else:
                    rows = reader.format("delta").load(place.uri)
            return rows, partial(_from_rows, reading)
        pattern = source.patterns[0]
    reader = reader.format("binaryFile").schema(_FILE_SCHEMA).option("maxFilesPerTrigger", files_per_batch)
    # By default Spark passes over a file that is a week older than the newest, as one is after `mv` or `unzip`.
    reader = reader.option("maxFileAge", "36500d")
    arrivals = reader.option("recursiveFileLookup", format == "sagemaker").load(pattern)
    return arrivals.where("length > 0").select("path"), partial(_from_files, reading)


def rewritten_files(engine: SparkEngine, name: str, checkpoint: Location) -> list[str]:
    """The files that were changed after the stream took them. Spark never takes a name twice."""
    times_when_read = _files_in_checkpoint(checkpoint)
    if not times_when_read:
        return []
    place = engine.locate_source(name)
    reader = file_reader(engine.session).format("binaryFile").option("recursiveFileLookup", True)
    with suppress(AnalysisException):  # No file is left.
        listing = reader.load(place.pattern if place.exists() else place.uri)
        times = listing.select("path", F.unix_millis("modificationTime")).toLocalIterator()
        return sorted(file for file, time in times if times_when_read.get(file_key(file), time) != time)
    return []


def _files_in_checkpoint(checkpoint: Location) -> dict[str, int]:
    """The modification time of each file that the stream has read."""
    log = checkpoint / "sources" / "0"
    times = {}
    for batch in log.names():
        if not batch[0].isdigit():
            continue
        # The first line is the log's version.
        for line in (log / batch).read_bytes().splitlines()[1:]:
            entry = json.loads(line)
            if "path" in entry:
                times[file_key(unquote(entry["path"]))] = entry["timestamp"]
    return times


def _from_rows(reading: Reading, rows: DataFrame, classes: list[str]) -> Table:
    return votes_table(SparkEngine(rows.sparkSession), rows, replace(reading, classes=classes))


def _from_files(reading: Reading, paths: DataFrame, classes: list[str]) -> Table:
    arrived = sorted(row[0] for row in paths.collect())  # At most `files_per_batch`.
    if not arrived:
        raise NoRowsError("The batch")
    return votes_table(SparkEngine(paths.sparkSession), arrived, replace(reading, classes=classes))
