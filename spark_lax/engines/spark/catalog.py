"""Catalog tables: quoting their names, and replacing a set of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from pyspark.sql import DataFrame, SparkSession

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


class OutputTables:
    """Tables named PREFIX_labels, PREFIX_workers and so on. Each is replaced only once it is whole."""

    def __init__(self, spark: SparkSession, prefix: str, names: Sequence[str], format: str, overwrite: bool) -> None:
        self._spark, self._format = spark, format
        self._prefix = sql_name(prefix).removesuffix("`")
        if format not in ("parquet", "orc", "delta"):
            raise InputError(f"Tables cannot be written as {format}. Use parquet, orc or delta, or write to --output.")
        schema = self._prefix.rpartition("`.`")[0]
        if schema and not spark.catalog.databaseExists(f"{schema}`"):
            raise InputError(f"The schema of '{prefix}' does not exist. Create it first.")
        for name in names:
            if self._exists(f"{name}_previous") and not self._exists(name):
                self._rename(f"{name}_previous", name)
            if self._exists(name) and not overwrite:
                raise InputError(
                    f"The table '{prefix}_{name}' already exists. Choose another name, or pass --overwrite."
                )

    def write(self, tables: Mapping[str, DataFrame]) -> None:
        # All are staged first, so that a failure to compute one replaces none.
        for name, table in tables.items():
            self._save(table, f"{name}_staging")
        for name in tables:
            if self._format == "delta":  # Replacing is atomic there, and keeps the table's history and grants.
                self._save(self._spark.table(self._named(f"{name}_staging")), name)
            else:
                self._drop(f"{name}_previous")
                if self._exists(name):
                    self._rename(name, f"{name}_previous")
                self._rename(f"{name}_staging", name)
            self._drop(f"{name}_staging")
            self._drop(f"{name}_previous")

    def _save(self, table: DataFrame, name: str) -> None:
        options = {"overwriteSchema": "true", **delta_options(table)} if self._format == "delta" else {}
        with needs_delta():
            table.write.format(self._format).mode("overwrite").options(**options).saveAsTable(self._named(name))

    def _named(self, name: str) -> str:
        return f"{self._prefix}_{name}`"

    def _exists(self, name: str) -> bool:
        return self._spark.catalog.tableExists(self._named(name))

    def _rename(self, old: str, new: str) -> None:
        self._spark.sql(f"ALTER TABLE {self._named(old)} RENAME TO {self._named(new)}")

    def _drop(self, name: str) -> None:
        self._spark.sql(f"DROP TABLE IF EXISTS {self._named(name)}")
