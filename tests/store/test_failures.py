import shutil
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

import spark_lax as sl
from spark_lax.engines.files import Location
from spark_lax.store.batch import Batch
from tests import sessions
from tests.frames import VOTES, frame, keyed, pandas_votes
from tests.store.stores import assert_counts_follow_from, contents

FIRST, SECOND = "t1 a:x b:x c:y; t2 a:y", "t1 a:y; t2 b:x c:x; t3 a:x"


@pytest.fixture(scope="module")
def undisturbed(spark, tmp_path_factory):
    """A store after the first batch, and its contents after the first and after the second."""
    folder = tmp_path_factory.mktemp("undisturbed")
    store = sl.LabelStore(spark, folder / "both")
    store.update(frame(spark, FIRST), "1")
    before = contents(store)
    shutil.copytree(folder / "both", folder / "first")
    store.update(frame(spark, SECOND), "2")
    return folder / "first", before, contents(store)


@pytest.mark.slow
@pytest.mark.parametrize(
    "writes", range(1, 8), ids=["votes", "labels", "tallies", "manifest", "claim", "propose", "commit"]
)
def test_a_failure_at_any_write_leaves_a_whole_batch(spark, undisturbed, tmp_path, writes):
    first, before, after = undisturbed
    store, done = sl.LabelStore(spark, shutil.copytree(first, tmp_path / "store")), []

    def dying(write):
        def call(*arguments):
            written = write(*arguments)
            done.append(arguments)
            if len(done) == writes:
                raise KeyboardInterrupt
            return written

        return call

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Batch, "_write", dying(Batch._write))
        patch.setattr(Location, "write_text", dying(Location.write_text))
        with pytest.raises(KeyboardInterrupt):
            store.update(frame(spark, SECOND), "2")
    assert contents(store) == (after if writes == 7 else before)
    assert store.update(frame(spark, SECOND), "2")["replayed"] == (writes >= 6)
    assert contents(store) == after
    assert len(store.history) == 2


@pytest.mark.slow
@pytest.mark.parametrize("command", ["update", "stream"])
def test_a_killed_job_is_made_good_by_its_rerun(spark, cli, undisturbed, tmp_path, command):
    first, before, after = undisturbed
    store = sl.LabelStore(spark, shutil.copytree(first, tmp_path / "store"))
    (tmp_path / "in").mkdir()
    pandas_votes(SECOND).to_parquet(tmp_path / "in" / "votes.parquet")
    own = ["--batch-id", "2", "--no-report"] if command == "update" else ["--checkpoint", tmp_path / "checkpoint"]
    arguments = [tmp_path / "in", "--store", tmp_path / "store", *own]
    script = sessions.ROOT / "jobs" / ("nightly.py" if command == "update" else "stream.py")
    with sessions.running(**sessions.submit_call("--master", "local[2]", script, *arguments), cwd=tmp_path) as job:
        while job.poll() is None and not list(tmp_path.glob("store/attempts/0000000002-*/labels")):
            time.sleep(0.01)
    assert job.returncode == -signal.SIGKILL
    assert contents(store) == before
    assert cli(command, *arguments)[0] == 0
    assert contents(store) == after


def test_of_two_writers_one_fails_and_nothing_is_lost(spark, tmp_path, monkeypatch):
    both_started, apply = Barrier(2), Batch.apply

    def update(name):
        try:
            return sl.LabelStore(spark, tmp_path, method="majority").update(frame(spark, f"{name} a:x"), name)
        except sl.ConcurrentWriteError:
            return None

    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(Batch, "apply", lambda batch: (both_started.wait(120), apply(batch)))
        outcomes = dict(zip("pq", pool.map(update, "pq"), strict=True))
    (loser,) = [name for name, summary in outcomes.items() if summary is None]
    update(loser)
    assert keyed(sl.LabelStore(spark, tmp_path).labels) == {"p": "x", "q": "x"}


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
    assert contents(store) == undisturbed[2]
    run("new")
    assert store.history[-1]["summary"]["votes_counted"] == 0
    assert contents(store) == undisturbed[2]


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


@pytest.mark.slow
def test_the_counts_always_follow_from_the_current_votes(spark, tmp_path):
    pairs = st.tuples(st.sampled_from(["t1", "t2", "t3"]), st.sampled_from("abc"))

    def table(batch):
        return frame(spark, [(*pair, label) for pair, label in batch.items()])

    class Nights(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.store, self.batches, self.votes = sl.LabelStore(spark, tempfile.mkdtemp(dir=tmp_path)), [], {}

        # With so few pairs, most batches hold late and changed votes.
        @rule(batch=st.dictionaries(pairs, st.sampled_from("xyz"), min_size=3))
        def update(self, batch):
            self.store.update(table(batch), str(len(self.batches)))
            self.batches.append(batch)
            self.votes |= batch
            assert_counts_follow_from(self.store, self.votes)

        @precondition(lambda self: self.batches)
        @rule(data=st.data(), same_id=st.booleans())
        def deliver_again(self, data, same_id):
            at = data.draw(st.integers(0, len(self.batches) - 1))
            if not same_id:
                return self.update(self.batches[at])
            assert self.store.update(table(self.batches[at]), str(at))["replayed"]
            return assert_counts_follow_from(self.store, self.votes)

    run_state_machine_as_test(Nights, settings=settings(max_examples=3, stateful_step_count=5, phases=[Phase.generate]))
