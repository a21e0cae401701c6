"""Taking votes back: deleted rows, cleared answers, retractions and change feeds; and `min_votes`."""

import datetime
import tempfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_lax as sl
from tests.frames import assert_close, crowd, frame, in_order, keyed, on, records
from tests.store.stores import assert_counts_follow_from, store_at, stored_votes

FIRST = "t a:x b:x; u a:y"
FEED = "task, worker, label, _change_type, _commit_version"


def store_with_votes(folder, **options):
    store = store_at(folder, **options)
    store.update(frame(None, FIRST).assign(gone=None, at=5, question="q"), "first")
    return store


@pytest.mark.parametrize(
    ("deleted", "kept"),
    [(True, False), (True, None), (1, 0), (1.0, None), ("Y", "n"), (" TRUE", ""), ("2026-01-31 10:00", None),
     (datetime.datetime(2026, 1, 31), None)],
)  # fmt: skip
def test_a_row_that_is_marked_as_deleted(tmp_path, deleted, kept):
    store = store_with_votes(tmp_path, deleted_col="gone")
    batch = frame(None, "t a:x b:x; u a:y; v a:x").assign(gone=[deleted, kept, deleted, deleted])
    summary = store.update(batch, "2", gates=sl.Gates(max_rejected_share=0))
    assert (summary["rows_deleted"], summary["votes_withdrawn"], summary["labels_removed"]) == (3, 2, 1)
    assert_counts_follow_from(store, {("t", "b"): "x"})
    assert len(store.rejected_in(batch)) == 0


def test_a_mark_that_says_nothing_is_refused_and_an_older_store_can_gain_the_column(tmp_path):
    store_with_votes(tmp_path)
    store = store_at(tmp_path, deleted_col="gone")
    with pytest.raises(sl.InputError, match="'gone' holds 'maybe'"):
        store.update(frame(None, "t a:x").assign(gone="maybe"), "2")
    store.update(frame(None, "t a:x").assign(gone="yes"), "2")
    with pytest.raises(sl.InputError, match="with other deleted or cleared votes"):
        store_at(tmp_path).update(frame(None, "t b:x").assign(gone="yes"), "2")


@pytest.mark.parametrize(("time_col", "time", "withdrawn"), [("at", 4, 0), ("at", 5, 1), ("at", 6, 1), (None, 6, 0)])
def test_a_deleted_row_with_another_answer_goes_by_its_time(tmp_path, time_col, time, withdrawn):
    store = store_with_votes(tmp_path, deleted_col="gone", time_col=time_col)
    summary = store.update(frame(None, "t a:z").assign(gone=True, at=time), "2")
    assert summary["votes_withdrawn"] == withdrawn
    assert any("another answer" in line for line in summary["warnings"]) == (time_col is None)


@pytest.mark.parametrize("answer", [None, " ", "Unsure"])
@pytest.mark.parametrize(("time", "withdrawn"), [(4, 0), (5, 1), (6, 1)])
def test_an_answer_that_was_cleared_or_became_an_abstention(tmp_path, answer, time, withdrawn):
    store = store_with_votes(tmp_path, time_col="at", abstain=["unsure"])
    summary = store.update(frame(None, [("t", "a", answer)]).assign(at=time), "2")
    assert (summary["votes_withdrawn"], summary["store_votes"], summary["rows_rejected"]) == (
        withdrawn,
        3 - withdrawn,
        1,
    )


def test_a_failed_call_beside_a_good_one_takes_nothing_back(tmp_path):
    store = store_with_votes(tmp_path, abstain=["error"])
    assert store.update(frame(None, "t a:x a:error"), "2")["votes_withdrawn"] == 0


def test_an_excluded_workers_votes_do_not_breach_the_gate(tmp_path):
    store = store_with_votes(tmp_path)
    store.exclude("b", "out")
    gates = sl.Gates(max_rejected_share=0.4)
    store.update(frame(None, "v a:x b:x; w b:x"), "2", gates=gates)
    gates.check(sl.aggregate(frame(None, "v a:x b:x; w b:x"), exclude="b").summary)
    with pytest.raises(sl.GateError, match=r"50\.00% of rows were rejected"):
        store.update(frame(None, "y a:x b:x c:; z b:x"), "3", gates=gates)


@pytest.mark.parametrize("question_col", [None, "question"])
@pytest.mark.parametrize(
    ("rows", "columns", "left"),
    [([("t", "a"), ("v", "a")], "task, worker", {"t": 1, "u": 1}), ([("t",)], "Task", {"u": 1})],
)
def test_retract(tmp_path, question_col, rows, columns, left):
    store = store_with_votes(tmp_path, question_col=question_col)
    table = frame(None, rows, columns)
    assert [store.retract(table, "2")["replayed"], store.retract(table[::-1], "2")["replayed"]] == [False, True]
    assert keyed(store.labels, "votes") == left
    assert "No stored vote was named" in store.retract(table, "3")["warnings"][0]


@pytest.mark.parametrize(
    ("rows", "columns", "message"),
    [
        ([(7, "a")], "task, annotator", "has no column 'worker', but has annotator"),
        ([(7, None)], "task, worker", "whose 'worker' is blank"),
        ([("007", "a")], "task, worker", "cannot hold '007'"),
        ([(7,)], "item", "has no column 'task'"),
    ],
)
def test_a_retraction_that_could_hit_other_votes_is_refused(tmp_path, rows, columns, message):
    store = store_at(tmp_path)
    store.update(frame(None, [(7, "a", "x")]), "1")
    with pytest.raises(sl.InputError, match=message):
        store.retract(frame(None, rows, columns), "2")


