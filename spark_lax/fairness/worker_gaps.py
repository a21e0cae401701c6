"""Who drives a gap: each worker's positive rate by group, and the crowd's make-up."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.core.intervals import wilson
from spark_lax.engine.columns import from_text, own_name
from spark_lax.errors import InputError
from spark_lax.fairness.diagnostics import Crowd, diagnose

_LARGEST_CROWD = 10_000


def by_worker_and_group(votes: DataFrame) -> DataFrame:
    """`votes` has `worker`, `group`, and booleans `says`, `labelled` and `reference` for the positive class."""
    return votes.groupBy("worker", "group").agg(
        F.count("*").alias("votes"),
        F.count_if("says").alias("positives"),
        F.count_if("labelled").alias("labelled"),
        F.count("reference").alias("checked"),
        F.count_if(F.col("says") == F.col("reference")).alias("right"),
    )


def gaps_table(counts: DataFrame, worker: T.StructField, group_type: T.DataType) -> DataFrame:
    """`excess_gap` is the part of a worker's gap that the labels of the same tasks do not have."""
    rate = F.col("positives") / F.col("votes")
    low, high = wilson(F.col("positives"), F.col("votes"))
    excess = rate - F.col("labelled") / F.col("votes")
    side = F.struct(rate.alias("rate"), "group", low.alias("low"), high.alias("high"), excess.alias("excess"))
    per_worker = counts.groupBy("worker").agg(
        F.sum("votes").alias("votes"),
        F.count("*").alias("groups"),
        F.max(side).alias("top"),
        F.min(side).alias("bottom"),
    )
    top, bottom = F.col("top"), F.col("bottom")
    gap = top["rate"] - bottom["rate"]
    compared = {
        "gap": gap,
        "gap_low": gap - F.hypot(top["rate"] - top["low"], bottom["high"] - bottom["rate"]),
        "gap_high": gap + F.hypot(top["high"] - top["rate"], bottom["rate"] - bottom["low"]),
        "excess_gap": top["excess"] - bottom["excess"],
        "highest_group": from_text(top["group"], group_type),
        "highest_rate": top["rate"],
        "lowest_group": from_text(bottom["group"], group_type),
        "lowest_rate": bottom["rate"],
    }
    columns = {"votes": F.col("votes")} | {name: F.when(F.col("groups") > 1, value) for name, value in compared.items()}
    return per_worker.select(
        from_text(F.col("worker"), worker.dataType).alias(worker.name),
        *(value.alias(own_name(name, [worker.name])) for name, value in columns.items()),
    )


def crowd_diagnostics(votes: DataFrame, counts: DataFrame, pair: Sequence[str], margin: float) -> dict[str, Any]:
    """For the two groups in `pair`. The driver gets histograms: 1,000 accuracies and 10,000 crowd sizes a group."""
    in_pair = F.col("group").isin(*pair)
    rate = F.col("positives") / F.col("votes")
    accuracy = F.least(
        F.greatest(F.round((F.col("right") + 1) / (F.col("checked") + 2), 3), F.lit(0.001)), F.lit(0.999)
    )
    mix = counts.where(in_pair).groupBy("group", accuracy.alias("accuracy"))
    mix_rows = mix.agg(
        F.sum("votes").alias("votes"), F.sum(rate * (1 - rate) * F.col("votes")).alias("variance")
    ).collect()
    sizes = (
        votes.where(in_pair).groupBy("group", "task").agg(F.least(F.count("*"), F.lit(_LARGEST_CROWD)).alias("size"))
    )
    size_rows = sizes.groupBy("group", "size").count().collect()
    both = (
        counts.where(in_pair)
        .groupBy("worker")
        .agg((F.max(rate) - F.min(rate)).alias("gap"), F.sum("votes").alias("votes"), F.count("*").alias("groups"))
    )
    mean_gap = (
        both.where("groups = 2").agg(F.try_divide(F.sum(F.col("gap") * F.col("votes")), F.sum("votes"))).take(1)[0][0]
    )

    crowds = {}
    for name in pair:
        rows = np.array(sorted(tuple(row)[1:] for row in mix_rows if row["group"] == name))
        if not len(rows):
            raise InputError(f"No vote is for a task of the group '{name}'. Give the votes that the labels came from.")
        total = rows[:, 1].sum()
        tasks = {row["size"]: row["count"] for row in size_rows if row["group"] == name}
        crowds[name] = Crowd(rows[:, 0], rows[:, 1] / total, tasks, float(rows[:, 2].sum() / total))
    return diagnose(crowds, mean_gap, margin)
