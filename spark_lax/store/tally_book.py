"""The store's tallies (see `core.tallies`): adding a batch, taking tasks back, and counts from them."""

from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_lax.core.arrays import numbers, positions, whole
from spark_lax.core.counts import Counts, SummedCounts, add, tally
from spark_lax.core.exact import on_grid
from spark_lax.core.shard import Vocabulary
from spark_lax.core.tallies import PEER_UNIT
from spark_lax.engines.base import Engine
from spark_lax.engines.spark.cache import SparkCache
from spark_lax.formats.model import summed_counts
from spark_lax.methods.base import Method

_CELL = ("worker", "answer", "label")
_SUMS = ("votes", "paired", "peers")
# A drop in agreement is sharp when it is this large, and this many standard errors.
_SHARP_DROP, _SURE, _FEWEST_VOTES, _MOST_LISTED = 0.15, 3.5, 20, 50


def gridded(weight: Column) -> Column:
    """On the grid of `core.exact`, so that sums do not depend on their order."""
    return F.rint(weight * 2.0**16) / 2.0**16


def summed(*parts: DataFrame) -> DataFrame:
    cells = reduce(lambda a, b: a.unionByName(b), parts).groupBy(*_CELL)
    # Rounding can leave a faded weight a little below zero once its votes are taken back.
    weight = F.greatest(F.sum("weight"), F.lit(0.0)).alias("weight")
    return cells.agg(*(F.sum(name).alias(name) for name in _SUMS), weight).where("votes > 0")


def taken_back(votes: DataFrame, kept_per_batch: float, age: int) -> DataFrame:
    """What stored votes added, negated. Each comes with its task's `counted` label and `age`."""
    size = F.count("*").over(Window.partitionBy("task"))
    same = F.count("*").over(Window.partitionBy("task", "label"))
    has_gold = F.col("gold").isNotNull()
    peers = F.floor((same - 1) * PEER_UNIT / F.greatest(size - 1, F.lit(1)))
    return votes.select(
        "worker",
        F.col("label").alias("answer"),
        F.col("counted").alias("label"),
        F.lit(-1).cast("long").alias("votes"),
        (-((size > 1) | has_gold).cast("long")).alias("paired"),
        (-F.when(has_gold, (F.col("label") == F.col("gold")).cast("long") * PEER_UNIT).otherwise(peers)).alias("peers"),
        (-gridded(F.pow(F.lit(kept_per_batch), age - F.col("age")))).alias("weight"),
    )


def counts_from(
    engine: Engine, tallies: DataFrame, method: Method, vocabulary: Vocabulary, cache: SparkCache
) -> SummedCounts | None:
    """What the method continues from. None if there are no tallies."""
    if method.has_confusion:
        return _confusion_counts(engine, tallies, vocabulary)
    agreed = F.when(F.col("answer") == F.col("label"), F.col("weight")).otherwise(0.0)
    counts = tallies.groupBy("worker").agg(F.sum("weight").alias("votes"), F.sum(agreed).alias("agreed"))
    counts = cache.hold_frame(counts.withColumn("cells", F.array().cast("array<double>")))
    size = counts.count()
    return summed_counts(engine.table(counts, "counts"), size, engine.driver_workers, {}, cache) if size else None


def _confusion_counts(engine: Engine, tallies: DataFrame, vocabulary: Vocabulary) -> Counts | None:
    """The class prior is estimated from votes, as the tallies do not count tasks."""
    classes, count = pa.array(vocabulary.classes), vocabulary.class_count

    def to_counts(rows: pa.Table) -> Counts:
        workers = whole(rows["worker"]).dictionary_encode()
        truth, answer = (positions(rows[name], classes) for name in ("label", "answer"))
        cells = np.zeros((len(workers.dictionary), count, count))
        np.add.at(cells, (numbers(workers.indices), truth, answer), numbers(rows["weight"]))
        columns = [cells.sum(axis=(1, 2)), np.trace(cells, axis1=1, axis2=2), cells.reshape(len(cells), -1)]
        return tally(workers.dictionary, columns, classes=cells.sum(axis=(0, 2))[None])

    return engine.table(tallies, "tallies").parts([*_CELL, "weight"]).map(to_counts).total(add, fan_in=4)


def per_task(counts: SummedCounts | None, votes_per_task: float) -> SummedCounts | None:
    """Turns the class totals of `_confusion_counts` from votes into tasks."""
    if not isinstance(counts, Counts) or "classes" not in counts.totals:
        return counts
    return Counts(
        counts.workers, counts.rows, counts.totals | {"classes": on_grid(counts.totals["classes"] / votes_per_task)}
    )


def sharp_drops(before: DataFrame, batch: DataFrame) -> list[dict[str, Any]]:
    """Workers who agree with the labels far less in this batch than they did before it; the worst first."""

    def agreement(tallies: DataFrame, when: str) -> DataFrame:
        agreed = F.sum(F.when(F.col("answer") == F.col("label"), F.col("votes")).otherwise(0))
        counts = tallies.groupBy("worker").agg(F.sum("votes").alias(f"votes_{when}"), agreed.alias(f"agreed_{when}"))
        return counts.where(F.col(f"votes_{when}") >= _FEWEST_VOTES)

    both = agreement(before, "before").join(agreement(batch, "now"), "worker", "inner")
    earlier, now = F.expr("agreed_before / votes_before"), F.expr("agreed_now / votes_now")
    pooled = F.expr("(agreed_before + agreed_now) / (votes_before + votes_now)")
    error = F.sqrt(pooled * (1 - pooled) * F.expr("1 / votes_before + 1 / votes_now"))
    dropped = both.where((earlier - now >= _SHARP_DROP) & (earlier - now >= _SURE * error))
    shown = dropped.orderBy(now - earlier, "worker").select(
        "worker", earlier.alias("agreement_before"), now.alias("agreement_now"), F.col("votes_now").alias("votes")
    )
    return [row.asDict() for row in shown.take(_MOST_LISTED)]
