"""A batch on its way in: its rows in the store's spelling, its fingerprint, and what it changes."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax import limits
from spark_lax.engine.columns import is_blank, require_storable, text_like
from spark_lax.engine.hold import Holder
from spark_lax.engine.layout import Layout
from spark_lax.engine.rejects import columns_of, tie_priority, unusable_reason
from spark_lax.engine.rows import engine_columns, known_labels
from spark_lax.errors import InputError
from spark_lax.online.snapshot import Snapshot, latest_per_task

_OPTIONAL = {"time": "long", "bad_time": "string", "group": "string", "gold": "string", "left_out": "string"}
_WIDER = {T.IntegralType: T.LongType(), T.FractionalType: T.DoubleType()}


@dataclass(frozen=True)
class Intake:
    # Every row of the batch, with the reason why it is no vote, if any.
    rows: DataFrame
    layout: Layout
    votes: int
    rejected: Counter[str]
    fingerprint: str
    newest_time: int | None

    @staticmethod
    def of(votes: DataFrame, own: Layout, stored: Layout | None, gold: DataFrame | None, holder: Holder) -> Intake:
        layout = _shared_layout(own, stored)
        columns = engine_columns(votes, own)
        retyped = [role for role in ("task", "worker", "label", "group") if role in own.fields]
        retyped = [role for role in retyped if own.fields[role].dataType != layout.fields[role].dataType]
        columns |= {role: text_like(own.fields[role], layout.fields[role].dataType) for role in retyped}
        columns = {name: F.lit(None).cast(kind) for name, kind in _OPTIONAL.items()} | columns
        columns |= {name: F.when(~is_blank(columns[name]), columns[name]) for name in ("group", "gold")}
        rows = votes.select(*(value.alias(name) for name, value in columns.items()))
        if gold is not None:
            rows = _with_gold(rows, known_labels(gold, layout.task, layout.label, "gold"))
        rows = holder.hold(rows.withColumn("reason", unusable_reason(columns_of(rows))))
        for role in retyped:
            field = layout.fields[role]
            require_storable(rows.where("reason is null").select(role), field.dataType, f"The store's '{field.name}'")

        # A sum of hashes does not depend on the order of the rows.
        content = F.xxhash64(F.xxhash64("task"), F.xxhash64("worker"), F.xxhash64("label"), F.xxhash64("time"))
        sums = rows.groupBy("reason").agg(
            F.count("*").alias("rows"),
            F.sum(content.cast("decimal(38,0)")).alias("content"),
            F.max("time").alias("newest"),
            F.min("bad_time").alias("bad_time"),
        )
        by_reason = {row["reason"]: row for row in sums.take(limits.MAX_CLASSES)}
        for bad_time in [row["bad_time"] for row in by_reason.values() if row["bad_time"] is not None][:1]:
            raise InputError(
                f"The time column holds '{bad_time}', which is not a number or an ISO time such as "
                "2026-01-31 14:05:00. Convert it with to_timestamp, or read the file with read_votes."
            )
        usable: Any = by_reason.pop(None, {"rows": 0, "content": 0, "newest": None})
        rejected = Counter({reason: row["rows"] for reason, row in by_reason.items()})
        return Intake(rows, layout, usable["rows"], rejected, f"{usable['rows']}:{usable['content']}", usable["newest"])

    @property
    def usable(self) -> DataFrame:
        return self.rows.where("reason is null").select("task", "worker", "label", "time", "group", "gold")


def stored_for(intake: Intake, before: Snapshot, holder: Holder) -> tuple[DataFrame, list[int]]:
    """The current label rows of the batch's tasks, and the segments that hold their votes."""
    known = before.read("labels", before.segments).select("task", "counted", "age", "commit")
    if not before.segments:
        return known, []
    tasks = intake.usable.select("task").distinct()
    if intake.votes <= 2 * limits.VOTES_PER_SHARD:
        # A small batch goes to the stored tasks, so that these are never shuffled.
        hashes = F.broadcast(tasks.select(F.xxhash64("task").alias("hash")))
        known = known.join(hashes, F.xxhash64("task") == F.col("hash"), "left_semi")
    found = holder.hold(latest_per_task(known.join(tasks, "task", "left_semi")))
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
    standing = F.struct(
        "time",
        (F.col("rows") > 0).alias("offered"),
        F.col("stored").isNotNull().alias("is_stored"),
        tie_priority(F.col("task"), F.col("label"), seed).alias("priority"),
        "label",
    )
    votes = offers.groupBy("task", "worker").agg(
        F.max(standing).alias("best"),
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


def _with_gold(rows: DataFrame, gold: DataFrame) -> DataFrame:
    given = (
        gold.where(~is_blank(F.col("gold")))
        .groupBy("task")
        .agg(F.min("gold").alias("low"), F.max("gold").alias("high"))
    )
    for task, one, other in given.where("low != high").take(1):
        raise InputError(f"Task '{task}' has two gold labels, '{one}' and '{other}'. Give each task one gold label.")
    return rows.join(given, "task", "left").withColumn("gold", F.coalesce("low", "gold")).drop("low", "high")


def _shared_layout(own: Layout, stored: Layout | None) -> Layout:
    """The store's names and types, widened where the batch has another kind of whole or real number."""
    fields = {}
    for role, field in own.fields.items():
        kept = (stored.fields.get(role) if stored else None) or field
        kind = kept.dataType
        for family, wider in _WIDER.items():
            if kind != field.dataType and isinstance(kind, family) and isinstance(field.dataType, family):
                kind = kind if isinstance(kind, T.DecimalType) else wider
        fields[role] = T.StructField(kept.name, kind)
    return replace(stored or own, **fields)
