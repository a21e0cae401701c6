"""On a real cluster, a plain path that is not shared must be refused, and nothing may be lost."""

import shutil
from types import SimpleNamespace

import pyarrow as pa
import pytest
from pyarrow import parquet

import spark_lax as sl
from spark_lax import limits
from spark_lax.engines import engine_for
from spark_lax.engines.spark import shared_paths
from tests import sessions
from tests.frames import crowd, in_order, keyed
from tests.platforms.standalone import SMALL_JVM, can_unshare, standalone_cluster

pytestmark = [
    pytest.mark.slow,
    pytest.mark.cluster,
    pytest.mark.skipif(not can_unshare(), reason="a worker gets its own disk from `unshare -m`, which needs root"),
]
CAUSE = "Spark's executors do not see the"
ON_SPARK = ("--engine", "spark", "--shards", 4, "--no-report")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """`local` is on each machine's own disk, and `shared` is the same for all."""
    from pyspark.sql import SparkSession

    root = tmp_path_factory.mktemp("standalone")
    places = SimpleNamespace(**{name: root / name for name in ("local", "other_disk", "shared")})
    for folder in vars(places).values():
        folder.mkdir()
    places.votes = places.shared / "votes.parquet"
    crowd(tasks=2000)[0].to_parquet(places.votes, row_group_size=1000)
    properties = sessions.QUICK | sessions.DAEMON | {"spark.sql.warehouse.dir": str(places.local / "warehouse")}
    with SparkSession.builder.master("local[2]").config(map=properties).getOrCreate() as spark:
        spark.sparkContext.setLogLevel("OFF")
        with sl.aggregate(spark.read.parquet(str(places.votes)), shards=4) as result:
            places.local_labels = in_order(result.labels)
    properties |= {
        "spark.cores.max": "2",
        "spark.executor.extraJavaOptions": SMALL_JVM,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "spark.locality.wait": "0",
        "spark.task.maxFailures": "1",
    }
    with (
        standalone_cluster(root, places.local, places.other_disk) as url,
        SparkSession.builder.master(url).config(map=properties).getOrCreate() as places.spark,
    ):
        yield places


def files_below(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def good_output(cluster, cli, request):
    """Made in memory, on the driver's disk."""
    folder = cluster.local / request.node.name
    assert cli("aggregate", cluster.votes, "--engine", "memory", "--no-report", "--output", folder)[0] == 0
    return folder


def test_two_executors_give_the_labels_of_local_mode(cluster, cli):
    out, scratch = cluster.shared / "out", cluster.shared / "scratch"
    status, _, log = cli("aggregate", cluster.votes, *ON_SPARK, "--output", out, "--scratch", scratch)
    assert status == 0, log
    assert in_order(cluster.spark.read.parquet(str(out / "labels"))) == cluster.local_labels
    assert cluster.spark.sparkContext.defaultParallelism == 2


def test_an_output_folder_is_refused_before_the_work(cluster, cli, good_output):
    before = files_below(good_output)
    status, _, log = cli("aggregate", cluster.votes, *ON_SPARK, "--output", good_output, "--overwrite")
    assert (status, f"{CAUSE} output folder '{good_output}'" in log, "Reading" in log) == (2, True, False), log
    assert files_below(good_output) == before
    assert cli("aggregate", cluster.votes, *ON_SPARK, "--output", cluster.local / "new")[0] == 2
    assert not (cluster.local / "new").exists()


def test_scratch_a_store_and_output_tables_are_refused(cluster, cli):
    calls = {
        "scratch folder": ["aggregate", "--output", cluster.shared / "none", "--scratch", cluster.local / "scratch"],
        "warehouse": ["aggregate", "--output-table", "night"],
        "store": ["update", "--store", cluster.local / "store", "--batch-id", "monday"],
    }
    for what, call in calls.items():
        status, _, log = cli(*call, cluster.votes, "--engine", "spark")
        assert (status, f"{CAUSE} {what}" in log) == (2, True), log


@pytest.mark.parametrize("name", ["votes.parquet", "votes.csv"])
def test_an_input_must_be_the_same_on_every_machine(cluster, name):
    def write(folder, tasks):
        votes = crowd(tasks=tasks)[0]
        (votes.to_csv if name.endswith("csv") else votes.to_parquet)(folder / name, index=False)

    write(cluster.local, tasks=20)
    with pytest.raises(sl.InputError, match=f"{CAUSE} input"):
        sl.read_votes(cluster.spark, cluster.local / name)
    write(cluster.other_disk, tasks=10)
    with pytest.raises(sl.InputError, match=f"{CAUSE} input"):
        sl.read_votes(cluster.spark, cluster.local / name)
    shutil.copy(cluster.local / name, cluster.other_disk / name)
    assert sl.read_votes(cluster.spark, cluster.local / name).count() == 80


def test_the_direct_scan_names_the_cause(cluster, monkeypatch):
    monkeypatch.setattr(limits, "SCANNED_BYTES", 0)
    shutil.copy(cluster.votes, cluster.local / "direct.parquet")
    votes = cluster.spark.read.schema("task string").parquet(str(cluster.local / "direct.parquet"))
    with pytest.raises(sl.InputError, match=f"{CAUSE} input"):
        engine_for(cluster.spark).table(votes, "votes").parts(["task"]).reduce(pa.concat_tables)


def test_a_model_is_neither_saved_nor_loaded(cluster, good_output):
    before = files_below(good_output)
    with sl.aggregate(cluster.spark.read.parquet(str(cluster.votes))) as result:
        with pytest.raises(sl.InputError, match=CAUSE):
            result.model.save(good_output / "model", overwrite=True)
        result.model.save(cluster.shared / "model")
    assert files_below(good_output) == before
    with pytest.raises(sl.InputError, match=CAUSE):
        sl.load_model(cluster.spark, good_output / "model")
    assert sl.load_model(cluster.spark, cluster.shared / "model").classes == ["c0", "c1", "c2"]


def test_a_store_on_a_shared_path_works(cluster):
    store = sl.LabelStore(cluster.spark, cluster.shared / "store")
    store.update(cluster.spark.read.parquet(str(cluster.votes)), "monday")
    assert len(keyed(store.labels)) == 2000


@pytest.fixture
def executor_joins_late(monkeypatch):
    """The check before the work then passes."""
    monkeypatch.setattr(shared_paths, "_executors_see", lambda *_: True)


@pytest.mark.parametrize("format", ["parquet", "orc"])
def test_lost_rows_replace_nothing(cluster, cli, good_output, executor_joins_late, format):
    before = files_below(good_output)
    call = ["aggregate", cluster.votes, *ON_SPARK, "--output", good_output, "--overwrite", "--output-format", format]
    status, _, log = cli(*call)
    # ORC's rows are counted by a job, which the executor with its own disk fails.
    assert status == 1 if "should hold 2,000 rows" in log else (status, f"{CAUSE} folder" in log) == (2, True), log
    assert files_below(good_output) == before
    assert parquet.read_table(good_output / "labels").num_rows == 2000


def test_a_task_that_cannot_see_the_scratch_folder_writes_nothing(cluster, executor_joins_late):
    with pytest.raises(sl.InputError, match=f"{CAUSE} scratch folder"):
        sl.aggregate(cluster.spark.read.parquet(str(cluster.votes)), shards=4, scratch=cluster.local / "late")
