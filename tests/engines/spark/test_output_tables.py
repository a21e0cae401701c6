"""`--output-table --overwrite` replaces a table's rows, and keeps the table."""

import os
from pathlib import Path
from urllib.parse import urlparse

import pytest

import spark_lax as sl
from spark_lax.engines.spark.catalog import provider_of, table_details
from spark_lax.engines.spark.output_tables import OutputTables
from tests.frames import frame, keyed

pytestmark = pytest.mark.slow


def replace(spark, prefix, table, format=None):
    OutputTables(spark, prefix, ["labels"], format, overwrite=True).write({"labels": table})


def properties(spark, table):
    return {row["key"]: row["value"] for row in spark.sql(f"SHOW TBLPROPERTIES {table}").collect()}


@pytest.mark.delta
def test_a_delta_table_keeps_its_history_and_properties(spark):
    replace(spark, "kept", frame(spark, "t a:x"), "delta")
    spark.sql("ALTER TABLE kept_labels SET TBLPROPERTIES ('team' = 'labelling')")
    replace(spark, "kept", frame(spark, "u a:y"))  # The session's default format is Parquet.
    replace(spark, "kept", frame(spark, "v a:z").drop("worker"), "delta")
    versions = [keyed(spark.sql(f"SELECT * FROM kept_labels VERSION AS OF {version}")) for version in (0, 2, 3)]
    assert versions == [{"t": "x"}, {"u": "y"}, {"v": "z"}]
    assert spark.table("kept_labels").columns == ["task", "label"]
    assert properties(spark, "kept_labels")["team"] == "labelling"
    assert [table.name for table in spark.catalog.listTables(pattern="kept*")] == ["kept_labels"]


@pytest.mark.iceberg
@pytest.mark.parametrize("catalog", ["lake", "folders"])
def test_an_iceberg_table_keeps_its_snapshots_tags_and_properties(spark, catalog):
    spark.sql(f"CREATE NAMESPACE {catalog}.kept")
    prefix = f"{catalog}.kept.night"
    table = f"{prefix}_labels"
    replace(spark, prefix, frame(spark, "t a:x"), "iceberg")
    spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('team' = 'labelling')")
    spark.sql(f"ALTER TABLE {table} CREATE TAG monday")
    spark.sql(f"ALTER TABLE {table} ADD PARTITION FIELD label")
    replace(spark, prefix, frame(spark, "u a:y"))
    assert (keyed(spark.table(table)), table_details(spark, table)["label"]) == ({"u": "y"}, "string")
    assert spark.table(f"{table}.partitions").first()["partition"]["label"] == "y"
    replace(spark, prefix, frame(spark, "v a:z").drop("worker"), "iceberg")
    assert (keyed(spark.table(table)), spark.table(table).columns) == ({"v": "z"}, ["task", "label"])
    assert keyed(spark.sql(f"SELECT * FROM {table} VERSION AS OF 'monday'")) == {"t": "x"}
    assert (spark.table(f"{table}.snapshots").count(), properties(spark, table)["team"]) == (3, "labelling")
    schema_folder = Path(urlparse(table_details(spark, table)["Location"]).path).parent
    files = [os.path.join(folder, name) for folder, _, names in os.walk(schema_folder) for name in names]
    assert [file for file in files if "night_labels/" not in file] == []


@pytest.mark.iceberg
def test_aggregate_reads_and_writes_tables_with_four_part_names(spark, cli):
    spark.sql("CREATE NAMESPACE lake.team.crowd")
    frame(spark, "t a:x b:x c:y; u a:y; gone a:x").writeTo("lake.team.crowd.votes").create()
    spark.sql("DELETE FROM lake.team.crowd.votes WHERE task = 'gone'")
    call = ["aggregate", "lake.team.crowd.votes", "--output-table", "lake.team.crowd.run", "--output-format", "iceberg"]
    status, _, log = cli(*call)
    assert status == 0, log
    assert keyed(spark.table("lake.team.crowd.run_labels")) == {"t": "x", "u": "y"}
    assert provider_of(spark, "lake.team.crowd.run_workers") == "iceberg"
    assert "already exists" in cli(*call)[2]


@pytest.mark.iceberg
def test_an_iceberg_table_is_read_by_its_folder(spark):
    frame(spark, "t a:x; gone a:x").writeTo("folders.plain.votes").create()
    spark.sql("DELETE FROM folders.plain.votes WHERE task = 'gone'")
    assert keyed(sl.read_votes(spark, table_details(spark, "folders.plain.votes")["Location"])) == {"t": "x"}


def test_a_catalog_that_cannot_rename_and_a_users_own_tables(spark, monkeypatch):
    def refuse(*_):
        raise RuntimeError("Table rename is not supported")

    monkeypatch.setattr(OutputTables, "_rename", refuse)
    for suffix in ("previous", "staging"):
        frame(spark, "mine a:x").write.format("parquet").saveAsTable(f"glue_labels_{suffix}")
    for label in "xy":
        replace(spark, "glue", frame(spark, f"t a:{label}"))
    tables = {table.name: keyed(spark.table(table.name)) for table in spark.catalog.listTables(pattern="glue*")}
    assert tables == {
        "glue_labels": {"t": "y"},
        "glue_labels_previous": {"mine": "x"},
        "glue_labels_staging": {"mine": "x"},
    }


def test_a_table_that_lost_rows_replaces_nothing(spark, monkeypatch):
    replace(spark, "whole", frame(spark, "t a:x"))
    tables = OutputTables(spark, "whole", ["labels"], None, overwrite=True)
    save = OutputTables._save
    monkeypatch.setattr(OutputTables, "_save", lambda self, table, name: save(self, table.limit(1), name))
    with pytest.raises(sl.WriteError, match="should hold 2 rows, and holds 1"):
        tables.write({"labels": frame(spark, "u a:y; v a:y")})
    assert keyed(spark.table("whole_labels")) == {"t": "x"}
    assert [table.name for table in spark.catalog.listTables(pattern="whole*")] == ["whole_labels"]


def test_a_session_without_iceberg_says_how_to_get_it(spark):
    with pytest.raises(sl.InputError, match=r"has no Iceberg.*conf/spark-iceberg\.conf"):
        OutputTables(spark, "none", ["labels"], "iceberg", overwrite=False)
