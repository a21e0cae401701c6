"""Paths through a taxonomy."""

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from benchmarks.battery.marking import MarkingCrowd
from tests.frames import records

both_methods = pytest.mark.parametrize("method", ["path", "majority"])
DOGS = ["animal > dog > pug", "animal > dog > beagle", "animal > dog > poodle"]


def one_task(*answers):
    return pd.DataFrame({"task": "t", "worker": range(len(answers)), "label": list(answers)})


def chosen(*answers, **options):
    return sl.aggregate(one_task(*answers), kind="path", **options).labels["label"][0]


@both_methods
@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([*DOGS, "vehicle > car", "vehicle > car"], "animal > dog"),
        ([DOGS[0], DOGS[0], DOGS[0], DOGS[1]], DOGS[0]),
        ([DOGS[0], "animal > dog", "animal > dog"], "animal > dog"),
        ([DOGS[0], DOGS[0], "animal"], DOGS[0]),
        (["animal > cat", "animal > dog", "animal > other", "plant > other", "vehicle > other"], "animal"),
        ([DOGS[0]], DOGS[0]),
    ],
)
def test_the_deepest_node_that_the_votes_support(answers, expected, method):
    assert chosen(*answers, method=method) == expected


def test_a_majority_worked_by_hand():
    votes = one_task(DOGS[0], DOGS[0], DOGS[1], "animal > cat", "vehicle")
    for min_confidence, label, confidence in [(0.3, DOGS[0], 0.4), (0.5, "animal > dog", 0.6), (0.9, "animal", 0.8)]:
        (row,) = records(sl.aggregate(votes, kind="path", method="majority", min_confidence=min_confidence).labels)
        assert (row["label"], row["confidence"], row["depth"]) == (label, confidence, label.count(">") + 1)


def test_lists_json_and_other_separators_are_read():
    assert chosen(["animal", "dog"], ["animal", "dog"], ["animal", "cat"]) == "animal > dog"
    assert chosen('["animal", "dog"]', '[["animal", "dog"]]', " animal>dog >", "plant") == "animal > dog"
    assert chosen("/age/> 50", "age/> 50", label_separator="/") == "age/> 50"
    with pytest.warns(sl.InputWarning, match="label_separator="):
        chosen("animal/dog", "animal/cat")


def test_a_file_may_spell_a_level_in_any_case(tmp_path):
    one_task("Animal > Dog", "animal > DOG", "Animal > Dog > pug", "plant", "plant").to_csv(tmp_path / "votes.csv")
    result = sl.aggregate(sl.read_votes(tmp_path / "votes.csv", kind="path"), kind="path", method="majority")
    assert result.labels["label"][0] == "Animal > Dog"


def test_faulty_paths_are_rejected_rows():
    result = sl.aggregate(one_task("a > b", '["a", ', '[["a"], ["b"]]', " > ", "[]", ""), kind="path")
    reasons = ["broken JSON", "several paths", "path with no name", "path with no name", "blank label"]
    assert list(result.rejected["reason"]) == reasons
    with pytest.raises(sl.InputError, match="has 33 levels"):
        chosen(" > ".join("a" * 33))


def test_it_recovers_the_simulated_workers():
    votes, _, skill = MarkingCrowd(tasks=1500, workers=10, skill=(0.3, 0.95)).draw("path", np.random.default_rng(0))
    assert sl.aggregate(votes, kind="path").workers.set_index("worker")["quality"].corr(skill) > 0.97


def test_scores_worked_by_hand():
    labels = pd.DataFrame({"task": [1, 2, 3], "label": ["a > b", "a", "x > b"]})
    truth = pd.DataFrame({"task": [1, 2, 3], "label": [["a", "b"], ["a", "b", "c"], ["a", "b"]]})
    scores = sl.evaluate(labels, truth, kind="path")
    expected = {"accuracy": 1 / 3, "on_true_path": 2 / 3, "precision": 3 / 5, "recall": 3 / 7, "f1": 0.5}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_votes_against_a_node_lower_its_confidence_however_good_the_workers_seem():
    rows = [(task, worker, f"a{task % 7} > b") for task in range(1, 100) for worker in range(5)]
    rows += [(0, worker, "a1 > b" if worker < 3 else f"a{worker} > b") for worker in range(5)]
    labels = sl.aggregate(pd.DataFrame(rows, columns=["task", "worker", "label"]), kind="path").labels
    disputed = labels.set_index("task").loc[0]
    assert disputed["label"] == "a1 > b"
    assert 0.6 < disputed["confidence"] < 0.85
