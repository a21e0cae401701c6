"""The shipped scripts and configs on real HDFS and YARN, used as docs/deployment.md says."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from pyarrow import parquet

import spark_lax as sl
from spark_lax.engines.spark.session import DELTA
from tests import sessions
from tests.frames import crowd, in_order, keyed
from tests.platforms.hadoop import Hadoop, hadoop_cluster
from tests.platforms.standalone import SMALL_JVM

pytestmark = [pytest.mark.slow, pytest.mark.cluster]
CONF = sessions.ROOT / "conf"
VOTES = crowd(tasks=2000)[0]


@dataclass(frozen=True)
class Site:
    hadoop: Hadoop
    folder: Path
    environment: dict[str, str]

    def run(self, *command, **variables):
        """Returns the status, and all that was printed."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 900}
        done = subprocess.run(list(map(str, command)), env=self.environment | variables, cwd=self.folder, **options)
        return done.returncode, done.stdout

    def submit(self, *arguments, mode="cluster", executors=1):
        """Returns the status, and the messages of each attempt."""
        (self.folder / "small.conf").write_text(f"spark.executor.instances {executors}\n")
        script = CONF / "submit-yarn.sh"
        status, log = self.run("sh", script, *arguments, DEPLOY_MODE=mode, PROPERTIES="small.conf")
        application = re.search(r"application_\d+_\d+", log)
        assert application, log[-4000:]
        return status, self.hadoop.driver_logs(application[0]) if mode == "cluster" else [log]

    def sql(self, *statements):
        """Runs them in another Spark, as a colleague would, and returns the last one's rows."""
        script = self.folder / "sql.py"
        script.write_text(
            "import json, sys\nfrom pyspark.sql import SparkSession\n"
            "spark = SparkSession.builder.enableHiveSupport().getOrCreate()\n"
            "for statement in sys.argv[1:]:\n    rows = spark.sql(statement).collect()\n"
            "print('ROWS', json.dumps(rows))\n"
        )
        status, log = self.run("spark-submit", "--master", "local[2]", script, *statements)
        assert status == 0, log[-4000:]
        return json.loads(re.search(r"^ROWS (.*)", log, re.MULTILINE)[1])


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    if not any(map(shutil.which, ("micromamba", "mamba", "conda"))):
        sessions.unavailable("packing a Python needs micromamba, mamba or conda")
    path = tmp_path_factory.mktemp("packed") / "environment.tar.gz"
    version = {"PYTHON_VERSION": "{}.{}".format(*sys.version_info)}
    subprocess.run(["sh", CONF / "pack-environment.sh", path], env=os.environ | version, check=True)
    return path


@pytest.fixture(scope="module")
def site(tmp_path_factory, archive):
    """A site that has Spark and Delta on its nodes, and a metastore."""
    import pyspark

    folder = tmp_path_factory.mktemp("site")
    home = Path(pyspark.__file__).parent
    defaults = {name: value for name, value in sessions.QUICK.items() if name != "spark.driver.host"} | DELTA
    defaults |= {
        "spark.yarn.jars": f"local:{home}/jars/*",
        "spark.driver.extraClassPath": ":".join(sessions.delta_jars()),
        "spark.executor.extraClassPath": ":".join(sessions.delta_jars()),
        "spark.executor.extraJavaOptions": SMALL_JVM,
        "spark.yarn.am.extraJavaOptions": SMALL_JVM,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "spark.sql.warehouse.dir": "/warehouse",
        "spark.hadoop.javax.jdo.option.ConnectionURL": f"jdbc:derby:{folder}/metastore;create=true",
    }
    (folder / "spark-defaults.conf").write_text("".join(f"{name} {value}\n" for name, value in defaults.items()))
    with hadoop_cluster(tmp_path_factory.mktemp("hadoop")) as hadoop:
        VOTES.to_csv(folder / "votes.csv", index=False)
        hadoop.fs("-mkdir", "-p", ".")
        hadoop.fs("-put", folder / "votes.csv", archive, ".")
        environment = hadoop.environment | {
            "PATH": f"{home}/bin:{os.environ['PATH']}",
            "SPARK_HOME": str(home),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_CONF_DIR": str(folder),
            "PYSPARK_DRIVER_PYTHON": sys.executable,
            "ENVIRONMENT": "hdfs://" + hadoop.fs("-ls", "-C", f"/user/*/{archive.name}").strip(),
        }
        yield Site(hadoop, folder, environment)


def test_the_packed_python_needs_nothing_of_the_machine_that_packed_it(archive):
    with tarfile.open(archive) as packed:
        members = {member.name: member for member in packed}
    assert members["./bin/python{}.{}".format(*sys.version_info)].isfile()
    assert [name for name, member in members.items() if member.issym() and member.linkname.startswith("/")] == []
    assert not any("site-packages/pyspark" in name for name in members)


def test_two_executors_give_the_labels_of_one_machine(site):
    status, logs = site.submit("aggregate", "--config", CONF / "aggregate.toml", "--shards", 4, executors=2)
    assert (status, len(logs)) == (0, 1), logs
    assert "Numba" not in logs[0]
    site.hadoop.fs("-get", "out", site.folder)
    labels = parquet.read_table(site.folder / "out" / "labels")
    assert in_order(labels) == in_order(sl.aggregate(VOTES, shards=4).labels)
    assert "Label report" in (site.folder / "out" / "report.html").read_text()


def test_a_breached_gate_runs_once_and_exits_with_3(site):
    status, logs = site.submit("aggregate", "votes.csv", "--output", "gated", "--min-agreement", 0.99)
    assert (status, len(logs)) == (3, 1), logs
    assert "gated" not in site.hadoop.fs("-ls")


def test_a_relative_path_that_is_not_in_hdfs_exits_with_2_and_says_where_spark_looked(site):
    (site.folder / "here.csv").write_text("task,worker,label\nt,a,x\n")
    status, logs = site.submit("aggregate", "here.csv", "--output", "none")
    assert status == 2, logs
    assert re.search(r"hdfs://\S+/here\.csv", logs[0]), logs


def test_the_nightly_job_and_its_upkeep(site):
    def add_night(name, rows, time):
        rows.assign(voted_at=pd.Timestamp(time, tz="UTC")).to_parquet(site.folder / name, coerce_timestamps="us")
        return f"SELECT * FROM parquet.`file:{site.folder / name}`"

    def succeed(*arguments, mode):
        status, logs = site.submit(*arguments, "--config", CONF / "nightly.toml", mode=mode)
        assert status == 0, logs[0][-4000:]

    monday = add_night("monday.parquet", VOTES[:4000], "2026-01-05")
    feed = "TBLPROPERTIES (delta.enableChangeDataFeed = true)"
    site.sql("CREATE SCHEMA labelling", f"CREATE TABLE labelling.votes USING delta {feed} AS {monday}")
    succeed("update", "--batch-id", "2026-01-05", mode="client")
    site.sql(f"INSERT INTO labelling.votes {add_night('tuesday.parquet', VOTES[4000:], '2026-01-06')}")
    succeed("update", "--batch-id", "2026-01-06", mode="cluster")
    succeed("erase", "--batch-id", "request-1", "--workers", "w0", mode="cluster")
    succeed("cleanup", mode="client")

    site.hadoop.fs("-get", "label-store", site.folder)
    store = sl.LabelStore(site.folder / "label-store")
    assert (len(store.labels), "w0" in set(store.workers["worker"])) == (2000, False)
    assert dict(site.sql("SELECT task, label FROM labelling.labels")) == keyed(store.labels)
