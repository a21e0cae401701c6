"""Reading only the new rows of a source table."""

import time
from datetime import timedelta
from itertools import pairwise
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from spark_lax.engines.base import Table
from spark_lax.engines.spark.expressions import column
from spark_lax.engines.spark.frames import native_frame, spark_type
from spark_lax.engines.tables import rows_where
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column, is_number
from spark_lax.votes.times import times_like, unit_of

Overlap = timedelta | str | float
# The latest time, by its number of digits and by whether it lies in the future.
Newest = dict[tuple[int, bool], int]
_DAY = 86_400_000_000
# A number this many times the one before it is taken to be in another unit.
_JUMP = 100


def new_rows(source: Table, own: Column | None, stored: Column | None, newest: int | None, overlap: Overlap) -> Table:
    """Rows from `overlap` before the newest stored time on, and those that have no time."""
    if own is None or stored is None:
        raise InputError("overlap needs a column of times or dates. Name it with time_col= (--time-col).")
    if newest is None:
        if not own.is_text:  # That of an empty file is text, whatever later ones will be.
            _in_engine_units(overlap, stored)
        return source
    name, start, is_clock = own.name, newest - _in_engine_units(overlap, stored), pa.types.is_temporal(own.type)
    is_plain = (is_clock or pa.types.is_integer(own.type)) and unit_of(own.type) == unit_of(stored.type)
    if is_plain and (frame := native_frame(source)) is not None:
        # Comparing the column itself with a constant lets Spark skip files and partitions.
        first = F.timestamp_micros(F.lit(start)).cast(spark_type(own)) if is_clock else F.lit(start)
        return source.engine.table(frame.where((column(name) >= first) | column(name).isNull()), "votes")
    start, zone = start - (_DAY - 1) * pa.types.is_date(own.type), source.engine.time_zone
    return rows_where(
        source, [name], lambda rows: pc.greater_equal(times_like(rows[name], stored, zone), start).fill_null(True)
    )


def newest_of(times: np.ndarray, kind: Column | None) -> Newest:
    if kind is None or not len(times):
        return {}
    digits, seconds = np.zeros(len(times), np.int64), times / 1e6
    if is_number(kind.type):
        values = np.maximum(times / _scale(kind), 1)
        digits = np.log10(values).astype(np.int64)
        # As seconds since 1970, whether they count seconds or thousandths, millionths or billionths of one.
        seconds = values / 1000.0 ** np.maximum((digits - 8) // 3, 0)
    keys = 2 * digits + (seconds > time.time() + _DAY / 1e6)
    return {(key // 2, key % 2 == 1): int(times[keys == key].max()) for key in np.unique(keys).tolist()}


def add_newest(parts: list[Newest]) -> Newest:
    return {key: max(part[key] for part in parts if key in part) for key in set().union(*parts)}


def newest_time(stored: int | None, batch: Newest, kind: Column | None) -> tuple[int | None, bool]:
    """The time from which the next night counts back, and whether later ones were passed over.

    One row in the future, or in another unit, must not make later nights skip everything before it.
    """
    if kind is None or not batch:
        return stored, False
    times = [each for (_, is_future), each in batch.items() if not is_future]
    if not is_number(kind.type):
        times = [min(each, time.time_ns() // 1000) for each in times]
    elif not times and (stored is None or next(iter(newest_of(np.array([stored]), kind)))[1]):
        times = list(batch.values())  # They count something else than time.
    earlier = [] if stored is None else [stored]
    times = sorted([*times, *earlier])
    if is_number(kind.type):
        jumps = (at for at, (low, high) in enumerate(pairwise(times)) if _JUMP * _scale(kind) <= low <= high / _JUMP)
        times = times[: next(jumps, len(times)) + 1]
    newest = max([*times[-1:], *earlier], default=None)
    return newest, newest is None or max(batch.values()) > newest + _DAY * (not is_number(kind.type))


def _scale(kind: Column) -> int:
    return 1 if pa.types.is_integer(kind.type) else 10**6


def _in_engine_units(overlap: Overlap, times: Column) -> int:
    is_numeric = is_number(times.type)
    try:
        amount = float(overlap)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        amount = None
    if amount is not None and 0 <= amount < 1e12 and (is_numeric or not amount):
        return round(amount * _scale(times))
    if not is_numeric and amount is None and not isinstance(overlap, Real):
        try:
            duration = pd.Timedelta(overlap)
        except ValueError:
            duration = pd.NaT
        if duration >= pd.Timedelta(0):
            return int(duration.total_seconds() * 1e6)
    wanted = "a number in the units of that column" if is_numeric else "a duration such as '2 days' or '6 hours'"
    raise InputError(f"overlap is {overlap!r}, and '{times.name}' is {times.type_name}. Give {wanted}.")
