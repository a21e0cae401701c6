"""Python workers read plain Parquet themselves, and must get what Spark would."""

import logging
import random
from contextlib import contextmanager

import pyarrow as pa
import pytest
from pyarrow import parquet
from pyspark.sql import functions as F

import spark_lax as sl
from spark_lax import limits
from spark_lax.engines import engine_for
from spark_lax.engines.checksums import write_checksums
from tests.frames import assert_close, crowd, in_order, records

pytestmark = [pytest.mark.portable, pytest.mark.classic]
REFUSED = "refused"


@pytest.fixture(autouse=True)
def scan_at_any_size(monkeypatch):
    monkeypatch.setattr(limits, "SCANNED_BYTES", 0)


@pytest.fixture
def folder(spark, tmp_path):
    root = tmp_path / "votes 100%"
    rows = {"task": [f"t{at}" for at in range(50)], "worker": range(50), "label": ["yes", None] * 25}
    write(root / "day=1" / "a.parquet", rows | {"other": [[1]] * 50}, row_group_size=7)
    write(root / "day=1" / "b.parquet", {"worker": [7], "TASK": pa.array(["late"]).dictionary_encode()})
    write(root / "day=1" / "c.parquet", pa.table(rows)[:0])
    return root


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.table(columns), path, **options)
    return path


def read(spark, folder):
    return spark.read.schema("task string, worker long, label string, day int").parquet(str(folder))


@contextmanager
def settings(spark, values):
    for name, value in values.items():
        spark.conf.set(name, value)
    try:
        yield
    finally:
        for name in values:
            spark.conf.unset(name)


def outcome(rows_of):
    try:
        return sorted(repr({name: cell or None for name, cell in row.items()}) for row in rows_of())
    except Exception:
        return REFUSED


def compare(frame):
    """Asserts that we get Spark's rows, or that both refuse. Returns who read them: python, spark or refused."""
    parts = engine_for(frame.sparkSession).table(frame, "votes").parts(frame.columns)
    ours = outcome(lambda: records(parts.reduce(pa.concat_tables) or pa.table({})))
    assert ours == outcome(lambda: records(frame))
    if ours == REFUSED:
        return REFUSED
    return "python" if parts.frame.columns == ["id"] else "spark"


def test_only_a_plain_scan_is_read_by_python(spark, folder):
    votes = read(spark, folder).drop("day")
    assert compare(votes.select(F.col("label").alias("task"), F.col("task").alias("label"), "worker")) == "python"
    filtered_partitions = read(spark, folder).where("day = 2 or day = 1").drop("day")
    for other in (votes.where("worker > 3"), votes.withColumn("task", F.upper("task")), filtered_partitions):
        assert compare(other) == "spark"
    assert compare(votes.cache()) == "spark"
    votes.unpersist()


def test_the_log_says_who_reads_and_a_setting_decides(spark, folder, caplog):
    with caplog.at_level(logging.INFO, "spark_lax"):
        assert compare(read(spark, folder).drop("day")) == "python"
        with settings(spark, {"spark.lax.directParquet": "false"}):
            assert compare(read(spark, folder).drop("day")) == "spark"
    assert caplog.messages[0].startswith("Python workers read")
    assert caplog.messages[1] == "Spark reads the Parquet files: spark.lax.directParquet is off"


def test_files_that_spark_leaves_out_are_left_out(spark, folder):
    write(folder / "old.parquet", {"task": ["stale"], "worker": [1], "label": ["no"]})
    parquet.write_metadata(pa.schema({"task": pa.string()}), folder / "day=1" / "_metadata")
    votes = read(spark, folder).drop("day")
    assert (compare(votes), votes.count()) == ("python", 51)


@pytest.mark.slow
def test_a_subfolder_of_a_catalog_partition_is_left_out(spark, folder):
    write(folder / "day=1" / "backup" / "old.parquet", {"task": ["stale"], "worker": [1], "label": ["no"]})
    columns = "task string, worker long, label string, day int"
    spark.sql(f"CREATE TABLE nested ({columns}) USING parquet PARTITIONED BY (day) LOCATION '{folder}'")
    try:
        spark.sql("ALTER TABLE nested ADD PARTITION (day = 1)")
        votes = spark.table("nested").drop("day")
        assert (compare(votes), votes.count()) == ("python", 51)
    finally:
        spark.sql("DROP TABLE nested")


def test_a_folders_value_wins_in_any_letter_case(spark, tmp_path):
    write(tmp_path / "LABEL=x" / "a.parquet", {"task": ["t"], "label": ["y"]})
    votes = spark.read.parquet(str(tmp_path))
    assert (compare(votes), votes.first()[1]) == ("spark", "x")


def test_a_damaged_file_is_refused_and_named(spark, tmp_path):
    columns = {"task": ["t1", "t2"], "worker": ["a", "b"], "label": ["intact", "other"]}
    file = write(tmp_path / "a.parquet", columns, compression="none", write_statistics=False)
    write_checksums(str(file))
    votes = spark.read.parquet(str(file))
    assert compare(votes) == "python"
    file.write_bytes(file.read_bytes().replace(b"intact", b"intacT"))
    with pytest.raises(sl.InputError, match=r"a\.parquet' does not match its checksums"):
        engine_for(spark).table(votes, "votes").parts(votes.columns).reduce(pa.concat_tables)


