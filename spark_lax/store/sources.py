"""A folder or a table of votes as a stream."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pyspark.sql import DataFrame

from spark_lax.engines.base import Table
from spark_lax.engines.spark import files
from spark_lax.engines.spark.catalog import needs_delta, sql_name
from spark_lax.engines.spark.engine import SparkEngine
from spark_lax.io.source import NoRowsError, Source
from spark_lax.io.votes import Reading, votes_table

Prepare = Callable[[DataFrame, list[str]], Table]
_FILE_SCHEMA = "path string, modificationTime timestamp, length long, content binary"


def open_stream(engine: SparkEngine, name: str, files_per_batch: int, reading: Reading) -> tuple[DataFrame, Prepare]:
    """A stream, and what turns each of its batches into votes.

    Files arrive as their paths, so that each is read exactly as a batch would read it.
    """
    place, format, reader = engine.locate(name), reading.format, engine.session.readStream
    if place.is_folder() and not (place / "_delta_log").exists():
        pattern = place.pattern
    else:
        source = Source.of(engine, name, format if format in ("table", "delta") else None)
        if source.container in ("table", "delta"):
            with files.reading(name, source.container), needs_delta():
                rows = (
                    reader.table(sql_name(name))
                    if source.container == "table"
                    else reader.format("delta").load(place.uri)
                )
            return rows, partial(_from_rows, reading)
        pattern = source.patterns[0]
    reader = reader.format("binaryFile").schema(_FILE_SCHEMA).option("maxFilesPerTrigger", files_per_batch)
    arrivals = reader.option("recursiveFileLookup", format == "sagemaker").load(pattern)
    return arrivals.where("length > 0").select("path"), partial(_from_files, reading)


def _from_rows(reading: Reading, rows: DataFrame, classes: list[str]) -> Table:
    return votes_table(SparkEngine(rows.sparkSession), rows, replace(reading, classes=classes))


def _from_files(reading: Reading, paths: DataFrame, classes: list[str]) -> Table:
    arrived = sorted(row[0] for row in paths.collect())  # At most `files_per_batch`.
    if not arrived:
        raise NoRowsError("The batch")
    return votes_table(SparkEngine(paths.sparkSession), arrived, replace(reading, classes=classes))
