"""An output folder or a set of tables that a failed or killed run leaves whole."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pyspark.sql import DataFrame, SparkSession

from spark_lax.engine.files import Location, locate
from spark_lax.engine.tables import needs_delta, sql_name
from spark_lax.errors import InputError
from spark_lax.io.writing import delta_options

SUMMARY = "summary.json"
TABLES = ("labels", "workers", "rejected", "confusion", "review")
# The summary is the first to go and the last to come, so a folder that has one is whole.
_OURS = (SUMMARY, *TABLES, "model", "rule.json", "report.html")
_STAGING, _PREVIOUS = "_staging-", "_previous"


class OutputFolder:
    """Everything is written beside the old output, and only then moved into its place."""

    def __init__(self, spark: SparkSession, path: str, overwrite: bool) -> None:
        self.root = locate(spark, path)
        if self.root.exists() and not self.root.is_folder():
            raise InputError(f"The output '{path}' is a file. Name a folder.")
        self._recover()
        present = [name for name in self.root.names() if not name.startswith((_STAGING, "."))]
        if present and not overwrite:
            raise InputError(f"The output '{path}' already exists. Choose another folder, or pass --overwrite.")
        if SUMMARY not in present and (foreign := [name for name in present if name in _OURS]):
            raise InputError(
                f"'{self.root / foreign[0]}' was not written by spark-lax. Move it, or choose another folder."
            )

    @contextmanager
    def replacing(self) -> Iterator[Location]:
        """Yields the folder to write to. It must get a summary."""
        staging = self.root / f"{_STAGING}{uuid.uuid4().hex[:12]}"
        try:
            (staging / ".started").write_text("")
        except OSError as error:
            raise InputError(f"Cannot write to '{self.root}' ({error}). Choose another folder.") from None
        try:
            yield staging
            self._swap(staging)
        finally:
            self._recover()
            staging.delete()
            if not self.root.names():
                self.root.delete()
        for name in self.root.names():
            if name.startswith(_STAGING):
                (self.root / name).delete()

    def _swap(self, staging: Location) -> None:
        previous, old = self.root / _PREVIOUS, [name for name in _OURS if (self.root / name).exists()]
        (previous / "entries.json").write_json(old)
        for name in old:
            (self.root / name).move_to(previous / name)
        for name in reversed(_OURS):
            if (staging / name).exists():
                (staging / name).move_to(self.root / name)

    def _recover(self) -> None:
        """Puts the old output back if a swap was cut short, and otherwise drops it."""
        previous = self.root / _PREVIOUS
        if (previous / "entries.json").exists() and not (self.root / SUMMARY).exists():
            old = (previous / "entries.json").read_json()
            for name in reversed(_OURS):
                if name not in old or (previous / name).exists():
                    (self.root / name).delete()
                if (previous / name).exists():
                    (previous / name).move_to(self.root / name)
        previous.delete()


class OutputTables:
    """Tables named PREFIX_labels, PREFIX_workers and so on. Each is replaced only once it is whole."""

    def __init__(self, spark: SparkSession, prefix: str, format: str, overwrite: bool) -> None:
        self._spark, self._format = spark, format
        self._prefix = sql_name(prefix).removesuffix("`")
        if format not in ("parquet", "orc", "delta"):
            raise InputError(f"Tables cannot be written as {format}. Use parquet, orc or delta, or write to --output.")
        schema = self._prefix.rpartition("`.`")[0]
        if schema and not spark.catalog.databaseExists(f"{schema}`"):
            raise InputError(f"The schema of '{prefix}' does not exist. Create it first.")
        for name in TABLES:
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
