"""Catalog tables: their names, and what Delta needs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pyspark.sql import DataFrame

from spark_lax.engines.table_names import is_table_name, name_parts
from spark_lax.errors import InputError

_NO_DELTA = ("DATA_SOURCE_NOT_FOUND", "DELTA_CONFIGURE_SPARK_SESSION", "Failed to find the data source")


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def sql_name(name: str) -> str:
    if not is_table_name(name):
        raise InputError(f"'{name}' is not the name of a table. Write it as schema.table, with odd parts in backticks.")
    return ".".join(part if part.startswith("`") else quoted(part) for part in name_parts(name))


@contextmanager
def needs_delta() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if any(sign in str(error) for sign in _NO_DELTA):
            raise InputError(
                "This Spark session has no Delta Lake. Start it with the properties in conf/spark-delta.conf."
            ) from None
        raise


def needs_mapping(names: Sequence[str]) -> bool:
    """Delta takes spaces and some punctuation in column names only with column mapping."""
    return any(re.search(r"[ ,;{}()\n\t=]", name) for name in names)


def delta_options(table: DataFrame) -> dict[str, str]:
    return {"delta.columnMapping.mode": "name"} if needs_mapping(table.columns) else {}
