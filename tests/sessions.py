"""Starting Spark for the tests."""

import fcntl
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
KIND = os.environ.get("LAX_SESSION", "classic")
IS_CONNECT = KIND in ("connect", "serverless")
ICEBERG = "1.12.0"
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
DAEMON = {"spark.python.daemon.module": "tests.spark_daemon"}


def classic(warehouse, with_s3=False, is_adaptive=True):
    from pyspark.sql import SparkSession

    from spark_lax.engines.spark.session import DELTA

    properties = QUICK | DAEMON | {"spark.sql.warehouse.dir": str(warehouse), "spark.driver.memory": "3g"}
    properties["spark.sql.adaptive.enabled"] = str(is_adaptive).lower()
    if KIND == "iceberg":
        properties |= iceberg_properties(warehouse)
    elif jars := delta_jars():
        properties |= DELTA | {"spark.driver.extraClassPath": ":".join([*jars, *(s3_jars() if with_s3 else [])])}
    spark = SparkSession.builder.master("local[2]").config(map=properties).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


@contextmanager
def connected(folder):
    """A client of a Spark Connect server, which runs in a process of its own on loopback."""
    from pyspark.sql import SparkSession

    call = submit_call(
        *("--master", "local[2]", "--driver-memory", "3g"),
        *(f"--conf={name}={value}" for name, value in DAEMON.items()),
        *("--conf", "spark.connect.grpc.binding.address=127.0.0.1"),
        # The server picks its port: one that was free here could be taken while Java starts.
        *("--conf", "spark.connect.grpc.binding.port=0"),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
    )
    call["env"]["PYTHONPATH"] = str(ROOT)
    log = folder / "server.log"
    with log.open("w") as output, running(**call, cwd=folder, stdout=output, stderr=output) as server:
        while not (started := re.search(r"Spark Connect server started at: .*:(\d+)\n", log.read_text())):
            assert server.poll() is None, log.read_text()
            time.sleep(0.2)
        with SparkSession.builder.remote(f"sc://127.0.0.1:{started[1]}").getOrCreate() as spark:
            yield spark


@contextmanager
def running(**call):
    """A process that is killed, with its children, at the end of the block."""
    with subprocess.Popen(**call, start_new_session=True) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@cache
def delta_jars():
    """Empty without delta-spark or without Maven Central."""
    from spark_lax.engines.spark.session import delta_package

    package = delta_package()
    return _fetched([package], ["io.delta*", "io.unitycatalog*"]) if package else []


def iceberg_properties(warehouse):
    """The catalog `lake` keeps its tables in a database, as most do. The catalog `folders` needs only files."""
    import pyspark

    spark_version = ".".join(pyspark.__version__.split(".")[:2])
    runtime = f"org.apache.iceberg:iceberg-spark-runtime-{spark_version}_2.13:{ICEBERG}"
    jars = _fetched([runtime, "org.xerial:sqlite-jdbc:3.50.3.0"], ["org.xerial*", "org.apache.iceberg*"])
    if not jars:
        unavailable(f"Iceberg's jar for Spark {spark_version} could not be had from Maven Central")
    return {
        "spark.driver.extraClassPath": ":".join(jars),
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "jdbc",
        "spark.sql.catalog.lake.uri": f"jdbc:sqlite:{warehouse}/lake.db",
        "spark.sql.catalog.lake.jdbc.schema-version": "V1",
        "spark.sql.catalog.lake.warehouse": f"{warehouse}/lake",
        "spark.sql.catalog.folders": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.folders.type": "hadoop",
        "spark.sql.catalog.folders.warehouse": f"{warehouse}/folders",
    }


@cache
def s3_jars():
    """For the pinned Spark. The parts of the AWS SDK that Hadoop uses are a fiftieth of its bundle."""
    parts = ("s3", "s3-transfer-manager", "sts", "apache-client", "netty-nio-client")
    packages = ["org.apache.hadoop:hadoop-aws:3.5.0", *(f"software.amazon.awssdk:{part}:2.35.4" for part in parts)]
    return _fetched(packages, ["org.apache.hadoop_hadoop-aws*", "software.amazon*", "org.reactivestreams*"])


def _fetched(packages, patterns):
    """Once, by Spark's own resolver."""
    folder = Path(sys.prefix, "share", packages[0].replace(":", "-"))
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not list(folder.glob(f"jars/{patterns[0]}")):
            (folder / "nothing.py").write_text("")
            wanted = ["--packages", ",".join(packages), "--exclude-packages", "software.amazon.awssdk:bundle"]
            spark_submit(*wanted, "--conf", f"spark.jars.ivy={folder}", folder / "nothing.py")
    return sorted(str(jar) for pattern in patterns for jar in folder.glob(f"jars/{pattern}"))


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


def refuse_as_serverless(patch, cache_too):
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
    for owner, names in list(refused.items())[0 if cache_too else 1 :]:
        for name in names:
            patch.setattr(owner, name, refusing(getattr(owner, name)))
