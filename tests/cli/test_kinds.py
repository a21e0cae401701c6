"""Each kind of answer through the commands: its folder, its report, and its scores."""

import json

import pandas as pd
import pytest

from tests.api.test_questions import two_questions
from tests.simulated import compared, measured, ticked


def as_files(folder, votes, truth):
    for name, table in (("votes", votes), ("truth", truth), ("gold", truth[:20])):
        is_sets = "label" in table and isinstance(table["label"][0], list)
        table = table.assign(label=table["label"].map("|".join)) if is_sets else table
        table.to_csv(folder / f"{name}.csv", index=False, sep=";", decimal=",")
    return folder / "votes.csv"


def rated():
    names = dict(enumerate(["bad", "poor", "fair", "good", "fine"]))
    return [each.assign(label=((each["label"] - 25) // 10).clip(0, 4).map(names)) for each in measured(100)[:2]]


CASES = {
    "multi": (lambda: ticked(100)[:2], ["--kind", "multi"], "micro_f1", 0.8, 1),
    "numeric": (lambda: measured(100)[:2], ["--kind", "numeric"], "mean_absolute_error", 1, 2.5),
    "ordinal": (rated, ["--kind", "ordinal", "--order", "bad,poor,fair,good,fine"], "mean_absolute_error", 0.05, 0.4),
    "questions": (two_questions, ["--question-col", "question"], "accuracy", 0.8, 1),
}


@pytest.mark.parametrize("format", ["parquet", "csv", "jsonl"])
@pytest.mark.parametrize("case", CASES)
def test_aggregate_and_evaluate(cli, tmp_path, case, format):
    make, flags, measure, low, high = CASES[case]
    flags = [
        *flags,
        "--output-format",
        format,
        "--gold",
        tmp_path / "gold.csv",
        "--report" if format == "csv" else "--no-report",
    ]
    status, _, errors = cli("aggregate", as_files(tmp_path, *make()), "--output", tmp_path / "out", *flags)
    assert status == 0, errors
    status, _, errors = cli(
        "evaluate", tmp_path / "out", "--truth", tmp_path / "truth.csv", "--output", tmp_path / "scores"
    )
    assert status == 0, errors
    scores = json.loads((tmp_path / "scores" / "summary.json").read_text())
    assert (low < scores[measure] < high, scores["gold_left_out"]) == (True, 20)
    assert format != "csv" or "<svg" in (tmp_path / "out" / "report.html").read_text()


def test_rank(cli, tmp_path):
    votes, truth, _ = compared(2000)
    source = as_files(tmp_path, votes.rename(columns={"left": "model_a", "right": "model_b", "label": "winner"}), truth)
    status, printed, errors = cli("rank", source, "--output", tmp_path / "out", "--output-format", "csv")
    assert (status, "Ranked 20 items" in printed) == (0, True), errors
    assert list(pd.read_csv(next((tmp_path / "out" / "items").glob("*.csv")))["rank"]) == list(range(1, 21))
    assert "correlation: 0.9" in cli("evaluate", tmp_path / "out", "--truth", tmp_path / "truth.csv")[1]
    assert "spark-lax rank" in cli("aggregate", as_files(tmp_path, votes, truth), "--output", tmp_path / "other")[2]


@pytest.mark.parametrize(
    ("case", "flags"),
    [("multi", ["--level", "sets"]), ("numeric", ["--level", "interval"]), ("questions", CASES["questions"][1])],
)
def test_agreement(cli, tmp_path, case, flags):
    status, printed, errors = cli(
        "agreement", as_files(tmp_path, *CASES[case][0]()), "--output", tmp_path / "out", *flags
    )
    assert (status, "alpha" in printed) == (0, True), errors
    assert len(pd.read_parquet(tmp_path / "out" / "pairs")) >= 45
