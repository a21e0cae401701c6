"""Output folders, models and the label store on an S3 server, through pyarrow and through Hadoop's S3A."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import spark_lax as sl
from spark_lax.engines import engine_for
from spark_lax.engines.files import ArrowFiles
from spark_lax.store.update.batch import Batch
from tests import sessions
from tests.frames import frame, keyed, pandas_votes
from tests.platforms import s3
from tests.store.stores import store_at

pytestmark = pytest.mark.slow
CSV = "task,worker,label\nt,a,{0}\nt,b,{0}\n"


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    pytest.importorskip("moto")
    with s3.server(tmp_path_factory.mktemp("s3")) as address, pytest.MonkeyPatch.context() as patch:
        for name, value in s3.environment(address).items():
            patch.setenv(name, value)
        yield address


@pytest.fixture
def bucket(endpoint, session, tmp_path):
    """A prefix of its own, which the test's engine can reach."""
    if session:
        sessions.s3_jars() or sessions.unavailable("Hadoop's S3 jars could not be had from Maven Central")
        for name, value in s3.hadoop_properties(endpoint).items():
            session.conf.set(name, value)
    return engine_for(session).locate(f"s3a://{s3.BUCKET}/{tmp_path.name}/a b?é")


def test_input_output_and_a_model(bucket, session, cli):
    command = ["aggregate", bucket / "votes.csv", "--output", bucket / "out", "--engine", engine_for(session).name]
    for label in "xy":
        (bucket / "votes.csv").write_text(CSV.format(label))
        status, _, log = cli(*command, "--overwrite", "--no-report")
        assert status == 0, log
    assert (bucket / "out").names() == ["labels", "model", "rejected", "summary.json", "workers"]
    assert "Accuracy: 1.0" in cli("evaluate", bucket / "out", "--truth", *command[1:2], *command[-2:])[1]
    assert sl.load_model(session, (bucket / "out" / "model").uri).classes == ["y"]


@pytest.mark.parametrize("session", [None])
@pytest.mark.parametrize("copies", [1, 3, 9])
def test_a_copy_that_fails_leaves_the_old_output_whole(bucket, cli, monkeypatch, copies):
    command = ["aggregate", bucket / "votes.csv", "--output", bucket / "out", "--engine", "memory", "--no-report"]
    (bucket / "votes.csv").write_text(CSV.format("old"))
    assert cli(*command)[0] == 0
    (bucket / "votes.csv").write_text(CSV.format("new"))
    move, left = ArrowFiles.move, [copies]

    def failing(files, path, target):
        left[0] -= 1
        if left[0]:
            return move(files, path, target)
        for name in list(files.entries(path))[:1] if files.kind(path) == "folder" else ():
            files.system.copy_file(f"{path}/{name}", f"{target}/{name}") if files.kind(
                f"{path}/{name}"
            ) == "file" else None
        raise OSError("one copy failed")

    monkeypatch.setattr(ArrowFiles, "move", failing)
    assert cli(*command, "--overwrite")[0] == 1
    assert (bucket / "out").names() == ["labels", "model", "rejected", "summary.json", "workers"]
    assert sl.load_model((bucket / "out" / "model").uri).classes == ["old"]
    assert cli("evaluate", bucket / "out", "--truth", bucket / "out" / "labels", "--engine", "memory")[0] == 0


def test_of_two_writers_one_fails_and_nothing_is_lost(bucket, session, monkeypatch):
    both_started, apply = Barrier(2), Batch.apply

    def update(name):
        try:
            return store_at(bucket.uri, session, method="majority").update(frame(session, f"{name} a:x"), name)
        except sl.ConcurrentWriteError:
            return None

    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(Batch, "apply", lambda batch: (both_started.wait(120), apply(batch))[1])
        outcomes = dict(zip("pq", pool.map(update, "pq"), strict=True))
    (loser,) = [name for name, summary in outcomes.items() if summary is None]
    update(loser)
    store = store_at(bucket.uri, session)
    assert store.clean_up(keep=1)["segments_compacted"] == 2
    assert keyed(store.labels) == {"p": "x", "q": "x"}


@pytest.mark.parametrize("session", [None])
def test_a_killed_job_is_made_good_by_its_rerun(endpoint, bucket, tmp_path):
    jars = sessions.s3_jars() or sessions.unavailable("Hadoop's S3 jars could not be had from Maven Central")
    store, attempts = store_at(bucket.uri), bucket / "attempts"
    store.update(frame(None, "t a:x"), "1")
    pandas_votes("t a:y; u a:y").to_parquet(tmp_path / "votes.parquet")
    properties = [f"--conf=spark.hadoop.{name}={value}" for name, value in s3.hadoop_properties(endpoint).items()]
    call = sessions.submit_call(
        *("--master", "local[2]", "--driver-class-path", ":".join(jars), *properties),
        *(sessions.ROOT / "jobs" / "nightly.py", tmp_path / "votes.parquet", "--store", bucket, "--batch-id", "2"),
    )
    with sessions.running(**call, cwd=tmp_path) as job:
        while job.poll() is None and not any("labels" in (attempts / name).names() for name in attempts.names()[1:]):
            time.sleep(0.05)
    assert job.returncode == -signal.SIGKILL
    assert keyed(store.labels) == {"t": "x"}
    assert not store.update(pandas_votes("t a:y; u a:y"), "2")["replayed"]
    assert store.clean_up()["attempts_removed"] == 1
    assert keyed(store.labels) == {"t": "y", "u": "y"}
