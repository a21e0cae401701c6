import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import spark_lax as sl
from spark_lax.fairness import tasks
from tests.fairness.reference import epsilons, groups_of_scores, optimum
from tests.frames import crowd, frame, in_order, keyed

SCORES = "task string, group string, score double"


def check_against_the_programme(groups, epsilon):
    rows = [
        (f"{at}-{task}", str(at), float(score)) for at, each in enumerate(groups) for task, score in enumerate(each)
    ]
    fair = sl.fair_crowd(frame(None, rows, SCORES), group_col="group", epsilon=epsilon, positive=1)
    written = fair.labels
    rates = [Fraction(int(each.sum()), len(each)) for _, each in written.groupby("group")["label"]]
    met = max(Fraction(str(epsilon)), Fraction(1, min(map(len, groups))))
    assert max(rates) - min(rates) <= met
    width = max(Fraction(str(epsilon)), Fraction(1, sorted(map(len, groups))[-2]))
    large = [at for at, each in enumerate(groups) if len(each) * width >= 1]
    assert max(rates[at] for at in large) - min(rates[at] for at in large) <= width
    gain = ((2 * written["score"] - 1) * written["label"])[written["group"].astype(int).isin(large)].sum()
    assert gain >= optimum([groups[at] for at in large], float(width)) - len(large)
    assert list(written.groupby("group")["fair_score"].mean()) == pytest.approx(list(map(float, rates)), abs=1e-8)
    assert fair.summary["gap_after"] == float(max(rates) - min(rates))
    assert fair.summary["flips"] == written["flipped"].sum() == (written["label"] != written["original_label"]).sum()
    assert (met > Fraction(str(epsilon))) == any("finer than one task" in text for text in fair.summary["warnings"])
    return fair


@settings(max_examples=60)
@given(groups=groups_of_scores, epsilon=epsilons)
def test_the_labels_written_meet_the_gap(groups, epsilon):
    check_against_the_programme(groups, epsilon)


def test_large_ties_and_saturated_scores_are_cut_exactly():
    random = np.random.default_rng(0)
    groups = [random.choice([0, 1 / 3, 1], 9000), 1 - random.random(5000) * 1e-6, random.beta(2, 2, 7000)]
    assert check_against_the_programme(groups, 0.01).summary["gap_after"] > 0.009


def test_labels_of_several_classes_and_a_saved_rule(tmp_path):
    votes = crowd(tasks=400)[0]
    votes.loc[votes["task"] == "t0", "group"] = None
    with sl.aggregate(votes, group_col="group") as result:
        fair = sl.fair_crowd(result.labels, group_col="group", epsilon=0.02, positive="c1")
        rows = in_order(fair.labels)
        fair.rule.save(tmp_path / "rule.json")
        assert in_order(sl.load_rule(tmp_path / "rule.json").apply(result.labels)) == rows
        assert {row["task"]: row["original_label"] for row in rows} == keyed(result.labels)
    table = pd.DataFrame(rows)
    assert np.ptp((table["label"] == "c1").groupby(table["group"]).mean().to_numpy()) <= 0.02 + 1e-12
    for row in table[table["flipped"]].itertuples():
        others = {name: value for name, value in row.probabilities.items() if name != "c1"}
        assert row.label == "c1" or others[row.label] == max(others.values())
        assert row.confidence == row.probabilities[row.label]
    summary = json.loads(json.dumps(fair.summary))
    assert not table.set_index("task")["flipped"]["t0"]
    assert "1 task had no group" in summary["warnings"][0]
    assert summary["gap_before"] > 0.1
    assert min(summary["beta"], summary["expected_accuracy_cost"]) > 0


def test_labels_that_meet_the_limit_are_not_touched():
    # The labels disagree with the scores, so any refit would change them.
    rows = [(f"{group}{at}", group, 0.9, at % 2) for group in "ab" for at in range(10)]
    fair = sl.fair_crowd(frame(None, rows, SCORES + ", label int"), group_col="group", epsilon=0.1, positive=1)
    assert keyed(fair.labels) == {row[0]: row[3] for row in rows}
    assert (fair.summary["flips"], fair.summary["beta"]) == (0, 0)


