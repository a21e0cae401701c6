import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_lax as sl
from benchmarks.battery.crowds import Measurements
from tests.frames import keyed, pandas_votes
from tests.simulated import measured

ORDER = ["low", "mid", "high"]


def error(labels, truth):
    return sl.evaluate(labels, truth, kind="numeric")["mean_absolute_error"]


def test_it_recovers_the_workers_and_its_intervals_cover():
    votes, truth, workers = measured()
    result = sl.aggregate(votes, kind="numeric")
    found = result.workers.set_index("worker").loc[workers.index]
    assert np.abs(found[list(workers)] - workers).max().max() < 0.8
    assert error(result.labels, truth) < 0.85 * error(votes.groupby("task")["label"].mean().reset_index(), truth)
    assert 0.93 < sl.evaluate(result.labels, truth)["coverage"] < 0.995


def test_gold_removes_an_offset_that_all_share():
    votes, truth, _ = measured(600, offset=8)
    plain, informed = (sl.aggregate(votes, kind="numeric", gold=gold) for gold in (None, truth[:50]))
    assert error(informed.labels, truth) < 0.3 * error(plain.labels, truth)
    assert sl.evaluate(informed.labels, truth)["coverage"] > 0.92
    assert informed.summary["held_out_error"]["corrected"] == pytest.approx(error(informed.labels, truth), rel=0.3)


@pytest.mark.parametrize("size", [1, 3, 10])
def test_a_few_gold_tasks_do_no_harm(size):
    votes, truth, _ = measured(600)
    plain, informed = (sl.aggregate(votes, kind="numeric", gold=gold).labels for gold in (None, truth[:size]))
    assert error(informed, truth) < 1.15 * error(plain, truth)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("t a:4 b:6 c:9999", 5),
        ("t a:5 b:5 c:-9999", 5),
        ("t a:3 b:9999; u a:2 b:2", 3),
        ("t a:1000000 b:1200000; u a:1 b:1.2; v a:2 b:2.2; w a:3 b:3.1", 1_100_000),
    ],
)
def test_a_wild_value_gets_no_weight(text, expected):
    assert keyed(sl.aggregate(pandas_votes(text), kind="numeric").labels)["t"] == pytest.approx(expected, rel=0.03)


def test_a_worker_who_always_types_9999_changes_little():
    votes, truth, _ = measured(300)
    result = sl.aggregate(pd.concat([votes, truth.assign(worker="lazy", label=9999)]), kind="numeric")
    assert error(result.labels, truth) < 1.02 * error(sl.aggregate(votes, kind="numeric").labels, truth)
    assert (keyed(result.workers, "wild_votes")["lazy"], keyed(result.workers, "quality")["lazy"]) == (300, 0)


@settings(max_examples=20)
@given(st.integers(-60, 60), st.integers(0, 9))
def test_neither_the_unit_nor_the_order_of_the_rows_matters(power, seed):
    votes = measured(30)[0]
    other = votes.assign(label=votes["label"] * 2.0**power).sample(frac=1, random_state=seed)
    one, two = (sl.aggregate(each, kind="numeric").labels["label"] for each in (votes, other))
    assert list(one * 2.0**power) == pytest.approx(list(two), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["1,5", "1,500"], 1.5),
        (["1.500,0", "1 500", "1.500"], 1500),
        (["1,500", "1500.0"], 1500),
        (["−2", "-2,0"], -2),
        (["0,125"], 0.125),
    ],
)
def test_numbers_as_people_type_them(tmp_path, answers, expected):
    (tmp_path / "votes.csv").write_text(
        "task;worker;label\n" + "".join(f"t;w{at};{each}\n" for at, each in enumerate(answers))
    )
    votes = sl.read_votes(tmp_path / "votes.csv", kind="numeric")
    assert keyed(sl.aggregate(votes, kind="numeric").labels) == {"t": expected}


