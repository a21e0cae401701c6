"""The command's Spark session: the platform's where there is one, and otherwise a quiet local one."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession

from spark_lax.engines.files import on_databricks, on_platform
from spark_lax.errors import InputError

_LOCAL = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.driver.memory": "4g",
    "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
}
_CATALOG = "spark.sql.catalogImplementation"
DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}


@contextmanager
def spark_session(
    name: str, properties: dict[str, str], wants_delta: bool, wants_tables: bool, verbose: bool
) -> Iterator[SparkSession]:
    if existing := SparkSession.getActiveSession():
        yield existing
        return
    properties = {"spark.app.name": f"spark-lax {name}", **properties}
    if on_platform():
        yield _quieten(_start(properties, wants_tables), verbose)
        return
    _require_java()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    is_local = properties.get("spark.master", "local").startswith("local")
    defaults = (_LOCAL if is_local else {}) | (_delta_properties() if wants_delta else {})
    with _jvm_output_hidden(verbose):
        spark = _quieten(_start(defaults | properties, wants_tables), verbose)
    try:
        yield spark
    finally:
        spark.stop()


def is_classic(spark: SparkSession) -> bool:
    return not type(spark).__module__.startswith("pyspark.sql.connect")


def delta_package() -> str | None:
    """The Maven name of the jars that match the installed delta-spark."""
    try:
        version = metadata.version("delta-spark")
    except metadata.PackageNotFoundError:
        return None
    if version.startswith(("3.", "4.0.")):
        return f"io.delta:delta-spark_{'2.12' if version.startswith('3.') else '2.13'}:{version}"
    return f"io.delta:delta-spark_{'.'.join(pyspark.__version__.split('.')[:2])}_2.13:{version}"


def _start(properties: dict[str, str], wants_tables: bool) -> SparkSession:
    """Spark's own default is a catalog that forgets its tables, so a command that names one takes the metastore."""
    is_managed = "SPARK_REMOTE" in os.environ or on_databricks()
    if wants_tables and not is_managed and "spark.remote" not in properties:
        context: Any = pyspark.SparkContext.getOrCreate(pyspark.SparkConf().setAll(list(properties.items())))
        has_hive = type(context._jvm.org.apache.hadoop.hive.conf.HiveConf).__name__ == "JavaClass"
        if has_hive and not context.getConf().contains(_CATALOG):
            properties = properties | {_CATALOG: "hive"}
    return SparkSession.builder.config(map=dict(properties)).getOrCreate()


def _delta_properties() -> dict[str, str]:
    package = delta_package()
    return DELTA | {"spark.jars.packages": package} if package else {}


def _quieten(spark: SparkSession, verbose: bool) -> SparkSession:
    if is_classic(spark) and not verbose and not on_databricks():
        spark.sparkContext.setLogLevel("ERROR")
    return spark


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=str(Path(home, "bin")) if home else None):
        raise InputError(
            "Spark needs Java 17, and none was found. Install it: sudo apt-get install openjdk-17-jre-headless"
        )


@contextmanager
def _jvm_output_hidden(verbose: bool) -> Iterator[None]:
    """The JVM keeps the output streams that it starts with. If it fails to start, they are shown."""
    if verbose:
        yield
        return
    sys.stdout.flush()
    saved = {number: os.dup(number) for number in (1, 2)}
    with tempfile.TemporaryFile() as hidden:
        for number in saved:
            os.dup2(hidden.fileno(), number)
        try:
            yield
        except Exception:
            hidden.seek(0)
            os.write(saved[2], hidden.read()[-4000:])
            raise
        finally:
            for number, original in saved.items():
                os.dup2(original, number)
                os.close(original)
