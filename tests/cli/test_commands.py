import json
import logging
import time
from dataclasses import dataclass

import pandas as pd
import pytest

from spark_lax.cli.options import method_options
from spark_lax.cli.parser import parse
from spark_lax.cli.progress import showing_progress
from spark_lax.engines import engine_for
from spark_lax.methods.base import setting
from spark_lax.methods.classes.registry import METHODS
from tests.frames import crowd, frame, keyed
from tests.sessions import ROOT


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Votes as Parquet with integer tasks; groups and truth as CSV text."""
    monkeypatch.chdir(tmp_path)
    votes, truth = (table.assign(task=table["task"].str[1:].astype(int)) for table in crowd(classes=2))
    votes.drop(columns="group").to_parquet("votes.parquet")
    votes[["task", "group"]].drop_duplicates().to_csv("tasks.csv", sep=";", index=False)
    truth.assign(label=truth["label"].str.upper()).rename(columns={"task": "Item", "label": "Truth"}).to_csv(
        "truth.csv", index=False
    )
    return tmp_path


def test_aggregate_with_fairness_then_evaluate_and_audit(cli, files):
    fairness = ["--tasks", files / "tasks.csv", "--group-col", "group", "--positive", "c1"]
    out = files / "out"
    status, printed, log = cli(
        "aggregate", files / "votes.parquet", "--output", out, "--epsilon", 0.05, *fairness, "--review", 5
    )
    assert status == 0, log
    assert "Labelled 200 tasks with la-twopass, from 800 votes; 12 workers." in printed
    assert len(log.splitlines()) < 12
    entries = {"labels", "workers", "rejected", "review", "model", "rule.json", "summary.json", "report.html"}
    assert {path.name for path in out.iterdir()} == entries
    labels = pd.read_parquet(out / "labels")
    rates = (labels["label"] == "c1").groupby(labels["group"]).mean()
    assert rates["g1"] - rates["g0"] == pytest.approx(
        json.loads((out / "summary.json").read_text())["fairness"]["gap_after"]
    )
    accuracy = (labels.set_index("task")["label"].sort_index() == crowd(classes=2)[1]["label"]).mean()
    assert f"Accuracy: {accuracy:.4f} on 200 tasks" in cli("evaluate", out, "--truth", files / "truth.csv")[1]
    assert "Gap: 0.0500" in cli("audit", out, *fairness[2:])[1]


@pytest.mark.parametrize("engine", ["memory", pytest.param("spark", marks=[pytest.mark.slow, pytest.mark.spark])])
def test_csv_output_can_be_audited_and_methods_compared(request, cli, files, engine):
    if engine == "spark":
        request.getfixturevalue("spark")
    grouped = ["--tasks", files / "tasks.csv", "--group-col", "group", "--engine", engine, "--max-iterations", 2]
    run = ["--output", files / "out", "--output-format", "csv", "--method", "bayes", "--no-report"]
    assert cli("aggregate", files / "votes.parquet", *run, *grouped)[0] == 0
    more = ["--votes", files / "votes.parquet", "--truth", files / "truth.csv", "--output", files / "audit"]
    status, printed, log = cli(
        "audit", files / "out", "--group-col", "group", "--positive", "c1", "--engine", engine, *more
    )
    assert status == 0, log
    assert "false_positive_rate" in printed
    assert len(pd.read_parquet(files / "audit" / "workers")) == 12
    compared = cli("evaluate", files / "votes.parquet", "--gold", files / "truth.csv", "--methods", "majority,bwa")
    assert "On 200 gold tasks" in compared[1]


@pytest.mark.parametrize("format", ["parquet", pytest.param("delta", marks=pytest.mark.delta)])
@pytest.mark.slow
def test_from_a_table_to_tables(spark, cli, format):
    source, prefix = f"default.votes_{format}", f"default.run_{format}"
    frame(spark, "t a:x").toDF("doc", "worker", "label").write.saveAsTable(source)
    command = ["aggregate", source, "--task-col", "doc", "--output-table", prefix, "--output-format", format]
    assert cli(*command)[0] == 0
    assert "already exists" in cli(*command)[2]
    frame(spark, "u a:y").write.insertInto(source)
    assert cli(*command, "--overwrite")[0] == 0
    assert keyed(spark.table(f"{prefix}_labels"), key="doc") == {"t": "x", "u": "y"}


def test_a_table_or_store_that_is_not_there(spark, cli, files):
    assert "There is no file, folder or table" in cli("aggregate", "no.table", "--output", files / "out")[2]
    assert "has no batch yet" in cli("history", "--store", files / "nothing")[2]


def test_a_new_method_brings_its_own_flags(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Sharper(METHODS["majority"]):
        name = "sharper"
        edge: float = setting(0.5, "how sharp")

    monkeypatch.setitem(METHODS, "sharper", Sharper)
    (edge,) = [option for option in method_options() if option.name == "edge"]
    assert (edge.flag, edge.type, edge.help) == ("--edge", float, "sharper: how sharp (default 0.5)")


def test_a_breached_gate_publishes_nothing(cli, files):
    (files / "job.toml").write_text(
        f'input = "{files}/votes.parquet"\noutput = "{files}/out"\n[gates]\nmin_agreement = 0.99\n'
    )
    status, _, log = cli("aggregate", "--config", "job.toml")
    assert (status, (files / "out").exists()) == (3, False)
    assert "min_agreement is 0.99" in log


def test_nightly_updates(cli, files):
    (files / "1.csv").write_text("doc,worker,label,at\nt,a,Cat,2026-01-02\n")
    (files / "2.csv").write_text("Doc;Worker;Label;At\nt;a;dog;13.01.2025\nu;a;cat;13.01.2026\n")
    (files / "3.csv").write_text("")
    store = ["--store", files / "store"]
    columns = ["--task-col", "doc", "--time-col", "at"]
    assert cli("update", files / "1.csv", *store, "--batch-id", 1, *columns, "--no-report")[0] == 0
    status, _, log = cli("update", files / "2.csv", *store, "--batch-id", 2, "--output", files / "out")
    assert status == 0, log
    assert pd.read_parquet(files / "out" / "labels").set_index("doc")["label"].to_dict() == {"t": "Cat", "u": "Cat"}
    assert "Latest batches" in (files / "store" / "report.html").read_text()
    assert "The store has 2 tasks" in cli("update", files / "3.csv", *store, "--batch-id", 3)[1]
    assert "The store has 1 task" in cli("rollback", *store, "--batch-id", 1)[1]
    assert cli("history", *store)[1].count("rolled back") == 2
    assert cli("cleanup", *store)[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("aggregate", "aggregate needs INPUT"),
        ("aggregate {}/votes.parquet", "needs --output"),
        ("aggregate {}/none.csv --output {}/out", "There is no file or folder"),
        ("aggregate {}/votes.parquet --output {}", "already exists. Choose another folder, or pass --overwrite"),
        ("aggregate {}/votes.parquet --output {}/out --shards many", "invalid int value"),
        ("aggregate {}/votes.parquet --output {}/out --epsilon 0.1", "needs --group-col and --positive"),
        (
            "aggregate {}/votes.parquet --output {}/out --task-col worker --worker-col task "
            "--tasks {}/tasks.csv --group-col group",
            "No task of",
        ),
        ("aggregate --config typo.toml", "unknown key 'metod'. Did you mean 'method'?"),
        ("aggregate --config type.toml", "shards is 'two'. Give a whole number"),
    ],
)
def test_a_wrong_call_gets_one_message_and_status_2(cli, files, arguments, message):
    (files / "typo.toml").write_text('metod = "bwa"')
    (files / "type.toml").write_text('shards = "two"')
    status, _, log = cli(*arguments.replace("{}", str(files)).split())
    assert status == 2
    assert message in log.splitlines()[-1]
    assert "Traceback" not in log
    assert not (files / "out").exists()


@pytest.mark.parametrize(
    ("config", "command"), [("aggregate", "aggregate"), ("fair", "aggregate"), ("nightly", "update")]
)
def test_the_shipped_configs_parse_and_a_flag_wins(config, command):
    arguments = parse([command, "--config", str(ROOT / "conf" / f"{config}.toml"), "--method", "majority"])
    assert (arguments["method"], "input" in arguments) == ("majority", True)


@pytest.mark.classic
def test_steps_name_sparks_jobs_and_long_ones_show_life(spark, capsys):
    with showing_progress(engine_for(spark), verbose=False, quiet_seconds=0.05):
        logging.getLogger("spark_lax").info("Sharding", extra={"step": "shard"})
        assert spark.sparkContext.getLocalProperty("spark.job.description") == "spark-lax: Sharding"
        time.sleep(0.5)
    assert "still at 'shard'" in capsys.readouterr().err


def test_gold_is_left_out_of_every_score_and_its_held_out_accuracy_is_shown(cli, files):
    pd.read_csv("truth.csv")[:50].to_csv("gold.csv", index=False)
    run = ["--gold", "gold.csv", "--tasks", "tasks.csv", "--group-col", "group", "--output-format", "csv"]
    assert (
        "Accuracy on held-out gold: 0.880, of 50 tasks" in cli("aggregate", "votes.parquet", "--output", "out", *run)[1]
    )
    assert "Accuracy on held-out gold is 88.0%" in (files / "out" / "report.html").read_text()
    printed = cli("evaluate", "out", "--truth", "truth.csv")[1]
    assert ("on 150 tasks" in printed, "50 tasks that the run was given as gold" in printed) == (True, True)
    assert "was given to the run as gold" in cli("evaluate", "out", "--truth", "gold.csv")[2]
    printed = cli("audit", "out", "--group-col", "group", "--positive", "c1", "--truth", "gold.csv")[1]
    assert ("50 tasks got the truth as gold" in printed, "false_positive_rate" in printed) == (True, False)
