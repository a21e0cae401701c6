"""Writing to Delta and Iceberg tables through Spark, by MERGE."""

import uuid
from collections.abc import Mapping
from functools import cached_property, reduce
from operator import and_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import require_writable
from spark_lax.engines.spark.catalog import delta_options, needs_format, provider_of, quoted, sql_name
from spark_lax.engines.spark.engine import SparkEngine
from spark_lax.engines.spark.expressions import column
from spark_lax.engines.spark.frames import as_frame
from spark_lax.engines.table_names import is_table_name
from spark_lax.errors import InputError
from spark_lax.store.summaries import PublishSummary
from spark_lax.store.warehouse.protocols import OWNER, Merge, PublishOptions, TableVersion, is_safe_in_sql
from spark_lax.wording import cause_of

_DELETION_VECTORS = "delta.enableDeletionVectors"
# Marks the rows of a MERGE's source that must go.
_GONE = "lax_gone"


class SparkTarget:
    """See `TargetTable`."""

    def __init__(self, engine: Engine, target: str, options: PublishOptions) -> None:
        assert isinstance(engine, SparkEngine)
        if "${" in target:
            raise InputError(f"Spark would take part of '{target}' for a variable. Choose a name without ${{.")
        self._engine = engine
        self._spark = engine.session
        self._target = target
        self._options = options
        self._folder = None if is_table_name(target) else engine.locate(target)
        if self._folder and options.format == "iceberg":
            raise InputError(f"An Iceberg table needs a catalog, and '{target}' is a path. Give catalog.schema.table.")
        self.name = f"delta.{quoted(self._folder.uri)}" if self._folder else sql_name(target)

    def exists(self) -> bool:
        return bool(self._folder.names()) if self._folder else self._engine.has_table(self._target)

    def owner(self) -> str | None:
        if self._folder and not (self._folder / "_delta_log").exists():
            return None
        return self._properties.get(OWNER)

    @cached_property
    def _properties(self) -> dict[str, str]:
        with needs_format("delta"):
            return {row["key"]: row["value"] for row in self._spark.sql(f"SHOW TBLPROPERTIES {self.name}").collect()}

    @cached_property
    def _format(self) -> str:
        return "delta" if self._folder else provider_of(self._spark, self.name)

    def check_writable(self) -> None:
        try:
            if self.exists():
                if self._folder:
                    require_writable(self._folder)
                else:
                    self._spark.sql(f"DELETE FROM {self.name} WHERE false")
            elif self._folder:
                self._try_out_folder()
            else:
                self._try_out_catalog()
        except InputError:
            raise
        except Exception as error:
            raise self._unwritable(error) from None

    def _try_out_folder(self) -> None:
        assert self._folder
        self._engine.require_shared(self._folder, "table")
        trial = self._folder / f"_trial-{uuid.uuid4().hex}"
        try:
            with needs_format("delta"):
                self._spark.range(0).write.format("delta").save(trial.uri)
        finally:
            trial.delete()
            self._folder.delete_if_empty()

    def _try_out_catalog(self) -> None:
        trial = f"{self.name[:-1]}_spark_lax_trial_{uuid.uuid4().hex[:8]}`"
        format = self._create(trial, self._spark.range(0), {})
        self._spark.sql(f"DROP TABLE {trial} PURGE" if format == "iceberg" else f"DROP TABLE {trial}")

    def create(self, rows: Table, owner: str, comment: str, column_comments: Mapping[str, str]) -> None:
        fields = [_with_comment(field, column_comments) for field in as_frame(rows).schema]
        self._create(
            self.name, self._spark.createDataFrame([], T.StructType(fields)), {OWNER: owner, "comment": comment}
        )

    def _create(self, name: str, empty: DataFrame, properties: dict[str, str]) -> str:
        """Returns the format. Unless one was asked for, that is the first which the catalog takes."""
        formats: list[str] = ["delta"] if self._folder else ["delta", "iceberg"]
        failures = []
        for format in [self._options.format] if self._options.format else formats:
            writer = empty.writeTo(name).using(format)
            for key, value in (properties | self._properties_for(format, empty)).items():
                writer = writer.tableProperty(key, value)
            try:
                with needs_format(format):
                    writer.create()
                return format
            except Exception as error:
                failures.append(error)
        # That a session lacks one format says less than why the other failed.
        failure = next((error for error in reversed(failures) if not isinstance(error, InputError)), failures[0])
        raise failure if isinstance(failure, InputError) else self._unwritable(failure)

    def _properties_for(self, format: str, rows: DataFrame) -> dict[str, str]:
        if format != "delta":
            return {}
        # With deletion vectors, a changed row does not make Delta write its whole file again.
        return delta_options(rows) | {_DELETION_VECTORS: str(self._options.deletion_vectors is not False).lower()}

    def _unwritable(self, error: Exception) -> InputError:
        return InputError(
            f"Cannot write to the table '{self._target}' ({cause_of(error)}). "
            "Check its catalog and schema, and your rights."
        )

    def align(self, rows: Table, column_comments: Mapping[str, str]) -> None:
        present = self._spark.table(self.name).columns
        # Only our own columns come later, such as `gold`, so these names and comments are safe in SQL.
        for field in as_frame(rows).schema:
            if field.name not in present:
                comment = column_comments.get(field.name, "").replace("'", "\\'")
                definition = f"{quoted(field.name)} {field.dataType.simpleString()} COMMENT '{comment}'"
                self._spark.sql(f"ALTER TABLE {self.name} ADD COLUMNS ({definition})")
        if self._options.deletion_vectors is not None and self._format == "delta":
            wanted = str(self._options.deletion_vectors).lower()
            if self._properties.get(_DELETION_VECTORS, "false") != wanted:
                self._spark.sql(f"ALTER TABLE {self.name} SET TBLPROPERTIES ('{_DELETION_VECTORS}' = '{wanted}')")

    def version(self) -> TableVersion:
        if self._format == "delta":
            history = self._spark.sql(f"DESCRIBE HISTORY {self.name} LIMIT 1")
            versions = history.select("version", F.col("version") - 1, F.unix_millis("timestamp"))
        else:
            main = self._spark.table(f"{self.name}.refs").where("name = 'main'").select("snapshot_id")
            snapshots = self._spark.table(f"{self.name}.snapshots").join(main, "snapshot_id")
            versions = snapshots.select("snapshot_id", "parent_id", F.unix_millis("committed_at"))
        rows = versions.take(1)
        return TableVersion(*rows[0]) if rows else TableVersion(None, None, None)

    def read(self) -> Table:
        snapshot = self.version().id if self._format == "iceberg" else None
        if snapshot is None:
            return self._engine.table(self._spark.table(self.name), "table")
        # Spark 4.1 cannot plan a MERGE from a temporary view that reads an Iceberg table at no fixed version.
        return self._engine.table(self._spark.sql(f"SELECT * FROM {self.name} VERSION AS OF {snapshot}"), "table")

    def merge(self, merge: Merge) -> PublishSummary:
        old = self._spark.table(self.name)
        new = as_frame(merge.rows).withColumn(_GONE, F.lit(False))
        if merge.removed is not None:
            new = new.unionByName(as_frame(merge.removed).withColumn(_GONE, F.lit(True)), allowMissingColumns=True)
        # The table keeps a column that the rows have lost, as `gold` is lost by a rollback.
        new = new.select(
            *(
                column(field.name) if field.name in new.columns else F.lit(None).cast(field.dataType).alias(field.name)
                for field in old.schema
            ),
            _GONE,
        )
        uses_sql = all(map(is_safe_in_sql, old.columns))
        if uses_sql and self._format == "delta":
            counts = self._merge_by_sql(new, merge).take(1)[0]
            return PublishSummary(
                inserted=counts["num_inserted_rows"],
                updated=counts["num_updated_rows"],
                deleted=counts["num_deleted_rows"],
            )
        summary = _count_changes(old, new, merge)
        if any(summary.values()):
            if uses_sql:
                self._merge_by_sql(new, merge)
            else:
                _rows_after(old, new, merge).writeTo(self.name).overwrite(F.lit(True))
        return summary

    def _merge_by_sql(self, new: DataFrame, merge: Merge) -> DataFrame:
        fields = [field for field in new.schema if field.name != _GONE]
        names = [quoted(field.name) for field in fields]
        same_key = " AND ".join(f"old.{key} = new.{key}" for key in map(quoted, merge.keys))
        differs = " OR ".join(f"NOT ({_sql_value('old', field)} <=> {_sql_value('new', field)})" for field in fields)
        assignments = ", ".join(f"old.{name} = new.{name}" for name in names)
        values = ", ".join(f"new.{name}" for name in names)
        view = f"lax_{uuid.uuid4().hex}"
        statement = (
            f"MERGE INTO {self.name} AS old USING {view} AS new ON {same_key} "
            f"WHEN MATCHED AND new.{_GONE} THEN DELETE "
            f"WHEN MATCHED AND ({differs}) THEN UPDATE SET {assignments} "
            f"WHEN NOT MATCHED AND NOT new.{_GONE} THEN INSERT ({', '.join(names)}) VALUES ({values})"
        )
        if merge.is_complete:
            statement += " WHEN NOT MATCHED BY SOURCE THEN DELETE"
        new.createTempView(view)
        try:
            return self._spark.sql(statement)
        finally:
            self._spark.catalog.dropTempView(view)


