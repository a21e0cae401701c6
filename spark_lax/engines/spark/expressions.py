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
    native = native_frame(votes)
    expressions = _native_expressions(rows)
    if native is not None and expressions is not None:
        return native.select(*expressions)
    parts = votes.parts(rows.columns.inputs).map(rows)
    time = rows.columns.time
    if rows.columns.prior or (time and (time.is_text or pa.types.is_floating(time.type))):
        parts.map(len).reduce(sum)  # A bad value is refused here, and not from inside a later Spark job.
    return as_frame(Computed(votes.engine, rows.made, lambda _: parts))


def _native_expressions(rows: VoteRows) -> list[Column] | None:
    """One for each role, or None if some role needs Python."""
    for role, source in rows.columns.roles.items():
        spelled_like = getattr(rows.like or rows.columns, role)
        if spelled_like and spelled_like.type != source.type:
            return None
    expressions = []
    for role, source in vars(rows.columns).items():
        if source:
            expression = _native_expression(role, source.name, source.type)
            if expression is None:
                return None
            expressions.append(expression.alias(role))
    return expressions


def _native_expression(role: str, name: str, data_type: pa.DataType) -> Column | None:
    is_integer = pa.types.is_integer(data_type)
    if role == "time" and pa.types.is_timestamp(data_type) and data_type.tz:
        return F.unix_micros(column(name))
    if role == "time" and is_integer:
        return column(name).cast("long")
    if role in ("task", "worker", "label", "group") and (is_integer or pa.types.is_string(data_type)):
        return column(name).cast("string")
    return None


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


def frame_with_user_names(rows: DataFrame, shown: Mapping[str, columns.Column | str]) -> DataFrame:
    """`engines.tables.with_user_names`, without a trip to Python."""

    def value(ours: str, theirs: columns.Column | str) -> Column:
        if isinstance(theirs, str):
            return F.col(ours).alias(theirs)
        text = F.col(ours)
        data_type = spark_type(theirs)
        if isinstance(data_type, T.BinaryType):
            return F.unhex(text).alias(theirs.name)
        if isinstance(data_type, T.TimestampType):
            return F.timestamp_micros(text.cast("long")).alias(theirs.name)
        return text.cast(data_type).alias(theirs.name)

    return rows.select(*(value(*pair) for pair in shown.items()))
