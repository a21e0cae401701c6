"""Times as people and platforms spell them."""

import warnings
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache

import pyarrow as pa
from dateutil import parser
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engine.columns import column, is_blank, quoted
from spark_lax.engine.layout import TIME_COL
from spark_lax.errors import InputError

_ISO = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$"
_NUMBER = r"^-?\d+(\.\d+)?([eE][+-]?\d+)?$"
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(\d{1,2})[./-] ?(\d{1,2})[./-] ?\d{2,4}"
_HOURS_FROM_UTC = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4}
_HOURS_FROM_UTC |= {"CET": 1, "CEST": 2}
_ZONES = {name: hours * 3600 for name, hours in _HOURS_FROM_UTC.items()}


def with_time(votes: DataFrame, name: str, day_first: bool | None, usual_order: bool | None = None) -> DataFrame:
    """Adds the column TIME_COL. `usual_order` settles day or month first where the values do not."""
    value = column(name)
    if not isinstance(votes.schema[name].dataType, T.StringType):
        return votes.withColumn(TIME_COL, value)
    first, second = (F.nullif(F.regexp_extract(value, _DAY_AND_MONTH, at), F.lit("")).cast("int") for at in (1, 2))
    is_odd = ~is_blank(value) & ~value.rlike(_ISO)
    odd, number, day_proof, month_proof, unclear = votes.agg(
        F.min(F.when(is_odd & ~value.rlike(_NUMBER), value)),
        F.min(F.when(value.rlike(_NUMBER), value)),
        *(F.min(F.when(test, value)) for test in (first > 12, second > 12, first != second)),
    ).take(1)[0]
    if odd is None and number is not None and votes.where(value.rlike(_ISO)).isEmpty():
        return votes.withColumn(TIME_COL, F.expr(f"try_cast({quoted(name)} as decimal(30,6))"))
    if number is not None:
        raise InputError(f"The time column '{name}' mixes dates with numbers such as '{number}'. Use one kind.")
    if day_proof and month_proof:
        raise InputError(
            f"The time column '{name}' has both '{day_proof}' and '{month_proof}', so day and month change places. "
            "Write the dates as year-month-day."
        )
    if day_first is None:
        day_first = True if day_proof else False if month_proof else usual_order
    if day_first is None and unclear:
        raise InputError(
            f"The time column '{name}' has '{unclear}', and no value shows whether the day or the month comes first. "
            "Say which with day_first=True or False (--day-first, --no-day-first)."
        )
    timed = votes.withColumn(TIME_COL, value)
    if odd is not None:
        order = F.when(value.rlike(_DAY_AND_MONTH), F.lit(bool(day_first))).otherwise(False)
        # `mapInArrow` cannot take a column with a dot in its name, so the others travel in a struct.
        others = F.struct(*(column(each).alias(f"c{at}") for at, each in enumerate(timed.columns)))
        packed = timed.select(others.alias("others"), F.when(is_odd, value).alias(TIME_COL), order.alias("day_first"))
        kept = [F.col(f"others.c{at}").alias(each) for at, each in enumerate(timed.columns) if each != TIME_COL]
        timed = packed.mapInArrow(_as_iso, packed.schema).select(*kept, TIME_COL)
        timed = timed.withColumn(TIME_COL, F.when(is_odd, F.col(TIME_COL)).otherwise(value))
    timed = timed.withColumn(TIME_COL, F.expr(f"try_cast({TIME_COL} as timestamp)"))
    for (text,) in timed.where(F.col(TIME_COL).isNull() & ~is_blank(value)).select(value).take(1):
        raise InputError(f"The time column '{name}' holds '{text}', which is no date. Write it like 2026-01-31 14:05.")
    return timed


def _as_iso(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        pairs = zip(batch[TIME_COL].to_pylist(), batch["day_first"].to_pylist(), strict=True)
        texts = pa.array([text and _parsed(text, day_first) for text, day_first in pairs], batch[TIME_COL].type)
        yield pa.RecordBatch.from_arrays([batch["others"], texts, batch["day_first"]], schema=batch.schema)


@lru_cache(maxsize=100_000)
def _parsed(text: str, day_first: bool) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # An unknown time zone is only a warning.
            time = parser.parse(text, default=datetime(1, 1, 1), dayfirst=day_first, tzinfos=_ZONES)
    except (ValueError, OverflowError, parser.UnknownTimezoneWarning):
        return None
    return time.isoformat() if time.year > 1 else None
