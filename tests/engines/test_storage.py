"""A write counts only once it is checked."""

import errno
import os
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import spark_lax as sl
from spark_lax.engines import engine_for
from spark_lax.engines.files import Location, through_arrow
from spark_lax.engines.tables import of_rows
from spark_lax.io.writing import write_table
from spark_lax.votes.columns import Column
from tests.frames import frame, keyed, records

AWKWARD = ["\r", 'a "b",\n', "", None, "#c", "\r\nd\\", " ", "\0"]


def table_on(session, rows):
    return of_rows(engine_for(session), [Column(field.name, field.type) for field in rows.schema], rows)


@pytest.mark.portable
@pytest.mark.parametrize("format", ["parquet", "csv", "json", pytest.param("orc", marks=pytest.mark.slow)])
def test_awkward_cells_do_not_upset_the_count(session, tmp_path, format):
    table = table_on(session, pa.table({"task": AWKWARD, "label": AWKWARD}))
    assert table.engine.write(table, table.engine.locate(tmp_path / "out [1]"), format) == len(AWKWARD)


@pytest.mark.classic
@pytest.mark.parametrize("format", ["parquet", pytest.param("csv", marks=pytest.mark.slow)])
def test_a_part_that_went_missing_fails_the_write(spark, tmp_path, monkeypatch, format):
    from pyspark.sql import DataFrameWriter

    save = DataFrameWriter.save

    def lose_a_part(writer, path):
        save(writer, path)
        min((tmp_path / "out").glob("part-*")).unlink()

    monkeypatch.setattr(DataFrameWriter, "save", lose_a_part)
    engine = engine_for(spark)
    table = engine.table(spark.range(10, numPartitions=2), "table")
    with pytest.raises(sl.WriteError, match="should hold 10 rows, and holds 5"):
        write_table(table, engine.locate(tmp_path / "out"), format, is_sorted=False)


def test_a_file_that_was_cut_short_fails_the_write_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(Location, "size", lambda _: 3)
    table = table_on(None, pa.table({"task": ["t"]}))
    with pytest.raises(sl.WriteError, match="does not hold all"):
        table.engine.write(table, through_arrow(str(tmp_path)), "csv")


@pytest.mark.classic
@pytest.mark.portable
@pytest.mark.parametrize("size", [3, 0])
def test_python_workers_write_what_spark_would(spark, tmp_path, size):
    rows = pa.table(
        {
            "task": ["é", None, ""],
            "votes": [2**62, None, -1],
            "tied": [True, None, False],
            "cells": [[0.5, None], None, []],
            "chances": pa.array([[("x", 0.5)], None, []], pa.map_(pa.string(), pa.float64())),
        }
    )
    table = table_on(spark, rows[:size])
    assert table.engine.write_own(table, table.engine.locate(tmp_path / "direct")) == size
    spark.conf.set("spark.lax.directParquet", "false")
    try:
        assert table.engine.write_own(table, table.engine.locate(tmp_path / "spark")) == size
    finally:
        spark.conf.unset("spark.lax.directParquet")
    direct, by_spark = (spark.read.parquet(str(tmp_path / name)) for name in ("direct", "spark"))
    assert (direct.dtypes, records(direct)) == (by_spark.dtypes, records(by_spark))
    assert sorted(os.listdir(tmp_path / "direct")) == [".part-00000.parquet.crc", "_SUCCESS", "part-00000.parquet"]
    assert not (tmp_path / "spark" / "part-00000.parquet").exists()


@pytest.mark.classic
def test_spark_refuses_a_damaged_file_that_python_workers_wrote(spark, tmp_path):
    table = table_on(spark, pa.table({"task": ["intact"]}))
    table.engine.write_own(table, table.engine.locate(tmp_path))
    file = tmp_path / "part-00000.parquet"
    file.write_bytes(file.read_bytes().replace(b"intact", b"intacT"))
    assert parquet.read_table(file)["task"].to_pylist() == ["intacT"]
    with pytest.raises(Exception, match="Checksum"):
        spark.read.schema("task string").parquet(str(tmp_path)).collect()


@pytest.fixture
def no_rename(monkeypatch):
    """As Mountpoint for S3 answers."""

    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(os, "replace", refuse)
    monkeypatch.setattr(os, "rename", refuse)


def test_an_output_folder_is_replaced_on_a_mount_that_cannot_rename(cli, tmp_path, no_rename):
    for label in "xy":
        frame(None, f"t a:{label}").to_csv(tmp_path / "votes.csv", index=False)
        status, _, log = cli("aggregate", tmp_path / "votes.csv", "--output", tmp_path / "out", "--overwrite")
        assert status == 0, log
    assert keyed(parquet.read_table(tmp_path / "out" / "labels")) == {"t": "y"}
    assert [path for path in Path(tmp_path / "out").rglob("[._]*") if path.name != "_SUCCESS"] == []


@pytest.mark.slow
@pytest.mark.classic
def test_a_store_works_on_a_mount_that_cannot_rename(spark, tmp_path, no_rename):
    store = sl.LabelStore(spark, tmp_path / "store")
    store.update(frame(spark, "t a:x"), "monday")
    store.update(frame(spark, "u a:y"), "tuesday")
    store.clean_up()
    assert keyed(store.labels) == {"t": "x", "u": "y"}
