"""A folder or a table of votes as a stream."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession

from spark_lax.engine.files import locate
from spark_lax.engine.tables import needs_delta
from spark_lax.io.source import NoRowsError, Source
from spark_lax.io.votes import read_votes

Prepare = Callable[[DataFrame, list[str]], DataFrame]
_FILE_SCHEMA = "path string, modificationTime timestamp, length long, content binary"


def open_stream(
    spark: SparkSession, name: str, files_per_batch: int, reading: dict[str, Any]
) -> tuple[DataFrame, Prepare]:
    """A stream, and what turns each of its batches into votes. `reading` holds the arguments of `read_votes`.

    Files arrive as their paths, so that each is read exactly as a batch would read it.
    """
    place, format = locate(spark, name), reading.get("format")
    if place.is_folder() and not (place / "_delta_log").exists():
        pattern = place.pattern
    else:
        source = Source.of(spark, name, format if format in ("table", "delta") else None)
        pattern = source.patterns[0]
        if source.container in ("table", "delta"):
            with source.reading(), needs_delta():
                reader = spark.readStream
                rows = reader.table(pattern) if source.container == "table" else reader.format("delta").load(pattern)
            return rows, partial(_from_rows, reading)
    reader = spark.readStream.format("binaryFile").schema(_FILE_SCHEMA).option("maxFilesPerTrigger", files_per_batch)
    files = reader.option("recursiveFileLookup", format == "sagemaker").load(pattern)
    return files.where("length > 0").select("path"), partial(_from_files, reading)


def _from_rows(reading: dict[str, Any], rows: DataFrame, classes: list[str]) -> DataFrame:
    return read_votes(rows.sparkSession, rows, classes=classes, **reading)


def _from_files(reading: dict[str, Any], paths: DataFrame, classes: list[str]) -> DataFrame:
    files = sorted(unquote(row[0]) for row in paths.collect())  # At most `files_per_batch`.
    if not files:
        raise NoRowsError("The batch")
    return read_votes(paths.sparkSession, files, classes=classes, **reading)
