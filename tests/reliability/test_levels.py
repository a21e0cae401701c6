from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_lax as sl
from tests.reliability.test_agreement import PUBLISHED, long, matrix

# Levels 3 and 4 of a scale of five were never used.
UNUSED_LEVELS = "1 1 1 2 2 2 5 5 5 5 / 1 2 2 1 1 2 5 5 5 5"
SCALE = [1, 2, 3, 4, 5]


def test_declared_levels_count_even_if_nobody_used_them():
    votes = long(matrix(UNUSED_LEVELS))
    declared = sl.agreement(votes, level="ordinal", order=SCALE)
    categorical = sl.agreement(votes.assign(label=pd.Categorical(votes["label"], SCALE, ordered=True)), level="ordinal")
    for result in (declared, categorical):
        assert (result.pairs["weighted_kappa"][0], result.summary["gwet_ac1"]) == pytest.approx(
            (0.935, 0.521), abs=5e-4
        )
        assert list(result.classes["label"]) == [1, 2, 5]
    assert sl.agreement(votes, order=SCALE).summary["gwet_ac1"] == declared.summary["gwet_ac1"]

    undeclared = sl.agreement(votes, level="ordinal")
    assert undeclared.pairs["weighted_kappa"][0] == pytest.approx(0.710, abs=5e-4)
    assert "declare them all with order=" in undeclared.summary["notes"][0]
    assert undeclared.summary["alpha"] == declared.summary["alpha"]


def test_gwets_ac2_for_krippendorffs_example():
    """As the R package irrCAC gives it, with quadratic weights."""
    assert sl.agreement(long(matrix(PUBLISHED)), level="ordinal").summary["gwet_ac2"] == pytest.approx(0.9140007)


@pytest.mark.parametrize("level", ["ordinal", "interval"])
@pytest.mark.parametrize(("weights", "kappa"), [("linear", 0.237), ("quadratic", 0.332)])
def test_the_weighted_kappas_of_a_published_table(level, weights, kappa):
    """The ratings of 91 couples, from Hout, Duncan and Sobel (1987)."""
    couples = np.array([[7, 7, 2, 3], [2, 8, 3, 7], [1, 5, 4, 9], [2, 8, 9, 14]])
    ratings = np.repeat(np.indices((4, 4)).reshape(2, -1), couples.ravel(), axis=1)
    pair = sl.agreement(long(ratings), level=level, weights=weights).pairs.iloc[0]
    assert (pair["kappa"], pair["weighted_kappa"]) == pytest.approx((0.129, kappa), abs=5e-4)


@settings(max_examples=20)
@given(
    st.lists(st.lists(st.sampled_from([0, 1, 3, 4]), min_size=2, max_size=4), min_size=1, max_size=6),
    st.sampled_from([("linear", 1), ("quadratic", 2)]),
    st.integers(1, 2),
)
def test_ac2_against_its_definition(tasks, weights, shards):
    levels = np.arange(6)
    weight = 1 - (np.abs(levels[:, None] - levels) / 5) ** weights[1]
    observed = np.mean([np.mean([weight[pair] for pair in permutations(ratings, 2)]) for ratings in tasks])
    shares = np.mean([np.bincount(ratings, minlength=6) / len(ratings) for ratings in tasks], axis=0)
    chance = weight.sum() / (6 * 5) * shares @ (1 - shares)
    rows = [(task, worker, label) for task, ratings in enumerate(tasks) for worker, label in enumerate(ratings)]
    votes = pd.DataFrame(rows, columns=["task", "worker", "label"])
    result = sl.agreement(votes, level="ordinal", order=levels, weights=weights[0], shards=shards)
    assert result.summary["gwet_ac2"] == pytest.approx((observed - chance) / (1 - chance), abs=1e-9)


@pytest.mark.parametrize("dtype", ["int64", "uint64", str])
def test_levels_too_large_for_floats_stay_apart(dtype):
    votes = long(matrix(PUBLISHED)).astype({"label": int})
    result = sl.agreement(votes.assign(label=(votes["label"] + 2**62).astype(dtype)), level="ordinal")
    assert result.summary["alpha"] == sl.agreement(votes, level="ordinal").summary["alpha"]
    assert [int(label) - 2**62 for label in result.classes["label"]] == SCALE


def test_the_command_takes_declared_levels_and_weights(cli, tmp_path):
    pd.DataFrame(matrix(UNUSED_LEVELS).T.astype(int), columns=["r1", "r2"]).to_csv(
        tmp_path / "v.csv", index_label="task"
    )
    flags = ["--format", "wide", "--level", "ordinal", "--order", "1,2,3,4,5", "--weights", "linear"]
    status, printed, errors = cli("agreement", tmp_path / "v.csv", *flags, "--output", tmp_path / "out")
    assert (status, "gwet_ac2" in printed, "0.521" in printed) == (0, True, True), errors
    assert "Weights: linear" in (tmp_path / "out" / "report.html").read_text()
