"""The time of a plan, and of features, as ratios to `aggregate` on the same votes: docs/budget.md."""

import argparse
import multiprocessing
import resource
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import spark_lax as sl
from benchmarks.harness import session
from spark_lax.core.arrays import lists_of

_ROWS_A_FILE = 100_000


def timed(work):
    started = time.perf_counter()
    value = work()
    return time.perf_counter() - started, value


def aggregate_and_write(votes, folder, **arguments):
    """A run is not done before its labels are."""
    result = sl.aggregate(votes, **arguments)
    if isinstance(votes, pd.DataFrame):
        assert len(result.labels)
    else:
        result.labels.write.mode("overwrite").parquet(str(folder / "labels"))
    return result


def simulated_votes(spark, folder, tasks, votes_per_task):
    crowd = sl.simulate(spark, tasks=tasks, workers=1000, votes_per_task=votes_per_task)
    if spark is None:
        return crowd.votes
    crowd.votes.write.mode("overwrite").parquet(str(folder / "votes"))
    return spark.read.parquet(str(folder / "votes"))


def planning(spark, folder, scale):
    votes = simulated_votes(spark, folder, int(2_000_000 * scale), 5)
    budget = int(100_000 * scale)
    available = pd.DataFrame({"worker": [f"w{number}" for number in range(1000)], "capacity": budget // 200})
    available = available if spark is None else spark.createDataFrame(available)
    aggregate_and_write(votes, folder).release()  # A cold baseline would flatter the ratio.
    baseline, result = timed(lambda: aggregate_and_write(votes, folder))
    print(f"aggregate: {baseline:.1f} s")
    for name, workers in (("next_votes", None), ("next_votes, naming workers", available)):
        seconds, plan = timed(lambda workers=workers: result.plan(budget, workers))
        assert plan.summary["votes_planned"] == budget
        print(f"{name}: {seconds:.1f} s, {seconds / baseline:.2f} of it", flush=True)
    result.release()


def write_features(folder, task_count):
    truth = sl.simulate(tasks=task_count, workers=1000, votes_per_task=1).truth
    random = np.random.default_rng(0)
    (folder / "tasks").mkdir()
    for start in range(0, task_count, _ROWS_A_FILE):
        rows = truth[start : start + _ROWS_A_FILE]
        vectors = random.standard_normal((len(rows), 128), np.float32)
        vectors[np.arange(len(rows)), rows["label"]] += 2
        table = pa.table({"task": pa.array(rows["task"], pa.string()), "embedding": lists_of(vectors)})
        pq.write_table(table, folder / "tasks" / f"{start}.parquet", use_dictionary=False, row_group_size=25_000)


def features(spark, folder, scale):
    task_count = int(1_000_000 * scale)
    votes = simulated_votes(spark, folder, task_count, 5)
    # In another process, so that this one's peak of memory is the driver's alone.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other_process:
        other_process.submit(write_features, folder, task_count).result()
    tasks = pq.read_table(folder / "tasks") if spark is None else spark.read.parquet(str(folder / "tasks"))

    aggregate_and_write(votes, folder).release()  # A cold baseline would flatter the ratio.
    baseline, result = timed(lambda: aggregate_and_write(votes, folder))
    result.release()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds, result = timed(lambda: aggregate_and_write(votes, folder, tasks=tasks, features="embedding"))
    assert result.summary["features"]["used"]
    growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak) / 1024
    print(f"aggregate: {baseline:.1f} s; with 128 features: {seconds:.1f} s, {seconds / baseline:.2f} times that")
    print(f"This process peaked at {peak / 1024:.0f} MB before, and {growth:.0f} MB higher with features.")
    print(result.summary["timings"], flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["planning", "features"])
    parser.add_argument("--engine", choices=["memory", "spark"], default="spark")
    parser.add_argument("--scale", type=float, default=1.0, help="of 2M tasks for planning, and 1M for features")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.SparkLaxWarning)
    spark = session() if arguments.engine == "spark" else None
    with tempfile.TemporaryDirectory() as folder:
        # The first run pays for starting the workers and compiling.
        aggregate_and_write(simulated_votes(spark, Path(folder), 1000, 5), Path(folder)).plan(10)
        {"planning": planning, "features": features}[arguments.part](spark, Path(folder), arguments.scale)


if __name__ == "__main__":
    main()
