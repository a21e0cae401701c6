"""A user's votes and gold labels as the engine's rows (see `core.packing`)."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.core.packing import GOLD_ROW
from spark_lax.core.text import text_of
from spark_lax.engine.columns import as_text, column, find_id, find_label, quoted, require_frame, text_column, text_like
from spark_lax.engine.layout import GOLD_COL, LEFT_OUT_COL, Layout
from spark_lax.errors import InputError


def task_key(task: Column, seed: int) -> Column:
    """Orders and places tasks. It never identifies one."""
    return F.xxhash64(F.lit(int(seed)).cast("long"), task)


def engine_columns(votes: DataFrame, layout: Layout, positive: object = None) -> dict[str, Column]:
    columns = {role: text_column(layout.fields[role]) for role in ("task", "worker", "label")}
    if layout.time:
        columns |= time_columns(layout.time)
    if layout.group:
        columns["group"] = text_column(layout.group)
    if layout.prior:
        prior = _prior_map(layout.prior, positive)
        columns |= {"prior": prior, "prior_digest": F.xxhash64(F.sort_array(F.map_entries(prior)))}
    if LEFT_OUT_COL in votes.columns:
        columns["left_out"] = F.nullif(F.trim(F.col(LEFT_OUT_COL).cast("string")), F.lit(""))
    if GOLD_COL in votes.columns:
        columns["gold"] = text_like(votes.schema[GOLD_COL], layout.label.dataType)
    return columns


def engine_rows(votes: DataFrame, layout: Layout, positive: object = None) -> DataFrame:
    columns = engine_columns(votes, layout, positive)
    return votes.select(*(value.alias(name) for name, value in columns.items()))


def known_labels(table: DataFrame, task: T.StructField, label: T.StructField, what: str) -> DataFrame:
    """A table of gold or truth as text columns `task` and `gold`, spelled as in the votes."""
    require_frame(what, table)
    present = {name.lower() for name in table.columns}

    def first_present(*names: str) -> str:
        return next((name for name in names if name.lower() in present), names[0])

    # A table of tasks may carry both the crowd's label and the truth.
    label_name = first_present(what, label.name, "label", "truth", "gold")
    its_task = find_id(table, first_present(task.name, "task"), "task_col", f"{what} table")
    its_label = find_label(table, label_name if label_name in present else label.name, "label_col", f"{what} table")
    return table.select(
        text_like(its_task, task.dataType).alias("task"), text_like(its_label, label.dataType).alias("gold")
    )


def with_gold(rows: DataFrame, gold: DataFrame | None) -> DataFrame:
    """Gold travels with the votes, so that it needs no join and no shuffle of its own."""
    if gold is None:
        return rows
    return rows.unionByName(gold.withColumn("left_out", F.lit(GOLD_ROW)), allowMissingColumns=True)


def time_columns(field: T.StructField) -> dict[str, Column]:
    """`time` is an integer that sorts as the column does; `bad_time` holds text that is no time."""
    value, kind = column(field.name), field.dataType
    if isinstance(kind, T.IntegralType | T.NullType):
        return {"time": value.cast("long")}
    if isinstance(kind, T.TimestampType | T.TimestampNTZType | T.DateType):
        return {"time": F.unix_micros(value.cast("timestamp"))}
    if not isinstance(kind, T.StringType | T.FractionalType):
        raise InputError(
            f"The time column '{field.name}' has the type {kind.simpleString()}. Use a timestamp, date or number."
        )
    name = quoted(field.name)
    if isinstance(kind, T.FractionalType):
        time = F.expr(f"try_cast(try_cast({name} as decimal(30,6)) * 1000000 as long)")
        return {"time": time, "bad_time": F.when(time.isNull(), as_text(value, kind))}
    # Numbers come first, because Spark would read "2031" as a year.
    number = F.expr(f"try_cast(try_cast({name} as decimal(30,3)) * 1000 as long)")
    time = F.coalesce(number, F.unix_micros(F.expr(f"try_cast({name} as timestamp)")))
    return {"time": time, "bad_time": F.when(time.isNull() & (F.trim(value) != ""), value)}


def _prior_map(field: T.StructField, positive: object) -> Column:
    value, kind = column(field.name), field.dataType
    if isinstance(kind, T.MapType) and isinstance(kind.valueType, T.NumericType):
        by_text = F.transform_keys(value, lambda key, _: as_text(key, kind.keyType))
        return F.transform_values(by_text, lambda _, probability: probability.cast("double"))
    if not isinstance(kind, T.NumericType):
        raise InputError(
            f"The prior column '{field.name}' has the type {kind.simpleString()}. "
            "Give the probability of the positive class, or a map from class to probability."
        )
    if positive is None:
        raise InputError(f"'{field.name}' holds one probability. Say of which class with positive= (--positive).")
    return F.when(value.isNotNull(), F.create_map(F.lit(text_of(positive)), value.cast("double")))
