import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_matrix, csgraph
from scipy.special import logit

import spark_lax as sl
from benchmarks.battery.promises.ranking import Arena
from benchmarks.kinds import bradley_terry
from spark_lax import limits
from spark_lax.ranking.outline import connected_components
from tests.frames import keyed
from tests.ranking.tables import comparisons


def test_pieces_and_an_item_that_never_lost_get_finite_scores_and_a_warning():
    result = sl.rank(comparisons("x y x; y x x; p q p; p q q"))
    assert np.isfinite(result.items[["score", "low", "high"]]).all().all()
    assert "2 pieces" in result.summary["warnings"][0]
    assert "never lost (x)" in result.summary["warnings"][1]


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1))
def test_pieces_are_connected_components(edges):
    one, other = np.array(edges).T
    expected = csgraph.connected_components(coo_matrix((one + 1, (one, other)), (12, 12)))[1]
    assert list(np.unique(connected_components(one, other, 12), return_inverse=True)[1]) == list(expected)


@pytest.mark.parametrize("joint_items", [1000, 2])
@pytest.mark.parametrize("swapped_rows", [0, 2])
def test_against_a_fixed_baseline_the_scores_are_the_log_odds(monkeypatch, joint_items, swapped_rows):
    monkeypatch.setattr(limits, "JOINT_ITEMS", joint_items)
    wins = {"m1": 80, "m2": 70, "m3": 90}
    rows = [("base", model, model if at < won else "base") for model, won in wins.items() for at in range(100)]
    rows[:swapped_rows] = [(right, left, label) for left, right, label in rows[:swapped_rows]]
    with pytest.warns(sl.ReliabilityWarning, match="No side bias can be measured, as the items hardly ever swap"):
        result = sl.rank(pd.DataFrame(rows, columns=["model_a", "model_b", "winner"]))
    scores = keyed(result.items, "score")
    for model, won in wins.items():
        assert scores[model] - scores["base"] == pytest.approx(logit(won / 100), abs=0.02)
    assert result.workers["position_bias"].isna().all()
    assert "position bias" not in result.report().html


def test_a_file_that_lists_the_winner_first_gets_the_plain_scores():
    votes = Arena(workers=5, sides="winner first").draw(np.random.default_rng(0)).votes.astype(str)
    with pytest.warns(sl.ReliabilityWarning, match="the winner is on the left"):
        scores = sl.rank(votes).items.set_index("item")["score"]
    plain = bradley_terry(votes).set_index("item")["score"]
    assert (scores - (plain - plain.mean())).abs().max() < 0.06


def test_a_few_swapped_rows_are_enough_to_measure_a_side_bias():
    random = np.random.default_rng(0)
    is_swapped = random.random(8000) < 0.05
    votes = pd.DataFrame({"left": is_swapped * 1, "right": 1 - is_swapped})
    result = sl.rank(votes.assign(label=np.where(random.logistic(size=8000) < 0.8, "left", "right")))
    assert result.summary["warnings"] == []
    assert list(result.items["rank_low"]) == [1, 1]
    assert result.workers["position_bias_low"][0] < 0.8 < result.workers["position_bias_high"][0]
