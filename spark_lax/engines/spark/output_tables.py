"""Replacing a set of catalog tables."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_lax.engines.spark.catalog import delta_options, needs_format, provider_of, sql_name, table_details
from spark_lax.engines.spark.engine import SparkEngine
from spark_lax.engines.spark.session import is_classic
from spark_lax.engines.spark.shared_paths import not_shared
from spark_lax.engines.table_names import name_parts
from spark_lax.errors import InputError, WriteError
from spark_lax.wording import cause_of, counted

# No table of a user's ends like this.
_STAGING = "_spark_lax_staging"
_PREVIOUS = "_spark_lax_previous"
# These formats replace a table's rows in one commit, and keep its history, properties and grants.
_VERSIONED = ("delta", "iceberg")
_FORMATS = ("parquet", "orc", *_VERSIONED)
_TRIAL_ROWS = 2


class OutputTables:
    """Tables named PREFIX_labels, PREFIX_workers and so on. None is replaced until all are written and counted."""

    def __init__(
        self, spark: SparkSession, prefix: str, names: Sequence[str], format: str | None, overwrite: bool
    ) -> None:
        """Finds out, before any work is done, whether the tables can be written."""
        if format not in (None, *_FORMATS):
            raise InputError(
                f"Tables cannot be written as {format}. Use parquet, orc, delta or iceberg, or write to --output."
            )
        self._spark = spark
        self._engine = SparkEngine(spark)
        self._prefix = prefix
        self._format = format
        self._keeps_formats = format is None
        self._check_schema()
        self._can_rename = self._try_out()
        for name in names:
            if not self._exists(name) and self._exists(name + _PREVIOUS):
                self._move(name + _PREVIOUS, name)  # An earlier run was killed between its two moves.
            if self._exists(name) and not overwrite:
                raise InputError(
                    f"The table '{prefix}_{name}' already exists. Choose another name, or pass --overwrite."
                )

    def write(self, tables: Mapping[str, DataFrame]) -> None:
        try:
            for name, table in tables.items():
                self._stage(table, name)
            for name in tables:
                self._put_in_place(name)
        finally:
            for name in tables:
                self._drop(name + _STAGING)

    def _stage(self, table: DataFrame, name: str) -> None:
        expected_rows = self._engine.table(table, name).count()
        self._drop(name + _STAGING)
        self._save(table, name + _STAGING)
        self._require_rows(name + _STAGING, expected_rows)

    def _put_in_place(self, name: str) -> None:
        if not self._exists(name):
            self._move(name + _STAGING, name)
            return
        old_format = provider_of(self._spark, self._sql_name(name))
        if old_format in _VERSIONED and (self._keeps_formats or old_format == self._format):
            self._replace_rows(name, old_format)
            return
        self._drop(name + _PREVIOUS)
        self._move(name, name + _PREVIOUS)
        self._move(name + _STAGING, name)
        self._drop(name + _PREVIOUS)

    def _replace_rows(self, name: str, format: str) -> None:
        staged = self._table(name + _STAGING)
        writer = staged.writeTo(self._sql_name(name))
        if staged.dtypes == self._table(name).dtypes:
            writer.overwrite(F.lit(True))
        elif format == "iceberg":
            writer.using(format).replace()
        else:
            self._save(staged, name, format)

    def _check_schema(self) -> None:
        schema = ".".join(name_parts(sql_name(self._prefix))[:-1])
        if schema and not self._spark.catalog.databaseExists(schema):
            raise InputError(f"The schema of '{self._prefix}' does not exist. Create it first.")
        catalog = self._spark.catalog
        with suppress(PySparkException):  # Not every catalog tells where a schema lies.
            self._require_shared(catalog.getDatabase(schema or catalog.currentDatabase()).locationUri)

    def _require_shared(self, location: str | None) -> None:
        """A Connect client need not see the warehouse, so there the trial table has to show it."""
        if location and location.startswith(("file:", "/")) and is_classic(self._spark):
            self._engine.require_shared(self._engine.locate(unquote(location)), "warehouse")

    def _try_out(self) -> bool:
        """Makes a small table, to learn the catalog's format. Returns whether tables can be moved by renaming them."""
        trial = "trial" + _STAGING
        try:
            self._save(self._spark.range(_TRIAL_ROWS, numPartitions=_TRIAL_ROWS), trial)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"Cannot create tables named '{self._prefix}_*' ({cause_of(error)}). "
                "Check your rights and --output-format."
            ) from None
        try:
            details = table_details(self._spark, self._sql_name(trial))
            self._format = details.get("Provider", "").lower() or self._format
            if self._table(trial).count() != _TRIAL_ROWS:
                raise not_shared(details.get("Location", self._prefix), "warehouse")
            # A renamed Iceberg table would keep the folder of the staging table, and share it with the next one.
            return self._format not in _VERSIONED and self._renames(trial)
        finally:
            self._drop(trial)

    def _renames(self, trial: str) -> bool:
        renamed = "trial" + _PREVIOUS
        self._drop(renamed)
        try:
            self._rename(trial, renamed)
        except Exception:  # Glue, for one, cannot.
            return False
        self._drop(renamed)
        return True

    def _move(self, old: str, new: str) -> None:
        if self._can_rename:
            self._rename(old, new)
            return
        table = self._table(old)
        try:
            self._save(table, new)
            self._require_rows(new, table.count())
        except Exception:
            self._drop(new)
            raise
        self._drop(old)

    def _save(self, table: DataFrame, name: str, format: str | None = None) -> None:
        format = format or self._format
        writer = table.write.mode("overwrite")
        if format:
            writer = writer.format(format)
        if format == "delta":
            writer = writer.options(overwriteSchema="true", **delta_options(table))
        with needs_format(format):
            writer.saveAsTable(self._sql_name(name))

    def _require_rows(self, name: str, expected_rows: int) -> None:
        written_rows = self._table(name).count()
        if written_rows != expected_rows:
            raise WriteError(
                f"The table '{self._prefix}_{name}' should hold {counted(expected_rows, 'row')}, and holds "
                f"{written_rows:,} after Spark wrote it. Check that every executor sees the warehouse, "
                "and that the source does not change during a run."
            )

    def _sql_name(self, name: str) -> str:
        return f"{sql_name(self._prefix).removesuffix('`')}_{name}`"

    def _table(self, name: str) -> DataFrame:
        return self._spark.table(self._sql_name(name))

    def _exists(self, name: str) -> bool:
        return self._spark.catalog.tableExists(self._sql_name(name))

    def _rename(self, old: str, new: str) -> None:
        self._spark.sql(f"ALTER TABLE {self._sql_name(old)} RENAME TO {self._sql_name(new)}")

    def _drop(self, name: str) -> None:
        if not self._exists(name):
            return
        # Iceberg leaves the files of a dropped table behind, unless it is told to purge them.
        is_iceberg = provider_of(self._spark, self._sql_name(name)) == "iceberg"
        self._spark.sql(f"DROP TABLE IF EXISTS {self._sql_name(name)}{' PURGE' if is_iceberg else ''}")
