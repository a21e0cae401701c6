"""On a mounted path, Python workers write their parts as Parquet themselves, which spares the JVM every row."""

import os
import uuid
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from pyarrow import parquet

from spark_lax.engines.base import Table
from spark_lax.engines.files import Location


def write_by_workers(table: Table, folder: Location) -> None:
    """A task may run twice, so only the files of the runs that Spark counted are kept."""
    schema, path = pa.schema((column.name, column.type) for column in table.columns), folder.in_arrow[1]
    (folder / "_SUCCESS").write_text("")
    write = partial(_written, path, schema)
    names = table.parts(table.names).through(write).total(_joined) or write(iter([schema.empty_table()]), True)[0]
    for at, name in enumerate(names):
        os.rename(f"{path}/{name}", f"{path}/part-{at:05}.parquet")
    for name in folder.names():
        if name.endswith(".tmp"):
            (folder / name).delete()


def _written(path: str, schema: pa.Schema, parts: Iterator[pa.Table], even_empty: bool = False) -> list[list[str]]:
    """Spark reads no file whose name starts with an underscore."""
    name, writer = f"_{uuid.uuid4().hex}.tmp", None
    for rows in (each for each in parts if len(each) or even_empty):
        writer = writer or parquet.ParquetWriter(f"{path}/{name}", schema, store_schema=False)
        writer.write_table(rows.cast(schema))
    if not writer:
        return []
    writer.close()
    return [[name]]


def _joined(names: list[list[str]]) -> list[str]:
    return [name for some in names for name in some]
