"""Judges who share their mistakes, and what gold adds."""

import pickle

import numpy as np
import pytest

import spark_lax as sl
from benchmarks.battery.crowds import Crowd
from tests import panels
from tests.frames import assert_close, crowd, in_order, keyed, on


def accuracy(votes, truth, **options):
    return sl.evaluate(sl.aggregate(votes, **options).labels, truth)["accuracy"]


def test_a_family_of_copies_does_not_take_the_vote_over():
    votes, truth = panels.with_copies()
    result = sl.aggregate(votes, method="auto")
    found = sl.evaluate(result.labels, truth)["accuracy"]
    assert found >= accuracy(votes, truth, method="majority") > accuracy(votes, truth, method="la-confusion") + 0.1
    assert result.labels["confidence"].mean() == pytest.approx(found, abs=0.15)
    assert result.summary["near_copies"] == [["copy0", "copy1", "copy2"]]
    assert "near copies" in result.summary["chosen_because"]
    assert "copy0, copy1, copy2" in sl.aggregate(votes).summary["warnings"][0]


def test_independent_judges_are_no_copies_and_worth_their_number():
    summary = sl.aggregate(panels.with_copies(copies=0, independent=(0.8,) * 7)[0]).summary
    assert (summary["warnings"], summary["near_copies"]) == ([], [])
    assert summary["effective_votes"] > 6.5


def test_rules_that_say_one_class_do_not_take_the_vote_over():
    votes, truth = panels.rules()
    assert accuracy(votes, truth, method="auto") >= accuracy(votes, truth, method="majority")
    assert "only ever say one class" in sl.aggregate(votes, method="auto").summary["chosen_because"]


def test_gold_shows_the_judge_whom_agreement_hides():
    votes, truth = panels.with_copies(independent=(0.91,), copied=0.84, copies=2)
    result = sl.aggregate(votes, gold=truth[:300])
    workers = result.workers.set_index("worker")
    assert (workers["quality"].idxmin(), workers["gold_accuracy"].idxmax()) == ("judge0", "judge0")
    assert workers.loc["judge0", "gold_accuracy_low"] < 0.91 < workers.loc["judge0", "gold_accuracy_high"]
    pairs = result.panel.set_index(["worker", "other"])["error_correlation"]
    assert pairs["copy0", "copy1"] > 0.8 > 0.2 > abs(pairs["judge0", "copy1"])
    assert 1.5 < result.summary["effective_votes"] < 2.2
    assert "a near copy of copy" in result.report().html
    assert "Gold set 300 more" in " ".join(result.report().findings)
    assert accuracy(votes, truth, method="stacked", gold=truth[:300]) > 0.89


@pytest.mark.parametrize("size", [1, 5, 20])
def test_a_few_gold_tasks_do_no_harm(size):
    votes, truth = crowd(tasks=1500)
    rest, plain = truth[size:], sl.aggregate(votes, method="la-confusion").labels
    stacked = sl.aggregate(votes, method="stacked", gold=truth[:size]).labels
    assert sl.evaluate(stacked, rest)["accuracy"] > sl.evaluate(plain, rest)["accuracy"] - 0.015


def test_twenty_lucky_gold_tasks_do_not_make_every_label_certain():
    votes, truth = crowd(tasks=1500, per_task=3)
    plain = sl.aggregate(votes).labels
    lucky = plain.merge(truth)[["task", "label"]][:20]
    with pytest.warns(sl.ReliabilityWarning, match="calibrated on only 20 gold tasks"):
        labels = sl.aggregate(votes, gold=lucky).labels
    assert labels["confidence"].mean() < sl.evaluate(plain, truth)["accuracy"] + 0.08


@pytest.mark.parametrize("method", ["la-twopass", "la-confusion", "one-coin", "bwa", "iwmv", "dawid-skene"])
def test_tempering_changes_no_label(method):
    votes = panels.with_copies(tasks=300)[0]
    raw, tempered = (sl.aggregate(votes, method=method, calibrate=each).labels for each in (False, True))
    assert raw["label"].equals(tempered["label"])
    assert tempered["confidence"].mean() < raw["confidence"].mean()


def test_a_stack_saves_loads_and_predicts(session, tmp_path):
    votes, truth = panels.with_copies(tasks=200)
    result = sl.aggregate(votes, method="stacked", gold=truth[:60])
    result.model.save(tmp_path)
    predicted = keyed(sl.load_model(session, tmp_path).predict(on(session, votes)), "confidence")
    expected = keyed(result.labels[~result.labels["gold"]], "confidence")
    assert_close({task: predicted[task] for task in expected}, expected)


def test_the_threshold_keeps_labels_that_reach_the_accuracy():
    votes, truth = crowd(tasks=4000)
    result = sl.aggregate(votes, gold=truth[:400])
    confidence, share = result.threshold(accuracy=0.97)
    free = result.labels[~result.labels["gold"]]
    kept = free[free["confidence"] >= confidence]
    assert 0.2 < share == pytest.approx(len(kept) / len(free))
    assert sl.evaluate(free, truth)["accuracy"] < 0.95 < sl.evaluate(kept, truth)["accuracy"]
    threshold = result.threshold(accuracy=0.97)
    assert threshold.accuracy_low < sl.evaluate(kept, truth)["accuracy"] <= threshold.accuracy_high
    assert pickle.loads(pickle.dumps(threshold)).as_summary() == threshold.as_summary()
    assert result.threshold(accuracy=1) == (np.inf, 0)
    with pytest.warns(sl.ReliabilityWarning, match="20 gold tasks are too few"):
        assert sl.aggregate(votes, gold=truth[:20]).threshold(0.95) == (np.inf, 0)
    with pytest.raises(sl.InputError, match="needs 20 gold tasks"):
        sl.aggregate(votes).threshold(0.9)


@pytest.mark.slow
@pytest.mark.portable
def test_spark_agrees_on_a_panel(spark):
    votes, truth = panels.favouring_b(tasks=150)

    def outcome(session):
        with sl.aggregate(on(session, votes), method="la-confusion", gold=truth[:50], shards=2) as result:
            tables = [result.panel, result.workers, result.explain("t7"), result.review(budget=9)]
            return [list(map(in_order, tables)), list(result.threshold(0.8)), result.summary["effective_votes"]]

    assert_close(outcome(spark), outcome(None))


def test_two_workers_without_gold_get_a_warning():
    votes, truth, _ = Crowd(workers=2, votes_per_task=2).draw(np.random.default_rng(0))
    with pytest.warns(sl.ReliabilityWarning, match="With two workers"):
        sl.aggregate(votes)
    assert "two workers" not in str(sl.aggregate(votes, gold=truth[["task", "label"]][:50]).summary["warnings"])
