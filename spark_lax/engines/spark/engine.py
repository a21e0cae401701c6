"""The engine for Spark DataFrames."""

from spark_lax.engines.base import Engine
from spark_lax.engines.spark.compute import SparkCompute
from spark_lax.engines.spark.storage import SparkStorage


class SparkEngine(SparkCompute, SparkStorage, Engine):
    name = "spark"
