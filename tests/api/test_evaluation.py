import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from spark_lax.kinds.classes.workers import FLAGS
from tests.frames import crowd, frame, keyed, records

LABELS = "task string, label string"


def test_evaluate_by_hand():
    labels = frame(None, [("1", "x"), ("2", "x"), ("3", "y"), ("4", "y")], LABELS)
    scores = sl.evaluate(labels, frame(None, [("1", "x"), ("2", "y"), ("3", "y"), ("9", "y")], LABELS))
    assert (scores["tasks"], scores["truths_without_label"], scores["accuracy"]) == (3, 1, 2 / 3)
    assert scores["classes"]["x"] == {"truths": 1, "precision": 0.5, "recall": 1.0, "f1": 2 / 3}
    with pytest.raises(sl.InputError, match="No task has both"):
        sl.evaluate(labels, frame(None, [("9", "y")], LABELS))


def test_the_simulator_gives_the_skill_tail_and_gap_that_it_is_asked_for():
    made = sl.simulate(tasks=6000, workers=30, groups=2, group_gap=0.3)
    votes = made.votes.merge(made.truth, on=["task", "group"], suffixes=("", "_true"))
    assert len(votes) == 30_000
    assert not votes.duplicated(["task", "worker"]).any()
    accuracy = (votes["label"] == votes["label_true"]).groupby(votes["worker"]).mean()
    assert accuracy.to_dict() == pytest.approx(keyed(made.workers, "skill"), abs=0.07)
    assert votes["worker"].value_counts().max() > 3 * votes["worker"].value_counts().min()
    rates = (votes["label_true"] == 1).groupby(votes["group"]).mean()
    assert rates["g1"] - rates["g0"] == pytest.approx(0.3, abs=0.04)
    biased = sl.simulate(tasks=50, class_bias=1)
    assert biased.votes.merge(biased.workers).query("label != favourite").empty


def test_flags_find_the_planted_workers_and_no_others():
    votes, truth = crowd(tasks=400, per_task=8)
    answers = {"guesser": [f"c{at}" for at in np.random.RandomState(1).randint(3, size=400)], "constant": "c0"}
    planted = answers | {"contrary": truth["label"].map({"c0": "c1", "c1": "c2", "c2": "c0"})}
    result = sl.aggregate(
        pd.concat([votes, *(truth.assign(worker=name, label=each) for name, each in planted.items())])
    )
    rows, review, least_confidence = (
        records(result.workers),
        records(result.review(10)),
        result.labels["confidence"].min(),
    )
    flags = {row["worker"]: [flag for flag in FLAGS if row[flag]] for row in rows if any(row[flag] for flag in FLAGS)}
    assert flags.keys() == planted.keys()
    assert (flags["guesser"], flags["contrary"]) == (["no_better_than_chance"], ["systematically_wrong"])
    assert "always_same_answer" in flags["constant"]
    assert all(row["quality_low"] < row["quality"] < row["quality_high"] for row in rows)
    gains = [row["expected_gain"] for row in review]
    assert gains == sorted(gains, reverse=True)
    assert review[0]["confidence"] == pytest.approx(least_confidence, abs=0.05)


def test_gold_compares_methods_and_auto_chooses():
    votes, truth = crowd(tasks=1500, per_task=3)
    best, worst = sl.compare_methods(votes, truth, methods=["majority", "la-twopass"])
    assert (best["method"], best["gold_tasks"]) == ("la-twopass", 1500)
    assert worst["accuracy_low"] < worst["accuracy"] < best["accuracy"] < best["accuracy_high"] < 1
    assert worst["behind_low"] > 0
    with sl.aggregate(votes, method="auto", gold=truth.query("task < 't11'")) as chosen:
        held_out = chosen.summary["held_out_accuracy"]
        assert len(held_out) == 7
        assert held_out[chosen.summary["method"]] >= held_out["stacked"]
        assert chosen.summary["calibration"]["scale"] > 0
    with sl.aggregate(votes, method="auto") as default:
        assert default.summary["method"] == "la-confusion"
