"""Agreement on spans, boxes, text and paths."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from rapidfuzz.distance import Levenshtein

import spark_lax as sl
from benchmarks.battery.marking import MarkingCrowd
from spark_lax.methods.agreeing import distances
from tests.frames import assert_close, in_order, records

LEVELS = ["spans", "boxes", "text", "path"]


def test_alpha_is_krippendorffs_with_the_edit_distance():
    votes, _, _ = MarkingCrowd(tasks=20).draw("text", np.random.default_rng(0))
    votes = votes.sample(frac=0.6, random_state=0)
    tasks = [list(answers.str.split()) for _, answers in votes.groupby("task")["label"] if len(answers) > 1]
    values = [answer for task in tasks for answer in task]

    def summed(answers):
        return sum(Levenshtein.normalized_distance(*pair) for pair in permutations(answers, 2)) / (len(answers) - 1)

    expected = 1 - sum(map(summed, tasks)) / summed(values)
    assert sl.agreement(votes, level="text").summary["alpha"] == pytest.approx(expected)
    assert sl.aggregate(votes, kind="text").summary["krippendorff_alpha"] == pytest.approx(expected)


def test_raw_agreement_on_spans_is_the_pairwise_f1():
    answers = ['[[0, 4, "a"], [5, 9, "b"]]', '[[0, 4, "a"]]', '[[0, 4, "b"]]', "[]", "[]", "[]"]
    votes = pd.DataFrame({"task": [1, 1, 1, 2, 2, 2], "worker": list("xyzxyz"), "label": answers})
    result = sl.agreement(votes, level="spans")
    assert result.summary["raw_agreement"] == pytest.approx((2 / 3 / 3 + 1) / 2)
    pairs = {(row["worker"], row["other"]): row["raw_agreement"] for row in records(result.pairs)}
    assert pairs == pytest.approx({("x", "y"): 5 / 6, ("x", "z"): 0.5, ("y", "z"): 0.5})


@pytest.mark.parametrize("level", LEVELS)
def test_sampled_chance_is_close_to_that_of_all_pairs_and_shuffled_answers_agree_by_chance(level, monkeypatch):
    votes, _, _ = MarkingCrowd(tasks=50).draw(level, np.random.default_rng(1))
    result = sl.agreement(votes, level=level)
    assert result.report().html
    assert len(result.workers) == 20
    shuffled = votes.assign(label=np.random.default_rng(0).permutation(votes["label"]))
    assert abs(sl.agreement(shuffled, level=level).summary["alpha"]) < 0.05 < result.summary["alpha_low"]
    monkeypatch.setattr(distances, "_CHANCE_PAIRS", 10**9)
    assert sl.agreement(votes, level=level).summary["alpha"] == pytest.approx(result.summary["alpha"], abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("level", LEVELS)
def test_spark_agrees(spark, level):
    votes, _, _ = MarkingCrowd(tasks=30).draw(level, np.random.default_rng(1))
    expected = sl.agreement(votes, level=level, shards=2)
    with sl.agreement(spark.createDataFrame(votes), level=level, shards=2) as result:
        assert result.summary["alpha"] == pytest.approx(expected.summary["alpha"])
        assert_close(in_order(result.workers), in_order(expected.workers))
        assert len(records(result.pairs)) == len(expected.pairs)