def test_gold_keeps_its_own_decimal_mark():
    gold = pd.DataFrame({"task": ["t"], "label": [1.125]})
    assert keyed(sl.aggregate(pandas_votes("t a:1,5; u a:2,5"), kind="numeric", gold=gold).labels)["t"] == 1.125


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("t a:1,234", {"kind": "numeric"}, "decimals or thousands.*--decimal"),
        ("t a:1 b:N/A", {"kind": "numeric"}, "no numbers: N/A.*abstain"),
        ("t a:inf", {"kind": "numeric"}, "no numbers"),
        ("t a:x|y", {"kind": "numeric"}, "kind='multi'"),
        ("t a:low", {"kind": "ordinal"}, "order="),
        ("t a:huge", {"kind": "ordinal", "order": ORDER}, "'huge' is not in order"),
        ("t a:low", {"order": ORDER}, "kind='ordinal'"),
        ("t a:1", {"kind": "numeric", "method": "bwa"}, "Choose one of: numeric, mean, median"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.aggregate(pandas_votes(text), **options)


def test_a_rating_is_the_middle_vote():
    labels = sl.aggregate(
        pandas_votes("t a:low b:high c:mid; u a:LOW b:low c:high; v a:low b:high"), kind="ordinal", order=ORDER
    ).labels
    assert keyed(labels) == {"t": "mid", "u": "low", "v": "mid"}
    assert (labels["low"][0], labels["high"][0]) == ("low", "high")


def test_ratings_keep_their_type_and_an_ordered_categorical_needs_no_order():
    votes = pandas_votes("t a:1 b:5 c:4 d:9999 e:4").astype({"label": "int16"})
    assert sl.aggregate(votes, kind="ordinal").labels["label"].equals(pd.Series([4], dtype="int16"))
    words = pandas_votes("t a:low b:high c:mid").astype({"label": pd.CategoricalDtype(ORDER, ordered=True)})
    assert sl.aggregate(words, kind="ordinal").labels["label"].equals(words["label"][2:].reset_index(drop=True))


def test_a_rater_who_is_a_step_too_kind_is_corrected():
    truth = np.arange(300) % 4 + 1
    rows = [
        (task, worker, level + (worker == "kind"))
        for task, level in enumerate(truth)
        for worker in ("a", "b", "c", "kind")
    ]
    result = sl.aggregate(pandas_votes([*rows, (-1, "kind", 3)]), kind="ordinal")
    assert (keyed(result.labels)[-1], keyed(result.workers, "bias")["kind"]) == (2, pytest.approx(0.75, abs=0.05))


def test_a_mistyped_gold_number_is_named_and_harms_no_other_task():
    votes, truth, _ = measured(600)
    gold = truth[:50].copy()
    gold.loc[7, "label"] = 617.8
    with pytest.warns(sl.InputWarning, match=f"mistyped: 617.8 for task {gold['task'][7]}, whose votes give"):
        result = sl.aggregate(votes, kind="numeric", gold=gold)
    without_it = sl.aggregate(votes, kind="numeric", gold=gold.drop(7))
    is_other = result.labels["task"] != gold["task"][7]
    assert result.labels[is_other].equals(without_it.labels[is_other])
    assert [slip["gold"] for slip in result.summary["mistyped_gold"]] == [617.8]
    assert not without_it.summary["warnings"]


def test_gold_in_another_unit_is_no_slip():
    votes, truth, _ = measured(600)
    in_grams = truth.assign(label=truth["label"] * 10)
    result = sl.aggregate(votes, kind="numeric", gold=in_grams[:100])
    assert not result.summary["mistyped_gold"]


def rated(levels, tasks=400):
    """Three votes on each task, of which a fifth are a step off. The truth is in the same levels."""
    random = np.random.default_rng(0)
    truth = random.integers(len(levels), size=tasks)
    steps = np.clip(truth.repeat(3) + random.choice([-1, 0, 1], 3 * tasks, p=[0.1, 0.8, 0.1]), 0, len(levels) - 1)
    task = np.arange(tasks)
    votes = pd.DataFrame({"task": task.repeat(3), "worker": np.arange(3 * tasks) % 7, "label": np.take(levels, steps)})
    return votes, pd.DataFrame({"task": task, "label": np.take(levels, truth)})


@pytest.mark.parametrize("levels", [(1, 2, 3, 4, 5), (1, 2, 3, 5, 8)])
def test_a_99_among_gold_ratings_is_named_and_harms_no_other_task(levels):
    votes, truth = rated(levels)
    gold = truth[:50].copy()
    gold.loc[0, "label"] = 99
    with pytest.warns(sl.InputWarning, match="mistyped: 99 for task 0"):
        labels = sl.aggregate(votes, kind="ordinal", gold=gold).labels
    assert labels[1:].equals(sl.aggregate(votes, kind="ordinal", gold=gold[1:]).labels[1:])


def test_a_correction_that_does_no_better_on_held_out_gold_is_not_applied():
    votes = pandas_votes(
        [(task, worker, task % 9 + offset) for task in range(60) for worker, offset in zip("ab", (-1, 1), strict=True)]
    )
    gold = pd.DataFrame({"task": range(12), "label": [task % 9 + 4.0 * (task == 3) for task in range(12)]})
    result = sl.aggregate(votes, kind="numeric", gold=gold)
    assert "No correction was applied" in result.summary["notes"][0]
    assert list(result.labels["label"][12:]) == list(sl.aggregate(votes, kind="numeric").labels["label"][12:])


@pytest.mark.parametrize("gold_tasks", [0, 60])
def test_numbers_over_several_orders_of_size_are_weighed_at_their_own(gold_tasks, tmp_path):
    votes, truth, _ = Measurements(noise="proportional").draw(np.random.default_rng(0))
    votes = pd.concat([votes, pd.DataFrame({"task": -1, "worker": [0, 1, 2], "label": [0.032, 0.036, 0.031]})])
    gold = truth[["task", "label"]][:gold_tasks] if gold_tasks else None
    result = sl.aggregate(votes, kind="numeric", gold=gold)
    labels = result.labels.set_index("task").query("votes == 3").drop(range(gold_tasks))["label"]
    assert result.summary["scatter_growth"] == 1
    assert 0.031 <= labels[-1] <= 0.036
    assert np.abs(np.log(labels / truth["label"])).max() < 0.3
    result.model.save(tmp_path / "model")
    predicted = sl.load_model(tmp_path / "model").predict(votes).set_index("task")["label"]
    assert predicted[labels.index].equals(labels)


@pytest.mark.parametrize("method", ["ordinal", "mean", "median", "majority"])
def test_only_the_order_of_the_levels_counts(method, tmp_path):
    even = sl.aggregate(rated((1, 2, 3, 4))[0], kind="ordinal", method=method).labels
    votes, _ = rated((1, 10, 100, 1000))
    result = sl.aggregate(votes, kind="ordinal", method=method)
    columns = ["label", "low", "high"]
    assert result.labels[columns].equals(10 ** (even[columns] - 1))
    result.model.save(tmp_path / "model")
    assert sl.load_model(tmp_path / "model").predict(votes).equals(result.labels)


def test_a_slip_among_uneven_levels_is_still_an_outlier():
    votes, _ = rated((1, 2, 4, 8))
    votes.loc[0, "label"] = 9999
    result = sl.aggregate(votes, kind="ordinal")
    assert (result.summary["wild_votes"], result.labels["score"].max()) == (1, 8)


def test_intervals_without_gold_come_with_a_warning():
    with pytest.warns(sl.ReliabilityWarning, match="only the workers' own scatter"):
        sl.aggregate(measured(30)[0], kind="numeric")


def test_gold_between_two_levels_is_no_level():
    votes, truth = rated((1, 2, 3, 4, 5))
    gold = truth[:30].assign(label=lambda rows: rows["label"] + 0.25)
    labels = sl.aggregate(votes, kind="ordinal", gold=gold).labels
    assert set(labels["label"]) == {1, 2, 3, 4, 5}
    assert (list(labels["label"][:30]), list(labels["score"][:30])) == (list(truth["label"][:30]), list(gold["label"]))
