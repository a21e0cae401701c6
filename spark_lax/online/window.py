"""Reading only the new rows of a source table."""

import time
from datetime import timedelta
from numbers import Real

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engine.columns import column
from spark_lax.engine.rows import time_columns
from spark_lax.errors import InputError

Overlap = timedelta | str | float
_CLOCK_TYPES = (T.TimestampType, T.TimestampNTZType, T.DateType)


def new_rows(source: DataFrame, field: T.StructField | None, newest: int | None, overlap: Overlap) -> DataFrame:
    """Rows from `overlap` before the newest stored time on, and those that have no time."""
    if field is None:
        raise InputError("overlap needs a column of times or dates. Name it with time_col= (--time-col).")
    reach = _in_engine_units(overlap, field)
    if newest is None:
        return source
    value, kind = column(field.name), field.dataType
    # Comparing the column itself with a constant lets Spark skip files and partitions.
    if isinstance(kind, _CLOCK_TYPES):
        recent = value >= F.timestamp_micros(F.lit(newest - reach)).cast(kind)
    elif isinstance(kind, T.IntegralType):
        recent = value >= newest - reach
    else:
        recent = F.coalesce(time_columns(field)["time"] >= newest - reach, F.lit(True))
    return source.where(recent | value.isNull())


def newest_time(stored: int | None, batch: int | None, field: T.StructField | None) -> int | None:
    """A row dated in the future must not make later nights skip everything before it."""
    if batch is not None and field is not None and not isinstance(field.dataType, T.NumericType):
        batch = min(batch, time.time_ns() // 1000)
    return max((each for each in (stored, batch) if each is not None), default=None)


def _in_engine_units(overlap: Overlap, field: T.StructField) -> int:
    is_number = isinstance(field.dataType, T.NumericType)
    try:
        amount = float(overlap)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        amount = None
    if amount is not None and 0 <= amount < 1e12 and (is_number or not amount):
        return round(amount * (1 if isinstance(field.dataType, T.IntegralType) else 1e6))
    if not is_number and amount is None and not isinstance(overlap, Real):
        try:
            duration = pd.Timedelta(overlap)
        except ValueError:
            duration = pd.NaT
        if duration >= pd.Timedelta(0):
            return int(duration.total_seconds() * 1e6)
    wanted = "a number in the units of that column" if is_number else "a duration such as '2 days' or '6 hours'"
    raise InputError(f"overlap is {overlap!r}, and '{field.name}' is {field.dataType.simpleString()}. Give {wanted}.")
