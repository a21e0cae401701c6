"""Small tables for tests."""

import numpy as np
import pandas as pd

VOTES = "task string, worker string, label string"


def rows_of(text):
    """From "t1 a:x b:y; t2 a:", where a missing answer is null."""
    parts = [part.split() for part in text.split(";")]
    return [(task, vote.split(":")[0], vote.split(":")[1] or None) for task, *votes in parts for vote in votes]


def frame(spark, rows, schema=VOTES):
    rows = rows_of(rows) if isinstance(rows, str) else rows
    return spark.createDataFrame(pd.DataFrame(rows, dtype=object) if rows else [], schema)


def pandas_votes(rows):
    return pd.DataFrame(rows_of(rows) if isinstance(rows, str) else rows, columns=["task", "worker", "label"])


def crowd(tasks=200, workers=12, classes=3, per_task=4, seed=0):
    """Votes with a group, and the truth. The legacy generator is the same in every NumPy."""
    random = np.random.RandomState(seed)
    skill, group = np.linspace(0.35, 0.95, workers), np.arange(tasks) % 2
    truth = np.where(random.rand(tasks) < 0.3 * group, 1, random.randint(classes, size=tasks))
    rows = [
        (
            f"t{task}",
            f"w{worker}",
            f"c{truth[task] if random.rand() < skill[worker] else random.randint(classes)}",
            f"g{group[task]}",
        )
        for task in range(tasks)
        for worker in random.choice(workers, per_task, replace=False)
    ]
    truths = pd.DataFrame({"task": [f"t{task}" for task in range(tasks)], "label": [f"c{each}" for each in truth]})
    return pd.DataFrame(rows, columns=["task", "worker", "label", "group"]), truths


def keyed(table, value="label", key=None):
    return {row[key or 0]: row[value] for row in table.collect()}


def in_order(table):
    """Rows that compare exactly, maps and all."""
    return sorted((row.asDict(True) for row in table.collect()), key=lambda row: str(list(row.values())[:2]))


def with_spark_keys(spark, votes, seed=0, shards=1):
    """Adds the hash and the shard that Spark gives each task, for runs on the array core."""
    from pyspark.sql import functions as F

    from spark_lax.engine.rows import task_key

    key = task_key(F.col("task"), seed)
    return (
        spark.createDataFrame(votes).withColumns({"key": key, "shard": F.pmod(F.hash(key), F.lit(shards))}).toPandas()
    )
