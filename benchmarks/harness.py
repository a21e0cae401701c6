"""What the Spark benchmarks share: the session, timing, the table of votes, and memory."""

import os
import statistics
import sys
import threading
import time
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

import spark_lax as sl
from spark_lax.engines.spark.session import DELTA
from tests.sessions import delta_jars


def session(with_delta=False, master="local[2]", **more):
    os.environ["PYSPARK_PYTHON"] = sys.executable
    properties = {
        "spark.driver.memory": "4g",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.execution.arrow.pyspark.enabled": "true",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        # Suits two cores. Spark's default of 200 would slow the baseline and flatter the ratios.
        "spark.sql.shuffle.partitions": "8",
    }
    if with_delta:
        properties |= DELTA | {
            "spark.driver.extraClassPath": ":".join(delta_jars()),
            "spark.databricks.delta.snapshotPartitions": "2",
        }
    spark = SparkSession.builder.master(master).config(map=properties | more).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def medians(actions, repeats):
    """The actions take turns, so that a slow spell of the machine hits them alike."""
    rounds = [{name: seconds(action) for name, action in actions.items()} for _ in range(repeats)]
    return {name: statistics.median(each[name] for each in rounds) for name in actions}


def report(what, figure, baseline, unit="s"):
    ratio = figure / baseline
    print(f"| {what} | {figure:.2f} {unit} | {baseline:.2f} {unit} | {ratio:.3g} |", flush=True)


def header():
    print("| what | ours | baseline | ratio |\n|---|---|---|---|", flush=True)


def votes_table(spark, count, **changes):
    """Five votes a task, 10,000 workers and four classes, all as text, with a task's votes scattered."""
    shape = {"tasks": count // 5, "workers": 10_000, "classes": 4, **changes}
    return sl.simulate(spark, **shape).votes.withColumn("label", F.concat(F.lit("c"), "label"))


def saved(folder, name, make):
    """The path of a table, which is made only if it is not there."""
    path = Path(folder, name)
    if not (path / "_SUCCESS").exists():
        make().write.mode("overwrite").parquet(str(path))
    return str(path)


def multiplied(spark, folder, times):
    """The usual table that many times, each time with tasks of its own."""
    usual = spark.read.parquet(saved(folder, "usual", lambda: votes_table(spark, 10_000_000)))
    copies = [usual.withColumn("task", F.concat("task", F.lit(str(copy)))) for copy in range(times)]
    return saved(folder, f"usual-{times}", lambda: reduce(DataFrame.union, copies))


def write(table, folder):
    table.write.mode("overwrite").parquet(str(Path(folder, "out")))


def _votes(spark, source):
    return spark.read.parquet(source) if isinstance(source, str) else source


def plain_majority(spark, source, folder):
    counts = _votes(spark, source).groupBy("task", "label").count()
    write(counts.groupBy("task").agg(F.max_by("label", "count").alias("label")), folder)


def ours(spark, source, folder, **settings):
    with sl.aggregate(_votes(spark, source), **settings) as result:
        write(result.labels.select("task", "label"), folder)


@contextmanager
def watching_python_workers():
    """Yields a dict whose `peak` becomes the largest resident size of a Python worker, in MB. Linux only."""
    seen, done = {"peak": 0.0}, threading.Event()

    def descendants(pid):
        for tasks in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in tasks.read_text().split():
                yield child
                yield from descendants(child)

    def watch():
        while not done.wait(0.25):
            try:
                for pid in descendants(os.getpid()):
                    if b"pyspark.daemon" in Path(f"/proc/{pid}/cmdline").read_bytes():
                        peak = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
                        seen["peak"] = max(seen["peak"], int(peak) / 1024)
            except (OSError, IndexError):
                continue  # A process ended while it was being read.

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield seen
    finally:
        done.set()
        watcher.join()
