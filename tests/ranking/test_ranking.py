import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_matrix, csgraph

import spark_lax as sl
from spark_lax import limits
from spark_lax.ranking.bradley_terry import joined
from tests.frames import assert_close, keyed, on, records
from tests.simulated import compared


def comparisons(text):
    return pd.DataFrame(
        [["w", *each.split()] for each in text.split(";")], columns=["worker", "left", "right", "label"]
    )


def test_it_recovers_scores_reliabilities_and_position_biases():
    votes, truth, workers = compared()
    result = sl.rank(votes)
    items = result.items.set_index("item").loc[truth["item"]]
    assert ((items["low"] < truth["score"]) & (truth["score"] < items["high"])).mean() >= 0.85
    assert (items["high"] - items["low"]).max() < 0.6
    assert np.abs(result.workers.set_index("worker")[list(workers)] - workers).max().max() < 0.35
    assert sl.evaluate(result.items, truth)["spearman"] > 0.98
    assert "5 workers favour one side" in result.report().html


def test_ties_and_the_words_for_a_side():
    result = sl.rank(comparisons("x y tie; y x Tie; x y left; y x model_a; x y z; x x x"))
    assert (keyed(result.items, "score"), keyed(result.items, "rank")) == ({"x": 0, "y": 0}, {"x": 1, "y": 1})
    assert list(result.rejected["reason"]) == ["label names neither item", "an item against itself"]


def test_pieces_and_an_item_that_never_lost_get_finite_scores_and_a_warning():
    result = sl.rank(comparisons("x y x; y x x; p q p; p q q"))
    assert np.isfinite(result.items[["score", "low", "high"]]).all().all()
    assert "2 pieces" in result.summary["warnings"][0]
    assert "never lost (x)" in result.summary["warnings"][1]


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1))
def test_pieces_are_connected_components(edges):
    one, other = np.array(edges).T
    expected = csgraph.connected_components(coo_matrix((one + 1, (one, other)), (12, 12)))[1]
    assert list(np.unique(joined(one, other, 12), return_inverse=True)[1]) == list(expected)


def test_gold_outweighs_a_few_votes():
    votes = comparisons("x y x; y x x")
    assert sl.rank(votes, gold=comparisons("x y y")[["left", "right", "label"]]).items["item"][0] == "y"


def test_a_saved_model_predicts(tmp_path):
    sl.rank(compared(500)[0]).model.save(tmp_path)
    found = sl.load_model(tmp_path).predict(pd.DataFrame({"left": [0, 77], "right": [19, 78]}))
    assert (found["winner"][0], found["left_wins"][0] < 0.15, found["left_wins"][1]) == (19, True, 0.5)


@pytest.mark.parametrize(
    "per_shard", [pytest.param(10**6, marks=pytest.mark.portable), pytest.param(9, marks=pytest.mark.slow)]
)
def test_spark_agrees(spark, monkeypatch, per_shard):
    votes = compared(200, items=4)[0]
    expected = sl.rank(votes)
    monkeypatch.setattr(limits, "VOTES_PER_SHARD", per_shard)
    found = sl.rank(on(spark, votes).repartition(2))
    assert_close([records(found.items), records(found.workers)], [records(expected.items), records(expected.workers)])
