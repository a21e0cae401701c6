"""One machine: a small file through the command, real-shaped files, and 10M votes in pandas."""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

import spark_lax as sl
from benchmarks import rival
from benchmarks.harness import header, medians, report, seconds, session
from tests import exports
from tests.frames import keyed


def text_votes(tasks, workers):
    votes = sl.simulate(tasks=tasks, workers=workers, classes=4).votes
    return votes.assign(label=votes["label"].map({at: f"c{at}" for at in range(4)}))


def command(options, folder):
    text_votes(2_000, 100).to_csv(folder / "votes.csv", index=False)

    def run(python):
        arguments = ["-I", "-m", "spark_lax", "aggregate", "votes.csv", "--output", "out", "--overwrite"]
        subprocess.run([python, *arguments], cwd=folder, capture_output=True, check=True)

    times = medians({"ours": partial(run, sys.executable), "earlier": partial(run, options.earlier)}, 3)
    report("the command on 10,000 votes, against the earlier release", times["ours"], times["earlier"])


def frames(options, folder):
    path = folder / "votes.parquet"
    text_votes(2_000_000, 10_000).to_parquet(path)
    theirs = rival.crowd_kit(options.crowd_kit, "majority", path)["seconds"]
    for method in ("la-twopass", "la-confusion"):
        code = f"from benchmarks.laptop import in_pandas; in_pandas({str(path)!r}, {method!r})"
        ours = json.loads(subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, check=True).stdout)
        what = f"`{method}` on 10M votes in pandas, against Crowd-Kit's `MajorityVote`"
        report(f"{what} ({ours['extra']:.0f} MB above the frame)", ours["seconds"], theirs)


def in_pandas(path, method):
    """In a process of its own, so that the peak is this run's. Linux only."""

    def megabytes(field):
        return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    votes = pd.read_parquet(path)
    pa.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak of reading.
    before = megabytes("VmRSS")
    time = medians({"ours": lambda: sl.aggregate(votes, method=method).labels}, 3)["ours"]
    print(json.dumps({"seconds": time, "extra": megabytes("VmHWM") - before}))


def files(options, folder):
    spark = session()

    def labelled(engine, path, reading, right):
        with sl.aggregate(sl.read_votes(engine, path, **reading), method="majority") as result:
            assert keyed(result.labels) == right

    for tasks in (3_334, 33_334):
        wide, narrow = (partial(labelled, spark, *exports.columns_200(folder, tasks, others)) for others in (197, 0))
        wide()
        times = medians({"wide": wide, "narrow": narrow}, 5)
        report(f"200 columns against three, {3 * tasks:,} rows, on Spark", times["wide"], times["narrow"])
    for make in exports.REAL_SHAPES:
        memory, on_spark = (seconds(partial(labelled, engine, *make(folder))) for engine in (None, spark))
        report(f"{make.__name__}: memory against a warm Spark", memory, on_spark)


def main():
    parts = {each.__name__: each for each in (command, frames, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    parser.add_argument("--earlier", default=sys.executable, metavar="PYTHON", help="a Python with another release")
    rival.add_option(parser)
    options = parser.parse_args()
    header()
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](options, Path(folder))


if __name__ == "__main__":
    main()
