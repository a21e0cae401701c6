from dataclasses import replace

import numpy as np
import pytest

import spark_lax as sl
from benchmarks.battery.promises.ranking import BIASED_DUEL
from tests.ranking.tables import comparisons


def width(ranking):
    return ranking.pairs["high"][0] - ranking.pairs["low"][0]


def test_scarce_gold_outweighs_a_few_votes_and_says_that_the_bias_stays():
    with pytest.warns(sl.ReliabilityWarning, match="cannot remove the workers' bias .* That takes 20"):
        result = sl.rank(comparisons("x y x; y x x"), gold=comparisons("x y y"))
    assert (result.items["item"][0], result.summary["corrected_by_gold"]) == ("y", False)


def test_judges_at_69_percent_are_brought_to_the_golds_52():
    rates = []
    for seed in range(12):
        votes, gold, *_ = BIASED_DUEL.draw(np.random.default_rng(seed))
        pairs = sl.rank(votes, gold=gold).pairs.set_index("item")
        rates.append(pairs.loc[1, ["uncorrected_win_rate", "win_rate"]].to_numpy(float))
    assert np.mean(rates, axis=0) == pytest.approx([0.69, 0.52], abs=0.03)


def test_good_judges_narrow_the_interval_where_the_gold_names_the_task():
    arena = replace(BIASED_DUEL, favouritism=0.2, prompt_correlation=0.97, prompts=1000)
    votes, gold, *_ = arena.draw(np.random.default_rng(0))
    with pytest.warns(sl.InputWarning, match="rest on the gold alone"):
        unpaired = sl.rank(votes, gold=gold.drop(columns="prompt"))
    assert width(sl.rank(votes, gold=gold)) < 0.7 * width(unpaired)
    assert width(unpaired) == pytest.approx(2 * 1.96 * 0.05, abs=0.01)


def test_gold_picked_for_being_hard_gets_a_warning():
    votes, gold, *_ = replace(BIASED_DUEL, gold_picked_for_being_hard=True).draw(np.random.default_rng(0))
    with pytest.warns(sl.ReliabilityWarning, match="no random sample"):
        sl.rank(votes, gold=gold)


def test_an_item_without_gold_gets_a_wide_interval_and_one_without_votes_a_score():
    votes = comparisons("; ".join(["x y x; y x x; x y y; z y z; y z y"] * 30))
    items = sl.rank(votes, gold=comparisons("; ".join(["x y x; y x y; new x new; x new x"] * 15))).items
    widths = (items["high"] - items["low"]).set_axis(items["item"])
    assert widths["z"] > 2 * widths[["x", "y", "new"]].max()


def test_a_row_of_gold_that_is_no_comparison_is_refused():
    with pytest.raises(sl.InputError, match="label names neither item"):
        sl.rank(comparisons("x y x"), gold=comparisons("x y z"))
