import datetime
import json
from collections import Counter
from decimal import Decimal

import pandas as pd
import pytest

import spark_lax as sl
from spark_lax import limits
from spark_lax.methods.classes.registry import METHODS
from tests.frames import crowd, frame, in_order, keyed, records, rows_of


@pytest.mark.parametrize("method", METHODS)
def test_integers_stay_integers_under_any_column_names(method):
    votes = pd.DataFrame([(7, 1, 0), (7, 2, 0), (7, 3, 5)], columns=["votes", "worker `id`", "Answer.label"])
    with sl.aggregate(
        votes, method=method, task_col="votes", worker_col="worker `id`", label_col="Answer.label"
    ) as result:
        (row,) = records(result.labels)
    assert (row["votes"], row["Answer.label"], row["lax_votes"]) == (7, 0, 3)
    assert set(row["probabilities"]) == {0, 5}
    assert list(result.labels.dtypes[:2]) == ["int64", "int64"]


@pytest.mark.slow_on_spark
@pytest.mark.parametrize(
    ("schema", "row"),
    [
        ("task date, worker binary, label boolean", (datetime.date(2026, 1, 2), b"\x00\xff", True)),
        ("task decimal(9,2), worker double, label double", (Decimal("7.50"), 1e22, 0.1)),
    ],
)
@pytest.mark.portable
def test_other_types_are_kept(session, schema, row):
    with sl.aggregate(frame(session, [row], schema)) as result:
        assert keyed(result.labels) == {row[0]: row[2]}
        assert records(result.workers)[0]["worker"] == row[1]


@pytest.mark.serverless
@pytest.mark.portable
def test_every_row_is_counted_or_rejected(session):
    rows = [*rows_of("t1 a: b: c:x; t2 a:; t3 a:y; t4 a:x a:x a:x b:y c:y"), (None, "a", "x"), ("t3", " ", "x")]
    with sl.aggregate(frame(session, rows), shards=3) as result:
        assert keyed(result.labels) == {"t1": "x", "t3": "y", "t4": "y"}
        reasons = {"blank label": 3, "blank task": 1, "blank worker": 1, "repeat": 2}
        assert Counter(row["reason"] for row in records(result.rejected)) == reasons
    summary = json.loads(json.dumps(result.summary, allow_nan=False))
    assert summary["rejected_by_reason"] == reasons
    assert (summary["rows_in"], summary["votes_counted"], summary["tasks_without_label"]) == (12, 5, 1)


@pytest.mark.portable
def test_the_latest_vote_counts(session):
    rows = [("t", "a", "x", "2026-01-02 10:00:00"), ("t", "a", "y", "2026-01-03"), ("t", "a", "z", None)]
    with sl.aggregate(
        frame(session, rows, "task string, worker string, label string, at string"), time_col="at"
    ) as result:
        assert keyed(result.labels) == {"t": "y"}
        assert {row["label"] for row in records(result.rejected)} == {"x", "z"}


def test_gold_matches_across_types_and_keeps_its_label():
    rows = [(task, worker, (task + (worker != "a")) % 2) for task in range(21) for worker in "abc"]
    gold = frame(None, [(str(task), f"{task % 2}.0") for task in range(20)], "task string, label string")
    with sl.aggregate(frame(None, rows, "task int, worker string, label int"), gold=gold) as result:
        assert keyed(result.labels) == {task: task % 2 for task in range(21)}
        assert keyed(result.workers, "systematically_wrong") == {"a": False, "b": True, "c": True}


def test_a_prior_carries_qualities_over():
    history = [(f"t{task}", worker, "xy"[worker == "c"]) for task in range(10) for worker in "abc"]
    with (
        sl.aggregate(frame(None, history)) as first,
        sl.aggregate(frame(None, "q a:z c:y"), prior=first.model) as second,
    ):
        assert keyed(second.labels) == {"q": "z"}
        assert keyed(second.workers, "quality") == pytest.approx({"a": 12 / 13, "b": 11 / 12, "c": 1 / 13})


