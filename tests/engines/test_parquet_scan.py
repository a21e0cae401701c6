"""Python workers read plain Parquet themselves, and must get what Spark would."""

import pyarrow as pa
import pytest
from pyarrow import parquet
from pyspark.sql import functions as F

import spark_lax as sl
from spark_lax import limits
from spark_lax.engines import engine_for
from tests.frames import assert_close, crowd, in_order

pytestmark = [pytest.mark.portable, pytest.mark.classic]


@pytest.fixture
def folder(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SCANNED_BYTES", 0)
    (path := tmp_path / "votes 100%" / "day=1").mkdir(parents=True)
    rows = {"task": [f"t{at}" for at in range(50)], "worker": range(50), "label": ["yes", None] * 25}
    parquet.write_table(pa.table(rows | {"other": [[1]] * 50}), path / "a.parquet", row_group_size=7)
    parquet.write_table(pa.table({"worker": [7], "TASK": pa.array(["late"]).dictionary_encode()}), path / "b.parquet")
    parquet.write_table(pa.table(rows)[:0], path / "c.parquet")
    return path.parent


def read(spark, folder):
    return spark.read.schema("task string, worker long, label string, day int").parquet(str(folder))


def by_python(frame):
    """Whether Spark's own scan is left out. Either way the rows are those that Spark gives."""
    parts = engine_for(frame.sparkSession).table(frame, "votes").parts(frame.columns)
    found = parts.total(pa.concat_tables).to_pylist()
    found = [row | {"chances": dict(row["chances"])} if row.get("chances") is not None else row for row in found]
    assert sorted(map(repr, found)) == sorted(repr(row.asDict()) for row in frame.collect())
    return parts.frame.columns == ["id"]


def test_only_a_plain_scan_is_read_by_python(spark, folder):
    votes = read(spark, folder).drop("day")
    assert by_python(votes.select(F.col("label").alias("task"), F.col("task").alias("label"), "worker"))
    others = [votes.where("worker > 3"), votes.withColumn("task", F.upper("task")), read(spark, folder)]
    assert not any(map(by_python, [*others, read(spark, folder).where("day = 2 or day = 1").drop("day")]))
    assert not by_python(votes.cache())
    votes.unpersist()


def test_a_file_of_other_types_is_named(spark, folder):
    parquet.write_table(pa.table({"task": [1], "worker": [1], "label": ["no"]}), folder / "day=1" / "d.parquet")
    with pytest.raises(sl.InputError, match=r"d\.parquet.*has the type int64"):
        sl.aggregate(read(spark, folder).drop("day"))


def test_the_labels_are_the_same(spark, folder):
    (votes := crowd()[0]).to_parquet(path := folder.parent / "crowd.parquet", row_group_size=100)
    with sl.aggregate(spark.read.parquet(str(path)), shards=3) as result:
        assert_close(in_order(result.labels), in_order(sl.aggregate(votes, shards=3).labels))


@pytest.mark.parametrize("is_legacy", [False, True])
def test_lists_and_maps_are_read_as_spark_wrote_them(spark, folder, is_legacy):
    rows = [("a", ["x", None], [1], {"x": 0.5, "y": None}), ("b", [], None, {}), ("c", None, [2, 3], None)]
    votes = spark.createDataFrame(
        rows, "task string, label array<string>, numbers array<int>, chances map<string, double>"
    )
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", is_legacy)
    try:
        votes.write.parquet(path := str(folder.parent / "lists"))
        votes.dropna().select("task", F.array(F.lit("x")).alias("label")).write.mode("append").parquet(path)
    finally:
        spark.conf.unset("spark.sql.parquet.writeLegacyFormat")
    assert by_python(spark.read.schema(votes.schema).parquet(path).select("label", "numbers", "chances"))
