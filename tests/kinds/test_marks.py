"""Spans and boxes."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import spark_lax as sl
from benchmarks.battery.marking import MarkingCrowd
from spark_lax import limits
from tests.frames import assert_close, in_order, keyed, records


def spans(*marks):
    return [{"start": start, "end": end, "label": label} for start, end, label in marks]


def box(x, y, width, height, label="cat"):
    return {"x": x, "y": y, "width": width, "height": height, "label": label}


def one_task(*answers):
    return pd.DataFrame({"task": "t", "worker": list("abcdefgh"[: len(answers)]), "label": list(answers)})


def merged(votes, kind="spans", **options):
    """The objects of the only task, without what is believed about them."""
    (objects,) = sl.aggregate(votes, kind=kind, **options).labels["label"]
    return [tuple(mark.values())[:-3] for mark in objects]


both_methods = pytest.mark.parametrize("method", [None, "majority"])


def test_a_majority_worked_by_hand():
    votes = one_task(
        spans((0, 10, "firm"), (20, 25, "place")),
        spans((0, 12, "firm"), (40, 45, "place")),
        spans((1, 12, "person"), (20, 25, "place")),
        [],
    )
    result = sl.aggregate(votes, kind="spans", method="majority")
    assert result.labels["label"][0] == [
        {"start": 0, "end": 12, "label": "firm", "confidence": 0.75, "label_confidence": 2 / 3, "votes": 3}
    ]
    # The candidates have the chances 3/4, 2/4 and 1/4, and a marked the first two.
    assert keyed(result.workers, "recall") == pytest.approx({"a": 5 / 6, "b": 4 / 6, "c": 5 / 6, "d": 0})
    assert keyed(result.workers, "precision")["a"] == 5 / 8
    assert keyed(result.workers, "position_error")["a"] == pytest.approx(0.75 * (2 / 12) / 1.25, abs=1e-4)


def test_each_edge_of_a_box_is_a_median():
    votes = one_task([box(10, 10, 40, 40)], [box(12, 8, 40, 44)], [box(0.5, 11, 70, 30)])
    assert merged(votes, "boxes", method="majority") == [(10, 10, 42, 40, "cat")]


@both_methods
def test_an_empty_answer_is_a_vote_for_nothing(method):
    assert merged(one_task(spans((0, 4, "firm")), [], [], [], []), method=method) == []
    assert merged(one_task('[[0, 4, "firm"]]', "[]", "", None, " "), method=method) == []
    result = sl.aggregate(one_task(spans((0, 4, "firm")), None), kind="spans", method=method)
    assert result.summary["rejected_by_reason"] == {"blank label": 1}


@both_methods
@pytest.mark.parametrize("kind", ["spans", "boxes"])
def test_nobody_marks_anything(method, kind):
    result = sl.aggregate(one_task([], []), kind=kind, method=method)
    assert records(result.labels) == [{"task": "t", "label": [], "confidence": 1.0, "votes": 2}]
    assert "has a mark" in result.summary["warnings"][0]
    assert sl.evaluate(result, pd.DataFrame({"task": ["t"], "label": ["[]"]}))["accuracy"] == 1
    assert result.report().html


@both_methods
def test_nested_spans_are_kept_where_workers_mark_them(method):
    bank, england, both = (0, 15, "firm"), (8, 15, "place"), (8, 15, "team")
    votes = one_task(spans(bank, england, both), spans(bank, england), spans(england, both), spans(bank, both))
    assert merged(votes, method=method) == [bank, england, both]


@both_methods
def test_two_readings_of_one_place_give_one_span(method):
    long, short = spans((0, 100, "firm")), spans((10, 15, "firm"))
    assert merged(one_task(long, long, long, short, short), method=method, min_confidence=0) == [(0, 100, "firm")]


@pytest.mark.parametrize("kind", ["spans", "boxes"])
def test_one_setting_trades_recall_against_precision(kind):
    votes, truth, _ = MarkingCrowd(votes_per_task=3).draw(kind, np.random.default_rng(0))
    low, usual, high = (sl.evaluate(sl.aggregate(votes, kind=kind, min_confidence=c), truth) for c in (0.05, 0.5, 0.97))
    assert low["recall"] > usual["recall"] > high["recall"]
    assert low["precision"] < usual["precision"] < high["precision"]


@pytest.mark.parametrize("kind", ["spans", "boxes"])
def test_it_recovers_the_simulated_workers(kind):
    votes, _, skill = MarkingCrowd(tasks=500, workers=10).draw(kind, np.random.default_rng(1))
    workers = sl.aggregate(votes, kind=kind).workers.set_index("worker").loc[skill.index]
    assert np.abs(workers["recall"] - skill).max() < 0.07
    assert workers["precision"].corr(skill) > 0.95
    assert workers["position_error"].corr(skill) < -0.9


def test_gold_shows_what_all_workers_missed():
    votes = one_task(*[spans((0, 4, "firm"))] * 3)
    gold = pd.DataFrame({"task": ["t"], "label": [spans((0, 5, "firm"), (9, 12, "firm"))]})
    result = sl.aggregate(votes, kind="spans", gold=gold)
    assert [(mark["end"], mark["votes"]) for mark in result.labels["label"][0]] == [(5, 3), (12, 0)]
    assert keyed(result.workers, "recall")["a"] == 0.5
    assert keyed(result.workers, "position_error")["a"] == pytest.approx(0.2, abs=1e-4)


@pytest.mark.parametrize(
    "spelled",
    [
        lambda votes: votes.assign(label=votes["label"].map(json.dumps)),
        lambda votes: votes.assign(label=votes["label"].map(str)),
        lambda votes: votes.assign(label=[[tuple(mark.values()) for mark in marks] for marks in votes["label"]]),
        lambda votes: votes.assign(label=[marks[::-1] * 2 for marks in votes["label"]]),
        lambda votes: pa.Table.from_pandas(votes),
        lambda votes: pa.Table.from_pandas(votes).to_pandas(),
        lambda votes: pl.from_arrow(pa.Table.from_pandas(votes)),
    ],
    ids=["JSON", "as pandas writes it", "triples", "repeated marks", "pyarrow", "arrays of records", "Polars"],
)
def test_every_spelling_gives_the_same_labels(spelled):
    votes = one_task(spans((0, 4, 'a "firm"'), (9, 12, "地名")), [], spans((0, 4, 'a "firm"'), (9, 13, "地名")))
    assert records(sl.aggregate(spelled(votes), kind="spans").labels) == records(
        sl.aggregate(votes, kind="spans").labels
    )


@pytest.mark.parametrize(
    ("kind", "answer", "reason"),
    [
        ("spans", '[{"start": 5, "end": 2}]', "span that ends before its start"),
        ("spans", '[{"start": 5, "end": 5}]', "span with no length"),
        ("spans", '[{"start": -1, "end": 5}]', "span with a negative start"),
        ("spans", '[{"start": 0.5, "end": 5}]', "span whose offsets are no whole numbers"),
        ("spans", '[{"start": 1}]', "span with no end"),
        ("spans", '[{"start": "one", "end": 5}]', "span whose start is no usable number"),
        ("spans", '[{"start": 1, "end": 5, "label": {"a": 1}}]', "mark whose label is no class"),
        ("spans", '[{"start": 1, "end": 5', "broken JSON"),
        ("spans", "[" * 100_000, "broken JSON"),
        ("spans", '["firm"]', "no list of marks"),
        ("spans", "7", "no list of marks"),
        ("boxes", "[[1, 1, 0, 5]]", "box with no area"),
        ("boxes", "[[1, 1, -3, -5]]", "box with no area"),
        ("boxes", "[[1, NaN, 3, 5]]", "box whose y is no usable number"),
        ("boxes", "[[1, 1, 1e300, 5]]", "box whose width is no usable number"),
        ("boxes", '[{"start": 1, "end": 5}]', "box with no x"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_answer_is_a_rejected_row(kind, answer, reason):
    good = '[[0, 4, "firm"]]' if kind == "spans" else '[[0, 0, 4, 4, "cat"]]'
    result = sl.aggregate(one_task(good, answer, good), kind=kind)
    assert records(result.rejected) == [{"task": "t", "worker": "b", "label": answer, "reason": reason}]
    assert result.labels["label"][0][0]["votes"] == result.labels["votes"][0] == 2
    with pytest.raises(sl.InputError, match=f"A known label cannot be read \\({reason}"):
        sl.evaluate(result, pd.DataFrame({"task": ["t"], "label": [answer]}))


def test_one_record_of_another_type_rejects_only_its_row():
    votes = one_task(spans((0, 4, "firm")), spans(("zero", 4, "firm")), None, spans(("0", 4.0, "firm")))
    result = sl.aggregate(votes, kind="spans")
    assert result.summary["rejected_by_reason"] == {"span whose start is no usable number": 1, "blank label": 1}
    assert result.labels["votes"][0] == 2


def test_past_the_limits_it_refuses():
    many = [[start, start + 1, "firm"] for start in range(limits.MAX_MARKS_IN_AN_ANSWER)]
    with pytest.raises(sl.InputError, match="An answer has 10,001 marks"):
        sl.aggregate(one_task(json.dumps([*many, [0, 9, "firm"]])), kind="spans")
    crowded = pd.DataFrame({"task": "t", "worker": range(1001), "label": json.dumps(many[:100])})
    with pytest.raises(sl.InputError, match="Task 't' has 100,100 marks"):
        sl.aggregate(crowded, kind="spans")


def test_scores_worked_by_hand():
    labels = pd.DataFrame({"task": [1], "label": [spans((0, 4, "firm"), (10, 14, "firm"), (20, 24, "place"))]})
    truth = pd.DataFrame({"task": [1], "label": [spans((0, 4, "firm"), (10, 12, "firm"))]})
    scores = sl.evaluate(labels, truth)
    expected = {"exact_f1": 0.4, "f1": 0.4, "overlap_f1": 0.8, "precision": 1 / 3, "recall": 0.5, "mean_iou": 0.75}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert scores["classes"]["firm"] == {"truths": 2, "f1": 0.5, "precision": 0.5, "recall": 0.5}

    labels = pd.DataFrame({"task": [1], "label": [[box(0, 0, 10, 10), box(0, 0, 10, 9), box(50, 0, 10, 10, "dog")]]})
    truth = pd.DataFrame({"task": [1], "label": [[box(0, 0, 10, 5), box(50, 0, 10, 10)]]})
    scores = sl.evaluate(labels, truth)
    assert (scores["f1"], scores["overlap_f1"], scores["exact_f1"]) == (0.4, 0.4, 0)


@pytest.mark.parametrize("kind", ["spans", "boxes", "text", "path"])
def test_shards_and_shared_votes_change_nothing(kind):
    votes, _, _ = MarkingCrowd(tasks=40).draw(kind, np.random.default_rng(2))
    expected = sl.aggregate(votes, kind=kind)
    result = sl.aggregate(pd.concat([votes, votes[::-1]]), kind=kind, shards=5, repeats="all")
    assert_close(in_order(result.labels), in_order(expected.labels))
    assert_close(in_order(result.workers), in_order(expected.workers))
    samples = pd.concat([votes, votes.assign(label=np.roll(votes["label"], 1))])
    assert set(sl.aggregate(samples, kind=kind, repeats="all").labels["votes"]) == {5}


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_saved_labels_can_be_read_and_scored(format, tmp_path, capsys):
    from spark_lax.cli import main

    votes, truth, _ = MarkingCrowd(tasks=20).draw("boxes", np.random.default_rng(3))
    votes.to_csv(tmp_path / "votes.csv", index=False)
    truth.to_csv(tmp_path / "truth.csv", index=False)
    output = str(tmp_path / "out")
    arguments = [str(tmp_path / "votes.csv"), "--kind", "boxes", "--min-confidence", "0.9", "--no-report"]
    assert main(["aggregate", *arguments, "--output", output, "--output-format", format]) == 0
    assert main(["evaluate", output, "--truth", str(tmp_path / "truth.csv")]) == 0
    expected = sl.evaluate(sl.aggregate(votes, kind="boxes", min_confidence=0.9), truth)
    assert f"{expected['f1']:.4f}" in capsys.readouterr().out


def test_what_a_minority_marked_must_be_likely_with_its_class_too():
    def spans_kept(classes):
        answers = [[(0, 5, name)] if name else [] for name in classes]
        votes = pd.DataFrame({"task": 1, "worker": range(5), "label": answers})
        return len(sl.aggregate(votes, kind="spans", method="majority", min_confidence=0.3).labels["label"][0])

    assert spans_kept(["a", "a", None, None, None]) == 1
    assert spans_kept(["a", "b", None, None, None]) == 0
    assert spans_kept(["a", "b", "c", None, None]) == 1


def test_a_span_that_two_of_many_marked_must_be_likely_with_its_edges_too():
    def spans_kept(ends):
        votes = one_task(*(spans((0, end, "firm")) if end else [] for end in ends))
        return len(merged(votes, method="majority", min_confidence=0.25))

    assert spans_kept([9, 9, None, None, None]) == 1
    assert spans_kept([9, 10, None, None, None]) == 0
    assert spans_kept([9, 10, None]) == 1
    assert spans_kept([9, 10, 11, None, None, None, None]) == 1
