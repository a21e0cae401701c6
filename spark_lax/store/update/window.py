"""Reading only the new rows of a source table, by their times."""

import time
from datetime import timedelta
from itertools import pairwise
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import Table
from spark_lax.engines.tables import rows_where
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column, is_number
from spark_lax.votes.times import times_like, unit_of

Overlap = timedelta | str | float
_DAY_IN_MICROSECONDS = 86_400_000_000
# A number this many times the one before it is taken to be in another unit.
_JUMP = 100


class Magnitude(NamedTuple):
    """Times that are alike in these ways are taken to be in one unit."""

    digits: int
    is_future: bool


NewestTimes = dict[Magnitude, int]


class WindowEnd(NamedTuple):
    # The time from which the next batch counts back.
    newest: int | None
    # Whether later times were passed over as outliers.
    has_outliers: bool


def new_rows(source: Table, times: Column | None, stored: Column | None, newest: int | None, overlap: Overlap) -> Table:
    """The rows from `overlap` before the newest stored time on, and those that have no time."""
    if times is None or stored is None:
        raise InputError("overlap needs a column of times or dates. Name it with time_col= (--time-col).")
    if newest is None:
        if not times.is_text:  # The column of an empty file is text, whatever later ones will be.
            _in_stored_units(overlap, stored)
        return source
    start = newest - _in_stored_units(overlap, stored)
    is_comparable = pa.types.is_temporal(times.type) or pa.types.is_integer(times.type)
    if source.engine.name == "spark" and is_comparable and unit_of(times.type) == unit_of(stored.type):
        from spark_lax.store.spark.pushdown import rows_from

        if (filtered := rows_from(source, times, start)) is not None:
            return filtered
    if pa.types.is_date(times.type):  # A date stands for its whole day.
        start -= _DAY_IN_MICROSECONDS - 1
    name = times.name
    zone = source.engine.time_zone
    return rows_where(
        source, [name], lambda rows: pc.greater_equal(times_like(rows[name], stored, zone), start).fill_null(True)
    )


def newest_of(times: np.ndarray, column: Column | None) -> NewestTimes:
    if column is None or not len(times):
        return {}
    if is_number(column.type):
        values = np.maximum(times / _scale(column), 1)
        digits = np.log10(values).astype(np.int64)
        # As seconds since 1970, whether they count seconds or thousandths, millionths or billionths of one.
        seconds = values / 1000.0 ** np.maximum((digits - 8) // 3, 0)
    else:
        digits = np.zeros(len(times), np.int64)
        seconds = times / 1e6
    is_future = seconds > time.time() + _DAY_IN_MICROSECONDS / 1e6
    keys = 2 * digits + is_future
    return {Magnitude(key // 2, key % 2 == 1): int(times[keys == key].max()) for key in np.unique(keys).tolist()}


def add_newest(parts: list[NewestTimes]) -> NewestTimes:
    return {key: max(part[key] for part in parts if key in part) for key in set().union(*parts)}


def window_end(stored: int | None, batch: NewestTimes, column: Column | None) -> WindowEnd:
    """One row in the future, or in another unit, must not make later batches skip everything before it."""
    if column is None or not batch:
        return WindowEnd(stored, has_outliers=False)
    past_times = [newest for magnitude, newest in batch.items() if not magnitude.is_future]
    stored_times = [] if stored is None else [stored]
    if is_number(column.type):
        is_stored_future = all(magnitude.is_future for magnitude in newest_of(np.array(stored_times), column))
        # Numbers that all seem to lie in the future count something other than time.
        times = list(batch.values()) if not past_times and is_stored_future else past_times
        times = _before_first_jump(sorted([*times, *stored_times]), column)
        tolerance = 0
    else:
        now = time.time_ns() // 1000
        times = [min(newest, now) for newest in past_times]
        tolerance = _DAY_IN_MICROSECONDS
    end = max([*times, *stored_times], default=None)
    return WindowEnd(end, has_outliers=end is None or max(batch.values()) > end + tolerance)


def _before_first_jump(times: list[int], column: Column) -> list[int]:
    for position, (low, high) in enumerate(pairwise(times)):
        if _JUMP * _scale(column) <= low <= high / _JUMP:
            return times[: position + 1]
    return times


def _scale(column: Column) -> int:
    """Integers are stored as they are, and other numbers in millionths."""
    return 1 if pa.types.is_integer(column.type) else 10**6


def _in_stored_units(overlap: Overlap, times: Column) -> int:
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
