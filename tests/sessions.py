"""Starting Spark for the tests."""

import fcntl
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# Tests run many tiny queries, on which compiling costs more than it saves.
QUICK = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.databricks.delta.snapshotPartitions": "1",
}


def start(warehouse):
    from pyspark.sql import SparkSession

    from spark_lax.cli.session import DELTA

    if "SPARK_REMOTE" in os.environ:
        return SparkSession.builder.getOrCreate()
    properties = QUICK | {"spark.sql.warehouse.dir": str(warehouse), "spark.driver.memory": "3g"}
    if jars := delta_jars():
        properties |= DELTA | {"spark.driver.extraClassPath": ":".join(jars)}
    spark = SparkSession.builder.master("local[2]").config(map=properties).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


@cache
def delta_jars():
    """Fetched once, by Spark's own resolver. Empty without delta-spark or without Maven Central."""
    from spark_lax.cli.session import delta_package

    package = delta_package()
    if not package or "SPARK_REMOTE" in os.environ:
        return []
    folder = Path(sys.prefix, "share", package.replace(":", "-"))
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not list(folder.glob("jars/io.delta*")):
            (folder / "nothing.py").write_text("")
            spark_submit("--packages", package, "--conf", f"spark.jars.ivy={folder}", folder / "nothing.py")
    return sorted(str(jar) for pattern in ("io.delta*", "io.unitycatalog*") for jar in folder.glob(f"jars/{pattern}"))


def spark_submit(*arguments, **options):
    return subprocess.run(**submit_call(*arguments), capture_output=True, text=True, check=False, **options)


def submit_call(*arguments):
    """The package is left off the path, so it reaches a job only if it is installed or shipped."""
    import pyspark

    home = Path(pyspark.__file__).parent
    quick = [part for name, value in QUICK.items() for part in ("--conf", f"{name}={value}")]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return {
        "args": [home / "bin" / "spark-submit", *quick, *map(str, arguments)],
        "env": environment | {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_IP": "127.0.0.1"},
    }


def unavailable(reason):
    (pytest.fail if os.environ.get("LAX_REQUIRE_ALL") else pytest.skip)(reason)


def refuse_as_serverless(patch):
    from pyspark.errors import AnalysisException
    from pyspark.sql.connect.conf import RuntimeConf
    from pyspark.sql.connect.dataframe import DataFrame

    def refusing(original):
        def call(*arguments, **options):
            if sys._getframe(1).f_globals["__name__"].startswith("spark_lax"):
                raise AnalysisException(f"[NOT_SUPPORTED_WITH_SERVERLESS] {original.__name__}")
            return original(*arguments, **options)

        return call

    refused = {
        DataFrame: ("cache", "persist", "unpersist", "checkpoint", "localCheckpoint"),
        RuntimeConf: ("get", "set"),
    }
    for owner, names in refused.items():
        for name in names:
            patch.setattr(owner, name, refusing(getattr(owner, name)))
