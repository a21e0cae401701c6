"""Every speed and memory figure beside its baseline from the same run. Parquet in and out, all checks on."""

import argparse
import json
import tempfile
from functools import partial

import pandas as pd
from pyspark.sql import Window
from pyspark.sql import functions as F

import spark_lax as sl
from benchmarks import rival
from benchmarks.datasets import shards_of
from benchmarks.harness import (
    header,
    medians,
    ours,
    plain_majority,
    report,
    saved,
    seconds,
    session,
    votes_table,
    watching_python_workers,
    write,
)
from spark_lax.core.passes import counts_of_workers
from spark_lax.core.scan import scan
from tests.reference import algorithm_1
from tests.spark_metrics import stages_during

VOTES = 10_000_000


class Benchmark:
    def __init__(self, options, folder):
        self.spark, self.folder, self.options = session(), folder, options
        self.usual = saved(folder, "usual", lambda: votes_table(self.spark, VOTES))
        self.run(self.usual)
        plain_majority(self.spark, self.usual, folder)
        actions = {"plain": partial(plain_majority, self.spark, self.usual, folder)}
        actions |= {name: partial(self.run, self.usual, method=name) for name in ("la-twopass", "majority")}
        self.times = medians(actions, options.repeats)
        report("la-twopass against the plain majority vote", self.times["la-twopass"], self.times["plain"], "≤ 1.25")
        report("`majority` against the plain majority vote", self.times["majority"], self.times["plain"], "≤ 1")

    def run(self, path, **settings):
        ours(self.spark, path, self.folder, **settings)

    def small(self):
        path = saved(self.folder, "small", lambda: votes_table(self.spark, 10_000, workers=100))
        actions = {"ours": partial(self.run, path), "plain": partial(plain_majority, self.spark, path, self.folder)}
        times = medians(actions, 11)
        report("10,000 votes against the plain majority vote", times["ours"], times["plain"], "≤ 5")

    def kernel(self):
        votes = votes_table(self.spark, 500_000).toPandas()
        (shard,) = shards_of(votes)
        tasks = {}
        for task, worker, label in votes.itertuples(index=False):
            tasks.setdefault(task, []).append((worker, label))
        compiled = partial(scan, shard, counts_of_workers(shard, None), 2, 2)
        times = medians({"ours": compiled, "plain": partial(algorithm_1, tasks, lambda _, tied: tied[0])}, 5)
        report(
            "the scan against plain Python, 500,000 votes", 1e3 * times["ours"], 1e3 * times["plain"], "≤ 0.033", "ms"
        )

    def crowd_kit(self):
        theirs = rival.crowd_kit(self.options.crowd_kit, "speed", self.usual)
        report("la-twopass against Crowd-Kit's `MajorityVote`", self.times["la-twopass"], theirs["majority"], "< 1")
        with sl.aggregate(
            self.spark.read.parquet(self.usual), method="dawid-skene", max_iterations=8, tolerance=0
        ) as fit:
            iteration = fit.summary["timings"]["fit"] / fit.summary["iterations"]
        report("a `dawid-skene` iteration against Crowd-Kit's", iteration, theirs["iteration"], "≤ 0.1")

    def fairness(self):
        group = (F.xxhash64("task") % 2 == 0).cast("int")
        # Some of one group's votes are moved to the positive class, so that there is a gap to close.
        label = F.when((group == 1) & (F.xxhash64("task", "worker") % 5 == 0), "c1").otherwise(F.col("label"))
        table = self.spark.read.parquet(self.usual).withColumns({"group": group, "label": label})
        votes, labels = self.spark.read.parquet(saved(self.folder, "grouped", lambda: table)), f"{self.folder}/labels"

        def aggregate():
            with sl.aggregate(votes, group_col="group") as result:
                result.labels.write.mode("overwrite").parquet(labels)

        def fair():
            fitted = sl.fair_crowd(self.spark.read.parquet(labels), group_col="group", epsilon=0.01, positive="c1")
            assert fitted.summary["flips"]
            write(fitted.labels, self.folder)

        aggregate()
        fair()
        times = medians({"aggregate": aggregate, "fair": fair}, self.options.repeats)
        report("FairCrowd on 2M tasks against aggregating them", times["fair"], times["aggregate"], "≤ 0.5")

    def shapes(self):
        usual, row = self.spark.read.parquet(self.usual), F.xxhash64("task", "worker")
        crowded = F.pmod(row, F.lit(10)) == 0
        first_of_task = F.col("worker") == F.min("worker").over(Window.partitionBy("task"))
        tables = {
            # 10M draws from 6.3M names hit 5M of them.
            "5M workers": lambda: usual.withColumn("worker", F.concat(F.lit("w"), F.pmod(row, F.lit(6_300_000)))),
            "2,000 classes": lambda: votes_table(self.spark, VOTES, classes=2000),
            "one task with 1M votes": lambda: usual.withColumns(
                {
                    "task": F.when(crowded, "big").otherwise(F.col("task")),
                    "worker": F.when(crowded, F.concat("worker", "task")).otherwise(F.col("worker")),
                }
            ),
            "one worker with half of the votes": lambda: votes_table(
                self.spark, VOTES, tasks=VOTES // 2, votes_per_task=2
            ).withColumn("worker", F.when(first_of_task, "busy").otherwise(F.col("worker"))),
        }
        for at, (name, make) in enumerate(tables.items()):
            self._against_usual(name, saved(self.folder, f"shape-{at}", make), "≤ 3")

    def large(self):
        self._against_usual(
            "100M votes", saved(self.folder, "large", lambda: votes_table(self.spark, 10 * VOTES)), "≤ 12"
        )

    def sizes(self):
        with stages_during(self.spark) as stages, sl.aggregate(self.spark.read.parquet(self.usual)) as result:
            held = sum(
                info.memSize() + info.diskSize() for info in self.spark.sparkContext._jsc.sc().getRDDStorageInfo()
            )
            page = len(result.report().html.encode())
        shuffled = max(stage["shuffle_bytes"] for stage in stages)
        sizes = {"shuffle bytes a vote": shuffled / VOTES, "held bytes a vote": held / VOTES, "report bytes": page}
        print(json.dumps(pd.Series(sizes).round(1).to_dict()), flush=True)

    def _against_usual(self, name, path, target):
        """One run each, as these are long."""
        with watching_python_workers() as memory:
            time = seconds(partial(self.run, path))
        report(
            f"{name} against the usual table",
            time,
            self.times["la-twopass"],
            f"{target}; largest Python worker {memory['peak']:.0f} MB",
        )


def main():
    parts = ["small", "kernel", "crowd_kit", "fairness", "shapes", "large", "sizes"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--folder", help="keeps the generated tables for the next run")
    rival.add_option(parser)
    options = parser.parse_args()
    header()
    with tempfile.TemporaryDirectory() as temporary:
        benchmark = Benchmark(options, options.folder or temporary)
        for part in options.only:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
