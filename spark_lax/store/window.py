"""Reading only the new rows of a source table."""

import time
from datetime import timedelta
from numbers import Real

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from spark_lax.engines.base import Table
from spark_lax.engines.spark.expressions import column
from spark_lax.engines.spark.frames import native_frame, spark_type
from spark_lax.engines.tables import Derived, Made, all_of
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column, is_number
from spark_lax.votes.times import sortable_times

Overlap = timedelta | str | float
_DAY = 86_400_000_000


def new_rows(source: Table, times: Column | None, newest: int | None, overlap: Overlap) -> Table:
    """Rows from `overlap` before the newest stored time on, and those that have no time."""
    if times is None:
        raise InputError("overlap needs a column of times or dates. Name it with time_col= (--time-col).")
    reach = _in_engine_units(overlap, times)
    if newest is None:
        return source
    name, start, is_clock = times.name, newest - reach, pa.types.is_temporal(times.type)
    if (is_clock or pa.types.is_integer(times.type)) and (frame := native_frame(source)) is not None:
        # Comparing the column itself with a constant lets Spark skip files and partitions.
        first = F.timestamp_micros(F.lit(start)).cast(spark_type(times)) if is_clock else F.lit(start)
        return source.engine.table(frame.where((column(name) >= first) | column(name).isNull()), "votes")
    start, zone = start - (_DAY - 1) * pa.types.is_date(times.type), source.engine.time_zone

    def recent(rows: pa.Table) -> tuple[pa.Table, Made]:
        return rows.filter(pc.greater_equal(sortable_times(rows[name], zone), start).fill_null(True)), {}

    return Derived(source, all_of(source), [name], lambda parts: parts.map(recent), keeps_rows=False)


def newest_time(stored: int | None, batch: int | None, times: Column | None) -> int | None:
    """A row dated in the future must not make later nights skip everything before it."""
    if batch is not None and times is not None and not is_number(times.type):
        batch = min(batch, time.time_ns() // 1000)
    return max((each for each in (stored, batch) if each is not None), default=None)


def _in_engine_units(overlap: Overlap, times: Column) -> int:
    is_numeric = is_number(times.type)
    try:
        amount = float(overlap)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        amount = None
    if amount is not None and 0 <= amount < 1e12 and (is_numeric or not amount):
        return round(amount * (1 if pa.types.is_integer(times.type) else 1e6))
    if not is_numeric and amount is None and not isinstance(overlap, Real):
        try:
            duration = pd.Timedelta(overlap)
        except ValueError:
            duration = pd.NaT
        if duration >= pd.Timedelta(0):
            return int(duration.total_seconds() * 1e6)
    wanted = "a number in the units of that column" if is_numeric else "a duration such as '2 days' or '6 hours'"
    raise InputError(f"overlap is {overlap!r}, and '{times.name}' is {times.type_name}. Give {wanted}.")
