"""Spark's Python daemon, with less to do for each of the tests' many tiny tasks."""

import zipimport

import pandas  # noqa: F401
from pyspark import daemon

# Before Python 3.13, Spark's call of this reads pyspark.zip's index again for each of its packages, on every task.
zipimport.zipimporter.invalidate_caches = lambda _: None

if __name__ == "__main__":
    daemon.manager()
