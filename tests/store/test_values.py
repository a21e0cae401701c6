"""Ids, times, classes and gold that do not fit the store."""

import datetime
from decimal import Decimal

import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import frame, keyed
from tests.store.stores import assert_counts_follow_from, store_at

TIMED, GROUPED, GOLD = "task, worker, label, at", "task, worker, label, group", "task, label"
NOON = 1_700_000_000


def at_times(*times, start=0):
    return frame(None, [(f"t{start + at}", "a", "x", time) for at, time in enumerate(times)], TIMED)


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (7, "007"),
        (100, "1e2"),
        (7, "7.0"),
        (7, "+7"),
        (7, " 7"),
        (7, 7.5),
        (1, True),
        (0.5, 2**53 + 1),
        (Decimal("1.50"), "01.5"),
    ],
)
def test_an_id_that_the_stores_type_would_change_is_refused(tmp_path, first, later):
    store = store_at(tmp_path)
    store.update(frame(None, [(first, "a", "x")]), "1")
    with pytest.raises(sl.InputError, match=r"The store's 'task' has the type .* which cannot hold"):
        store.update(frame(None, [(later, "b", "x")]), "2")


@pytest.mark.parametrize(("first", "later"), [(7, "7"), (7, 7.0), (Decimal("1.00"), 1), ("7", 7), (7.0, 7)])
def test_the_same_id_in_another_type_is_taken(tmp_path, first, later):
    store = store_at(tmp_path)
    store.update(frame(None, [(first, "a", "x")]), "1")
    store.update(frame(None, [(later, "b", "x")]), "2")
    assert keyed(store.labels, "votes") == {first: 2}


@pytest.mark.parametrize(("first", "later"), [(float, int), (int, float), (Decimal, int), (int, str)])
def test_times_of_another_numeric_type_keep_their_unit(tmp_path, first, later):
    store = store_at(tmp_path, time_col="at")
    store.update(at_times(first(NOON)), "1", overlap=10)
    summary = store.update(at_times(*map(later, [NOON, NOON - 11, NOON - 10, NOON + 5])), "2", overlap=10)
    assert (summary["votes_already_stored"], sorted(keyed(store.labels))) == (1, ["t0", "t2", "t3"])


@pytest.mark.parametrize(
    ("first", "later"),
    [(NOON, NOON + 0.5), (NOON, datetime.datetime(2026, 1, 1)), (datetime.datetime(2026, 1, 1), NOON)],
)
def test_times_that_the_stores_unit_cannot_hold_are_refused(tmp_path, first, later):
    store = store_at(tmp_path, time_col="at")
    store.update(at_times(first), "1")
    with pytest.raises(sl.InputError, match="The times in 'at' were"):
        store.update(at_times(later), "2")


@pytest.mark.parametrize(
    ("usual", "wild", "later", "overlap"),
    [
        (NOON, NOON * 1000, NOON + 50, 10),
        (1000.0, 1e6, 1050.0, 10),
        (NOON, 9_999_999_999, NOON + 50, 10),
        (datetime.datetime(2020, 1, 1), datetime.datetime(2199, 1, 1), datetime.datetime(2020, 1, 2), "1 hour"),
    ],
)
def test_one_wild_time_does_not_hide_later_rows(tmp_path, usual, wild, later, overlap):
    store = store_at(tmp_path, time_col="at")
    assert "another unit" in store.update(at_times(usual, wild), "1", overlap=overlap)["warnings"][-1]
    assert store.update(at_times(usual, wild, later), "2", overlap=overlap)["votes_counted"] == 1


def test_gold_decides_a_stored_task_again_or_waits_for_its_votes(tmp_path):
    store = store_at(tmp_path)
    store.update(frame(None, "t a:x b:x"), "1")
    assert "gold" not in store.labels
    summary = store.update(frame(None, "u a:x"), "2", gold=frame(None, [("t", "y"), ("later", "y")], GOLD))
    assert "1 gold task had no vote. Their gold is kept" in summary["warnings"][-1]
    store.update(frame(None, "v a:x"), "3")
    store.clean_up(keep=1)
    store.update(frame(None, "later a:x"), "4")
    assert keyed(store.labels) == {"t": "y", "u": "x", "v": "x", "later": "y"}
    assert keyed(store.labels, "gold") == {"t": True, "u": False, "v": False, "later": True}


