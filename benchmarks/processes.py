"""10M votes in processes of their own: under spark-submit, in memory beside DuckDB, and on a local cluster."""

import argparse
import os
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from pyarrow import parquet

import spark_lax as sl
from benchmarks.harness import header, medians, multiplied, ours, report, seconds, session
from tests.spark_metrics import stages_during

PLAIN = Path(__file__).with_name("plain_vote.py")


def command(options, usual):
    def submit(*arguments):
        tools = Path(sys.executable).parent
        spark = ["--master", "local[2]", "--driver-memory", "4g", "--conf", "spark.sql.shuffle.partitions=8"]
        spark += ["--conf", "spark.ui.enabled=false"]
        environment = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
        subprocess.run([tools / "spark-submit", *spark, *arguments], env=environment, capture_output=True, check=True)

    job = [PLAIN.parents[1] / "jobs" / "aggregate.py", usual, "--output", options.folder / "run", "--overwrite"]
    actions = {"ours": partial(submit, *job), "plain": partial(submit, PLAIN, "spark", usual, options.folder / "out")}
    times = medians(actions, options.repeats)
    report("the command with every output, against the plain vote, under spark-submit", times["ours"], times["plain"])


def memory(options, usual):
    target = options.folder / "labels.parquet"

    def label():
        parquet.write_table(sl.aggregate(parquet.read_table(usual)).labels.select(["task", "label"]), target)

    def duckdb():
        return float(subprocess.check_output([options.duckdb, PLAIN, "duckdb", usual, target]))

    label()
    times = zip(*((seconds(label), duckdb()) for _ in range(options.repeats)), strict=True)
    report("the memory engine against DuckDB's majority vote", *map(statistics.median, times))


def cluster(options, usual):
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
    cores = 2 // options.executors
    spark = session(master=f"local-cluster[{options.executors},{cores},4096]", **{"spark.executor.memory": "4g"})
    print("| votes | shuffled, bytes a vote | held, bytes a vote | sent to the driver, MB |\n|---|---|---|---|")
    for votes, path in ((10**7, usual), (4 * 10**7, multiplied(spark, options.folder, 4))):
        with stages_during(spark) as stages:
            ours(spark, path, options.folder)
        with sl.aggregate(spark.read.parquet(path)):
            held = sum(each.memSize() + each.diskSize() for each in spark.sparkContext._jsc.sc().getRDDStorageInfo())
        shuffled, sent = (sum(stage[name] for stage in stages) for name in ("shuffle_bytes", "result_bytes"))
        print(f"| {votes:,} | {shuffled / votes:.1f} | {held / votes:.1f} | {sent / 1e6:.1f} |", flush=True)


def main():
    parts = {each.__name__: each for each in (command, memory, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the --folder of benchmarks.speed, which makes the table")
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--duckdb", default=sys.executable, metavar="PYTHON", help="a Python that has duckdb")
    parser.add_argument("--executors", type=int, choices=(1, 2), default=2)
    options = parser.parse_args()
    header()
    for name in options.only:
        parts[name](options, str(options.folder / "usual"))


if __name__ == "__main__":
    main()
