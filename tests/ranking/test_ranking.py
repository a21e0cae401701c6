import json

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from benchmarks.battery.promises.ranking import BIASED_DUEL, PANEL
from spark_lax import limits
from tests.frames import assert_close, in_order, keyed, on, records
from tests.ranking.tables import comparisons
from tests.sessions import ROOT
from tests.simulated import compared

TABLES = ("items", "pairs", "workers")


def test_it_recovers_scores_reliabilities_and_position_biases():
    votes, truth, workers = compared()
    result = sl.rank(votes)
    items = result.items.set_index("item").loc[truth["item"]]
    assert ((items["low"] < truth["score"]) & (truth["score"] < items["high"])).mean() >= 0.85
    assert (items["high"] - items["low"]).max() < 0.6
    assert np.abs(result.workers.set_index("worker")[list(workers)] - workers).max().max() < 0.35
    assert sl.evaluate(result, truth)["spearman"] == sl.evaluate(result.items, truth)["spearman"] > 0.98
    assert "5 workers favour one side" in result.report().html


def test_a_saved_model_predicts(tmp_path):
    sl.rank(compared(500)[0]).model.save(tmp_path)
    found = sl.load_model(tmp_path).predict(pd.DataFrame({"left": [0, 77], "right": [19, 78]}))
    assert (found["winner"][0], found["left_wins"][0] < 0.15, found["left_wins"][1]) == (19, True, 0.5)


def test_the_report_names_a_winner_only_when_there_is_one():
    close = sl.rank(comparisons("x y x; y x x; x y y; y x x; y x y; x y x"))
    assert close.report().findings[0].startswith("No item is clearly first. x has the highest score")
    clear = sl.rank(comparisons("; ".join(["x y x; y x x"] * 20 + ["x y y"])))
    assert clear.report().findings[0].startswith("x ranks first.")


def test_the_report_names_the_item_that_the_judges_overrate():
    votes, gold, *_ = BIASED_DUEL.draw(np.random.default_rng(0))
    report = sl.rank(votes, gold=gold).report()
    assert "The workers seem to overrate 1." in report.findings[1]
    assert "uncorrected score" in report.html


@pytest.mark.parametrize("joint_items", [1000, 3])
@pytest.mark.parametrize("gold", [0, 10, 100])
def test_many_shards_give_what_one_does(monkeypatch, joint_items, gold):
    votes = PANEL.draw(np.random.default_rng(0)).votes
    gold = votes.drop_duplicates("prompt")[:gold] if gold else None
    monkeypatch.setattr(limits, "JOINT_ITEMS", joint_items)
    expected = sl.rank(votes, gold=gold)
    monkeypatch.setattr(limits, "VOTES_PER_SHARD", 300)
    found = sl.rank(votes.sample(frac=1, random_state=0), gold=gold)
    assert found.summary["warnings"] == expected.summary["warnings"]
    for name in TABLES:
        assert_close(records(getattr(found, name)), records(getattr(expected, name)))


@pytest.mark.parametrize(
    "per_shard", [pytest.param(10**6, marks=pytest.mark.portable), pytest.param(90, marks=pytest.mark.slow)]
)
def test_spark_agrees(spark, monkeypatch, per_shard):
    votes = compared(200, items=4)[0].assign(prompt=np.arange(200) // 4, time=range(200))
    gold = votes[::8]
    options = {"repeats": "latest", "time_col": "time"} if per_shard < 200 else {}
    expected = sl.rank(votes, gold=gold, **options)
    monkeypatch.setattr(limits, "VOTES_PER_SHARD", per_shard)
    found = sl.rank(on(spark, votes).repartition(2), gold=on(spark, gold), **options)
    for name in TABLES:
        assert_close(records(getattr(found, name)), records(getattr(expected, name)))
    assert in_order(found.rejected) == in_order(expected.rejected)


def test_the_command_takes_prompts_gold_and_a_word_for_ties(cli, tmp_path):
    votes, gold, *_ = BIASED_DUEL.draw(np.random.default_rng(0))
    votes.loc[:9, "label"] = "s"
    votes.rename(columns={"prompt": "q"}).to_csv(tmp_path / "votes.csv", index=False)
    gold.rename(columns={"prompt": "q"}).to_csv(tmp_path / "gold.csv", index=False, sep=";")
    flags = ["--task-col", "q", "--tie-label", "s", "--exclude", "4", "--gold", tmp_path / "gold.csv"]
    status, printed, errors = cli("rank", tmp_path / "votes.csv", *flags, "--output", tmp_path / "out")
    assert (status, "1 to 2" in printed) == (0, True), errors
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert (summary["tasks"], summary["ties"], summary["workers"], summary["corrected_by_gold"]) == (500, 8, 4, True)
    expected = sl.rank(votes, gold=gold, tie_label="s", exclude=4).pairs["win_rate"]
    assert list(keyed(pd.read_parquet(tmp_path / "out" / "pairs"), "win_rate").values()) == pytest.approx(expected)


def test_a_model_of_format_version_2_predicts_as_it_did():
    model = sl.load_model(ROOT / "tests" / "fixtures" / "formats" / "2" / "model-ranking")
    predicted = model.predict(pd.DataFrame({"left": ["x", "z"], "right": ["y", "new"]}))
    assert list(predicted["left_wins"]) == pytest.approx([0.5498015997, 0.3606525332])
