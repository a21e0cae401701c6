"""Times as people and platforms spell them, and as integers that sort as they do."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from spark_lax.core.arrays import Array, combine_chunks, only_where, to_numpy
from spark_lax.errors import InputError
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import Column, is_number
from spark_lax.votes.text import as_text, each_distinct

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(?P<first>\d{1,2})[./-] ?(?P<second>\d{1,2})[./-] ?\d{2,4}"
_CLOCK = r"(?P<hour>(?:^|[ T,])\d{1,2}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
_HOURS_FROM_UTC = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4}
_HOURS_FROM_UTC |= {"CET": 1, "CEST": 2}
_ZONES = {name: hours * 3600 for name, hours in _HOURS_FROM_UTC.items()}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def require_time(column: Column) -> None:
    kinds = (pa.types.is_string, is_number, pa.types.is_timestamp, pa.types.is_date, pa.types.is_null)
    if not any(is_kind(column.type) for is_kind in kinds):
        raise InputError(
            f"The time column '{column.name}' has the type {column.type_name}. Use a timestamp, date or number."
        )


def sortable_times(values: Array, zone: str) -> pa.Array:
    """Microseconds for a clock time; millionths of a fraction; thousandths of a number that is given as text."""
    values = combine_chunks(values)
    kind = values.type
    if pa.types.is_integer(kind) or pa.types.is_null(kind):
        return values.cast(pa.int64())
    if pa.types.is_temporal(kind):
        own_zone = getattr(kind, "tz", None)
        micros = values.cast(pa.timestamp("us", own_zone), safe=False).cast(pa.int64())
        return micros if own_zone else _in_zone(micros, zone)
    texts = null_if_blank(pc.utf8_trim_whitespace(as_text(values)))
    is_text = pa.types.is_string(kind)
    figures = only_where(pc.match_substring_regex(texts, NUMBER), texts)
    times = each_distinct(figures, partial(_scaled, 3 if is_text else 6), pa.int64())
    if is_text:
        dates = only_where(pc.match_substring_regex(texts, r"^\d{4}-\d\d?-\d"), texts)
        times = pc.coalesce(times, parsed_times(dates, False, zone))
    if (bad := pc.min(only_where(times.is_null(), texts)).as_py()) is not None:
        raise InputError(
            f"The time column holds '{bad}', which is not a number or an ISO time such "
            "as 2026-01-31 14:05:00. Convert it with to_timestamp, or read the file with read_votes."
        )
    return times


def unit_of(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind):
        return "whole numbers"
    return "fractions" if is_number(kind) else "dates"


def times_like(values: Array, like: Column, zone: str) -> pa.Array:
    """`sortable_times`, in the unit of another column."""
    times = sortable_times(values, zone)
    unit = unit_of(values.type)
    wanted = unit_of(like.type)
    is_text_number = pa.types.is_string(values.type) and pc.any(pc.match_substring_regex(values, NUMBER)).as_py()
    if values.type == like.type or times.null_count == len(times) or (unit == wanted and not is_text_number):
        return times
    if wanted != "dates" and (unit != "dates" or is_text_number):
        places = 6 if wanted == "fractions" else 0
        with suppress(InvalidOperation):
            texts = null_if_blank(pc.utf8_trim_whitespace(as_text(values)))
            return each_distinct(texts, partial(_exactly, places), pa.int64())
    raise InputError(
        f"The times in '{like.name}' were {wanted} ({like.type_name}), and these do not fit that: "
        f"{Column('', values.type).type_name}, such as {combine_chunks(values).drop_null()[0]}. "
        f"Cast them to {like.type_name}."
    )


def _exactly(places: int, text: str) -> int:
    if (scaled := _scaled(places, text)) is None or (not places and scaled != Decimal(text)):
        raise InvalidOperation
    return scaled


def parsed_times(texts: Array, day_first: bool, zone: str) -> pa.Array:
    """Microseconds since 1970; null for text that is no date. A time that names no zone is in `zone`."""
    texts = combine_chunks(texts)
    # The parser is slow, so it sees each hour once, and minutes and seconds are added to that.
    hours = pc.replace_substring_regex(texts, _CLOCK, r"\1:00", max_replacements=1).dictionary_encode()
    parsed = [_parsed(text, day_first) for text in hours.dictionary.to_pylist()]
    on_the_hour = pa.array([time[0] if time else None for time in parsed], pa.int64()).take(hours.indices)
    has_zone = pa.array([time[1] if time else None for time in parsed], pa.bool_()).take(hours.indices)
    clock = pc.extract_regex(texts, _CLOCK)
    minute, second = (
        np.nan_to_num(to_numpy(null_if_blank(pc.struct_field(clock, [at])).cast(pa.float64()))) for at in (1, 2)
    )
    micros = pc.add(on_the_hour, pa.array(np.floor((minute * 60 + second) * 1e6 + 1e-4).astype(np.int64)))
    return combine_chunks(pc.if_else(has_zone, micros, _in_zone(micros, zone)))


@lru_cache(maxsize=100_000)
def _parsed(text: str, day_first: bool) -> tuple[int, bool] | None:
    """Microseconds, and whether the text names its zone."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # An unknown time zone is only a warning.
            day_first = day_first and re.match(DAY_AND_MONTH, text) is not None
            time = parser.parse(text[:200], default=datetime(1, 1, 1), dayfirst=day_first, tzinfos=_ZONES)
        micros = (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // _MICROSECOND
    except (ValueError, ArithmeticError, parser.UnknownTimezoneWarning):
        return None
    return (micros, time.tzinfo is not None) if time.year > 1 else None


def _in_zone(wall: pa.Array, zone: str) -> pa.Array:
    """From microseconds on a clock in that zone."""
    if fixed := re.fullmatch(r"(?:Etc/)?(?:UTC|GMT|Z)|(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", zone):
        sign, hours, minutes = fixed.groups("0")
        return pc.subtract(wall, (-1 if sign == "-" else 1) * (int(hours) * 60 + int(minutes)) * 60_000_000)
    clock = wall.cast(pa.timestamp("us"))
    before, after = (
        pc.assume_timezone(clock, zone, ambiguous="earliest", nonexistent=edge) for edge in ("earliest", "latest")
    )
    # Times in an hour that the zone skips keep their order, squeezed into the last moment before it.
    seconds_short = pc.divide(pc.subtract(pc.local_timestamp(after).cast(pa.int64()), wall), 1_000_000)
    return pc.subtract(before.cast(pa.int64()), seconds_short)


def _scaled(places: int, text: str) -> int | None:
    try:
        scaled = int(Decimal(text).scaleb(places).quantize(Decimal(1), ROUND_HALF_UP))
    except (InvalidOperation, ArithmeticError):
        return None
    return scaled if abs(scaled) < 2**63 else None
