import datetime
import json

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from benchmarks.online import replay
from tests.frames import assert_close, crowd, frame, in_order, keyed, on, rows_of
from tests.store.stores import assert_counts_follow_from, contents, store_at

TIMED = "task string, worker string, label string, at timestamp"


def test_replays_redeliveries_late_and_changed_votes(tmp_path):
    store = store_at(tmp_path / "store")
    assert store.update(frame(None, []), "quiet")["tasks"] == 0
    assert len(store.labels) == 0
    first = frame(None, "t1 a:x b:x c:y; t2 a:y; t3 a:x b:x c:")
    assert store.update(first, "1")["rejected_by_reason"] == {"blank label": 1}
    assert store.update(first[::-1], "1")["replayed"]
    with pytest.raises(sl.InputError, match="already stored, with other votes"):
        store.update(frame(None, "t1 a:x"), "1")

    summary = store.update(frame(None, "t1 a:y b:y; t2 b:x d:x e:x; t3 a:x; t4 d:z"), "2")
    counts = ("rows_in", "votes_counted", "votes_changed", "votes_already_stored", "tasks", "new_tasks", "store_votes")
    assert [summary[name] for name in counts] == [7, 6, 2, 1, 3, 1, 10]
    assert keyed(store.labels) == {"t1": "y", "t2": "x", "t3": "x", "t4": "z"}
    current = rows_of("t1 a:y b:y c:y; t2 a:y b:x d:x e:x; t3 a:x b:x; t4 d:z")
    assert_counts_follow_from(store, {(task, worker): label for task, worker, label in current})
    assert keyed(store.workers, "quality")["a"] == pytest.approx(3 / 5)
    assert keyed(store.at("1").labels) == {"t1": "x", "t2": "y", "t3": "x"}
    assert [entry["batch_id"] for entry in json.loads(json.dumps(store.history))] == ["quiet", "1", "2"]


def test_rollback_and_clean_up(tmp_path):
    store = store_at(tmp_path, method="majority")
    for name, votes in {"1": "t1 a:x; t2 a:x", "2": "t1 a:y", "3": "t3 a:z"}.items():
        store.update(frame(None, votes), name)
    (tmp_path / "attempts" / "0000000002-none-dead" / "votes").mkdir(parents=True)
    assert store.clean_up(keep=2) == {"segments_compacted": 2, "attempts_removed": 1}
    assert len(list(tmp_path.glob("attempts/*/votes"))) == 2
    assert keyed(store.labels) == {"t1": "y", "t2": "x", "t3": "z"}
    with pytest.raises(sl.InputError, match="compacted"):
        store.at("1")
    store.roll_back("2")
    assert not store.update(frame(None, "t2 b:y c:y"), "3")["replayed"]
    assert keyed(store.labels) == {"t1": "y", "t2": "y"}
    assert_counts_follow_from(store, {("t1", "a"): "y", ("t2", "a"): "x", ("t2", "b"): "y", ("t2", "c"): "y"})
    assert [entry["current"] for entry in store.history if entry["batch_id"] == "3"] == [False, True]
    with pytest.raises(sl.InputError, match="method is 'la-twopass', but the store was made with 'majority'"):
        store_at(tmp_path, method="la-twopass")


def test_the_store_gives_what_the_online_benchmark_computes(tmp_path):
    votes = crowd(tasks=120)[0].sample(frac=1, random_state=0)
    batches = [votes[:300], votes[300:]]
    store = store_at(tmp_path)
    for at, batch in enumerate(batches):
        store.update(batch, str(at))
    assert keyed(store.labels) == replay(batches).to_dict()


def test_without_votes_each_batch_is_the_papers_online_step(tmp_path):
    votes = crowd()[0].drop(columns="group")
    first, second = votes[:400], votes[400:]
    store = store_at(tmp_path, keep_votes=False, method="la-onepass")
    store.update(first, "1")
    store.update(second, "2")
    with (
        sl.aggregate(first, method="la-onepass") as one,
        sl.aggregate(second, method="la-onepass", prior=one.model) as two,
    ):
        assert keyed(store.labels) == keyed(one.labels) | keyed(two.labels)
        assert keyed(store.workers, "agreed") == keyed(two.workers, "agreed")
    assert not list(tmp_path.glob("attempts/*/votes"))