def test_a_class_that_wins_no_task_can_be_the_positive_one():
    rows = [("1", "x", {"x": 0.6, "rare": 0.4}, "a"), ("2", "y", {"y": 1.0}, "b")]
    table = frame(None, rows, "task string, label string, probabilities map, group string")
    assert sl.fair_crowd(table, group_col="group", epsilon=0.1, positive="rare").summary["flips"] == 0
    with pytest.raises(sl.InputError, match="not a class"):
        sl.fair_crowd(table, group_col="group", epsilon=0.1, positive="absent")


GOOD = [("1", "a", 0.2, "no"), ("2", "b", 0.9, "yes")]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([*GOOD, ("1", "b", 0.2, "no")], {}, "Task '1' has two groups, 'a' and 'b'"),
        (GOOD[:1], {}, "has 1 group, and a gap needs two"),
        (GOOD, {"epsilon": 1.5}, "epsilon is 1.5. Give a number from 0 to 1"),
        ([*GOOD, ("3", "a", float("nan"), "no")], {}, "Task '3' has the score"),
        ([*GOOD, ("3", "a", 1.2, "no")], {}, "Task '3' has the score 1.2"),
        (GOOD, {"positive": "toxic"}, "not a class. Name one of: no, yes"),
        ([(str(at), f"user{at}", 0.5, "no") for at in range(40)], {}, "looks like an id"),
    ],
)
def test_bad_input_is_refused(rows, options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.fair_crowd(
            frame(None, rows, SCORES + ", label string"),
            **{"group_col": "group", "epsilon": 0.1, "positive": "yes", **options},
        )


def test_many_buckets_give_the_same_labels_as_one(monkeypatch):
    rows = [(str(at), "ab"[at % 2], at % 7 / 10 + at % 2 * 0.3) for at in range(200)]
    table, options = frame(None, rows, SCORES), {"group_col": "group", "epsilon": 0.05, "positive": 1}
    in_one = sl.fair_crowd(table, **options)
    assert in_one.summary["flips"]
    monkeypatch.setattr(tasks, "_HASHES_PER_BUCKET", 50)
    assert keyed(sl.fair_crowd(table, **options).labels) == keyed(in_one.labels)


def test_a_repeated_task_is_found_in_a_table_of_many_buckets(monkeypatch):
    monkeypatch.setattr(tasks, "_HASHES_PER_BUCKET", 50)
    rows = [(str(at), "ab"[at % 2], at / 200) for at in range(200)]
    options = {"group_col": "group", "epsilon": 0.1, "positive": 1}
    assert sl.fair_crowd(frame(None, rows, SCORES), **options).labels.shape[0] == 200
    with pytest.raises(sl.InputError, match="Task '137' has 2 rows"):
        sl.fair_crowd(frame(None, [*rows, rows[137]], SCORES), **options)


@pytest.mark.parametrize(
    "order", [["task", "group", "label", "probabilities"], ["label", "task", "confidence", "probabilities", "group"]]
)
def test_columns_are_found_by_name_in_any_order(order):
    labels, options = (
        sl.aggregate(crowd()[0], group_col="group").labels,
        {"group_col": "group", "epsilon": 0.02, "positive": "c1"},
    )
    assert keyed(sl.fair_crowd(labels[order], **options).labels, key="task") == keyed(
        sl.fair_crowd(labels, **options).labels
    )


@pytest.mark.parametrize(("method", "classes"), [("la-twopass", 2), ("la-confusion", 3), ("majority", 3)])
def test_soft_labels_meet_the_limit_and_stay_soft(method, classes):
    labels = sl.aggregate(crowd(tasks=400, classes=classes)[0], method=method, group_col="group").labels
    fair = sl.fair_crowd(labels, group_col="group", epsilon=0.02, positive="c1").labels
    assert list(fair["probabilities"]) == list(labels["probabilities"])
    assert [sum(each.values()) for each in fair["fair_probabilities"]] == pytest.approx([1] * 400)
    soft = pd.Series([each["c1"] for each in fair["fair_probabilities"]])
    assert np.ptp(soft.groupby(fair["group"]).mean().to_numpy()) <= 0.02 + 1e-8
    assert soft.between(0.01, 0.99).mean() > 0.3
    flipped = fair["flipped"]
    assert ((soft[flipped] - 0.5) * np.where(fair["label"][flipped] == "c1", 1, -1) >= 0).all()
