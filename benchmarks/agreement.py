"""Labels and probabilities on both engines, and the labels of an earlier release, on the nineteen sets."""

import json
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import pandas as pd

import spark_lax as sl
from benchmarks.datasets import accuracy_sets, parser_for, print_markdown
from benchmarks.harness import session

SHARDS = (1, 16)


def by_task(labels):
    return {row["task"]: (row["label"], dict(row["probabilities"])) for row in labels}


def earlier_labels(python, data, methods):
    script = Path(__file__).with_name("release_labels.py")
    arguments = [python, "-I", script, data.resolve(), ",".join(methods), ",".join(map(str, SHARDS))]
    # Elsewhere, or Spark's workers would import this checkout.
    return json.loads(subprocess.run(arguments, cwd=tempfile.gettempdir(), stdout=subprocess.PIPE, check=True).stdout)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--methods", nargs="*", default=["la-twopass", "la-confusion"])
    parser.add_argument("--earlier", required=True, metavar="PYTHON", help="a Python with another release")
    options = parser.parse_args()
    earlier, spark, runs = earlier_labels(options.earlier, options.data, options.methods), session(), []
    for dataset in accuracy_sets(options.data):
        votes = spark.createDataFrame(dataset.votes).cache()
        for method, shards in product(options.methods, SHARDS):
            memory = by_task(sl.aggregate(dataset.votes, method=method, shards=shards).labels.to_dict("records"))
            with sl.aggregate(votes, method=method, shards=shards) as result:
                found = by_task(result.labels.collect())
            old = earlier[f"{dataset.name} {method} {shards}"]
            assert found.keys() == memory.keys() == old.keys()
            gaps = (abs(chance - found[task][1][name]) for task in memory for name, chance in memory[task][1].items())
            runs.append(
                {
                    "run": f"{method}, {shards} shards",
                    "tasks": len(memory),
                    "unlike Spark": sum(found[task][0] != label for task, (label, _) in memory.items()),
                    "unlike the earlier release": sum(old[task] != label for task, (label, _) in memory.items()),
                    "largest gap in a probability": max(gaps),
                }
            )
        votes.unpersist()
    table = pd.DataFrame(runs).groupby("run")
    print_markdown(table.sum().iloc[:, :3].join(table.max().iloc[:, 3].map("{:.1e}".format)))


if __name__ == "__main__":
    main()
