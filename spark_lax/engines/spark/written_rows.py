"""Counting the rows that a write left in a folder, from the files that the driver sees there."""

from collections.abc import Sequence
from urllib.parse import unquote

from pyarrow import parquet
from pyspark.sql import SparkSession

from spark_lax.engines.files import Location, through_arrow
from spark_lax.engines.listing import is_hidden
from spark_lax.engines.spark.shared_paths import not_shared

# Up to this many files, reading their footers on the driver is quicker than a Spark job.
_MOST_FOOTERS = 1_000
# With a schema, Spark does not open the files to infer one. No column is read for a count.
_ANY_SCHEMA = "unread string"
# The driver has just listed the files, so it is an executor that misses them.
_SIGNS_OF_MISSING_FILES = ("FileNotFoundException", "FILE_NOT_EXIST")


def count_written_rows(spark: SparkSession, folder: Location, format: str) -> int:
    try:
        return _count_rows(spark, folder, format)
    except Exception as error:
        if any(sign in str(error) for sign in _SIGNS_OF_MISSING_FILES):
            raise not_shared(folder, "folder") from None
        raise


def _count_rows(spark: SparkSession, folder: Location, format: str) -> int:
    names = [name for name in folder.names() if not is_hidden(name)]
    if format == "delta":
        return _count_delta_rows(spark, folder)
    if not names:
        return 0
    if format == "parquet" and folder.local_path and len(names) <= _MOST_FOOTERS:
        return rows_in_footers([folder / name for name in names])
    if format == "json":
        return spark.read.text(folder.pattern, lineSep="\n").count()
    reader = spark.read.format(format).schema(_ANY_SCHEMA)
    if format == "csv":
        reader = reader.options(header=True, multiLine=True, escape='"', lineSep="\n")
    return reader.load(folder.pattern).count()


def rows_in_footers(files: Sequence[Location]) -> int:
    """For Parquet files on a mounted path. One that is missing has no rows."""
    return sum(parquet.read_metadata(file.local_path).num_rows for file in files if file.exists())


def _count_delta_rows(spark: SparkSession, folder: Location) -> int:
    table = spark.read.format("delta").load(folder.uri)
    if not folder.uri.startswith("file:"):
        return table.count()
    # Delta would answer from its log, which also lists the files that went to an executor's own disk.
    return rows_in_footers([through_arrow(unquote(uri)) for uri in table.inputFiles()])
