"""What Spark's plan says of a DataFrame: whether it is just some Parquet files, and what counting it costs."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote, urlparse

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_lax import limits
from spark_lax.engines.spark.session import is_classic

DIRECT_PARQUET = "spark.lax.directParquet"
# Spark and Arrow read these alike. Dates and times they do not, as Spark may move them to another calendar.
_SCALARS = (pa.string(), pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64())
PLAIN_TYPES = (*_SCALARS, *map(pa.list_, _SCALARS), *(pa.map_(key, pa.float64()) for key in _SCALARS))

_PARQUET_FORMAT = "org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat"
_HARMLESS_OPTIONS = {"path", "paths", "mergeschema"}
_SETTINGS_THAT_CHANGE_READS = (
    "spark.sql.caseSensitive",
    "spark.sql.files.ignoreCorruptFiles",
    "spark.sql.files.ignoreMissingFiles",
)
# A column with one of these is not found by its name alone.
_COLUMN_METADATA = ("EXISTS_DEFAULT", "parquet.field.id")
_KEEP_ALL_ROWS = ("Project", "SubqueryAlias", "View")
_TEXT_FORMATS = ("CSV", "JSON", "Text", "XML")
# The driver reads the footer of each.
_MOST_FILES = 2_000


class LeftToSpark(Exception):
    """Python workers might not read the same rows as Spark. The message says why."""


class PlannedScan(NamedTuple):
    # The size of each file that Spark would read, when Spark listed it.
    file_sizes: dict[str, int]
    # For each column of the DataFrame, its name in the files.
    stored_names: list[str]


def direct_parquet_is_on(spark: SparkSession) -> bool:
    return is_classic(spark) and str(spark.conf.get(DIRECT_PARQUET, "true")).strip().lower() == "true"


def count_reads_rows(frame: DataFrame) -> bool:
    """False for a whole table whose format records its number of rows. Spark Connect does not show the plan."""
    if not is_classic(frame.sparkSession):
        return False
    plan = frame._jdf.queryExecution().withCachedData()
    while plan.nodeName() in _KEEP_ALL_ROWS:
        plan = plan.child()
    if plan.children().size():
        return True
    if plan.nodeName() != "LogicalRelation":
        return False
    relation = plan.relation()
    # Delta's relation is of an anonymous subclass.
    is_of_files = "HadoopFsRelation" in (_class_of(relation), relation.getClass().getSuperclass().getSimpleName())
    return not is_of_files or relation.fileFormat().toString() in _TEXT_FORMATS


def is_on_large_parquet(frame: DataFrame) -> bool:
    """Whether the DataFrame comes from one Parquet source, of a size at which the way of reading it matters."""
    if not is_classic(frame.sparkSession):
        return False
    leaves = frame._jdf.queryExecution().analyzed().collectLeaves()
    if leaves.size() != 1 or leaves.head().nodeName() != "LogicalRelation":
        return False
    relation = leaves.head().relation()
    if _class_of(relation) != "HadoopFsRelation" or relation.fileFormat().getClass().getName() != _PARQUET_FORMAT:
        return False
    return bool(relation.sizeInBytes() >= limits.SCANNED_BYTES)


def planned_scan(frame: DataFrame) -> PlannedScan:
    """For a DataFrame that `is_on_large_parquet`. Raises LeftToSpark unless its plan only picks columns."""
    spark = frame.sparkSession
    if not direct_parquet_is_on(spark):
        raise LeftToSpark(f"{DIRECT_PARQUET} is off")
    for setting in _SETTINGS_THAT_CHANGE_READS:
        if str(spark.conf.get(setting)).strip().lower() == "true":
            raise LeftToSpark(f"{setting} is on")
    plan = frame._jdf.queryExecution().optimizedPlan()
    if plan.nodeName() != "Project" or plan.child().nodeName() != "LogicalRelation":
        raise LeftToSpark("the DataFrame is cached, or does more than pick columns")
    relation = plan.child().relation()
    options = set(relation.options().keys().mkString(",").lower().split(",")) - {""}
    if not options <= _HARMLESS_OPTIONS:
        raise LeftToSpark(f"the reader has the option {min(options - _HARMLESS_OPTIONS)}")
    names = [_stored_name(expression) for expression in _items(plan.projectList())]
    # A partition folder's value wins over a column in the files, in any letter case.
    partitions = {name.lower() for name in relation.partitionSchema().fieldNames()}
    stored = set(relation.dataSchema().fieldNames())
    for name in names:
        if name not in stored or name.lower() in partitions:
            raise LeftToSpark(f"the column '{name}' does not come from the files")
    return PlannedScan(_planned_files(spark, relation), names)


def _stored_name(expression: Any) -> str:
    source = expression.child() if _class_of(expression) == "Alias" else expression
    if _class_of(source) != "AttributeReference":
        raise LeftToSpark("a column is computed")
    if any(source.metadata().contains(key) for key in _COLUMN_METADATA):
        raise LeftToSpark(f"the column '{source.name()}' has a default value or a field id")
    return str(source.name())


def _planned_files(spark: SparkSession, relation: Any) -> dict[str, int]:
    """These are what Spark's scan asks for. `inputFiles` also lists files that the scan leaves out."""
    jvm: Any = spark._jvm
    no_filters = jvm.PythonUtils.toSeq([])
    sizes: dict[str, int] = {}
    for partition in _items(relation.location().listFiles(no_filters, no_filters)):
        if len(sizes) + partition.files().size() > _MOST_FILES:
            raise LeftToSpark(f"there are more than {_MOST_FILES:,} files")
        for file in _items(partition.files()):
            uri = urlparse(file.getPath().toUri().toString())
            if uri.scheme != "file" or uri.netloc:
                raise LeftToSpark("they are not on a mounted path")
            if unquote(uri.path) in sizes:
                raise LeftToSpark("a file is named twice")
            sizes[unquote(uri.path)] = file.getLen()
    return sizes


def _items(scala_sequence: Any) -> Iterator[Any]:
    iterator = scala_sequence.iterator()
    for _ in range(scala_sequence.size()):
        yield iterator.next()


def _class_of(node: Any) -> str:
    return str(node.getClass().getSimpleName())
