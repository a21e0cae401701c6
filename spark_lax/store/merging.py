"""A batch's votes together with the stored votes of its tasks."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.engines.spark.cache import SparkCache
from spark_lax.engines.spark.expressions import standing
from spark_lax.store.contents import latest_per_task
from spark_lax.store.intake import Intake
from spark_lax.store.snapshot import Snapshot


def stored_for(intake: Intake, before: Snapshot, cache: SparkCache) -> tuple[DataFrame, list[int]]:
    """The current label rows of the batch's tasks, and the segments that hold their votes."""
    known = before.read("labels", before.segments).select("task", "counted", "age", "commit")
    if not before.segments:
        return known, []
    tasks = intake.usable.select("task").distinct()
    if intake.votes <= 2 * limits.VOTES_PER_SHARD:
        # A small batch goes to the stored tasks, so that these are never shuffled.
        hashes = F.broadcast(tasks.select(F.xxhash64("task").alias("hash")))
        known = known.join(hashes, F.xxhash64("task") == F.col("hash"), "left_semi")
    found = cache.hold_frame(latest_per_task(known.join(tasks, "task", "left_semi")))
    commits = found.select("commit").distinct().collect()  # At most one row a batch.
    return found, sorted({before.segment_holding(row[0]) for row in commits})


def merged_votes(batch: DataFrame, stored: DataFrame | None, seed: int) -> DataFrame:
    """One vote for each task and worker: the latest, else the batch's, preferring the stored answer.

    `changed` marks a vote that is not stored as it stands, and `rows` counts its pair's rows in the batch.
    """
    rows = batch.withColumn("new", F.lit(True))
    if stored is not None:
        rows = rows.unionByName(stored.select(batch.columns).withColumn("new", F.lit(False)))
    new = F.col("new")
    offers = (
        rows.repartition("task")
        .groupBy("task", "worker", "label")
        .agg(
            F.max("time").alias("time"),
            F.count_if(new).alias("rows"),
            F.max(F.when(~new, F.struct("time", "group", "gold"))).alias("stored"),
            *(
                pick(F.when(new, F.col(name))).alias(f"{pick.__name__}_{name}")
                for pick in (F.min, F.max)
                for name in ("group", "gold")
            ),
        )
    )
    facts = {"time": F.col("time"), "is_offered": F.col("rows") > 0, "is_stored": F.col("stored").isNotNull()}
    votes = offers.groupBy("task", "worker").agg(
        F.max(standing(seed, facts)).alias("best"),
        F.sum("rows").alias("rows"),
        F.max("stored").alias("stored"),
        *(
            pick(f"{pick.__name__}_{name}").alias(f"{pick.__name__}_{name}")
            for pick in (F.min, F.max)
            for name in ("group", "gold")
        ),
    )
    changed = ~F.col("best.is_stored") | ~F.col("best.time").eqNullSafe(F.col("stored.time"))
    return votes.withColumn("changed", changed).withColumns({"label": F.col("best.label"), "time": F.col("best.time")})


def with_task_facts(votes: DataFrame) -> DataFrame:
    """A group or gold label in the batch replaces the task's stored one. `other_*` exposes a second."""
    task = Window.partitionBy("task")
    facts = {"task_changed": F.max("changed").over(task)}
    for name in ("group", "gold"):
        stored, given = F.max(f"stored.{name}").over(task), F.max(f"max_{name}").over(task)
        facts |= {name: F.coalesce(given, stored), f"other_{name}": F.min(f"min_{name}").over(task)}
        facts["task_changed"] |= ~facts[name].eqNullSafe(stored)
    is_known = F.col("stored").isNotNull().alias("was_stored")
    named = (value.alias(name) for name, value in facts.items())
    return votes.select("task", "worker", "label", "time", "rows", "changed", is_known, *named)