def test_the_retract_command(cli, tmp_path):
    store = store_with_votes(tmp_path / "store")
    (tmp_path / "bad.csv").write_text("Task;Who;why\nt;b;copied\n")
    call = ["retract", tmp_path / "bad.csv", "--store", tmp_path / "store", "--batch-id", 2, "--worker-col", "who"]
    assert "Took back 1 vote." in cli(*call)[1]
    assert ("t", "b") not in stored_votes(store)


@st.composite
def histories(draw):
    """The change feed of a table with one row for each task and worker, and the table after each version."""
    feed, tables = [], [{}]
    edits = st.tuples(st.sampled_from("tu"), st.sampled_from("ab"), st.sampled_from(["x", "y", None, "delete"]))
    for version, (task, worker, label) in enumerate(
        [("t", "a", "x"), *draw(st.lists(edits, min_size=3, max_size=10))], 1
    ):
        table = dict(tables[-1])
        existed = (task, worker) in table
        if existed:
            kind = "delete" if label == "delete" else "update_preimage"
            feed.append((task, worker, table.pop((task, worker)), kind, version))
        if label != "delete":
            table[task, worker] = label
            feed.append((task, worker, label, "update_postimage" if existed else "insert", version))
        tables.append(table)
    return frame(None, feed, FEED), tables


@settings(max_examples=25)
@given(
    histories(),
    st.sampled_from(["whole", "overlapping", "after a load", "no pre-images", "iceberg", "no order"]),
    st.data(),
)
def test_a_users_change_feed_leaves_the_tables_votes(history, form, data):
    feed, tables = history
    cut = data.draw(st.integers(1, len(tables) - 1))
    start = data.draw(st.integers(0, cut)) if form in ("overlapping", "after a load") else cut
    if form == "no pre-images":
        feed = feed[feed["_change_type"] != "update_preimage"]
    batches = [feed[feed["_commit_version"] <= cut], feed[feed["_commit_version"] > start]]
    if form == "after a load":
        batches[0] = frame(None, [(*pair, label) for pair, label in tables[cut].items()])
    with tempfile.TemporaryDirectory() as folder:
        store = store_at(folder, method="majority")
        for name, batch in enumerate(batches):
            if form == "iceberg":
                names = {"update_preimage": "UPDATE_BEFORE", "update_postimage": "UPDATE_AFTER", "delete": "DELETE"}
                batch = batch.replace(names).rename(columns={"_commit_version": "_change_ordinal"})
            store.update(batch.drop(columns="_commit_version") if form == "no order" else batch[::-1], str(name))
        assert stored_votes(store) == {pair: label for pair, label in tables[-1].items() if label}


@pytest.mark.parametrize(
    ("options", "call", "change", "message"),
    [
        ({}, {}, "upsert", "'_change_type' holds 'upsert'"),
        ({"keep_votes": False}, {}, "insert", "A change feed needs the votes"),
        ({"time_col": "_commit_version"}, {"overlap": 1}, "insert", "overlap would drop"),
    ],
)
def test_a_feed_that_cannot_be_applied_is_refused(tmp_path, options, call, change, message):
    with pytest.raises(sl.InputError, match=message):
        store_at(tmp_path, **options).update(frame(None, [("t", "a", "x", change, 1)], FEED), "1", **call)


def test_a_task_has_a_label_while_it_has_min_votes(tmp_path):
    store = store_at(tmp_path, min_votes=2)
    assert store.update(frame(None, FIRST), "1")["tasks_with_too_few_votes"] == 1
    assert keyed(store.explain("u").votes, "weight") == {"a": 0}
    store.update(frame(None, "t a:; u b:y"), "2")
    assert_counts_follow_from(store, {("u", "a"): "y", ("u", "b"): "y"})
    store.clean_up(keep=1)
    store.refresh("3")
    store.update(frame(None, "t c:x"), "4")
    assert keyed(store.labels, "votes") == {"t": 2, "u": 2}


def test_with_min_votes_a_refresh_is_one_run(tmp_path):
    votes = crowd()[0].sample(frac=0.7, random_state=0)
    store = store_at(tmp_path, min_votes=3)
    for night in range(3):
        store.update(votes[night::3], str(night))
    store.refresh("again")
    assert_close(in_order(store.labels), in_order(sl.aggregate(votes, min_votes=3).labels))


@pytest.mark.slow
@pytest.mark.portable
def test_spark_takes_the_same_votes_back(spark, tmp_path):
    store = store_at(tmp_path, spark, deleted_col="gone")
    store_with_votes(tmp_path, deleted_col="gone")
    changes = [
        ("t", "a", "x", "update_preimage", 1),
        ("t", "a", "x", "update_postimage", 1),
        ("v", "a", "y", "insert", 1),
    ]
    store.update(on(spark, frame(None, changes, FEED).assign(gone=[False, True, False])), "2")
    store.retract(on(spark, pd.DataFrame({"task": ["u"]})), "3")
    assert sorted((row["task"], row["votes"]) for row in records(store.labels)) == [("t", 1), ("v", 1)]