def _with_comment(field: T.StructField, comments: Mapping[str, str]) -> T.StructField:
    metadata = {"comment": comments[field.name]} if field.name in comments else {}
    return T.StructField(field.name, field.dataType, nullable=True, metadata=metadata)


def _sql_value(side: str, field: T.StructField) -> str:
    """Spark cannot compare maps."""
    value = f"{side}.{quoted(field.name)}"
    return f"sort_array(map_entries({value}))" if isinstance(field.dataType, T.MapType) else value


def _keys_and_values(rows: DataFrame, keys: list[str], side: str) -> list[Column]:
    values = []
    for position, field in enumerate(field for field in rows.schema if field.name != _GONE):
        value = column(field.name)
        is_map = isinstance(field.dataType, T.MapType)
        values.append((F.sort_array(F.map_entries(value)) if is_map else value).alias(f"value_{position}"))
    return [*_numbered_keys(keys), F.struct(*values).alias(side)]


def _numbered_keys(keys: list[str]) -> list[Column]:
    return [column(key).alias(f"lax_key_{position}") for position, key in enumerate(keys)]


def _count_changes(old: DataFrame, new: DataFrame, merge: Merge) -> PublishSummary:
    """Iceberg's MERGE does not say how many rows it has changed."""
    pairs = old.select(*_keys_and_values(old, merge.keys, "old")).join(
        new.select(*_keys_and_values(new, merge.keys, "new"), _GONE),
        [f"lax_key_{position}" for position in range(len(merge.keys))],
        "full" if merge.is_complete else "right",
    )
    was_there = F.col("old").isNotNull()
    stays = ~F.coalesce(F.col(_GONE), F.lit(True))
    inserted, updated, deleted = pairs.select(
        F.count_if(stays & ~was_there),
        F.count_if(stays & was_there & ~F.col("old").eqNullSafe(F.col("new"))),
        F.count_if(~stays & was_there),
    ).take(1)[0]
    return PublishSummary(inserted=inserted, updated=updated, deleted=deleted)


def _rows_after(old: DataFrame, new: DataFrame, merge: Merge) -> DataFrame:
    """What the MERGE would leave, for a table whose columns cannot be named in SQL."""
    rows = new.where(~F.col(_GONE)).drop(_GONE)
    if merge.is_complete:
        return rows
    same_key = [column(key) == F.col(f"lax_key_{position}") for position, key in enumerate(merge.keys)]
    return old.join(new.select(*_numbered_keys(merge.keys)), reduce(and_, same_key), "left_anti").union(rows)