@pytest.mark.parametrize("narrow", [pa.float32(), pa.int32()])
def test_spark_decides_whether_a_type_is_widened(spark, tmp_path, narrow):
    write(tmp_path / "a.parquet", {"label": [0.5]})
    write(tmp_path / "b.parquet", {"label": pa.array([2], narrow)})
    expected = "spark" if spark.version >= "4" else REFUSED
    assert compare(spark.read.schema("label double").parquet(str(tmp_path))) == expected


def test_the_labels_are_the_same(spark, tmp_path):
    votes = crowd()[0]
    votes.to_parquet(tmp_path / "crowd.parquet", row_group_size=100)
    with sl.aggregate(spark.read.parquet(str(tmp_path / "crowd.parquet")), shards=3) as result:
        assert_close(in_order(result.labels), in_order(sl.aggregate(votes, shards=3).labels))


@pytest.mark.parametrize("is_legacy", [False, True])
def test_lists_and_maps_are_read_as_spark_wrote_them(spark, tmp_path, is_legacy):
    rows = [("a", ["x", None], [1], {"x": 0.5, "y": None}), ("b", [], None, {}), ("c", None, [2, 3], None)]
    votes = spark.createDataFrame(
        rows, "task string, label array<string>, numbers array<int>, chances map<string, double>"
    )
    path = str(tmp_path / "lists")
    with settings(spark, {"spark.sql.parquet.writeLegacyFormat": is_legacy}):
        votes.write.parquet(path)
        votes.dropna().select("task", F.array(F.lit("x")).alias("label")).write.mode("append").parquet(path)
    assert compare(spark.read.schema(votes.schema).parquet(path).select("label", "numbers", "chances")) == "python"


LAYOUTS = [[""], ["day=1", "day=2"], ["", "day=1"], ["LABEL=3"], ["day=1/hour=2"], ["", "backup"], ["", "_temporary"]]
NAMES = ["a.parquet", "b c%20.parquet", "é#1.pq", "no-suffix", "_hidden.parquet", ".dot.parquet", "d._COPYING_"]
ODD_TYPES = {
    "task": [pa.large_string(), pa.dictionary(pa.int32(), pa.string()), pa.binary(), pa.int64()],
    "worker": [pa.int32(), pa.uint8(), pa.uint64(), pa.float64()],
    "label": [pa.float32(), pa.int32(), pa.string(), pa.null()],
}
OPTIONS = [{"mergeSchema": True}, {"recursiveFileLookup": True}, {"pathGlobFilter": "*.parquet"}]
SETTINGS = ["spark.sql.caseSensitive", "spark.sql.files.ignoreCorruptFiles", "spark.sql.parquet.binaryAsString"]


def write_random_file(path, draw):
    size = draw.choice([0, 1, 9, 9])
    columns = {}
    for name, usual_type in {"task": pa.string(), "worker": pa.int64(), "label": pa.float64()}.items():
        values = pa.array([draw.choice([None, *range(1, 9)]) for _ in range(size)], pa.int64())
        data_type = draw.choice(ODD_TYPES[name]) if draw.random() < 0.06 else usual_type
        if pa.types.is_null(data_type):
            values = pa.nulls(size)
        elif not pa.types.is_primitive(data_type):
            values = values.cast(pa.string())
        spellings = draw.choices([[name], [name.upper()], [], [name, name.upper()]], [40, 4, 4, 1])[0]
        column = values.dictionary_encode() if pa.types.is_dictionary(data_type) else values.cast(data_type)
        columns |= dict.fromkeys(spellings, column)
    codec = draw.choices(["snappy", "none", "zstd", "gzip", "lz4", "brotli"], [9, 9, 9, 9, 1, 1])[0]
    columns["note"] = ["text"] * size
    write(path, columns, compression=codec, row_group_size=4, data_page_version=draw.choice(["1.0", "2.0"]))
    if draw.random() < 0.5:
        write_checksums(str(path))
        if draw.random() < 0.1:
            data = bytearray(path.read_bytes())
            data[30] ^= 1
            path.write_bytes(data)


@pytest.mark.slow
def test_any_folder_gives_sparks_rows(spark, tmp_path):
    readers = []
    for seed in range(40):
        draw = random.Random(seed)
        root = tmp_path / str(seed)
        for subfolder in draw.choice(LAYOUTS):
            for name in [NAMES[0], *draw.sample(NAMES[1:], draw.randrange(3))]:
                write_random_file(root / subfolder / name, draw)
        if draw.random() < 0.2:
            parquet.write_metadata(pa.schema({"task": pa.string()}), root / "_metadata")
        if draw.random() < 0.2:
            (root / "empty.parquet").touch()
        options = draw.choice(OPTIONS) if draw.random() < 0.25 else {}
        with settings(spark, {draw.choice(SETTINGS): True} if draw.random() < 0.2 else {}):
            reader = spark.read.options(**options).schema("task string, worker long, label double")
            frame = reader.parquet(*[str(root)] * draw.choice([1] * 9 + [2]))
            readers.append(compare(frame.select(*frame.columns[: draw.choice([1, 2, 3, 3])])))
    assert readers.count("python") >= 10
    assert readers.count("spark") >= 5
    assert readers.count(REFUSED) >= 2
