"""What the check of shared paths, and the check of a write, add to a run on 10M votes.

Local mode skips the first, so this runs on a local cluster, whose executor is a process of its own.
"""

import argparse
import os
import tempfile

import spark_lax as sl
from benchmarks.harness import header, medians, ours, report, saved, session, votes_table
from spark_lax.engines import engine_for
from spark_lax.engines.spark.written_rows import count_written_rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", help="keeps the generated table for the next run")
    parser.add_argument("--votes", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
    spark = session(master="local-cluster[1,2,4096]", **{"spark.executor.memory": "4g"})
    with tempfile.TemporaryDirectory() as temporary:
        name = "usual" if options.votes == 10_000_000 else f"votes-{options.votes}"
        votes = saved(options.folder or temporary, name, lambda: votes_table(spark, options.votes))
        engine = engine_for(spark)
        folder = engine.locate(temporary)
        with sl.aggregate(spark.read.parquet(votes)) as result:
            labels = engine.table(result.labels, "labels")
            actions = {
                "the run": lambda: ours(spark, votes, temporary),
                "the check of a path": lambda: engine.require_shared(folder, "output folder"),
                "the check of the written labels": lambda: check_labels(spark, labels, folder / "out"),
            }
            medians(actions, 2)  # Warms the JVMs up.
            times = medians(actions, options.repeats)
    header()
    for name in list(actions)[1:]:
        report(f"{name} against a run that writes task and label", times[name], times["the run"])


def check_labels(spark, labels, folder):
    assert count_written_rows(spark, folder, "parquet") == labels.count()


if __name__ == "__main__":
    main()
