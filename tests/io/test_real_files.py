import pandas as pd
import pytest

import spark_lax as sl
from spark_lax.io.text import csv_rows
from tests import exports
from tests.frames import keyed, triples


@pytest.mark.slow_on_spark
@pytest.mark.parametrize("make", exports.REAL_SHAPES)
def test_real_shaped_files_are_labelled(session, tmp_path, make):
    path, options, right = make(tmp_path)
    with sl.aggregate(sl.read_votes(session, path, **options), method="majority") as result:
        assert keyed(result.labels) == right


def test_columns_that_no_step_needs_are_not_cleaned(tmp_path, monkeypatch, cli):
    cleaned, clean = [], csv_rows.cleaned
    monkeypatch.setattr(csv_rows, "cleaned", lambda cells: cleaned.append(1) or clean(cells))
    assert cli("aggregate", exports.columns_200(tmp_path)[0], "--output", tmp_path / "out", "--no-report")[0] == 0
    assert 3 <= len(cleaned) < 10


def test_files_that_a_folder_leaves_out_are_named(session, tmp_path):
    (tmp_path / "late").mkdir()
    for name in ("a.csv", "_b.csv", "late/c.csv", "_SUCCESS"):
        (tmp_path / name).write_text(f"task,worker,label\n{name},w,x\n")
    votes = sl.read_votes(session, tmp_path)
    assert triples(votes) == [("a.csv", "w", "x")]
    with sl.aggregate(votes.filter("label = 'x'") if session else votes) as result:
        assert ": _b.csv, late/c.csv. Files in subfolders" in result.summary["warnings"][0]


def test_gold_may_call_the_task_as_the_wide_table_does(tmp_path, cli):
    (tmp_path / "wide.csv").write_text("output_id,gpt,claude\no1,pass,pass\no2,fail,fail\n")
    (tmp_path / "gold.csv").write_text("output_id,label\no2,pass\n")
    run = ["--format", "wide", "--gold", tmp_path / "gold.csv", "--output", tmp_path / "out", "--no-report"]
    assert cli("aggregate", tmp_path / "wide.csv", *run)[0] == 0
    labels = pd.read_parquet(tmp_path / "out" / "labels")
    assert keyed(labels, key="output_id") == keyed(labels, key="task") == {"o1": "pass", "o2": "pass"}
    (tmp_path / "truth.csv").write_text("output_id,label\no1,pass\n")
    assert "Accuracy: 1.0000" in cli("evaluate", tmp_path / "out", "--truth", tmp_path / "truth.csv")[1]
    in_python = sl.aggregate(sl.read_votes(tmp_path / "wide.csv", "wide"), gold=pd.read_csv(tmp_path / "gold.csv"))
    assert keyed(in_python.labels) == keyed(labels)
