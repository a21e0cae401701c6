"""Which votes to buy next, and of whom."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_lax as sl
from spark_lax.core import value_of_votes
from spark_lax.core.value_of_votes import VoteValue
from spark_lax.planning import candidates
from tests.frames import assert_close, crowd, frame, keyed, on, records

pytestmark = pytest.mark.filterwarnings("ignore::spark_lax.BudgetWarning")
SURE = "sure " + " ".join(f"w{number}:x" for number in range(20))
VOTES = f"tie a:x b:y; close a:x b:x c:y; lone c:y; {SURE}"


def pairs(table):
    return [(row["task"], row["worker"]) for row in records(table)]


def test_the_gain_is_that_of_enumerating_every_outcome(monkeypatch):
    monkeypatch.setattr(value_of_votes, "_WEIGHT_SPREAD", 1e-6)
    value = VoteValue(skill=0.512, has_other_evidence=True)
    gains = value.gains_if_right_or_wrong(np.array([0.7]), np.array([1]), 4)[0]
    right = value.accuracy
    for votes in range(1, 5):
        best_guess = sum(
            max(
                0.7 * math.prod(right if agrees else 1 - right for agrees in outcome),
                0.3 * math.prod(1 - right if agrees else right for agrees in outcome),
            )
            for outcome in itertools.product([True, False], repeat=votes)
        )
        assert gains[votes] == pytest.approx(best_guess - 0.7, abs=1e-4)


def test_tasks_without_a_vote_come_first_and_then_the_closest():
    tasks = pd.DataFrame({"task": ["tie", "close", "lone", "sure", "new"], "text": list("abcde")})
    plan = sl.aggregate(frame(None, VOTES), tasks=tasks, keep="text", method="majority").next_votes(2)
    assert list(plan.columns) == ["task", "worker", "expected_gain", "text"]
    assert pairs(plan) == [("new", None), ("tie", None)]
    assert list(plan["text"]) == ["e", "a"]


def test_a_task_with_too_few_votes_is_asked_about_but_not_of_its_voter_or_of_one_who_abstained():
    result = sl.aggregate(frame(None, "t1 a:x b:x; t2 a:y b:y; few a:x b:skip"), min_votes=2, abstain="skip")
    assert pairs(result.next_votes(1, pd.DataFrame({"worker": ["a", "b", "c"]}))) == [("few", "c")]


def test_gold_corrections_and_confident_tasks_are_done():
    known = pd.DataFrame({"task": ["tie", "close"], "label": "x"})
    result = sl.aggregate(frame(None, VOTES), gold=known[:1], corrections=known[1:])
    assert set(result.next_votes(50)["task"]) == {"lone"}

    result = sl.aggregate(crowd()[0])
    unsure = set(result.labels.query("confidence < 0.7")["task"])
    assert set(result.next_votes(1000, confidence=0.7, min_gain=0)["task"]) == unsure


@pytest.mark.parametrize(
    ("votes", "arguments", "reason", "message"),
    [
        (f"{SURE}; {SURE.replace('sure', 'too').replace(':x', ':y')}", {}, "not worth it", "no longer worth it"),
        (VOTES, {"confidence": 0.1}, "confidence reached", "reached the confidence"),
        (VOTES, {"available": pd.DataFrame({"worker": ["d"], "capacity": [1]})}, "no worker left", "capacity"),
        (VOTES, {}, "round is full", "Plan again"),
    ],
)
def test_a_plan_says_why_it_leaves_budget_unspent(votes, arguments, reason, message):
    with pytest.warns(sl.BudgetWarning, match=message):
        plan = sl.aggregate(frame(None, votes)).plan(100, **arguments)
    assert plan.summary["stopped_because"] == reason
    assert plan.summary["votes_planned"] == len(plan.votes) < 50
    assert plan.summary["expected_gain"] == pytest.approx(plan.votes["expected_gain"].sum())


def test_the_best_worker_is_asked_most_and_an_excluded_one_never():
    votes, _ = crowd(tasks=600)
    available = pd.DataFrame({"worker": ["w0", "w3", "w10", "w11"]})
    asked = sl.aggregate(votes, exclude="w11").next_votes(60, available)["worker"].value_counts()
    assert asked.idxmax() == "w10"
    assert "w11" not in asked


def test_the_search_goes_on_where_the_only_worker_has_answered_the_best_tasks():
    ties = [(task, worker, label) for task in range(3000) for worker, label in (("a", "x"), ("b", "y"))]
    votes = pd.DataFrame([*ties, (9000, "b", "x")], columns=["task", "worker", "label"])
    result = sl.aggregate(votes, method="majority")
    assert pairs(result.next_votes(1, pd.DataFrame({"worker": ["a"]}))) == [(9000, "a")]


@settings(max_examples=25)
@given(
    budget=st.integers(1, 80),
    capacities=st.lists(st.integers(0, 12), min_size=1, max_size=14),
    pair_share=st.sampled_from([None, 0.1, 0.6]),
)
def test_a_plan_keeps_every_constraint(budget, capacities, pair_share):
    votes, truth = crowd(tasks=30, per_task=2)
    available = pd.DataFrame({"worker": [f"w{number}" for number in range(len(capacities))], "capacity": capacities})
    if pair_share:
        available = available.merge(truth[["task"]], how="cross").sample(frac=pair_share, random_state=0)
    plan = sl.aggregate(votes).next_votes(budget, available)
    asked = pairs(plan)
    assert len(set(asked)) == len(asked) <= budget
    assert not set(asked) & set(pairs(votes))
    assert not pair_share or set(asked) <= set(pairs(available))
    assert all(count <= capacities[int(worker[1:])] for worker, count in plan["worker"].value_counts().items())
    assert plan["expected_gain"].is_monotonic_decreasing


@pytest.mark.parametrize("kind", ["single", "multi", "ordinal", "numeric"])
def test_every_kind_is_planned_under_the_users_names_and_types(kind):
    votes = sl.simulate(tasks=60, workers=8, votes_per_task=2).votes
    votes = pd.DataFrame(
        {"prompt": votes["task"], "run": 7, "judge": votes["worker"].str[1:].astype(int), "label": votes["label"]}
    )
    tasks = pd.DataFrame({"prompt": ["new", *votes["prompt"].unique()], "run": 7})
    with pytest.warns(sl.InputWarning) if kind == "multi" else np.errstate():
        result = sl.aggregate(votes, kind=kind, task_col=["prompt", "run"], worker_col="judge", tasks=tasks)
    plan = result.next_votes(10, pd.DataFrame({"judge": ["3", "99"]}), min_gain=0)
    assert list(plan.columns) == ["prompt", "run", "judge", "expected_gain"]
    assert (len(plan), plan["prompt"][0], set(plan["run"])) == (10, "new", {7})
    assert set(plan["judge"]) <= {3, 99}


def test_questions_share_the_budget_and_the_capacity():
    rows = [("t", "a", "x", "size"), ("t", "b", "y", "size"), ("t", "c", "p", "hue"), ("t", "b", "q", "hue")]
    result = sl.aggregate(pd.DataFrame(rows, columns=["task", "worker", "label", "topic"]), question_col="topic")
    plan = result.next_votes(9, pd.DataFrame({"worker": ["a", "c"]}))
    assert set(zip(plan["topic"], plan["worker"], strict=True)) == {("size", "c"), ("hue", "a")}
    assert len(result.next_votes(9, pd.DataFrame({"worker": ["d"], "capacity": [1]}))) == 1


def test_review_and_next_votes_expect_the_same_of_one_vote():
    result = sl.aggregate(crowd()[0])
    planned = keyed(result.next_votes(5), "expected_gain")
    reviewed = keyed(result.review(200), "expected_gain")
    assert planned == pytest.approx({task: reviewed[task] for task in planned})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budget": 0}, "budget is 0"),
        ({"confidence": 90}, "confidence is 90"),
        ({"available": pd.DataFrame({"name": ["a"]})}, "Column 'worker' not found"),
        ({"available": pd.DataFrame({"worker": [None]})}, "names no worker"),
        ({"available": pd.DataFrame({"worker": ["a"], "capacity": [-1]})}, "A capacity is '-1'"),
    ],
)
def test_a_wrong_call_is_refused(arguments, message):
    with pytest.raises(sl.InputError, match=message):
        sl.aggregate(frame(None, VOTES)).next_votes(**{"budget": 5} | arguments)


@pytest.mark.slow
def test_spark_plans_what_memory_plans(spark):
    votes, truth = crowd(tasks=120, per_task=2)
    tasks = pd.DataFrame({"task": [*truth["task"], "new"], "text": "an item"})
    allowed = tasks[["task"]].merge(pd.DataFrame({"worker": ["w1", "w9", "x"], "capacity": 12}), how="cross")
    tables = []
    for session in (None, spark):
        with sl.aggregate(on(session, votes), tasks=on(session, tasks), keep="text", shards=3) as result:
            made = [result.next_votes(30), result.next_votes(30, on(session, allowed)), result.doubtful(9)]
            training_set = sorted(records(result.training_set()), key=lambda row: row["task"])
            tables.append([*map(records, made), training_set])
    assert_close(tables[1], tables[0])


def test_available_workers_who_are_all_spelled_otherwise_are_pointed_out():
    result = sl.aggregate(sl.simulate(tasks=100, workers=5, votes_per_task=2).votes)
    with pytest.warns(sl.InputWarning, match="such as 'W1', has a vote so far"):
        result.next_votes(3, pd.DataFrame({"worker": ["W1", "W2"]}))


def test_no_vote_is_bought_from_a_worker_whose_vote_gains_too_little():
    simulated = sl.simulate(tasks=400, workers=10, votes_per_task=4, skill=(0.34, 0.95))
    result = sl.aggregate(simulated.votes)
    weakest = result.workers.nsmallest(1, "quality")[["worker"]]
    assert len(result.next_votes(50, min_gain=0.05)) == 50
    plan = result.plan(50, weakest, min_gain=0.05)
    assert (plan.votes["expected_gain"] >= 0.05).all()
    assert plan.summary["votes_planned"] == len(plan.votes) < 50
    assert plan.summary["stopped_because"] == "not worth it"


def test_a_forecast_from_one_vote_a_task_names_the_method_that_can_keep_it():
    votes = sl.simulate(tasks=200, workers=10, votes_per_task=1).votes
    with pytest.warns(sl.ReliabilityWarning, match="mostly makes a tie.*la-confusion"):
        sl.aggregate(votes).plan(50)
    assert sl.aggregate(votes, method="la-confusion").plan(50).summary["warnings"] == []


@pytest.mark.parametrize("share", [0.0, 0.3])
def test_a_shard_that_keeps_only_its_share_of_the_best_changes_no_plan(monkeypatch, share):
    result = sl.aggregate(sl.simulate(tasks=2000, workers=20).votes, shards=8)
    expected = result.next_votes(100)
    best_of_shards = candidates._best_of_shards
    tried = []

    def keeping_few(*arguments, kept_share):
        tried.append(kept_share)
        return best_of_shards(*arguments, kept_share=kept_share if kept_share == 1 else share)

    monkeypatch.setattr(candidates, "_SPARE_TASKS", 3)
    monkeypatch.setattr(candidates, "_best_of_shards", keeping_few)
    pd.testing.assert_frame_equal(result.next_votes(100), expected)
    # Three tasks from each shard cannot be the best hundred, so that search is repeated.
    assert len(tried) == (1 if share else 2)
