"""A text column of times: whether it holds dates or numbers, and whether the day or the month comes first."""

from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, only_where
from spark_lax.errors import InputError
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import TIME_COL, Column
from spark_lax.votes.text import each_distinct
from spark_lax.votes.times import DAY_AND_MONTH, NUMBER, parsed_times

_NUMBERS = pa.decimal128(30, 6)
_LARGEST_WITH_FRACTION = 9e12


class Examples(NamedTuple):
    """For each sort of value, the least one that a column has, or None."""

    number: str | None = None
    large_number: str | None = None
    date: str | None = None
    day_first: str | None = None
    month_first: str | None = None
    # A date whose day and month differ, so that their order matters.
    order_matters: str | None = None
    unreadable: str | None = None


def examples_in(values: Array) -> Examples:
    texts = _trimmed(values).unique()
    is_number = pc.match_substring_regex(texts, NUMBER)
    numbers = only_where(is_number, texts)
    dates = only_where(pc.invert(is_number), texts)
    day_and_month = pc.extract_regex(dates, DAY_AND_MONTH)
    first = pc.struct_field(day_and_month, [0]).cast(pa.int32())
    second = pc.struct_field(day_and_month, [1]).cast(pa.int32())
    is_large = pc.greater(pc.abs(numbers.cast(pa.float64())), _LARGEST_WITH_FRACTION)
    return Examples(
        number=_least(numbers),
        large_number=_least(pc.filter(numbers, is_large)),
        date=_least(dates),
        day_first=_least(dates.filter(pc.greater(first, 12))),
        month_first=_least(dates.filter(pc.greater(second, 12))),
        order_matters=_least(dates.filter(pc.not_equal(first, second))),
        unreadable=_least(dates.filter(parsed_times(dates, False, "UTC").is_null())),
    )


def add_examples(parts: list[Examples]) -> Examples:
    return Examples(*(min(filter(None, values), default=None) for values in zip(*parts, strict=True)))


def time_reader(
    name: str, seen: Examples, day_first: bool | None, usual_order: bool | None, zone: str
) -> tuple[Column, Callable[[Array], pa.Array]]:
    """The column of times, and what makes it from the text. `usual_order` settles what the values do not."""
    if seen.number and seen.date:
        raise InputError(f"The time column '{name}' mixes dates with numbers such as '{seen.number}'. Use one kind.")
    if seen.large_number:  # Such as microseconds since 1970, which have no room for fractions.
        return Column(TIME_COL, pa.int64()), partial(_as_whole_numbers, name)
    if seen.number:
        return Column(TIME_COL, _NUMBERS), _as_numbers
    is_day_first = _is_day_first(name, seen, day_first, usual_order)
    if seen.unreadable:
        raise InputError(
            f"The time column '{name}' holds '{seen.unreadable}', which is no date. Write it like 2026-01-31 14:05."
        )
    timestamp = pa.timestamp("us", "UTC")
    return Column(TIME_COL, timestamp), lambda texts: parsed_times(_trimmed(texts), is_day_first, zone).cast(timestamp)


def _is_day_first(name: str, seen: Examples, given: bool | None, usual_order: bool | None) -> bool:
    if seen.day_first and seen.month_first:
        raise InputError(
            f"The time column '{name}' has both '{seen.day_first}' and '{seen.month_first}', so day and month "
            "change places. Write the dates as year-month-day."
        )
    if given is not None:
        return given
    if seen.day_first or seen.month_first:
        return bool(seen.day_first)
    if usual_order is None and seen.order_matters:
        raise InputError(
            f"The time column '{name}' has '{seen.order_matters}', and no value shows whether the day or the month "
            "comes first. Say which with day_first=True or False (--day-first, --no-day-first)."
        )
    return bool(usual_order)


def _least(texts: Array) -> str | None:
    return pc.min(texts).as_py()


def _trimmed(texts: Array) -> pa.Array:
    return null_if_blank(pc.utf8_trim_whitespace(texts))


def _as_numbers(texts: Array) -> pa.Array:
    return each_distinct(
        _trimmed(texts), lambda text: Decimal(text).quantize(Decimal("1e-6"), ROUND_HALF_UP, Context(30)), _NUMBERS
    )


def _as_whole_numbers(name: str, texts: Array) -> pa.Array:
    def number(text: str) -> int:
        if not abs(float(text)) < 2.0**63:
            raise InputError(f"The time column '{name}' holds '{text}', which is too large for a time. Correct it.")
        return int(Decimal(text))

    return each_distinct(_trimmed(texts), number, pa.int64())
