"""Why a row is not counted, as column expressions. `core.packing` applies the same rules to arrays."""

from collections.abc import Mapping

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_lax.core.survey import BLANK_LABEL, BLANK_TASK, BLANK_WORKER, REPEAT
from spark_lax.engine.columns import column, is_blank, own_name
from spark_lax.engine.layout import LEFT_OUT_COL
from spark_lax.engine.rows import task_key

Columns = Mapping[str, Column]


def columns_of(rows: DataFrame) -> Columns:
    return {name: F.col(name) for name in rows.columns}


def tie_priority(task: Column, label: Column, seed: int) -> Column:
    return F.xxhash64(task_key(task, seed), F.crc32(label.cast("binary")))


def unusable_reason(columns: Columns) -> Column:
    blank = (
        F.when(is_blank(columns["task"]), BLANK_TASK)
        .when(is_blank(columns["worker"]), BLANK_WORKER)
        .when(is_blank(columns["label"]), BLANK_LABEL)
    )
    return F.coalesce(columns["left_out"], blank) if "left_out" in columns else blank


def repeat_reason(columns: Columns, seed: int) -> Column:
    """For usable rows: REPEAT on all but one vote of each task and worker."""
    best_first = [
        *([columns["time"].desc_nulls_last()] if "time" in columns else []),
        tie_priority(columns["task"], columns["label"], seed).desc(),
        columns["label"].desc(),
    ]
    pair = Window.partitionBy(columns["task"], columns["worker"]).orderBy(*best_first)
    return F.when(F.row_number().over(pair) > 1, REPEAT)


def counted_rows(rows: DataFrame, seed: int) -> DataFrame:
    """The engine's rows that are votes."""
    columns = columns_of(rows)
    usable = rows.where(unusable_reason(columns).isNull())
    return usable.withColumn("reason", repeat_reason(columns, seed)).where("reason is null").drop("reason")


def rejected_table(
    votes: DataFrame, columns: Columns, seed: int, counts: Mapping[str, int], repeating: DataFrame | None
) -> DataFrame:
    """The user's own rows with a `reason`. `counts` says which kinds exist, so clean votes are not read again.

    `repeating` narrows the search for repeats to the tasks in its column `task`.
    """
    reason = own_name("reason", votes.columns)
    with_reason = votes.withColumn(reason, unusable_reason(columns))
    rejected = with_reason.where(column(reason).isNotNull() if counts.keys() - {REPEAT} else F.lit(False))
    if REPEAT in counts:
        usable = with_reason.where(column(reason).isNull())
        if repeating is not None:
            task = own_name("repeating", votes.columns)
            usable = usable.join(repeating.toDF(task), columns["task"] == column(task), "left_semi")
        repeats = usable.withColumn(reason, repeat_reason(columns, seed)).where(column(reason).isNotNull())
        rejected = rejected.union(repeats)
    return rejected.drop(LEFT_OUT_COL)
