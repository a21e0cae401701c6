"""A text column of times: whether it holds dates or numbers, and whether the day or the month comes first."""

from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, only_where
from spark_lax.errors import InputError
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import TIME_COL, Column
from spark_lax.votes.text import each_distinct
from spark_lax.votes.times import DAY_AND_MONTH, NUMBER, parsed_times

# For each kind of value that a column has, the least one.
Examples = dict[str, str]
_NUMBERS = pa.decimal128(30, 6)


def examples_in(values: Array) -> Examples:
    texts = _trimmed(values).unique()
    is_number = pc.match_substring_regex(texts, NUMBER)
    dates, figures = only_where(pc.invert(is_number), texts), only_where(is_number, texts)
    first, second = (pc.struct_field(pc.extract_regex(dates, DAY_AND_MONTH), [at]).cast(pa.int32()) for at in (0, 1))
    is_too_large = pc.greater(pc.abs(figures.cast(pa.float64())), 9e12)
    kinds = {
        "number": figures,
        "date": dates,
        "day first": dates.filter(pc.greater(first, 12)),
        "month first": dates.filter(pc.greater(second, 12)),
        "unclear": dates.filter(pc.not_equal(first, second)),
        "no date": dates.filter(parsed_times(dates, False, "UTC").is_null()),
        "large": figures.filter(is_too_large),
    }
    return {kind: least for kind, each in kinds.items() if (least := pc.min(each).as_py()) is not None}


def add_examples(parts: list[Examples]) -> Examples:
    return {kind: min(part[kind] for part in parts if kind in part) for kind in set().union(*parts)}


def time_reader(
    name: str, seen: Examples, day_first: bool | None, usual_order: bool | None, zone: str
) -> tuple[Column, Callable[[Array], pa.Array]]:
    """The column of times, and what makes it from the text. `usual_order` settles what the values do not."""
    if "number" in seen and "date" in seen:
        raise InputError(f"The time column '{name}' mixes dates with numbers such as '{seen['number']}'. Use one kind.")
    if "large" in seen:  # Such as microseconds since 1970, which have no room for fractions.
        return Column(TIME_COL, pa.int64()), partial(_as_whole_numbers, name)
    if "number" in seen:
        return Column(TIME_COL, _NUMBERS), _as_numbers
    if "day first" in seen and "month first" in seen:
        raise InputError(
            f"The time column '{name}' has both '{seen['day first']}' and '{seen['month first']}', so day and month "
            "change places. Write the dates as year-month-day."
        )
    if day_first is None:
        day_first = True if "day first" in seen else False if "month first" in seen else usual_order
    if day_first is None and "unclear" in seen:
        raise InputError(
            f"The time column '{name}' has '{seen['unclear']}', and no value shows whether the day or the month comes "
            "first. Say which with day_first=True or False (--day-first, --no-day-first)."
        )
    if "no date" in seen:
        raise InputError(
            f"The time column '{name}' holds '{seen['no date']}', which is no date. Write it like 2026-01-31 14:05."
        )
    kind = pa.timestamp("us", "UTC")
    return Column(TIME_COL, kind), lambda texts: parsed_times(_trimmed(texts), bool(day_first), zone).cast(kind)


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
