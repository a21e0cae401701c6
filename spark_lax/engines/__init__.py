"""The engines, and which one a frame or a session calls for."""

from importlib.util import find_spec
from typing import Any

from spark_lax.engines.base import Engine, Table
from spark_lax.errors import MISSING_SPARK, InputError


def engine_of(frame: Any, name: str) -> Engine:
    """`name` is what the caller calls the frame."""
    from spark_lax.engines.memory import MemoryEngine, kind_of

    if isinstance(frame, Table):
        return frame.engine
    # Before Spark 4, a Connect DataFrame is not an instance of DataFrame.
    if hasattr(type(frame), "mapInArrow"):
        return engine_for(frame.sparkSession)
    return MemoryEngine(kind_of(frame, name))


def table_of(frame: Any, name: str) -> Table:
    return engine_of(frame, name).table(frame, name)


def engine_for(spark: Any) -> Engine:
    """The engine of a Spark session or, for None, the one that gives pandas frames."""
    if isinstance(spark, Engine):
        return spark
    if spark is None:
        from spark_lax.engines.memory import MemoryEngine

        return MemoryEngine()
    if not is_session(spark):
        raise InputError(f"spark is a {type(spark).__name__}. Give a SparkSession, or leave it out to use pandas.")
    from spark_lax.engines.spark.engine import SparkEngine

    return SparkEngine(spark)


def is_session(value: Any) -> bool:
    return isinstance(value, Engine) or hasattr(type(value), "createDataFrame")


def require_spark(error: type[Exception] = InputError) -> None:
    if find_spec("pyspark") is None:
        raise error(MISSING_SPARK)
