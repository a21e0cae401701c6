"""Thirty nights of 1M votes into one store. A twentieth of each night's votes arrive a night late."""

import argparse
import tempfile

from pyspark.sql import functions as F

import spark_lax as sl
from benchmarks.harness import header, report, saved, seconds, session, votes_table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=30)
    parser.add_argument("--votes", type=int, default=1_000_000)
    options, spark = parser.parse_args(), session()
    with tempfile.TemporaryDirectory() as folder:
        shape = spark.read.parquet(saved(folder, "shape", lambda: votes_table(spark, options.votes)))
        is_late = F.xxhash64("task", "worker") % 20 == 0

        def update(store, night):
            born = F.when(is_late, night - 1).otherwise(night)
            votes = shape.where(born > 0).withColumn("task", F.concat_ws("-", born, "task"))
            return seconds(lambda: store.update(votes, f"night-{night}"))

        # Warms the session up, so that night 2 is not slowed by compilation.
        warm = sl.LabelStore(spark, f"{folder}/warm")
        update(warm, 1)
        update(warm, 2)
        store, times = sl.LabelStore(spark, f"{folder}/store"), []
        for night in range(1, options.nights + 1):
            times.append(update(store, night))
            print(f"night {night}: {times[-1]:.1f} s", flush=True)
    header()
    report(f"night {options.nights} against night 2", times[-1], times[1], "≤ 2")


if __name__ == "__main__":
    main()