def test_a_worker_who_goes_bad_is_listed_and_loses_weight(tmp_path):
    votes = crowd(tasks=600, per_task=6)[0]
    before, after = votes[:2400], votes[2400:].copy()
    after.loc[after["worker"] == "w11", "label"] = "c0"
    store = store_at(tmp_path, half_life=0.25, method="la-confusion")
    store.update(before, "1")
    summary = store.update(after, "2")
    assert [row["worker"] for row in summary["agreement_dropped"]] == ["w11"]
    row = store.workers.set_index("worker").loc["w11"]
    assert row["quality"] < 0.45 < 0.65 < row["agreed"] / row["votes"]


def test_the_gap_is_met_after_every_batch_and_gates_stop_a_commit(tmp_path):
    votes = crowd(tasks=300)[0]
    store = store_at(tmp_path, group_col="group", epsilon=0.03, positive="c1")
    for at, batch in enumerate([votes[:600], votes[600:]]):
        assert store.update(batch, str(at))["fairness"]["flips"]
        labels = store.labels
        assert np.ptp((labels["label"] == "c1").groupby(labels["group"]).mean().to_numpy()) <= 0.03
    with pytest.raises(sl.GateError, match="00% of rows were rejected"):
        store.update(votes[:5].assign(label=""), "bad", gates=sl.Gates(max_rejected_share=0.5))
    assert len(store.history) == 2


@pytest.mark.slow
def test_only_new_rows_of_a_source_are_read_and_old_answers_do_not_return(spark, tmp_path):
    def day(number):
        return datetime.datetime(2020, 1, number, 12)

    rows = [("old", "a", "x", day(1)), ("t", "a", "x", day(9))]
    store = sl.LabelStore(spark, tmp_path, time_col="at", method="majority")
    store.update(frame(spark, rows, TIMED), "1", overlap="2 days")
    rows += [
        ("t", "a", "stale", day(8)),
        ("straggler", "a", "x", day(8)),
        ("lost", "a", "x", day(2)),
        ("new", "a", "y", day(10)),
    ]
    assert store.update(frame(spark, rows, TIMED), "1", overlap="2 days")["replayed"]
    assert store.update(frame(spark, rows, TIMED), "2", overlap="2 days")["rows_in"] == 4
    assert keyed(store.labels) == {"old": "x", "t": "x", "straggler": "x", "new": "y"}


def test_gold_is_remembered_and_types_are_kept(tmp_path):
    store = store_at(tmp_path)
    gold = pd.DataFrame({"task": [1], "label": [5]})
    store.update(frame(None, [(1, 1, 0), (1, 2, 5)], "task int, worker int, label int"), "1", gold=gold)
    store.update(frame(None, "1 3:0 4:0"), "2")
    assert keyed(store.labels) == {1: 5}
    assert keyed(store.workers, "agreed") == {1: 0, 2: 1, 3: 0, 4: 0}
    with pytest.raises(sl.InputError, match="The store's 'task' has the type bigint, which cannot hold 'abc'"):
        store.update(frame(None, "abc 3:0"), "3")


def test_a_folder_with_other_files_is_no_store(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(sl.InputError, match="not a label store"):
        store_at(tmp_path)
    with pytest.raises(sl.InputError, match="needs all votes at once"):
        store_at(tmp_path / "new", method="bwa")


@pytest.mark.serverless
@pytest.mark.portable
def test_spark_keeps_the_same_store(spark, tmp_path):
    votes, truth = crowd(tasks=60)
    batches = [votes[:150], votes[100:].assign(lax_left_out=["tainted"] * 20 + [None] * 120)]

    def outcome(session):
        store = store_at(
            tmp_path / str(bool(session)),
            session,
            scratch=tmp_path / "scratch",
            group_col="group",
            epsilon=0.1,
            positive="c1",
        )
        summaries = [store.update(on(session, batch), str(at), gold=truth[:5]) for at, batch in enumerate(batches)]
        shown = [{name: each[name] for name in each.keys() - {"engine", "timings", "warnings"}} for each in summaries]
        return [shown, contents(store)[1], in_order(store.labels), in_order(store.workers)]

    assert_close(outcome(spark), outcome(None))
