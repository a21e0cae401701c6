"""The plain majority vote as a job of its own: plain_vote.py spark|duckdb SOURCE TARGET. It imports nothing of ours."""

import os
import sys
import timeit


def on_spark(source, target):
    from pyspark.sql import SparkSession
    from pyspark.sql import functions as F

    counts = SparkSession.builder.getOrCreate().read.parquet(source).groupBy("task", "label").count()
    counts.groupBy("task").agg(F.max_by("label", "count").alias("label")).write.mode("overwrite").parquet(target)


def on_duckdb(source, target):
    """Prints the seconds of its second run."""
    import duckdb

    duckdb.sql(f"SET threads = {os.cpu_count()}; SET enable_progress_bar = false")
    counts = duckdb.read_parquet(f"{source}/*.parquet").aggregate("task, label, count(*) AS votes")
    labels = counts.aggregate("task, arg_max(label, votes) AS label")
    print(timeit.repeat(lambda: labels.write_parquet(target), number=1, repeat=2)[1])


if __name__ == "__main__":
    {"spark": on_spark, "duckdb": on_duckdb}[sys.argv[1]](*sys.argv[2:])
