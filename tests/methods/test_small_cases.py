"""Faults that users have met in other aggregators, for every method."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from benchmarks.datasets import labels_of, shards_of
from spark_lax.methods.classes.registry import METHODS
from tests.frames import pandas_votes, records, rows_of

every_method = pytest.mark.parametrize("name", METHODS)


def decided(name, rows, gold=None, **settings):
    known = gold and pd.DataFrame(gold.items(), columns=["task", "label"])
    table = records(sl.aggregate(pandas_votes(rows), method=name, gold=known, calibrate=False, **settings).labels)
    for row in table:
        probabilities = dict(row["probabilities"])
        assert sum(probabilities.values()) == pytest.approx(1)
        assert row["confidence"] == probabilities[row["label"]] == max(probabilities.values())
    return {row["task"]: row for row in table}


def labels(name, rows, **options):
    return {task: row["label"] for task, row in decided(name, rows, **options).items()}


@every_method
def test_nulls_are_no_votes(name):
    assert labels(name, "t1 a: b: c:x; t2 a:; t3 a:y") == {"t1": "x", "t3": "y"}


@every_method
def test_a_tie_does_not_follow_row_order(name):
    assert decided(name, "t a:x b:y") == decided(name, "t b:y a:x")


def test_a_majority_tie_is_flagged_and_can_go_to_a_named_label():
    row = decided("majority", "t a:x b:y")["t"]
    assert (row["confidence"], row["tied"]) == (0.5, True)
    assert [labels("majority", "t a:x b:y", tie_label=label)["t"] for label in "xy"] == ["x", "y"]


@every_method
def test_one_worker(name):
    assert labels(name, "t1 a:x; t2 a:y") == {"t1": "x", "t2": "y"}


@every_method
def test_one_class(name):
    assert labels(name, "t1 a:x b:x; t2 a:x") == {"t1": "x", "t2": "x"}


@every_method
def test_thousands_of_votes_on_one_task(name):
    row = decided(name, [("t", f"w{at}", "x" if at < 1600 else "y") for at in range(3000)])["t"]
    assert row["label"] == "x"
    assert np.isfinite(list(row["probabilities"].values())).all()


@every_method
def test_repeats_count_once(name):
    row = decided(name, "t a:x a:x a:x b:y c:y")["t"]
    assert (row["label"], row["votes"]) == ("y", 3)


@every_method
def test_uneven_tasks_use_every_vote(name):
    rows = [(f"t{size}", f"w{at}", "xy"[at % 3 == 2]) for size in (1, 2, 9) for at in range(size)]
    assert {task: row["votes"] for task, row in decided(name, rows).items()} == {"t1": 1, "t2": 2, "t9": 9}


@every_method
def test_a_newcomer_does_not_outvote_proven_workers(name):
    proven = [(f"t{task}", worker, "xy"[task % 2]) for task in range(40) for worker in "abcde"]
    row = decided(name, proven + rows_of("q new:x a:y b:y c:y d:y e:y"))["q"]
    assert row["label"] == "y"
    assert dict(row["probabilities"])["x"] > 0


@pytest.mark.slow
@every_method
def test_memory_follows_the_row_count(name):
    worker = np.repeat(np.arange(100_000), 2)
    task = worker + np.tile([0, 1], 100_000)
    shards = shards_of(pd.DataFrame({"task": task, "worker": worker, "label": task % 2}))
    labels_of(METHODS["la-onepass"](), shards)  # Compiles the kernel.
    tracemalloc.start()
    found = labels_of(METHODS[name](), shards)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.astype(int) == found.index.astype(int) % 2).all()
    assert peak < 500 * len(task) * getattr(METHODS[name], "subtypes", 1)


@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("majority", "panel")])
def test_gold_shows_who_is_right(name):
    gold = {f"g{task}": "xy"[task % 2] for task in range(20)}
    wrong = {"x": "y", "y": "x"}
    rows = [
        (task, worker, label if worker == "a" else wrong[label]) for task, label in gold.items() for worker in "abc"
    ]
    assert labels(name, rows + rows_of("q a:x b:y c:y"), gold=gold) == gold | {"q": "x"}


@pytest.mark.parametrize("name", ["majority", "la-onepass", "la-twopass", "iwmv", "one-coin", "bwa"])
def test_a_methods_own_coin_toss_is_no_evidence(name):
    row = decided(name, "t a:x b:y c:z")["t"]
    assert (row["tied"], row["confidence"]) == (True, pytest.approx(1 / 3))
    proven = [(f"p{task}", worker, "xy"[task % 2]) for task in range(9) for worker in "ade"]
    if name != "la-onepass":  # Its scan may come to this task first.
        assert decided(name, proven + rows_of("t a:x b:y c:z"))["t"]["tied"] == (name == "majority")
