"""A task of several columns, and options that do not apply."""

import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import records
from tests.io.files import save_text

LONG = "{0},system,worker,label\n1,A,u,ok\n1,A,v,ok\n1,B,u,bad\n1,B,v,bad\n2,A,u,ok\n2,A,v,bad\n"
WIDE = "{0},system,u,v\n1,A,ok,ok\n1,B,bad,bad\n2,A,ok,bad\n"


@pytest.mark.parametrize("first", ["prompt", "task"])
@pytest.mark.parametrize(("text", "flags"), [(LONG, []), (WIDE, ["--format", "wide"])])
def test_a_command_takes_several_columns_for_the_task(cli, tmp_path, text, flags, first):
    votes = save_text(tmp_path, text.format(first))
    gold = save_text(tmp_path, f"system,{first},label\nA,2,BAD\n", "gold.csv")
    tasks = save_text(tmp_path, f"{first},system,topic\n1,A,g\n1,B,g\n2,A,h\n", "tasks.csv")
    run = ["--task-col", f"{first},system", "--gold", gold, "--tasks", tasks, "--group-col", "topic", *flags]
    status, _, errors = cli("aggregate", votes, *run, "--no-report", "--output", tmp_path / "out")
    assert status == 0, errors
    labels = pd.read_parquet(tmp_path / "out" / "labels")
    assert labels[[first, "system", "label", "topic"]].values.tolist() == [
        ["1", "A", "ok", "g"],
        ["1", "B", "bad", "g"],
        ["2", "A", "bad", "h"],
    ]
    truth = save_text(tmp_path, f"{first},system,label\n1,A,ok\n1,B,ok\n", "truth.csv")
    assert "Accuracy: 0.5000" in cli("evaluate", tmp_path / "out", "--truth", truth)[1]


def test_read_votes_joins_them_and_keeps_them(tmp_path):
    votes = sl.read_votes(save_text(tmp_path, LONG.format("prompt")), task_col=["prompt", "system"])
    assert set(votes["task"]) == {"1 × A", "1 × B", "2 × A"}
    assert records(sl.aggregate(votes, task_col=["prompt", "system"]).labels)[1]["system"] == "B"


def test_one_column_may_have_a_comma_in_its_name(tmp_path):
    assert list(sl.read_votes(save_text(tmp_path, '"a,b",a,b,worker,label\n1,2,3,w,x\n'), task_col="a,b")["task"]) == [
        "1"
    ]


@pytest.mark.parametrize(
    "option", [{"class_cols": ["a"]}, {"worker_cols": ["a"]}, {"list_separator": "|"}, {"params": {"a": 1}}]
)
def test_an_option_of_another_format_gets_a_warning(tmp_path, option):
    with pytest.warns(sl.ArgumentWarning, match=next(iter(option))):
        sl.read_votes(save_text(tmp_path, LONG.format("task")), **option)
