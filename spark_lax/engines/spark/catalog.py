"""Catalog tables: their names and formats, and what Delta and Iceberg need."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from pyspark.sql import DataFrame, SparkSession

from spark_lax.engines.table_names import is_table_name, name_parts
from spark_lax.errors import InputError

_SIGNS_OF_NO_FORMAT = ("DATA_SOURCE_NOT_FOUND", "DELTA_CONFIGURE_SPARK_SESSION", "Failed to find the data source")
_TITLES = {"delta": "Delta Lake", "iceberg": "Iceberg"}


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def sql_name(name: str) -> str:
    if not is_table_name(name):
        raise InputError(f"'{name}' is not the name of a table. Write it as schema.table, with odd parts in backticks.")
    return ".".join(part if part.startswith("`") else quoted(part) for part in name_parts(name))


def table_details(spark: SparkSession, table: str) -> dict[str, str]:
    """What the catalog says of a table, such as its `Provider` and `Location`. `table` is a name in SQL."""
    rows = spark.sql(f"DESCRIBE TABLE EXTENDED {table}").collect()
    # The table's columns come first, so one that is called Provider does not win.
    return {row["col_name"]: row["data_type"] for row in rows}


def provider_of(spark: SparkSession, table: str) -> str:
    """The table's format in lower case, such as "delta", "iceberg" or "parquet". A view has none."""
    return table_details(spark, table).get("Provider", "").lower()


@contextmanager
def needs_format(format: str | None) -> Iterator[None]:
    """Turns Spark's failure to find a table format into a message that says how to add it."""
    try:
        yield
    except Exception as error:
        if not any(sign in str(error) for sign in _SIGNS_OF_NO_FORMAT):
            raise
        missing = format if format in _TITLES else "iceberg" if "iceberg" in str(error).lower() else "delta"
        raise InputError(
            f"This Spark session has no {_TITLES[missing]}. Start it with the properties in conf/spark-{missing}.conf."
        ) from None


def needs_delta() -> AbstractContextManager[None]:
    return needs_format("delta")


def needs_mapping(names: Sequence[str]) -> bool:
    """Delta takes spaces and some punctuation in column names only with column mapping."""
    return any(re.search(r"[ ,;{}()\n\t=]", name) for name in names)


def delta_options(table: DataFrame) -> dict[str, str]:
    return {"delta.columnMapping.mode": "name"} if needs_mapping(table.columns) else {}