def test_one_class_has_undefined_agreement_and_near_spellings_get_a_warning():
    with sl.aggregate(frame(None, "t1 a:x b:x")) as same, sl.aggregate(frame(None, "t1 a:x b:X")) as near:
        assert same.summary["krippendorff_alpha"] is None
        assert "'X' and 'x' are counted as different classes" in near.summary["warnings"][0]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (
            "t a:x",
            {"worker_col": "rater"},
            r"Column 'rater' not found. The table has: task, worker, label. Name it with worker_col=",
        ),
        ([], {}, "has no rows"),
        ("t a:", {}, r"No row is a usable vote \(blank label: 1\)"),
        ("t a:x", {"label_col": "task"}, "named as both"),
        ("t a:x", {"shards": 0}, "shards is 0"),
        ("t a:x", {"prior": "path"}, "prior is a str"),
        ("t a:x b:y", {"method": "majority", "tie_label": "z"}, "Name one of: x, y"),
        ([(f"t{at % 9}", f"w{at}", f"text {at}") for at in range(50)], {}, "looks like an id or free text"),
        (
            [(f"t{at}", w, f"c{at}") for at in range(201) for w in "ab"],
            {"method": "dawid-skene"},
            "at most 200 classes, where these have 201. Use la-twopass",
        ),
    ],
)
def test_bad_input_gets_a_cause_and_a_remedy(rows, options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.aggregate(frame(None, rows), **options)


def test_gold_that_matches_nothing_is_refused():
    with pytest.raises(sl.InputError, match="None of the 1 gold task has a vote"):
        sl.aggregate(frame(None, "t a:x"), gold=frame(None, [("other", "x")], "task string, label string"))


@pytest.mark.portable
def test_a_fault_that_an_executor_finds_is_one_plain_message(session):
    rows = [("t", "a", "x", "g"), ("t", "b", "x", "h")]
    with pytest.raises(sl.InputError, match=r"^Task 't' has two groups, 'g' and 'h'. Give each task one group.$"):
        sl.aggregate(
            frame(session, rows, "task string, worker string, label string, group string"), group_col="group", shards=2
        )


def test_one_class_in_two_unicode_forms_gets_a_warning():
    result = sl.aggregate(frame(None, "t a:caf\u00e9 b:cafe\u0301"))
    assert "are counted as different classes" in result.summary["warnings"][0]


def test_shards_with_many_classes_are_worked_on_in_pieces(monkeypatch):
    votes = crowd(classes=6)[0]
    expected = in_order(sl.aggregate(votes, method="la-confusion").labels)
    monkeypatch.setattr(limits, "VOTES_PER_SHARD", 400)
    monkeypatch.setattr(limits, "SCORES_PER_SHARD", 600)
    result = sl.aggregate(votes, method="la-confusion")
    assert result._run.fits[""].shards.map_shards(lambda *_: 1, None).reduce(sum) > 2 * result.summary["shards"]
    assert in_order(result.labels) == expected


@pytest.mark.parametrize(
    ("labels", "gold"),
    [((True, False), 1), ((True, False), "1"), ((Decimal("1.0"), Decimal("0.0")), 1), ((1.0, 0.0), True)],
)
def test_gold_in_another_type_is_no_new_class(labels, gold):
    votes = frame(None, [("t", "a", labels[1]), ("u", "a", labels[0])])
    result = sl.aggregate(votes, gold=frame(None, [("t", gold)], "task, label"))
    assert (keyed(result.labels)["t"], len(result.summary["classes"])) == (labels[0], 2)


@pytest.mark.parametrize("method", ["majority", "la-twopass", "la-confusion"])
def test_a_gold_task_is_marked_and_lists_every_class(method):
    votes, gold = frame(None, "t a:x b:x; u a:y b:z c:z"), frame(None, [("t", "y")], "task, label")
    labels = sl.aggregate(votes, method=method, gold=gold).labels
    assert keyed(labels, "probabilities")["t"] == {"x": 0, "y": 1, "z": 0}
    assert keyed(labels, "gold") == {"t": True, "u": False}
    assert keyed(sl.aggregate(votes, gold=labels).labels) == keyed(labels)
    scores = sl.evaluate(labels[["task", "label", "gold"]], frame(None, [("t", "y"), ("u", "x")], "task, label"))
    assert (scores["accuracy"], scores["tasks"], scores["gold_left_out"]) == (0, 1, 1)


@pytest.mark.portable
def test_times_without_a_zone_keep_their_order_in_an_hour_that_the_session_skips(spark):
    rows = [
        ("t", "a", label, datetime.datetime(2026, 3, 29, *time)) for label, time in (("x", (2, 30)), ("y", (3, 10)))
    ]
    votes = spark.createDataFrame(rows, "task string, worker string, label string, at timestamp_ntz")
    spark.conf.set("spark.sql.session.timeZone", "Europe/Berlin")
    try:
        with sl.aggregate(votes, time_col="at") as result:
            assert keyed(result.labels) == {"t": "y"}
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
