"""Free text."""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_lax as sl
from benchmarks.battery.marking import MarkingCrowd
from spark_lax.core.words import split_words
from spark_lax.methods.text.alignment import align
from tests.frames import keyed

word_votes = pytest.mark.parametrize("method", ["text", "majority"])


def one_task(*answers):
    return pd.DataFrame({"task": "t", "worker": range(len(answers)), "label": list(answers)})


def merged(*answers, method=None):
    return sl.aggregate(one_task(*answers), kind="text", method=method).labels["label"][0]


@word_votes
def test_the_text_can_be_better_than_any_answer_and_keeps_case_and_punctuation(method):
    answers = [
        "Well, Mr. Smith cold not come to day.",
        "Well, Mr. Smith could not cone today.",
        "well mr smyth could not come today",
        "Well, um, Mr. Smith could come today.",
        "Mr. Smith could not come today!",
    ]
    assert merged(*answers, method=method) == "Well, Mr. Smith could not come today."


@word_votes
@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["今天天汽很好。", "今天天气很号。", "金天天气很好"], "今天天气很好。"),
        (["私はiPhoneを買った", "私わiPhoneを買った", "私はiPhoneを勝った", "はiPhone買った"], "私はiPhoneを買った"),
        (["ฉันกินขาว", "ฉันกิบข้าว", "ฉนกินข้าว"], "ฉันกินข้าว"),
        (["मैं घर जा रहा हूं", "मै घर जा रहा हूँ", "मैं घर रहा हूँ"], "मैं घर जा रहा हूँ"),
        (["one\ntwo tree", "won\ntwo three", "one\ntoo three"], "one\ntwo three"),
    ],
)
def test_other_scripts_and_line_breaks(answers, expected, method):
    assert merged(*answers, method=method) == expected


def test_the_medoid_is_an_answer_that_somebody_wrote():
    answers = ["The film was very good.", "The movie was really good.", "The movie was very nice.", "I liked it."]
    assert merged(*answers) == "The movie was very good."
    assert merged(*answers, method="medoid") in answers[:3]


def test_paraphrases_get_a_warning_that_names_the_medoid():
    votes = one_task("He got the approval first.", "The mayor agreed in advance.", "It was approved before.")
    with pytest.warns(sl.ReliabilityWarning, match="method='medoid'"):
        sl.aggregate(votes, kind="text")


@pytest.mark.parametrize("method", ["text", "medoid"])
def test_a_careful_worker_outweighs_two_careless_ones(method):
    votes, _, skill = MarkingCrowd(workers=10, spammers=0.2).draw("text", np.random.default_rng(0))
    disputed = pd.DataFrame({"task": -1, "worker": ["w0", "w1", skill.idxmax()], "label": ["a b", "a b", "c d"]})
    result = sl.aggregate(pd.concat([votes, disputed]), kind="text", method=method)
    assert keyed(result.labels)[-1] == "c d"
    assert result.workers.set_index("worker")["word_error"].corr(skill) < -0.95


def test_a_lone_answer_is_not_certain():
    labels = sl.aggregate(one_task("Nobody checked this."), kind="text").labels
    assert labels["label"][0] == "Nobody checked this."
    assert labels["confidence"][0] < 0.9


def test_word_error_worked_by_hand():
    labels = pd.DataFrame({"task": [1, 2, 3], "label": ["It’s a CAT - yes!", "the dog barks loudly", "今天天汽"]})
    truth = pd.DataFrame({"task": [1, 2, 3], "label": ["it's a cat yes", "a dog", "今天天气"]})
    scores = sl.evaluate(labels, truth, kind="text")
    assert scores["word_error"] == pytest.approx((0 + 3 / 2 + 1 / 4) / 3)
    assert (scores["corpus_word_error"], scores["accuracy"]) == (4 / 10, 1 / 3)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=8), min_size=1, max_size=5))
def test_an_alignment_keeps_each_answer_in_order_and_fills_every_column(answers):
    columns, count = align(answers)
    assert set(columns) == set(range(count))
    for of_answer in np.split(columns, np.cumsum([len(answer) for answer in answers])[:-1]):
        assert (np.diff(of_answer) > 0).all()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(st.sampled_from("aB ,.\n\t天。ก้ー😀\u3000\x1f")))
def test_splitting_loses_nothing(text):
    words = split_words(pa.array([text]))
    assert "".join(words.spellings.take(words.spelling).to_pylist()).strip() == text.strip()


@pytest.mark.parametrize("method", ["text", "majority", "medoid"])
@pytest.mark.parametrize("answers", [["?", "...", "!"], ["a", "b c", "d e f g h i"], ["\x1f", "\u200b"], [1, 1, 2]])
def test_odd_answers_still_get_a_label(answers, method):
    assert merged(*answers, method=method)


def test_past_the_limits_it_refuses():
    with pytest.raises(sl.InputError, match="on task 't' has 50,001 words"):
        merged("short", "word " * 50_001)
    with pytest.raises(sl.InputError, match="has 1,001 answers"):
        merged(*["same"] * 1001)


def test_without_rapidfuzz_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidfuzz.distance", None)
    with pytest.raises(sl.InputError, match=r"spark-lax\[text\]"):
        merged("a", "b")


def test_with_three_answers_the_best_worker_does_not_overrule_two_who_agree():
    votes, truth, _ = MarkingCrowd(votes_per_task=3).draw("text", np.random.default_rng(1))
    default, plain = (
        sl.evaluate(sl.aggregate(votes, kind="text", method=name), truth) for name in ("text", "majority")
    )
    assert default["word_error"] < plain["word_error"] + 0.01
