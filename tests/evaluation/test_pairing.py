import json

import numpy as np
import pytest
from scipy import stats

import spark_lax as sl
from benchmarks.battery.promises.rates import TwoSystems
from tests.frames import assert_close, in_order, on

PAIRED = {"by": "system", "differences": True, "pair_col": "prompt"}


def drawn(**changes):
    return TwoSystems(**{"prompts": 200} | changes).draw(np.random.default_rng(0))


def width(table):
    return (table["high"] - table["low"]).iloc[-1]


def test_with_useless_judges_it_is_the_paired_t_interval():
    votes, gold, _ = drawn(kind="numeric")
    found = sl.estimate_rates(votes.assign(label=3.0), gold, kind="numeric", **PAIRED).iloc[0]
    expected = stats.ttest_rel(*gold["label"].to_numpy().reshape(-1, 2).T).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx(tuple(expected), abs=1e-3)


def test_pairing_narrows_the_interval_where_prompts_differ():
    votes, gold, _ = drawn(judge_noise=10, difficulty=10)
    unpaired = sl.estimate_rates(votes, gold, by="system", differences=True)
    assert width(sl.estimate_rates(votes, gold, **PAIRED)) < 0.7 * width(unpaired)


def test_gold_that_shares_prompts_is_worth_less_for_the_overall_rate():
    votes, gold, _ = drawn(difficulty=100)
    votes["label"] = 1
    ratio = width(sl.estimate_rates(votes, gold, pair_col="prompt")) / width(sl.estimate_rates(votes, gold))
    assert ratio == pytest.approx(2**0.5, abs=0.08)


@pytest.mark.parametrize("options", [{}, {"task_col": "prompt"}, {"task_col": ["prompt", "system"], "shards": 3}])
def test_the_prompt_and_the_system_can_name_the_task(options):
    votes, gold, truth = drawn(kind="numeric")
    expected = sl.estimate_rates(votes, gold, kind="numeric", method="mean", **PAIRED)
    gold = truth.loc[gold.index].drop(columns="task")
    found = sl.estimate_rates(votes.drop(columns="task"), gold, kind="numeric", method="mean", **PAIRED, **options)
    assert_close(in_order(found), in_order(expected))


def test_a_wrong_column_of_prompts_is_named():
    votes, gold, _ = drawn()
    with pytest.raises(sl.InputError, match="several values of pair_col"):
        sl.estimate_rates(votes.assign(prompt=votes["worker"]), gold, **PAIRED)
    with pytest.warns(sl.InputWarning, match="No prompt has gold in two groups"):
        sl.estimate_rates(votes.assign(prompt=votes["task"]), gold, **PAIRED)


def test_a_system_without_gold_has_no_difference():
    votes, gold, _ = drawn()
    with pytest.warns(sl.ReliabilityWarning, match="For B there is no gold"):
        found = sl.estimate_rates(votes, gold[::2], **PAIRED).iloc[0]
    assert (np.isnan(found["difference"]), found["low"], found["high"]) == (True, -1, 1)


def test_the_report_names_the_better_system():
    votes, gold, _ = drawn(kind="numeric", gold_prompts=100)
    report = sl.estimate_rates(votes, gold, kind="numeric", full=True, **PAIRED).report()
    assert report.findings[0].startswith("A has a higher mean than B.")
    assert "Paired by prompt" in report.html


@pytest.mark.portable
def test_spark_agrees(spark):
    votes, gold, _ = drawn(prompts=40, gold_prompts=20, kind="numeric")
    found, expected = (sl.estimate_rates(on(s, votes), gold, kind="numeric", **PAIRED) for s in (spark, None))
    assert_close(in_order(found), in_order(expected))


def test_the_command_pairs_mean_scores_on_several_criteria(cli, tmp_path):
    votes, gold, _ = drawn(kind="numeric")
    expected = sl.estimate_rates(votes, gold, kind="numeric", **PAIRED)["difference"][0]
    for name, table in (("votes", votes), ("gold", gold)):
        table = table.assign(fluency=table["label"], brevity=-table["label"]).drop(columns="label")
        table.to_csv(tmp_path / f"{name}.csv", index=False, sep=";", decimal=",")
    flags = ["--kind", "numeric", "--label-cols", "fluency,brevity", "--by", "system", "--pair-col", "prompt"]
    files = [tmp_path / "votes.csv", "--gold", tmp_path / "gold.csv", "--output", tmp_path / "out"]
    status, printed, errors = cli("rates", *files, *flags)
    assert (status, "Differences, paired by prompt" in printed) == (0, True), errors
    differences = json.loads((tmp_path / "out" / "summary.json").read_text())["differences"]
    by_criterion = {row["question"]: row["difference"] for row in differences}
    assert by_criterion == pytest.approx({"fluency": expected, "brevity": -expected}, abs=1e-3)
    assert "brevity: B has a higher mean" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize("task_col", [[], ["--task-col", "prompt"], ["--task-col", "prompt,system"]])
def test_the_command_takes_the_prompt_and_the_system_as_the_task(cli, tmp_path, task_col):
    votes, gold, truth = drawn()
    votes.drop(columns="task").to_csv(tmp_path / "votes.csv", index=False)
    truth.loc[gold.index].drop(columns="task").to_csv(tmp_path / "gold.csv", index=False)
    flags = [*task_col, "--by", "system", "--pair-col", "prompt", "--gold", tmp_path / "gold.csv"]
    status, printed, errors = cli("rates", tmp_path / "votes.csv", *flags)
    assert status == 0, errors
    assert f"{sl.estimate_rates(votes, gold, **PAIRED)['high'][1]:.2f}" in printed
