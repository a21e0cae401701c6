import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_lax as sl
from spark_lax.core import subsets
from tests.frames import frame, keyed, pandas_votes
from tests.simulated import ticked

PETS = [["cat", "dog"], ["dog", "cat"], ["bird"]]


def of_one_task(answers):
    return pd.DataFrame({"task": "t", "worker": list("abcdef"[: len(answers)]), "label": answers})


@given(st.integers(1, 5), st.integers(0, 99))
def test_the_distribution_over_sets_is_that_of_listing_them_all(most, seed):
    random = np.random.default_rng(seed)
    logits, by_size = random.normal(0, 3, (5, 1)), random.normal(0, 2, (most + 1, 1))
    sets = np.array([each for each in itertools.product([0, 1], repeat=5) if sum(each) <= most])
    odds = np.exp(sets @ logits + by_size[sets.sum(axis=1)])[:, 0]
    inside, sizes, total = subsets.marginals(logits, by_size)
    assert inside[:, 0] == pytest.approx(odds @ sets / odds.sum())
    assert sizes[:, 0] == pytest.approx(np.bincount(sets.sum(axis=1), odds) / odds.sum())
    chosen, score = subsets.likeliest(logits, by_size, logits)
    assert (list(chosen[:, 0]), np.exp(score - total)[0]) == (
        list(sets[odds.argmax()]),
        pytest.approx(odds.max() / odds.sum()),
    )


@pytest.mark.parametrize(
    "spelled",
    [
        list,
        tuple,
        set,
        np.array,
        "|".join,
        "; ".join,
        ", ".join,
        "\n".join,
        str,
        lambda each: str(each).replace("'", '"'),
    ],
)
def test_any_spelling_of_a_set(spelled):
    assert keyed(sl.aggregate(of_one_task(list(map(spelled, PETS))), kind="multi").labels) == {"t": ["cat", "dog"]}


def test_lists_come_back_in_the_frame_and_type_that_they_came_in():
    votes = {"task": ["t"] * 3, "worker": list("abc"), "label": [[1, 2], [2, 1], [3]]}
    assert sl.aggregate(pl.DataFrame(votes), kind="multi").labels["label"].to_list() == [[1, 2]]
    assert sl.aggregate(pa.table(votes), kind="multi").labels["label"].to_pylist() == [[1, 2]]


def test_an_empty_choice_is_an_answer_and_a_null_list_is_none():
    assert keyed(sl.aggregate(of_one_task(["", None, "cat"]), kind="multi").labels) == {"t": []}
    result = sl.aggregate(of_one_task([[], None, [], ["cat"]]), kind="multi")
    assert (keyed(result.labels), result.summary["rejected_by_reason"]) == ({"t": []}, {"blank label": 1})


def test_as_one_class_it_gets_a_message_that_names_the_kind():
    assert "kind='multi'" in sl.aggregate(pandas_votes("t a:cat|dog b:dog|cat c:bird")).summary["warnings"][0]
    assert sl.aggregate(of_one_task(["Yes, always", "No, never"])).summary["warnings"] == []
    with pytest.raises(sl.InputError, match="kind='multi'"):
        sl.aggregate(of_one_task(PETS))
    assert "leave kind='multi' out" in sl.aggregate(pandas_votes("t a:x b:y"), kind="multi").summary["warnings"][0]


def test_it_recovers_the_workers_and_beats_a_majority_by_class():
    votes, truth, workers = ticked()
    result = sl.aggregate(votes, kind="multi")
    found = result.workers.set_index("worker").loc[workers.index]
    assert np.abs(found[list(workers)] - workers).max().max() < 0.08
    shares = votes.explode("label").value_counts(["task", "label"]) / 5
    majority = shares[shares > 0.5].reset_index().groupby("task")["label"].agg(list).reset_index()
    ours = sl.evaluate(result.labels, truth)
    assert ours["micro_f1"] > sl.evaluate(majority, truth)["micro_f1"] + 0.02
    assert result.labels["confidence"].mean() == pytest.approx(ours["accuracy"], abs=0.15)


def test_max_labels_caps_a_label_and_gold_is_kept():
    votes, truth, _ = ticked(200)
    labels = sl.aggregate(votes, kind="multi", max_labels=1, gold=truth[:20]).labels
    assert labels[~labels["gold"]]["label"].map(len).max() == 1
    assert keyed(labels[labels["gold"]]) == keyed(truth[:20])
    assert sl.evaluate(labels, truth)["gold_left_out"] == 20


def test_scores_worked_by_hand():
    labels, truth = (
        frame(None, rows, "task string, label string")
        for rows in ([("t", ["a", "b"]), ("u", [])], [("t", "a|c|d"), ("u", "")])
    )
    scores = sl.evaluate(labels, truth)
    assert (scores["micro_f1"], scores["accuracy"], scores["macro_f1"]) == (0.4, 0.5, 0.25)


def test_a_model_takes_new_classes_and_workers(tmp_path):
    sl.aggregate(ticked(200)[0], kind="multi").model.save(tmp_path)
    assert keyed(sl.load_model(tmp_path).predict(of_one_task(["c1|new"] * 6))) == {"t": ["c1", "new"]}
