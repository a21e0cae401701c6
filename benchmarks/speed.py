"""Speed and memory on a warm Spark session, each beside its baseline from the same run.
Parquet in and out, all checks on.
"""

import argparse
import tempfile
from functools import cached_property, partial

from pyspark.sql import Window
from pyspark.sql import functions as F

import spark_lax as sl
from benchmarks import rival
from benchmarks.datasets import shards_of
from benchmarks.harness import (
    header,
    medians,
    multiplied,
    ours,
    plain_majority,
    report,
    saved,
    session,
    votes_table,
    watching_python_workers,
    write,
)
from spark_lax.core.passes import counts_of_workers
from spark_lax.core.scan import scan
from tests.reference import algorithm_1

VOTES = 10_000_000


class Benchmark:
    def __init__(self, options, folder):
        self.spark, self.folder, self.options = session(with_delta="sources" in options.only), folder, options
        self.usual = saved(folder, "usual", lambda: votes_table(self.spark, VOTES))
        self.run(self.usual)

    def run(self, path, **settings):
        ours(self.spark, path, self.folder, **settings)

    @cached_property
    def usual_time(self):
        return medians({"usual": partial(self.run, self.usual)}, 3)["usual"]

    def methods(self):
        actions = {f"`{name}`": partial(self.run, self.usual, method=name) for name in ("la-twopass", "la-confusion")}
        self._against_plain(self.usual, actions)

    def sources(self):
        """Tables that only Spark can read, and so hands over row by row."""
        usual, path = self.spark.read.parquet(self.usual), f"{self.folder}/delta"
        usual.write.format("delta").mode("ignore").save(path)
        tables = {"a Delta table": self.spark.read.format("delta").load(path), "a query": usual.where("task <> worker")}
        for name, votes in tables.items():
            self.run(votes)  # Warms this way of reading up, as the plain vote is warmed too.
            plain_majority(self.spark, votes, self.folder)
            methods = ("la-twopass", "la-confusion")
            actions = {f"`{method}` from {name}": partial(self.run, votes, method=method) for method in methods}
            self._against_plain(votes, actions)

    def tables(self):
        def uuid(name):
            return F.regexp_replace(F.md5(name), "(.{8})(.{4})(.{4})(.{4})(.{12})", "$1-$2-$3-$4-$5")

        usual, row = self.spark.read.parquet(self.usual), F.xxhash64("task", "worker")
        others = {f"other{at}": row % 10 ** (at % 5 + 1) for at in range(30)}
        others |= {name: F.concat(F.lit("some text "), others[name]) for name in list(others)[::2]}
        uuids = saved(
            self.folder, "uuids", lambda: usual.withColumns({name: uuid(name) for name in ("task", "worker")})
        )
        self._against_plain(uuids, {"UUIDs as ids": partial(self.run, uuids)})
        wide = saved(self.folder, "wide", lambda: usual.withColumns(others))
        self._against_plain(wide, {"30 other columns": partial(self.run, wide)})

    def kinds(self):
        usual, number = self.spark.read.parquet(self.usual), F.substring("label", 2, 1).cast("int")
        noise = F.xxhash64("task", "worker") % 1000
        labels = {
            "multi": F.when(noise % 3 == 0, F.array_distinct(F.array("label", F.lit("c0")))).otherwise(
                F.array("label")
            ),
            "ordinal": number,
            "numeric": number + noise / 1000,
        }
        for kind, label in labels.items():
            path = saved(self.folder, kind, partial(usual.withColumn, "label", label))
            self._against_usual(f"`{kind}`", partial(self.run, path, kind=kind))
        path = saved(self.folder, "questions", lambda: usual.withColumn("question", F.substring("task", -1, 1) % 3))
        self._against_usual("three questions", partial(self.run, path, question_col="question"))
        left, right = (F.pmod(F.xxhash64("task", F.lit(side)), F.lit(10_000)) for side in range(2))
        winner = F.when((left - right) / 5 > noise, left).otherwise(right)
        pairs = usual.select("worker", left.alias("left"), right.alias("right"), winner.alias("label"))
        pairs = self.spark.read.parquet(saved(self.folder, "pairs", lambda: pairs))
        self._against_usual("`rank` of 10,000 items", lambda: write(sl.rank(pairs).items, self.folder))

    def small(self):
        path = saved(self.folder, "small", lambda: votes_table(self.spark, 10_000, workers=100))
        actions = {"ours": partial(self.run, path), "plain": partial(plain_majority, self.spark, path, self.folder)}
        times = medians(actions, 11)
        report("10,000 votes against the plain majority vote", times["ours"], times["plain"])

    def kernel(self):
        votes = votes_table(self.spark, 500_000).toPandas()
        (shard,) = shards_of(votes)
        tasks = {}
        for task, worker, label in votes.itertuples(index=False):
            tasks.setdefault(task, []).append((worker, label))
        compiled = partial(scan, shard, counts_of_workers(shard, None), 2, 2)
        times = medians({"ours": compiled, "plain": partial(algorithm_1, tasks, lambda _, tied: tied[0])}, 5)
        report("the scan against plain Python, 500,000 votes", 1e3 * times["ours"], 1e3 * times["plain"], "ms")

    def crowd_kit(self):
        theirs = rival.crowd_kit(self.options.crowd_kit, "speed", self.usual)
        report("la-twopass against Crowd-Kit's `MajorityVote`", self.usual_time, theirs["majority"])
        with sl.aggregate(
            self.spark.read.parquet(self.usual), method="dawid-skene", max_iterations=8, tolerance=0
        ) as fit:
            iteration = fit.summary["timings"]["fit"] / fit.summary["iterations"]
        report("a `dawid-skene` iteration against Crowd-Kit's", iteration, theirs["iteration"])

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
        report("FairCrowd on 2M tasks against aggregating them", times["fair"], times["aggregate"])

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
            self._against_usual(name, partial(self.run, saved(self.folder, f"shape-{at}", make)))

    def large(self):
        self._against_usual("100M votes", partial(self.run, multiplied(self.spark, self.folder, 10)))

    def _against_plain(self, path, actions):
        actions = {"plain": partial(plain_majority, self.spark, path, self.folder), **actions}
        times = medians(actions, self.options.repeats)
        for name in list(actions)[1:]:
            report(f"{name} against the plain vote", times[name], times["plain"])

    def _against_usual(self, name, action):
        with watching_python_workers() as memory:
            times = medians({"usual": partial(self.run, self.usual), name: action}, min(self.options.repeats, 3))
        what = f"{name} against the usual table (largest Python worker so far {memory['peak']:.0f} MB)"
        report(what, times[name], times["usual"])


def main():
    parts = ["methods", "sources", "tables", "kinds", "small", "kernel", "crowd_kit", "fairness", "shapes", "large"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=5)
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
