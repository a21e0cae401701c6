"""The rules of `votes` as Spark columns, for the native vote, which keeps rows in the JVM."""

import json
from collections.abc import Mapping

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engines.base import Table
from spark_lax.engines.spark.catalog import quoted
from spark_lax.engines.spark.frames import as_frame, native_frame, spark_type
from spark_lax.engines.tables import Computed
from spark_lax.votes import columns
from spark_lax.votes.blanks import BLANK_REASONS, BLANKS
from spark_lax.votes.repeats import by_precedence
from spark_lax.votes.rows import VoteRows


def column(name: str) -> Column:
    """A column by its exact name, whatever characters that holds."""
    return F.col(quoted(name))


def constant(value: object, kind: str) -> Column:
    """A large literal in one call; Spark parses it once, when it plans the query."""
    return F.from_json(F.lit(json.dumps(value)), kind)


def vote_frame(votes: Table, rows: VoteRows) -> DataFrame:
    """The rows that `rows` makes. Text, integers and timestamps need no trip to Python."""
    own, like = rows.columns, rows.like or rows.columns
    plain = {role: _plain(role, each.name, each.type) for role, each in vars(own).items() if each}
    is_alike = all(each.type == getattr(like, role).type for role, each in own.roles.items() if getattr(like, role))
    if is_alike and all(each is not None for each in plain.values()) and (frame := native_frame(votes)) is not None:
        return frame.select(*(value.alias(role) for role, value in plain.items() if value is not None))
    parts = votes.parts(own.inputs).map(rows)
    if own.prior or (own.time and (own.time.is_text or pa.types.is_floating(own.time.type))):
        parts.map(len).total(sum)  # A bad value is refused here, and not from inside a later Spark job.
    return as_frame(Computed(votes.engine, rows.made, lambda _: parts))


def _plain(role: str, name: str, kind: pa.DataType) -> Column | None:
    if role == "time":
        if pa.types.is_timestamp(kind) and kind.tz:
            return F.unix_micros(column(name))
        return column(name).cast("long") if pa.types.is_integer(kind) else None
    is_id = role in ("task", "worker", "label", "group")
    return column(name).cast("string") if is_id and (pa.types.is_string(kind) or pa.types.is_integer(kind)) else None


def is_blank(text: Column) -> Column:
    return F.coalesce(F.btrim(text, F.lit(BLANKS)) == "", F.lit(True))


def unusable_reason(rows: DataFrame) -> Column:
    given = [F.col("left_out")] if "left_out" in rows.columns else []
    return F.coalesce(*given, *(F.when(is_blank(F.col(role)), why) for role, why in BLANK_REASONS.items()))


def tie_priority(task: Column, label: Column, seed: int) -> Column:
    return F.xxhash64(F.xxhash64(F.lit(int(seed)).cast("long"), task), F.crc32(label.cast("binary")))


def standing(seed: int, facts: Mapping[str, Column | None]) -> Column:
    """Greatest for the vote that counts, among those of one task and worker."""
    label = F.col("label")
    compared = by_precedence({**facts, "priority": tie_priority(F.col("task"), label, seed), "label": label})
    return F.struct(*(value.alias(name) for name, value in compared.items()))


def counted_rows(rows: DataFrame, seed: int) -> DataFrame:
    """The rows that are votes."""
    best_first = standing(seed, {"time": F.col("time") if "time" in rows.columns else None}).desc()
    place = F.row_number().over(Window.partitionBy("task", "worker").orderBy(best_first))
    return rows.where(unusable_reason(rows).isNull()).withColumn("place", place).where("place = 1").drop("place")


def presented_frame(rows: DataFrame, shown: Mapping[str, columns.Column | str]) -> DataFrame:
    """`engines.tables.presented`, without a trip to Python."""

    def value(ours: str, theirs: columns.Column | str) -> Column:
        if isinstance(theirs, str):
            return F.col(ours).alias(theirs)
        text, kind = F.col(ours), spark_type(theirs)
        if isinstance(kind, T.BinaryType):
            return F.unhex(text).alias(theirs.name)
        typed = F.timestamp_micros(text.cast("long")) if isinstance(kind, T.TimestampType) else text.cast(kind)
        return typed.alias(theirs.name)

    return rows.select(*(value(*pair) for pair in shown.items()))
