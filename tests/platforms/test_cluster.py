"""spark-submit with executors in processes of their own."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from chispa import assert_df_equality

import spark_lax as sl
from tests import sessions
from tests.frames import crowd, in_order
from tests.platforms.environments import without_the_package


def executors_of(pid):
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            if b"CoarseGrainedExecutorBackend" in Path(f"/proc/{child}/cmdline").read_bytes():
                yield int(child)


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds the executors through /proc")
def test_a_shipped_job_survives_the_loss_of_an_executor(spark, tmp_path):
    votes, out = str(tmp_path / "votes.parquet"), tmp_path / "out"
    crowd(tasks=2000)[0].to_parquet(votes)
    package = shutil.make_archive(str(tmp_path / "spark_lax"), "zip", sessions.ROOT, "spark_lax")
    call = sessions.submit_call(
        *("--master", "local-cluster[2,1,1024]", "--py-files", package, sessions.ROOT / "jobs" / "aggregate.py"),
        *(votes, "--output", out, "--shards", 4),
    )
    call["env"]["PYSPARK_PYTHON"] = str(without_the_package(tmp_path / "python") / "python")
    log = ""
    with sessions.running(**call, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as job:
        for line in job.stdout:
            log += line
            if "Writing to" in line:  # By now the executors hold the shards.
                os.kill(min(executors_of(job.pid)), signal.SIGKILL)
        assert job.wait() == 0, log[-4000:]
    assert "Lost executor" in log
    assert "Label report" in (out / "report.html").read_text()
    with sl.aggregate(spark.read.parquet(votes), shards=4) as result:
        assert in_order(spark.read.parquet(str(out / "labels"))) == in_order(result.labels)
        workers = spark.read.parquet(str(out / "workers"))
        assert_df_equality(workers, result.workers, ignore_row_order=True, ignore_nullable=True)
