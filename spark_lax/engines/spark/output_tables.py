"""Replacing a set of catalog tables."""

from collections.abc import Mapping, Sequence

from pyspark.sql import DataFrame, SparkSession

from spark_lax.engines.spark.catalog import delta_options, needs_delta, sql_name
from spark_lax.errors import InputError
from spark_lax.wording import cause_of

# No table of a user's ends like this.
_STAGING, _PREVIOUS = "_spark_lax_staging", "_spark_lax_previous"


class OutputTables:
    """Tables named PREFIX_labels, PREFIX_workers and so on. Each is replaced only once it is whole."""

    def __init__(
        self, spark: SparkSession, prefix: str, names: Sequence[str], format: str | None, overwrite: bool
    ) -> None:
        self._spark, self._format = spark, format
        self._prefix = sql_name(prefix).removesuffix("`")
        if format not in (None, "parquet", "orc", "delta"):
            raise InputError(f"Tables cannot be written as {format}. Use parquet, orc or delta, or write to --output.")
        schema = self._prefix.rpartition("`.`")[0]
        if schema and not spark.catalog.databaseExists(f"{schema}`"):
            raise InputError(f"The schema of '{prefix}' does not exist. Create it first.")
        self._can_rename = self._try_out(prefix)
        for name in names:
            if not self._exists(name) and self._exists(name + _PREVIOUS):
                self._move(name + _PREVIOUS, name)
            if self._exists(name) and not overwrite:
                raise InputError(
                    f"The table '{prefix}_{name}' already exists. Choose another name, or pass --overwrite."
                )

    def write(self, tables: Mapping[str, DataFrame]) -> None:
        # All are staged first, so that a failure to compute one replaces none.
        for name, table in tables.items():
            self._save(table, name + _STAGING)
        for name in tables:
            # Replacing a Delta table is atomic, and keeps its history and grants.
            if self._format != "delta" and self._exists(name):
                self._drop(name + _PREVIOUS)
                self._move(name, name + _PREVIOUS)
            self._move(name + _STAGING, name)
            self._drop(name + _PREVIOUS)

    def _try_out(self, prefix: str) -> bool:
        """Makes a table before any work is done, to learn the catalog's default format and whether it can rename."""
        trial, renamed = "trial" + _STAGING, "trial" + _PREVIOUS
        try:
            self._save(self._spark.range(0), trial)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"Cannot create tables named '{prefix}_*' ({cause_of(error)}). Check your rights and --output-format."
            ) from None
        try:
            described = self._spark.sql(f"DESCRIBE TABLE EXTENDED {self._named(trial)}")
            for row in described.where("col_name = 'Provider'").take(1):
                self._format = row["data_type"].lower()
            if self._format == "delta":
                return False
            self._drop(renamed)
            self._rename(trial, renamed)
        except Exception:  # Glue, for one, cannot.
            return False
        finally:
            self._drop(trial)
        self._drop(renamed)
        return True

    def _move(self, old: str, new: str) -> None:
        if self._can_rename:
            self._rename(old, new)
        else:
            self._save(self._spark.table(self._named(old)), new)
            self._drop(old)

    def _save(self, table: DataFrame, name: str) -> None:
        options = {"overwriteSchema": "true", **delta_options(table)} if self._format == "delta" else {}
        writer = table.write.format(self._format) if self._format else table.write
        with needs_delta():
            writer.mode("overwrite").options(**options).saveAsTable(self._named(name))

    def _named(self, name: str) -> str:
        return f"{self._prefix}_{name}`"

    def _exists(self, name: str) -> bool:
        return self._spark.catalog.tableExists(self._named(name))

    def _rename(self, old: str, new: str) -> None:
        self._spark.sql(f"ALTER TABLE {self._named(old)} RENAME TO {self._named(new)}")

    def _drop(self, name: str) -> None:
        self._spark.sql(f"DROP TABLE IF EXISTS {self._named(name)}")
