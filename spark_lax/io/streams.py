"""A folder or a table of votes as a stream."""

from pyspark.sql import DataFrame, SparkSession

from spark_lax.engine.tables import needs_delta
from spark_lax.errors import InputError
from spark_lax.io.source import Source


def new_files(source: Source, per_batch: int | None) -> DataFrame:
    """A stream of the paths of new files, so that each can go through `read_votes` like any other."""
    reader = source.spark.readStream.format("binaryFile")
    if per_batch:
        reader = reader.option("maxFilesPerTrigger", per_batch)
    schema = "path string, modificationTime timestamp, length long, content binary"
    return reader.schema(schema).load(source.pattern).select("path")


def new_rows(spark: SparkSession, source: Source) -> DataFrame:
    if source.container not in ("table", "delta"):
        raise InputError(f"'{source.name}' is not a table. Name a catalog table or a Delta folder.")
    with source.reading(), needs_delta():
        if source.container == "table":
            return spark.readStream.table(source.pattern)
        return spark.readStream.format("delta").load(source.pattern)
