"""Real Delta and Iceberg tables for tests, behind one interface."""

import uuid
from pathlib import Path
from urllib.parse import urlparse

import pyarrow as pa
import pytest

from tests.frames import records

VOTES = pa.schema({"id": pa.int64(), "task": pa.int64(), "worker": pa.string(), "label": pa.string(), "at": pa.int64()})
ROWS = [(1, 1, "ann", "x", 1), (2, 1, "bob", "x", 2), (3, 2, "ann", "y", 3)]
PLATFORMS = [
    "deltalake",
    pytest.param("delta", marks=[pytest.mark.spark, pytest.mark.delta, pytest.mark.slow]),
    pytest.param("iceberg", marks=[pytest.mark.spark, pytest.mark.iceberg, pytest.mark.slow]),
]


def warehouse_for(request, platform, folder):
    if platform == "deltalake":
        return DeltaFolders(folder)
    return SparkCatalog(request.getfixturevalue("spark"), platform)


class DeltaFolders:
    session = None

    def __init__(self, folder):
        import deltalake

        self.folder = folder
        self.deltalake = deltalake

    def name(self, table):
        return str(self.folder / table)

    def create_votes(self, records_changes=True):
        properties = {"delta.enableChangeDataFeed": str(records_changes).lower()}
        self.deltalake.DeltaTable.create(self.name("votes"), VOTES, configuration=properties)
        return self.name("votes")

    def insert(self, table, rows, overwrite=False):
        data = pa.Table.from_pylist([dict(zip(VOTES.names, row, strict=True)) for row in rows], VOTES)
        self.deltalake.write_deltalake(table, data, mode="overwrite" if overwrite else "append")

    def update(self, table, column, value, where):
        self.deltalake.DeltaTable(table).update({column: value}, predicate=where)

    def delete(self, table, where):
        self.deltalake.DeltaTable(table).delete(where)

    def compact(self, table):
        self.deltalake.DeltaTable(table).optimize.compact()

    def expire(self, table):
        self.deltalake.DeltaTable(table).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
        for file in (self.folder / "votes").glob("_change_data/*"):
            file.unlink()

    def rows(self, table):
        return records(pa.table(self.deltalake.DeltaTable(table).scan()))

    def comments(self, table):
        fields = self.deltalake.DeltaTable(table).schema().fields
        return {field.name: field.metadata.get("comment") for field in fields}


class SparkCatalog:
    def __init__(self, session, format):
        self.session = session
        self.format = format
        self.schema = f"{'lake.' if format == 'iceberg' else ''}schema_{uuid.uuid4().hex[:8]}"
        session.sql(f"CREATE NAMESPACE {self.schema}")

    def name(self, table):
        return f"{self.schema}.{table}"

    def create_votes(self, records_changes=True):
        """Iceberg has no changelog for a table with delete files."""
        properties = f"'delta.enableChangeDataFeed' = '{str(records_changes).lower()}'"
        if self.format == "iceberg":
            mode = "copy-on-write" if records_changes else "merge-on-read"
            properties = f"'write.delete.mode' = '{mode}', 'write.update.mode' = '{mode}'"
        columns = "id bigint, task bigint, worker string, label string, at bigint"
        self.session.sql(
            f"CREATE TABLE {self.name('votes')} ({columns}) USING {self.format} TBLPROPERTIES ({properties})"
        )
        return self.name("votes")

    def insert(self, table, rows, overwrite=False):
        values = ", ".join(repr(tuple(row)).replace("None", "NULL") for row in rows)
        self.session.sql(
            f"INSERT {'OVERWRITE' if overwrite else 'INTO'} {table} SELECT /*+ COALESCE(1) */ * FROM VALUES {values}"
        )

    def update(self, table, column, value, where):
        self.session.sql(f"UPDATE {table} SET {column} = {value} WHERE {where}")

    def delete(self, table, where):
        self.session.sql(f"DELETE FROM {table} WHERE {where}")

    def compact(self, table):
        rewrite = f"CALL lake.system.rewrite_data_files(table => '{table}', options => map('rewrite-all', 'true'))"
        self.session.sql(rewrite if self.format == "iceberg" else f"OPTIMIZE {table}")

    def expire(self, table):
        if self.format == "iceberg":
            self.session.sql(f"CALL lake.system.expire_snapshots('{table}', TIMESTAMP '2999-01-01 00:00:00', 1)")
        else:
            # What VACUUM would do, which lists the folder in 10,000 Spark tasks.
            current = [Path(urlparse(file).path) for file in self.session.table(table).inputFiles()]
            for file in set(current[0].parent.glob("*.parquet")).difference(current):
                file.unlink()

    def rows(self, table):
        return records(self.session.table(table))

    def comments(self, table):
        return {field.name: field.metadata.get("comment") for field in self.session.table(table).schema}