@pytest.mark.parametrize("change", [{"group": "h"}, {"gold": "y"}, {"lax_left_out": [None, "tainted"]}])
def test_a_batch_id_that_comes_again_with_corrections_is_refused(tmp_path, change):
    def send(gold="x", **columns):
        votes = frame(None, [("t", "a", "x", "g"), ("t", "b", None, "g")], GROUPED).assign(**columns)
        return store_at(tmp_path, group_col="group").update(votes, "1", gold=frame(None, [("t", gold)], GOLD))

    assert [send()["replayed"], send()["replayed"]] == [False, True]
    with pytest.raises(sl.InputError, match="already stored, with other gold, groups or rejections"):
        send(**change)


def test_an_assignment_that_is_rejected_later_is_taken_back(tmp_path):
    def night(name, *rows):
        lines = [f"{row},Mon Jan 05 10:00:00 PST 2026" for row in rows]
        (tmp_path / "batch.csv").write_text("\n".join(["HITId,WorkerId,AssignmentStatus,Answer.ok,SubmitTime", *lines]))
        return store.update(sl.read_votes(tmp_path / "batch.csv", "mturk"), name)

    store = store_at(tmp_path / "store")
    night("1", "t,a,Submitted,x", "t,b,Submitted,y", "u,a,Submitted,x")
    assert night("2", "t,a,Rejected,x", "u,a,Rejected,x")["votes_withdrawn"] == 2
    assert_counts_follow_from(store, {("t", "b"): "y"})
    assert "Label report" in store.report().html
    night("3", "t,b,Rejected,y")
    assert (len(store.labels), len(store.workers)) == (0, 0)
    night("4", "u,a,Approved,x")
    assert keyed(store.labels) == {"u": "x"}


def test_max_gap_stops_a_batch_and_a_mistyped_class_cannot_pass_it(tmp_path):
    votes = frame(None, [("1", "a", "approved", "g"), ("2", "a", "denied", "h")], GROUPED)
    mistyped = store_at(tmp_path, group_col="group", positive="aproved", method="majority")
    with pytest.raises(sl.InputError, match=r"positive is 'aproved', which is not a class.*approved, denied"):
        mistyped.update(votes, "1", gates=sl.Gates(max_gap=0.5))
    assert "not a class" in mistyped.update(votes, "1")["warnings"][-1]
    corrected = store_at(tmp_path, positive="approved")
    with pytest.raises(sl.GateError, match=r"the gap between groups is 1\.0000"):
        corrected.update(votes, "2", gates=sl.Gates(max_gap=0.5))
    assert corrected.update(votes, "2", gates=sl.Gates(max_gap=1))["fairness"]["gap_after"] == 1
    with pytest.raises(sl.InputError, match="was made with 'approved'"):
        store_at(tmp_path, positive="denied")


def test_a_mistyped_group_is_named_in_the_summary_and_the_others_keep_their_limit(tmp_path):
    rows = [(f"{group}{at}", "w", int(at < ones), group) for group, ones in (("a", 80), ("b", 20)) for at in range(100)]
    store = store_at(tmp_path, group_col="group", positive=1, epsilon=0.05)
    store.update(frame(None, rows, GROUPED), "1")
    summary = store.update(frame(None, [("odd", "w", 1, "a ")], GROUPED), "2")
    rates = pd.DataFrame(store.labels).groupby("group")["label"].mean()
    assert (abs(rates["a"] - rates["b"]) <= 0.05 + 1e-12, rates["a "]) == (True, 1)
    assert "'a ' (1 task)" in summary["warnings"][-1]
