"""The commands of the labelling loop."""

import json

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import crowd, keyed


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    votes, truth = crowd(tasks=120, per_task=3)
    votes.rename(columns={"task": "item"}).to_csv("votes.csv", index=False)
    truth.to_csv("truth.csv", index=False)
    signal = 4 * np.eye(3)[truth["label"].str[1].astype(int)] + np.random.RandomState(0).randn(120, 3)
    items = pd.DataFrame(signal).add_prefix("f").assign(item=truth["task"], text="About " + truth["task"])
    pd.concat([items, items[:1].assign(item="unseen", text="New")]).to_csv(
        "items.csv", index=False, sep=";", decimal=","
    )
    (tmp_path / "workers.csv").write_text("Worker,Capacity\nw10,4\nw11,\n\n")


def test_plan_writes_its_votes_best_first(cli):
    call = ["votes.csv", "--task-col", "item", "--tasks", "items.csv", "--keep", "text", "--available", "workers.csv"]
    status, output, _ = cli("plan", *call, "--budget", 20, "--output-file", "next.csv", "-o", "next")
    plan = pd.read_csv("next.csv")
    assert (status, list(plan.columns)) == (0, ["item", "worker", "expected_gain", "text"])
    assert output.startswith("Planned 20 votes on")
    assert (plan["text"][0], plan["worker"].value_counts()["w10"]) == ("New", 4)
    assert plan["expected_gain"].is_monotonic_decreasing
    with open("next/summary.json") as summary:
        assert json.load(summary)["expected_gain"] == pytest.approx(plan["expected_gain"].sum())


def test_a_review_comes_back_into_aggregate(cli):
    assert (
        cli("review", "votes.csv", "--tasks", "items.csv", "--keep", "text", "--top", 5, "--output-file", "r.csv")[0]
        == 0
    )
    review = pd.read_csv("r.csv").assign(correction="C2")
    review.to_csv("r.csv", index=False)
    assert (
        "also an input"
        in cli("review", "votes.csv", "--corrections", "r.csv", "--output-file", "r.csv", "--overwrite")[2]
    )
    assert cli("aggregate", "votes.csv", "--corrections", "r.csv", "--output-file", "labels.csv")[0] == 0
    assert keyed(pd.read_csv("labels.csv").query("corrected")) == dict.fromkeys(review["task"], "c2")


def test_features_are_a_run_of_columns_or_a_config_key(cli, tmp_path):
    (tmp_path / "job.toml").write_text('tasks = "items.csv"\nfeatures = "f0..f2"\nkeep = 7\n')
    assert cli("aggregate", "votes.csv", "--config", "job.toml", "-o", "out", "--no-report")[0] == 0
    features = json.loads((tmp_path / "out" / "summary.json").read_text())["features"]
    assert (features["dimensions"], features["used"]) == (3, True)


def test_review_checks_a_data_set_that_names_no_worker(cli):
    data = pd.read_csv("truth.csv").merge(
        pd.read_csv("items.csv", sep=";", decimal=","), left_on="task", right_on="item"
    )
    data.loc[7, "label"] = "c0" if data["label"][7] != "c0" else "c1"
    data.drop(columns="item").to_csv("data.csv", index=False)
    status, output, _ = cli("review", "data.csv", "--worker-from-file", "--features", "f0..f2", "--top", 1)
    assert (status, output.splitlines()[2].split()[0]) == (0, "t7")


def test_replay_prints_its_table(cli):
    status, output, _ = cli(
        "replay",
        "votes.csv",
        "--truth",
        "truth.csv",
        "--shares",
        "0.5",
        "--round-share",
        0.3,
        "-o",
        "out",
        "--no-report",
    )
    assert (status, output.splitlines()[1].split()[-3:]) == (0, ["even", "planned", "routed"])
    assert list(pd.read_parquet("out/replay")["votes"]) == [120, 180]


def test_a_store_takes_corrections_and_plans(cli):
    sl.LabelStore("store").update(crowd()[0], "monday")
    pd.DataFrame({"task": ["t1"], "correction": ["c0"]}).to_csv("fixed.csv", index=False)
    assert (
        cli("update", "--store", "store", "--batch-id", "expert", "--corrections", "fixed.csv", "--no-report")[0] == 0
    )
    assert keyed(sl.LabelStore("store").labels.query("corrected")) == {"t1": "c0"}
    status, output, _ = cli("plan", "--store", "store", "--budget", 5, "--available", "workers.csv")
    assert (status, output.splitlines()[0]) == (0, "Planned 5 votes on 5 tasks.")


def test_features_without_workers_say_how_to_read_a_data_set(cli):
    pd.read_csv("truth.csv").assign(size=range(120)).to_csv("data.csv", index=False)
    status, _, errors = cli("review", "data.csv", "--format", "lists", "--features", "size")
    assert (status, "--worker-from-file" in errors) == (2, True)
