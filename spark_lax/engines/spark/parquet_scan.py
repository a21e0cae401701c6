"""Where a DataFrame is just Parquet files on a mounted path, the Python workers read those files themselves.

Spark would hand the rows over one at a time, which takes longer than all the rest of a run.
"""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote, urlparse

import pyarrow as pa
from py4j.protocol import Py4JError
from pyarrow import parquet
from pyspark.sql import DataFrame

from spark_lax import limits
from spark_lax.core.chunks import runs_of_rows
from spark_lax.engines.base import Engine, Parts
from spark_lax.engines.files import unreadable
from spark_lax.engines.memory.arrow_frames import in_plain_type
from spark_lax.engines.spark.session import is_classic
from spark_lax.votes.columns import plain_type

_FORMAT = "org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat"
# Spark and Arrow read these alike. Dates and times they do not, as Spark may move them to another calendar.
_TYPES = (pa.string(), pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float64())
_NESTED = (*map(pa.list_, _TYPES), *(pa.map_(kind, pa.float64()) for kind in _TYPES))
_HARMLESS_OPTIONS = {"path", "paths", "mergeschema"}
_CHANGE_WHAT_IS_READ = (
    "spark.sql.caseSensitive",
    "spark.sql.files.ignoreCorruptFiles",
    "spark.sql.files.ignoreMissingFiles",
)
# A column with one of these is not found by its name alone.
_COLUMN_NOTES = ("EXISTS_DEFAULT", "parquet.field.id")
_MOST_FILES = 10_000
_BYTES_A_TASK = 128_000_000

# For each column that is wanted: its name in the files, and its type.
Wanted = dict[str, tuple[str, pa.DataType]]


class _Stripe(NamedTuple):
    """Every `step`th row group of a file."""

    path: str
    first: int
    step: int


def scanned(engine: Engine, frame: DataFrame, types: dict[str, pa.DataType]) -> Parts[pa.Table] | None:
    """The frame's columns under those names; None if only Spark can tell what the frame holds."""
    if not is_classic(frame.sparkSession) or any(kind not in _TYPES + _NESTED for kind in types.values()):
        return None
    try:
        if not (found := _plain_scan(frame)):
            return None
        sizes = {path: os.path.getsize(path) for path in found[0]}
        wanted = dict(zip(types, zip(found[1], types.values(), strict=True), strict=True))
        with parquet.ParquetFile(max(sizes, key=sizes.__getitem__)) as largest:
            # Shows that Arrow can read these files: their codec, for one.
            next(_batches(largest, wanted, range(largest.num_row_groups), 1), None)
    except (Py4JError, OSError, ValueError, pa.ArrowException):
        return None
    cores, total = frame.sparkSession.sparkContext.defaultParallelism, sum(sizes.values())
    tasks = cores * -(-total // (cores * _BYTES_A_TASK))
    steps = {path: -(-size * tasks // total) for path, size in sizes.items()}
    stripes = [_Stripe(path, first, step) for path, step in steps.items() for first in range(step)]
    return engine.numbers(min(tasks, len(stripes))).flat_map(partial(_rows, stripes, tasks, wanted))


def _plain_scan(frame: DataFrame) -> tuple[list[str], list[str]] | None:
    """The files, and the name in them of each of the frame's columns."""
    execution = frame._jdf.queryExecution()
    leaves = execution.analyzed().collectLeaves()
    if leaves.size() != 1 or leaves.head().nodeName() != "LogicalRelation":
        return None
    relation = leaves.head().relation()
    if _kind(relation) != "HadoopFsRelation" or relation.fileFormat().getClass().getName() != _FORMAT:
        return None
    options = set(relation.options().keys().mkString(",").lower().split(",")) - {""}
    if relation.sizeInBytes() < limits.SCANNED_BYTES or not options <= _HARMLESS_OPTIONS:
        return None
    plan, settings = execution.optimizedPlan(), frame.sparkSession.conf
    if plan.nodeName() != "Project" or plan.child().nodeName() != "LogicalRelation":
        return None
    made = [plan.projectList().apply(at) for at in range(len(frame.columns))]
    sources = [each.child() if _kind(each) == "Alias" else each for each in made]
    if any(
        _kind(each) != "AttributeReference" or any(map(each.metadata().contains, _COLUMN_NOTES)) for each in sources
    ):
        return None
    names = [each.name() for each in sources]
    is_stored = set(names) <= set(relation.dataSchema().fieldNames()) - set(relation.partitionSchema().fieldNames())
    if not is_stored or any(str(settings.get(name)).lower() == "true" for name in _CHANGE_WHAT_IS_READ):
        return None
    files = relation.inputFiles()
    if len(files) > _MOST_FILES or not files[0].startswith("file:"):
        return None
    places = [urlparse(uri) for uri in files]
    return ([unquote(each.path) for each in places], names) if {each.scheme for each in places} == {"file"} else None


def _kind(node: Any) -> str:
    return str(node.getClass().getSimpleName())


def _rows(stripes: list[_Stripe], tasks: int, wanted: Wanted, task: int) -> Iterator[pa.Table]:
    return runs_of_rows(batch for stripe in stripes[task::tasks] for batch in _of_stripe(stripe, wanted))


def _of_stripe(stripe: _Stripe, wanted: Wanted) -> Iterator[pa.RecordBatch]:
    try:
        with parquet.ParquetFile(stripe.path) as file:
            yield from _batches(file, wanted, range(stripe.first, file.num_row_groups, stripe.step), 65_536)
    except (ValueError, pa.ArrowException) as error:
        raise unreadable(stripe.path, "parquet", error) from None


def _batches(file: parquet.ParquetFile, wanted: Wanted, groups: range, size: int) -> Iterator[pa.RecordBatch]:
    """As in Spark, a name may be in another letter case, and a column that the file lacks is null."""
    spelled = {name.lower(): name for name in file.schema_arrow.names}
    own = {name: spelled.get(stored.lower()) for name, (stored, _) in wanted.items()}
    present = list(dict.fromkeys(filter(None, own.values())))
    if len(spelled) < len(file.schema_arrow.names):
        raise ValueError("two of its columns differ only in letter case")
    for batch in file.iter_batches(size, list(groups), present, use_threads=False) if groups else ():
        columns = [
            _as(batch[own[name]], kind) if own[name] else pa.nulls(len(batch), kind)
            for name, (_, kind) in wanted.items()
        ]
        yield pa.record_batch(columns, list(wanted))


def _as(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """Only whole numbers are widened. Spark refuses other differences between files too."""
    stored = plain_type(values.type)
    is_widened = pa.types.is_integer(stored) and pa.types.is_integer(kind)
    if values.null_count == len(values):
        return pa.nulls(len(values), kind)
    if stored != kind and not is_widened:
        raise ValueError(f"a column has the type {stored}, and {kind} in the table")
    return in_plain_type(values, kind)
