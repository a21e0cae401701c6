"""On a mounted path, Python workers write their parts as Parquet themselves, which spares the JVM every row."""

import os
import uuid
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import SparkSession

from spark_lax.engines.base import Table
from spark_lax.engines.checksums import write_checksums
from spark_lax.engines.files import Location
from spark_lax.engines.spark.scan_plan import PLAIN_TYPES, direct_parquet_is_on
from spark_lax.engines.spark.shared_paths import not_shared

_DRAFT_SUFFIX = ".tmp"
_ENCRYPTION = "parquet.crypto.factory.class"


class _Draft(NamedTuple):
    """A file that a task wrote. Its name starts with an underscore, so Spark does not read it yet."""

    name: str
    rows: int


def workers_can_write(spark: SparkSession, table: Table, folder: Location) -> bool:
    """Whether their files would give a reader just what Spark's own would."""
    if not direct_parquet_is_on(spark) or not folder.uri.startswith("file:"):
        return False
    is_encrypted = spark._jsparkSession.sessionState().newHadoopConf().get(_ENCRYPTION) is not None
    return not is_encrypted and all(column.type in PLAIN_TYPES for column in table.columns)


def write_by_workers(table: Table, folder: Location) -> int:
    """Returns the number of rows that the tasks were given.

    A task may run twice, so only the drafts of the attempts that Spark accepted become part files.
    """
    schema = pa.schema((column.name, column.type) for column in table.columns)
    path = folder.in_arrow[1]
    (folder / "_SUCCESS").write_text("")
    drafts = table.parts(table.names).map_partitions(partial(_write_task, path, schema)).reduce(_concatenate)
    if not drafts:
        drafts = [_write_draft(path, schema, iter([]))]
    for number, draft in enumerate(drafts):
        name = f"part-{number:05}.parquet"
        (folder / f".{draft.name}.crc").move_to(folder / f".{name}.crc")
        (folder / draft.name).move_to(folder / name)
    for name in folder.names():
        if _DRAFT_SUFFIX in name:
            (folder / name).delete()
    return sum(draft.rows for draft in drafts)


def _write_task(path: str, schema: pa.Schema, parts: Iterator[pa.Table]) -> list[list[_Draft]]:
    with_rows = filter(len, parts)
    first = next(with_rows, None)
    if first is None:
        return []
    if not os.path.exists(f"{path}/_SUCCESS"):
        raise not_shared(path, "folder")
    return [[_write_draft(path, schema, chain([first], with_rows))]]


def _write_draft(path: str, schema: pa.Schema, parts: Iterator[pa.Table]) -> _Draft:
    name = f"_{uuid.uuid4().hex}{_DRAFT_SUFFIX}"
    count = 0
    with parquet.ParquetWriter(f"{path}/{name}", schema, store_schema=False) as writer:
        for rows in parts:
            writer.write_table(rows.cast(schema))
            count += len(rows)
    write_checksums(f"{path}/{name}")
    return _Draft(name, count)


def _concatenate(lists: list[list[_Draft]]) -> list[_Draft]:
    return list(chain.from_iterable(lists))
