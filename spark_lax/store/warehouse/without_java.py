"""Following and publishing Delta tables in memory, through the `deltalake` package. It knows paths, and no catalog."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, Array, index_in, mask
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import Location, require_writable
from spark_lax.engines.memory.compute import collected
from spark_lax.engines.memory.delta import delta_uri, deltalake, in_delta_types, in_plain_types, open_delta, read_delta
from spark_lax.engines.table_names import is_table_name
from spark_lax.engines.tables import of_rows
from spark_lax.errors import InputError
from spark_lax.formats.store_state import SourcePosition
from spark_lax.store.question_keys import MARK
from spark_lax.store.summaries import PublishSummary
from spark_lax.store.update.change_feed import CHANGE_TYPE
from spark_lax.store.warehouse.protocols import (
    OWNER,
    ExpiredVersionError,
    Merge,
    PublishOptions,
    TableVersion,
    is_safe_in_sql,
)
from spark_lax.votes.columns import Column
from spark_lax.votes.text import as_text
from spark_lax.wording import cause_of

_GONE = "lax_gone"


class DeltaFolderSource:
    """See `SourceTable`."""

    def __init__(self, engine: Engine, folder: Location) -> None:
        self._engine = engine
        self._folder = folder
        self._table = open_delta(folder)
        metadata = self._table.metadata()
        self.name = str(folder)
        self.position = SourcePosition(table_id=str(metadata.id), version=self._table.version())
        self.records_changes = metadata.configuration.get("delta.enableChangeDataFeed", "").lower() == "true"

    def read_all(self) -> Table:
        return read_delta(self._engine, self._folder, self.position.version)

    def read_changes(self, since: int) -> Table:
        rows = self._read_feed(since) if self.records_changes else None
        if rows is None:
            rows = self._compare_with(since)
        return of_rows(self._engine, [Column(field.name, field.type) for field in rows.schema], rows)

    def _read_feed(self, since: int) -> pa.Table | None:
        """None if the feed does not reach back so far."""
        # The package would begin at the oldest version that is left, and say nothing.
        if not (self._folder / "_delta_log" / f"{since + 1:020d}.json").exists():
            return None
        try:
            feed = self._table.load_cdf(starting_version=since + 1, ending_version=self.position.version)
            return in_plain_types(pa.table(feed), self._table)
        except Exception:  # The package raises plain Exception too.
            return None

    def _compare_with(self, since: int) -> pa.Table:
        """All old rows as deletions and all new ones as inserts. Those that are in both cancel later."""
        try:
            old = _all_rows(read_delta(self._engine, self._folder, since))
        except InputError as error:
            raise ExpiredVersionError(cause_of(error)) from None
        new = _all_rows(self.read_all())
        deletions = old.append_column(CHANGE_TYPE, pa.repeat("delete", len(old)))
        inserts = new.append_column(CHANGE_TYPE, pa.repeat("insert", len(new)))
        return pa.concat_tables([inserts, deletions], promote_options="permissive")


class DeltaFolderTarget:
    """See `TargetTable`."""

    def __init__(self, engine: Engine, target: str, options: PublishOptions) -> None:
        if is_table_name(target) or options.format == "iceberg":
            raise InputError(
                f"Publishing to '{target}' in a catalog needs Spark. Pass --engine spark or, in Python, give a session "
                f"first. For a Delta table in a folder, give a path such as ./{target}."
            )
        deltalake()
        self._engine = engine
        self._folder = engine.locate(target)
        self.name = f"delta.`{self._folder.uri}`"

    def exists(self) -> bool:
        return bool(self._folder.names())

    def owner(self) -> str | None:
        if not (self._folder / "_delta_log").exists():
            return None
        owner: str | None = open_delta(self._folder).metadata().configuration.get(OWNER)
        return owner

    def check_writable(self) -> None:
        require_writable(self._folder)
        self._folder.delete_if_empty()
        if (
            self.exists()
            and open_delta(self._folder).metadata().configuration.get("delta.columnMapping.mode", "none") != "none"
        ):
            raise InputError(
                f"'{self._folder}' maps its columns' names, so writing to it needs Spark. Pass --engine spark."
            )

    def create(self, rows: Table, owner: str, comment: str, column_comments: Mapping[str, str]) -> None:
        deltalake().DeltaTable.create(
            delta_uri(self._folder),
            _schema_of(rows, column_comments),
            description=comment,
            configuration={OWNER: owner},
            raise_if_key_not_exists=False,
        )

    def align(self, rows: Table, column_comments: Mapping[str, str]) -> None:
        table = open_delta(self._folder)
        present = pa.schema(table.schema().to_arrow()).names
        new_fields = [field for field in _schema_of(rows, column_comments) if field.name not in present]
        if new_fields:
            table.alter.add_columns(deltalake().Schema.from_arrow(pa.schema(new_fields)).fields)

    def version(self) -> TableVersion:
        table = open_delta(self._folder)
        return TableVersion(
            id=table.version(), parent=table.version() - 1, time=next(iter(table.history(1)))["timestamp"]
        )

    def read(self) -> Table:
        return read_delta(self._engine, self._folder)

    def merge(self, merge: Merge) -> PublishSummary:
        table = open_delta(self._folder)
        old = _all_rows(read_delta(self._engine, self._folder, table.version()))
        new = _with_schema(in_delta_types(_all_rows(merge.rows)), old.schema)
        old_keys = _joined_keys(old, merge.keys)
        old_row = index_in(_joined_keys(new, merge.keys), old_keys)
        is_inserted = old_row == NONE
        is_updated = np.zeros(len(new), bool)
        is_updated[~is_inserted] = _differ(old.take(old_row[~is_inserted]), new.filter(~is_inserted))

        is_gone = np.full(len(old), merge.is_complete)
        is_gone[old_row[~is_inserted]] = False
        if merge.removed is not None:
            is_gone |= index_in(old_keys, _joined_keys(_all_rows(merge.removed), merge.keys)) != NONE
        summary = PublishSummary(
            inserted=int(is_inserted.sum()), updated=int(is_updated.sum()), deleted=int(is_gone.sum())
        )
        if not any(summary.values()):
            return summary

        written = new.filter(is_inserted | is_updated)
        if not summary["updated"] and not summary["deleted"]:
            deltalake().write_deltalake(table, written, mode="append")
        elif all(map(is_safe_in_sql, old.column_names)):
            _merge_by_sql(table, written, old.filter(is_gone), merge.keys)
        else:
            is_gone[old_row[is_updated]] = True
            deltalake().write_deltalake(table, pa.concat_tables([old.filter(~is_gone), written]), mode="overwrite")
        return summary


def _merge_by_sql(table: Any, written: pa.Table, gone: pa.Table, keys: list[str]) -> None:
    source = pa.concat_tables([written, gone])
    source = source.append_column(_GONE, pa.array(np.arange(len(source)) >= len(written)))
    same_key = " AND ".join(f"old.`{key}` = new.`{key}`" for key in keys)
    merger = table.merge(source, same_key, source_alias="new", target_alias="old")
    merger = merger.when_matched_delete(f"new.{_GONE}").when_matched_update_all(except_cols=[_GONE])
    merger.when_not_matched_insert_all(except_cols=[_GONE]).execute()


def _all_rows(table: Table) -> pa.Table:
    return collected(table, table.columns)


def _schema_of(rows: Table, comments: Mapping[str, str]) -> pa.Schema:
    empty = in_delta_types(pa.schema((column.name, column.type) for column in rows.columns).empty_table())
    return pa.schema(
        field.with_metadata({"comment": comments[field.name]}) if field.name in comments else field
        for field in empty.schema
    )


def _with_schema(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table keeps a column that the rows have lost, as `gold` is lost by a rollback."""
    columns = [
        rows[field.name] if field.name in rows.column_names else pa.nulls(len(rows), field.type) for field in schema
    ]
    return pa.table(columns, names=schema.names).cast(schema)


def _joined_keys(rows: pa.Table, keys: list[str]) -> Array:
    return pc.binary_join_element_wise(*(as_text(rows[key]) for key in keys), MARK)


def _differ(old: pa.Table, new: pa.Table) -> np.ndarray:
    differs = np.zeros(len(new), bool)
    for before, after in zip(old.columns, new.columns, strict=True):
        if before.equals(after):
            continue
        if pa.types.is_nested(after.type):
            differs |= np.array(
                [one != other for one, other in zip(before.to_pylist(), after.to_pylist(), strict=True)]
            )
        else:
            differs |= mask(pc.not_equal(before, after)) | mask(pc.xor(before.is_null(), after.is_null()))
    return differs
