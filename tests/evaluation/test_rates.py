import json

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from benchmarks.battery.crowds import Crowd, Measurements
from spark_lax.evaluation import ppi
from tests import panels
from tests.frames import assert_close, in_order, on


def test_the_intervals_cover_what_biased_judges_miss():
    votes, truth = panels.favouring_b()
    true, covered = truth.groupby("system")["label"].mean(), []
    for seed in range(20):
        found = sl.estimate_rates(votes, truth.sample(100, random_state=seed), by="system")
        passes = found[found["label"] == 1].set_index("system")
        covered += list((passes["low"] <= true) & (true <= passes["high"]))
    assert np.mean(covered) >= 0.9
    audit = sl.audit(sl.aggregate(votes, group_col="system").labels, group_col="system", positive=1).summary
    assert audit["groups"]["B"]["rate_low"] > true["B"]
    assert "rates of the labels" in audit["notes"][0]


def test_they_follow_from_the_probabilities_of_a_fit_without_gold():
    votes, truth = panels.favouring_b(tasks=400)
    labels = sl.aggregate(votes, method="auto").labels.set_index("task").loc[truth["task"]]
    is_gold, is_true = (np.arange(400) < 100)[:, None], truth["label"].to_numpy()[:, None] == [0, 1]
    terms = ppi.Sums.terms(pd.DataFrame(list(labels["probabilities"])).to_numpy(), is_gold, is_true & is_gold)
    expected = ppi.shares(ppi.Sums(*np.sum(terms, axis=1)))
    found = sl.estimate_rates(votes, truth[:100])
    assert pytest.approx(np.array(expected), abs=1e-5) == found[["rate", "low", "high"]].to_numpy().T
    assert (found["high"] - found["low"]).max() < 2 * 1.96 * truth["label"][:100].sem()


def test_useless_judges_leave_the_rate_of_the_gold():
    votes, truth = panels.favouring_b(tasks=400)
    found = sl.estimate_rates(votes.assign(label=1), truth[:100])
    assert found["rate"][1] == pytest.approx(truth["label"][:100].mean())


def test_a_group_without_gold_has_no_rate():
    votes, truth = panels.favouring_b(tasks=200)
    found = sl.estimate_rates(votes, truth[truth["system"] == "A"][:30], by="system").iloc[-1]
    assert (found["system"], np.isnan(found["rate"]), found["low"], found["high"]) == ("B", True, 0, 1)
    with pytest.raises(sl.InputError, match="random sample"):
        sl.estimate_rates(votes, None)


def test_spark_agrees(spark):
    votes, truth = panels.favouring_b(tasks=100)
    found, expected = (
        sl.estimate_rates(on(s, votes), truth[:50], by="system", differences=True) for s in (spark, None)
    )
    assert_close(in_order(found), in_order(expected))


def test_the_commands(cli, tmp_path):
    votes, truth = panels.favouring_b(tasks=200)
    votes.to_csv(source := tmp_path / "votes.csv", index=False)
    truth[:80].to_csv(gold := tmp_path / "gold.csv", index=False)
    status, printed, _ = cli("rates", source, "--gold", gold, "--by", "system", "--output", tmp_path / "rates")
    summary = json.loads((tmp_path / "rates" / "summary.json").read_text())
    assert (status, "random sample" in printed) == (0, True)
    assert summary["differences"][1]["difference"] == pytest.approx(summary["by"][1]["rate"] - summary["by"][3]["rate"])
    status, printed, _ = cli("explain", source, "--task", "t150")
    assert (status, printed.count("judge")) == (0, 3)
    assert "has no vote that counts" in cli("explain", source, "--task", "nowhere")[2]
    _, printed, _ = cli(
        "aggregate", source, "--gold", gold, "--budget", 9, "--accuracy", 0.8, "--output", tmp_path / "o"
    )
    assert "Accuracy 0.8 is reached by" in printed
    assert pd.read_parquet(tmp_path / "o" / "review")["extra_votes"].sum() == 9
    assert len(pd.read_parquet(tmp_path / "o" / "panel")) == 6


def test_a_mean_score_loses_the_offset_that_all_judges_share():
    votes, truth, _ = Measurements().draw(np.random.default_rng(0))
    truth["label"] += 1e9
    found = sl.estimate_rates(votes.assign(label=votes["label"] + 1e9 + 5), truth[:60], kind="numeric").iloc[0]
    assert found["low"] < truth["label"].mean() < found["high"]
    assert 0.1 < found["high"] - found["low"] < 1.96 * truth["label"][:60].sem()


def test_a_mistyped_gold_number_is_named():
    votes, truth, _ = Measurements().draw(np.random.default_rng(0))
    assert sl.estimate_rates(votes, truth[:50], kind="numeric", full=True).summary["warnings"] == []
    truth.loc[7, "label"] *= 10
    with pytest.warns(sl.ReliabilityWarning, match="that of '7' is"):
        sl.estimate_rates(votes, truth[:50], kind="numeric")


def test_gold_must_be_random_within_each_group_only():
    votes, truth, _ = Crowd(hard_tasks=0.3, skill=(0.8, 0.98)).draw(np.random.default_rng(0))
    gold = truth.nlargest(100, "difficulty")
    with pytest.warns(sl.ReliabilityWarning, match="no random sample"):
        sl.estimate_rates(votes, gold)
    is_hard = truth["difficulty"].to_numpy()[votes["task"]] > 0.7
    stratified = pd.concat([gold, truth.nsmallest(15, "difficulty")])
    assert sl.estimate_rates(votes.assign(hard=is_hard), stratified, by="hard", full=True).summary["warnings"] == []


def test_each_criterion_is_estimated_on_its_own():
    votes, truth = panels.favouring_b(tasks=200)
    votes, gold = (table.assign(safe=table["label"], kind=1 - table["label"]) for table in (votes, truth[:80]))
    found = sl.estimate_rates(votes, gold[["task", "safe", "kind"]], label_col=["safe", "kind"])
    expected = sl.estimate_rates(votes, gold)
    assert found.loc[found["question"] == "safe", "rate"].tolist() == expected["rate"].tolist()
