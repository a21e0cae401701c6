"""What the docs offer for catalogs, streams and clusters."""

import os
import subprocess
import sys

import pytest

import spark_lax as sl
from tests import sessions
from tests.frames import frame, keyed, pandas_votes, triples
from tests.store.stores import store_at


@pytest.mark.slow
def test_two_processes_share_a_metastore(tmp_path):
    pandas_votes("t a:x").to_csv(tmp_path / "votes.csv", index=False)
    job, quick = sessions.ROOT / "jobs" / "aggregate.py", "\n".join(f'"{k}" = "{v}"' for k, v in sessions.QUICK.items())
    first = sessions.spark_submit(job, "votes.csv", "--output-table", "night", cwd=tmp_path)
    assert first.returncode == 0, first.stdout + first.stderr
    (tmp_path / "job.toml").write_text(f"[spark]\n{quick}")
    command = [sys.executable, "-m", "spark_lax", "evaluate", "default.night_labels", "--truth", "votes.csv"]
    second = subprocess.run([*command, "--config", "job.toml"], cwd=tmp_path, capture_output=True, text=True)
    assert "Accuracy: 1.0000 on 1 task" in second.stdout, second.stderr


@pytest.mark.slow
@pytest.mark.delta
def test_corrections_in_a_delta_source_arrive(spark, cli, tmp_path):
    command = ["stream", tmp_path / "votes", "--store", tmp_path / "store", "--checkpoint", tmp_path / "checkpoint"]
    frame(spark, "t a:x; u a:x").coalesce(1).write.format("delta").save(str(tmp_path / "votes"))
    assert cli(*command)[0] == 0
    spark.sql(f"UPDATE delta.`{tmp_path / 'votes'}` SET label = 'y' WHERE task = 't'")
    status, _, log = cli(*command)
    assert (status, keyed(store_at(tmp_path / "store").labels)) == (0, {"t": "y", "u": "x"}), log


@pytest.mark.slow
def test_a_stream_reads_old_files_of_any_name_and_names_changed_and_bad_ones(spark, cli, tmp_path):
    command = ["stream", tmp_path / "in", "--store", tmp_path / "store", "--checkpoint", tmp_path / "checkpoint"]
    (tmp_path / "in").mkdir()
    pandas_votes("t a:x").to_csv(tmp_path / "in" / "batch%201 é.csv", index=False)
    assert "The store has 1 task" in cli(*command)[1]
    pandas_votes("u a:x").to_csv(tmp_path / "in" / "moved.csv", index=False)
    os.utime(tmp_path / "in" / "moved.csv", (1e9, 1e9))
    pandas_votes("t a:y").to_csv(tmp_path / "in" / "batch%201 é.csv", index=False)
    printed = cli(*command)[1]
    assert "The store has 2 tasks" in printed
    assert "Changed after they were read, and not read again: " in printed
    assert "moved.csv" not in printed
    pandas_votes("t a:x").drop(columns="worker").to_csv(tmp_path / "in" / "1.csv", index=False)
    status, _, log = cli(*command)
    assert (status, "Column 'worker' not found" in log) == (2, True)


@pytest.mark.portable
@pytest.mark.slow
def test_what_only_spark_can_open_is_read(spark, tmp_path, monkeypatch):
    from spark_lax.engines.spark.backends import HadoopFiles

    def denied(*_):
        raise OSError("no credentials")

    monkeypatch.setattr(HadoopFiles, "kind", denied)
    (tmp_path / "in").mkdir()
    pandas_votes("t a:x").to_csv(tmp_path / "in" / "a b é.csv", index=False, sep=";")
    pandas_votes("t a:x").to_parquet(tmp_path / "votes.parquet")
    # A file system that this session alone knows.
    spark.conf.set("fs.viewfs.mounttable.lake.link./data", tmp_path.as_uri())
    for name in ("in", "in/*.csv", "votes.parquet"):
        assert triples(sl.read_votes(spark, f"viewfs://lake/data/{name}")) == [("t", "a", "x")]
