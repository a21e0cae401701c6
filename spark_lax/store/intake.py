"""A batch on its way in: its rows in the store's spelling, and its fingerprint."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.engines.base import Table
from spark_lax.engines.spark.cache import SparkCache
from spark_lax.engines.spark.expressions import is_blank, unusable_reason, vote_frame
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.fitting.sharding import known_rows, vote_rows
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.text import as_text, from_text

_OPTIONAL = {"time": "long", "group": "string", "gold": "string"}


@dataclass(frozen=True)
class Intake:
    # Every row of the batch, with the reason why it is no vote, if any.
    rows: DataFrame
    columns: VoteColumns
    votes: int
    rejected: Counter[str]
    fingerprint: str
    newest_time: int | None

    @staticmethod
    def of(votes: Table, own: VoteColumns, stored: VoteColumns | None, gold: Table | None, cache: SparkCache) -> Intake:
        columns = _shared_columns(own, stored)
        rows = vote_frame(votes, vote_rows(votes, own, like=columns))
        missing = {name: F.lit(None).cast(kind) for name, kind in _OPTIONAL.items() if name not in rows.columns}
        present = {
            name: F.when(~is_blank(F.col(name)), F.col(name)) for name in ("group", "gold") if name in rows.columns
        }
        rows = rows.withColumns(missing | present)
        if gold is not None:
            rows = _with_gold(rows, gold, columns)
        rows = cache.hold_frame(rows.withColumn("reason", unusable_reason(rows)))
        for role, column in columns.roles.items():
            if role != "time" and role in own.roles and own.roles[role].type != column.type:
                _require_storable(votes.engine.table(rows.where("reason is null"), "votes"), role, column)

        # A sum of hashes does not depend on the order of the rows.
        content = F.xxhash64(F.xxhash64("task"), F.xxhash64("worker"), F.xxhash64("label"), F.xxhash64("time"))
        sums = rows.groupBy("reason").agg(
            F.count("*").alias("rows"),
            F.sum(content.cast("decimal(38,0)")).alias("content"),
            F.max("time").alias("newest"),
        )
        by_reason = {row["reason"]: row for row in sums.take(limits.MAX_CLASSES)}
        usable: Any = by_reason.pop(None, {"rows": 0, "content": 0, "newest": None})
        rejected = Counter({reason: row["rows"] for reason, row in by_reason.items()})
        return Intake(
            rows, columns, usable["rows"], rejected, f"{usable['rows']}:{usable['content']}", usable["newest"]
        )

    @property
    def usable(self) -> DataFrame:
        return self.rows.where("reason is null").select("task", "worker", "label", "time", "group", "gold")


def _with_gold(rows: DataFrame, gold: Table, columns: VoteColumns) -> DataFrame:
    known = known_rows(gold, "gold", columns)
    frame = gold.engine.frame(Computed(gold.engine, [Column("task"), Column("gold")], lambda _: known))
    given = frame.dropna().groupBy("task").agg(F.min("gold").alias("low"), F.max("gold").alias("high"))
    for task, one, other in given.where("low != high").take(1):
        raise InputError(f"Task '{task}' has two gold labels, '{one}' and '{other}'. Give each task one gold label.")
    return rows.join(given, "task", "left").withColumn("gold", F.coalesce("low", "gold")).drop("low", "high")


def _require_storable(votes: Table, role: str, column: Column) -> None:
    """Refuses text that the column's type would lose or change."""
    if column.is_text or pa.types.is_binary(column.type) or pa.types.is_timestamp(column.type):
        return

    def misfits(rows: pa.Table) -> list[str]:
        texts = rows[role].unique().drop_null()
        # Halving finds the value that a cast fails on, which Arrow does not give.
        while len(texts) > 1 and not _fits(texts, column.type):
            texts = (
                texts[len(texts) // 2 :] if _fits(texts[: len(texts) // 2], column.type) else texts[: len(texts) // 2]
            )
        return [] if _fits(texts, column.type) else texts.to_pylist()

    for misfit in votes.parts([role]).map(misfits).total(lambda parts: sorted(chain(*parts))[:1]) or []:
        raise InputError(
            f"The store's '{column.name}' has the type {column.type_name}, which cannot hold '{misfit}'. "
            "Correct that value."
        )


def _fits(texts: pa.Array, kind: pa.DataType) -> bool:
    try:
        return bool(as_text(from_text(texts, kind)).equals(texts))
    except pa.ArrowInvalid:
        return False


def _shared_columns(own: VoteColumns, stored: VoteColumns | None) -> VoteColumns:
    """The store's names and types, widened where the batch has another kind of whole or real number."""
    shared = {}
    for role, column in own.roles.items():
        kept = (getattr(stored, role) if stored else None) or column
        kind = kept.type
        if kind != column.type and pa.types.is_integer(kind) and pa.types.is_integer(column.type):
            kind = pa.int64()
        elif (
            kind != column.type
            and pa.types.is_floating(kind)
            and (pa.types.is_floating(column.type) or pa.types.is_decimal(column.type))
        ):
            kind = pa.float64()
        shared[role] = Column(kept.name, kind)
    return replace(stored or own, **shared, left_out=None, gold=None)
