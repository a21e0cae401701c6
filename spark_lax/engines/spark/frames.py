"""Spark DataFrames as tables, and back."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type

from spark_lax.core.chunks import runs_of_rows
from spark_lax.engines.base import Engine, Parts, Table
from spark_lax.engines.memory.arrow_frames import in_plain_type
from spark_lax.engines.spark.catalog import quoted
from spark_lax.engines.spark.parquet_scan import plan_direct_scan
from spark_lax.engines.spark.parts import SparkParts
from spark_lax.engines.spark.python_worker import Batches
from spark_lax.engines.spark.scan_plan import count_reads_rows
from spark_lax.engines.tables import Derived
from spark_lax.steps import log
from spark_lax.votes.columns import Column, plain_type
from spark_lax.votes.names import distinct_names

# Stands for a type that no rule can use. Such a column can still be carried along.
_OPAQUE = pa.struct([])
_BYTES_PER_BATCH = 16_000_000


class SparkTable(Table):
    def __init__(self, engine: Engine, frame: DataFrame) -> None:
        self.engine = engine
        fields = frame.schema.fields
        self._fields = dict(zip(distinct_names([field.name for field in fields]), fields, strict=True))
        self.frame = frame if list(self._fields) == frame.columns else frame.toDF(*self._fields)
        self._last_explanation: str | None = None

    @property
    def names(self) -> list[str]:
        return list(self._fields)

    def column(self, name: str) -> Column:
        return column_of(name, self._fields[name])

    def parts(self, names: Sequence[str]) -> Parts[pa.Table]:
        # `mapInArrow` cannot take a column with a dot in its name.
        chosen = self.frame.select(*(F.col(quoted(name)).alias(f"c{at}") for at, name in enumerate(names)))
        types = {name: self.column(name).type for name in names}
        scan = plan_direct_scan(self.engine, chosen, types)
        if scan.explanation and scan.explanation != self._last_explanation:
            log.info(scan.explanation)
            self._last_explanation = scan.explanation
        return scan.parts or SparkParts(chosen, partial(_as_rows, types))

    def count(self) -> int:
        return self.frame.count()

    @property
    def is_costly_to_count(self) -> bool:
        return count_reads_rows(self.frame)

    def origin(self, name: str) -> tuple[Table, str]:
        return self, name


def column_of(name: str, field: T.StructField) -> Column:
    try:
        is_instant = isinstance(field.dataType, T.TimestampType)
        kind = pa.timestamp("us", "UTC") if is_instant else plain_type(to_arrow_type(field.dataType))
    except (TypeError, AssertionError):  # Spark 4.2 asserts that a nested timestamp is given a zone.
        kind = _OPAQUE
    return Column(name, kind, field.dataType, field.metadata or {})


def spark_type(column: Column) -> T.DataType:
    if isinstance(column.native, T.DataType) and not column.is_text:
        return column.native
    return from_arrow_type(column.type, prefer_timestamp_ntz=True)


def as_frame(table: Table) -> DataFrame:
    if (native := native_frame(table)) is not None:
        return native
    parts = table.parts(table.names)
    columns = table.columns
    fields = [
        T.StructField(f"c{at}", spark_type(column), metadata=dict(column.notes)) for at, column in enumerate(columns)
    ]
    batches = parts.flat_map(_as_batches)
    assert isinstance(batches, SparkParts)
    # One call for all columns: an alias for each would take 3 ms a column.
    return batches.rows(T.StructType(fields)).toDF(*(column.name for column in columns))


def native_frame(table: Table) -> DataFrame | None:
    """The table without a trip to Python, if it only renames or leaves out columns of a DataFrame."""
    if isinstance(table, SparkTable):
        return table.frame
    if not isinstance(table, Derived) or table.change or (source := native_frame(table.source)) is None:
        return None
    return _named(source, list(map(str, table.layout.values())), table.columns)


def _named(frame: DataFrame, names: list[str], columns: list[Column]) -> DataFrame:
    pairs = zip(names, columns, strict=True)
    return frame.select(*(F.col(quoted(old)).alias(new.name, metadata=dict(new.notes)) for old, new in pairs))


def _as_rows(types: dict[str, pa.DataType], batches: Batches) -> Iterator[pa.Table]:
    for rows in runs_of_rows(batches):
        columns = {}
        for (name, data_type), values in zip(types.items(), rows.columns, strict=True):
            columns[name] = values if _is_only_carried(data_type) else in_plain_type(values, data_type)
        yield pa.table(columns)


def _is_only_carried(data_type: pa.DataType) -> bool:
    """Whether values of this type are passed on as Spark lays them out."""
    is_flat_list = pa.types.is_list(data_type) and not pa.types.is_nested(data_type.value_type)
    return bool(pa.types.is_nested(data_type) and not pa.types.is_map(data_type) and not is_flat_list)


def _as_batches(rows: pa.Table) -> list[pa.RecordBatch]:
    rows = rows.rename_columns([f"c{at}" for at in range(rows.num_columns)]).combine_chunks()
    rows_per_batch = max(len(rows) * _BYTES_PER_BATCH // max(rows.nbytes, 1), 1)
    return [batch for batch in rows.to_batches(rows_per_batch) if len(batch)]
