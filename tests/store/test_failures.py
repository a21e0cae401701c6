import itertools
import shutil
import signal
import time
from contextlib import suppress

import pytest

import spark_lax as sl
from tests import sessions
from tests.frames import VOTES, frame, keyed, pandas_votes
from tests.store.stores import contents, dying_after, store_at

FIRST, SECOND = "t1 a:x b:x c:y; t2 a:y", "t1 a:y; t2 b:x c:x; t3 a:x"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """A store after the first batch, and its contents after the first and after the second."""
    folder = tmp_path_factory.mktemp("undisturbed")
    store = store_at(folder / "both")
    store.update(frame(None, FIRST), "1")
    before = contents(store)
    shutil.copytree(folder / "both", folder / "first")
    store.update(frame(None, SECOND), "2")
    return folder / "first", before, contents(store)


def test_a_failure_at_any_write_leaves_a_whole_batch(undisturbed, tmp_path):
    first, before, after = undisturbed
    outcomes = []
    for writes in itertools.count():
        store = store_at(shutil.copytree(first, tmp_path / str(writes)))
        with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
            dying_after(patch, writes)
            store.update(frame(None, SECOND), "2")
            break
        outcomes.append(([before, after].index(contents(store)), store.update(frame(None, SECOND), "2")["replayed"]))
        assert (contents(store), len(store.history)) == (after, 2)
    assert outcomes == [(0, False)] * (len(outcomes) - 2) + [(0, True), (1, True)]
    assert len(outcomes) > 7


@pytest.mark.slow
def test_a_killed_stream_is_made_good_by_its_rerun(spark, cli, undisturbed, tmp_path):
    first, before, after = undisturbed
    store = store_at(shutil.copytree(first, tmp_path / "store"))
    (tmp_path / "in").mkdir()
    pandas_votes(SECOND).to_parquet(tmp_path / "in" / "votes.parquet")
    arguments = [tmp_path / "in", "--store", tmp_path / "store", "--checkpoint", tmp_path / "checkpoint"]
    script = sessions.ROOT / "jobs" / "stream.py"
    with sessions.running(**sessions.submit_call("--master", "local[2]", script, *arguments), cwd=tmp_path) as job:
        while job.poll() is None and not list(tmp_path.glob("store/attempts/0000000002-*/labels")):
            time.sleep(0.01)
    assert job.returncode == -signal.SIGKILL
    assert contents(store) == before
    assert cli("stream", *arguments)[0] == 0
    assert contents(store) == after


@pytest.mark.portable
@pytest.mark.slow
def test_a_stream_restarts_with_the_old_checkpoint_or_a_new_one(spark, undisturbed, tmp_path):
    store = sl.LabelStore(spark, tmp_path / "store")
    (tmp_path / "in").mkdir()

    def run(checkpoint):
        votes = spark.readStream.schema(VOTES).parquet(str(tmp_path / "in"))
        store.stream(votes, checkpoint=tmp_path / checkpoint).awaitTermination()

    for name, votes in (("1", FIRST), ("2", SECOND)):
        pandas_votes(votes).to_parquet(tmp_path / "in" / f"{name}.parquet")
        run("old")
    assert contents(store_at(tmp_path / "store")) == undisturbed[2]
    run("new")
    assert store.history[-1]["summary"]["votes_counted"] == 0
    assert contents(store_at(tmp_path / "store")) == undisturbed[2]


@pytest.mark.slow
@pytest.mark.delta
def test_a_timed_stream_from_a_delta_table_publishes(spark, tmp_path):
    source, target = str(tmp_path / "votes"), str(tmp_path / "labels")
    frame(spark, "t a:x").write.format("delta").save(source)
    store = sl.LabelStore(spark, tmp_path / "store", method="majority", keep_votes=False)
    votes = spark.readStream.format("delta").load(source)
    query = store.stream(votes, checkpoint=tmp_path / "old", every="1 second", publish=target)
    try:
        query.processAllAvailable()
    finally:
        query.stop()
    assert keyed(spark.read.format("delta").load(target)) == {"t": "x"}
    with pytest.raises(sl.InputError, match="would count the source twice"):
        store.stream(votes, checkpoint=tmp_path / "new")
