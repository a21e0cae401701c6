"""Spans, boxes, text and paths on Spark: the time and the memory of 1M answers, beside those of a tenth as many."""

import argparse
import resource
import tempfile
from functools import partial

import numpy as np
from pyspark.sql import functions as F

from benchmarks.battery.marking import MarkingCrowd
from benchmarks.harness import header, ours, report, saved, seconds, session, watching_python_workers

KINDS = ("spans", "boxes", "text", "path")
_MOST_DRAWN_ANSWERS = 10_000
_MARKS = {
    "spans": ("array<struct<start:long,end:long,label:string>>", ("start", "end")),
    "boxes": ("array<struct<x:double,y:double,width:double,height:double,label:string>>", ("x",)),
}


def varied(kind, copy):
    """The answers of each copy differ, because equal ones are parsed only once. Real paths repeat too."""
    if kind == "path":
        return F.col("label")
    if kind == "text":
        return F.regexp_replace("label", F.lit("w"), F.concat(F.lit("w"), copy.cast("string"), F.lit("v")))
    schema, moved = _MARKS[kind]

    def move(mark):
        for name in moved:
            mark = mark.withField(name, mark[name] + copy)
        return mark

    return F.to_json(F.transform(F.from_json("label", schema), move))


def copied(spark, kind, drawn, answers):
    copies = spark.range(answers // len(drawn), numPartitions=4).crossJoin(F.broadcast(spark.createDataFrame(drawn)))
    task = F.concat_ws("-", "id", "task")
    return copies.select(task.alias("task"), "worker", varied(kind, F.col("id")).alias("label"))


def driver_peak():
    """Of this Python process so far, in MB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=1_000_000)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    options = parser.parse_args()
    sizes = {"warm-up": options.answers // 100, "small": options.answers // 10, "large": options.answers}
    crowd = MarkingCrowd(tasks=min(sizes["warm-up"], _MOST_DRAWN_ANSWERS) // 5, workers=200)
    # A run that brought its answers or its labels to the driver would fail.
    spark = session(**{"spark.driver.maxResultSize": "8m"})
    header()
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.kinds:
            drawn = crowd.draw(kind, np.random.default_rng(0))[0]
            times = {}
            driver = {}
            executor = {}
            for size, answers in sizes.items():
                path = saved(folder, f"{kind}-{size}", partial(copied, spark, kind, drawn, answers))
                with watching_python_workers() as workers:
                    times[size] = seconds(partial(ours, spark, path, folder, kind=kind))
                driver[size] = driver_peak()
                executor[size] = workers["peak"]
            what = f"{kind}: {sizes['large']:,} answers against {sizes['small']:,}"
            report(f"{what}, time", times["large"], times["small"])
            report(f"{what}, the driver's Python", driver["large"], driver["small"], "MB")
            report(f"{what}, a Python worker", executor["large"], executor["small"], "MB")


if __name__ == "__main__":
    main()
