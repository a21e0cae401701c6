"""An expert's corrections fix labels and inform the workers' scores, but nothing is measured on them."""

import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import crowd, frame, keyed, on


def mistakes(votes, truth):
    """The truth of the tasks that the crowd got wrong: the least representative sample that there is."""
    labels = keyed(sl.aggregate(votes).labels)
    return truth[truth["label"] != truth["task"].map(labels)]


def test_corrections_fix_their_labels_and_are_no_gold(session):
    votes, truth = crowd()
    fixed = mistakes(votes, truth)
    result = sl.aggregate(on(session, votes), corrections=on(session, fixed), shards=2)
    assert keyed(fixed).items() <= keyed(result.labels).items()
    assert {task for task, is_set in keyed(result.labels, "corrected").items() if is_set} == set(fixed["task"])
    assert "gold" not in result.labels.columns
    assert (result.summary["gold_tasks"], result.summary["corrected_tasks"]) == (0, len(fixed))
    assert (result.summary["calibration"], result.summary["held_out_accuracy"]) == (None, {})


@pytest.mark.parametrize("method", ["la-twopass", "la-confusion", "stacked"])
def test_corrections_leave_calibration_and_held_out_accuracy_as_they_were(method):
    votes, truth = crowd(tasks=400)
    gold = truth[:100]
    fixed = mistakes(votes, truth).query("task not in @gold.task")
    plain = sl.aggregate(votes, gold=gold, method=method)
    corrected = sl.aggregate(votes, gold=gold, method=method, corrections=fixed)
    for key in ("calibration", "held_out_accuracy", "gold_tasks"):
        assert corrected.summary[key] == plain.summary[key]
    assert keyed(corrected.workers, "gold_accuracy") == keyed(plain.workers, "gold_accuracy")


def test_a_worker_who_was_overruled_but_right_gains_quality():
    votes = frame(None, "; ".join(f"t{task} a:x b:x c:y" for task in range(10)))
    fixed = pd.DataFrame({"task": [f"t{task}" for task in range(8)], "label": "y"})
    quality = keyed(sl.aggregate(votes, corrections=fixed).workers, "quality")
    assert quality["c"] > quality["a"]


def test_the_column_of_corrections_comes_before_the_crowds_label_and_beats_gold():
    votes = frame(None, "t1 a:x b:x; t2 a:x b:y; t3 a:y b:y")
    returned = pd.DataFrame({"task": ["t1", "t3"], "label": ["x", "x"], "correction": ["y", " "]})
    gold = pd.DataFrame({"task": ["t1", "t2"], "label": "x"})
    result = sl.aggregate(votes, gold=gold, corrections=returned)
    assert keyed(result.labels) == {"t1": "y", "t2": "x", "t3": "y"}
    assert keyed(result.labels, "gold") == {"t1": False, "t2": True, "t3": False}


def test_corrected_numbers_reveal_a_bias_without_shifting_other_labels_like_gold():
    rows = [(task, worker, task + bias) for task in range(60) for worker, bias in (("a", 0.0), ("b", 2.0))]
    votes = pd.DataFrame(rows, columns=["task", "worker", "label"])
    fixed = pd.DataFrame({"task": range(40), "label": [float(task) for task in range(40)]})
    result = sl.aggregate(votes, kind="numeric", corrections=fixed)
    bias = keyed(result.workers, "bias")
    assert keyed(result.labels)[7] == 7
    assert abs(bias["a"]) < abs(bias["b"]) / 2
    assert result.summary["held_out_error"] is None


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("t1", None)], "No row of the corrections has an answer"),
        ([("t9", "x")], "None of the 1 corrected task has a vote"),
        ([("t1", "x"), ("t1", "y")], "two corrections"),
    ],
)
def test_unusable_corrections_are_refused(rows, message):
    with pytest.raises(sl.InputError, match=message):
        sl.aggregate(frame(None, "t1 a:x b:y"), corrections=pd.DataFrame(rows, columns=["task", "correction"]))
