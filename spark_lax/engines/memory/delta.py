"""Delta tables without Java, through the `deltalake` package."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import pyarrow as pa

from spark_lax.core.chunks import runs_of_rows
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import Location, unreadable
from spark_lax.engines.memory import capacity
from spark_lax.engines.memory.arrow_frames import in_plain_type
from spark_lax.engines.memory.parts import MemoryParts
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column, plain_type


def deltalake() -> ModuleType:
    try:
        import deltalake as package
    except ImportError:
        raise InputError(
            "Delta Lake needs Spark, or the deltalake package. Run: pip install 'spark-lax[delta]'; "
            "or pass --engine spark or, in Python, give a session first."
        ) from None
    return package


def delta_uri(folder: Location) -> str:
    return str(folder).replace("s3a://", "s3://", 1)


@contextmanager
def reading_delta(folder: Location) -> Iterator[None]:
    try:
        yield
    except (deltalake().exceptions.DeltaError, pa.ArrowException, OSError) as error:
        raise unreadable(folder, "delta", error) from None


def open_delta(folder: Location, version: int | None = None) -> Any:
    with reading_delta(folder):
        return deltalake().DeltaTable(delta_uri(folder), version=version)


def read_delta(engine: Engine, folder: Location, version: int | None = None) -> Table:
    """Its columns are read when they are asked for, and all from the same version."""
    table = open_delta(folder, version)
    with reading_delta(folder):
        files = [engine.locate(file) for file in table.file_uris()]
    # A file that is gone is reported when it is read.
    capacity.require_room([file for file in files if file.exists()], "parquet")
    columns = [Column(field.name, plain_type(field.type)) for field in pa.schema(table.schema().to_arrow())]

    def read_runs(names: Sequence[str]) -> Iterator[pa.Table]:
        with reading_delta(folder):
            for run in runs_of_rows(pa.RecordBatchReader.from_stream(table.scan(columns=list(names)))):
                yield in_plain_types(run, table)

    return Computed(engine, columns, lambda names: MemoryParts.of([names]).flat_map(read_runs))


def in_plain_types(rows: pa.Table, table: Any) -> pa.Table:
    """The package reads text as views, also within lists and structs, on which few functions of Arrow work."""
    declared = {field.name: field.type for field in pa.schema(table.schema().to_arrow())}
    columns = {}
    for field in rows.schema:
        values = rows[field.name].cast(declared.get(field.name, field.type))
        columns[field.name] = in_plain_type(values, plain_type(values.type))
    return pa.table(columns)


def in_delta_types(rows: pa.Table) -> pa.Table:
    """Delta has no unsigned integers, no times finer than a microsecond, and no column without a type."""
    wider = {"uint8": pa.int16(), "uint16": pa.int32(), "uint32": pa.int64(), "uint64": pa.decimal128(20, 0)}
    wider["null"] = pa.string()
    fields = []
    for field in rows.schema:
        if pa.types.is_timestamp(field.type):
            fields.append(field.with_type(pa.timestamp("us", "UTC" if field.type.tz else None)))
        else:
            fields.append(field.with_type(wider.get(str(field.type), field.type)))
    return rows.cast(pa.schema(fields), safe=False)


def write_delta(rows: pa.Table, folder: Location) -> None:
    deltalake().write_deltalake(delta_uri(folder), in_delta_types(rows))
