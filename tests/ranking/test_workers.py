from dataclasses import replace

import numpy as np
import pytest

import spark_lax as sl
from benchmarks.battery.promises.ranking import PANEL, Arena
from tests.frames import keyed
from tests.ranking.tables import comparisons, repeated_prompts


def test_contradictions_between_the_two_orders():
    steady = "p a x y x; p a y x x; q a x y tie; q a y x tie; r a x y x"
    fickle = "p b x y x; p b y x y; q b x y x; q b x y y; q b y x x; r b x y x; r b y x tie"
    workers = sl.rank(comparisons(f"{steady}; {fickle}; p c x y x; q c y x y", "task worker left right label")).workers
    assert keyed(workers, "both_orders") == {"a": 2, "b": 3, "c": 0}
    assert keyed(workers, "contradiction_rate") == {"a": 0, "b": 2.5 / 3, "c": None}


def test_the_report_names_a_judge_who_always_picks_the_left():
    votes = repeated_prompts()
    is_lazy = np.arange(len(votes)) % 6 < 2
    votes = votes.assign(judge=np.where(is_lazy, "lazy", "careful"), label=votes["label"].mask(is_lazy, "left"))
    assert any("Most often: lazy (100%)." in finding for finding in sl.rank(votes).report().findings)


@pytest.mark.parametrize("arena", [PANEL, Arena(reliability_spread=0.4, bias_spread=0.5)])
def test_only_workers_with_tastes_get_the_warning_about_them(arena):
    def warnings(taste):
        return sl.rank(replace(arena, taste=taste).draw(np.random.default_rng(0)).votes).summary["warnings"]

    assert warnings(0.0) == []
    assert "differ in how much they favour" in warnings(0.7)[0]
