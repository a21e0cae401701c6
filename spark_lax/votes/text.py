"""Inside, ids and classes are text, so that CSV's "7" and Parquet's 7 give one answer.

Values are spelled as Spark casts them. Stored models and label stores hold that spelling.
"""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, combine_chunks, map_entries, maps_of, mask, only_where

_WHOLE_NUMBER = r"^(0|-?[1-9]\d*)$"
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)


def as_text(values: Array) -> pa.Array:
    """Text that `from_text` turns back without loss. 1.0 is spelled "1", and NaN is null."""
    values = combine_chunks(values)
    kind = values.type
    if pa.types.is_floating(kind):
        return each_distinct(values, partial(float_text, single=kind != pa.float64()))
    if pa.types.is_binary(kind):
        return each_distinct(values, lambda value: value.hex().upper())
    if pa.types.is_decimal(kind):
        return each_distinct(values, lambda value: format(value, "f"))
    if pa.types.is_timestamp(kind):
        return _timestamp_texts(values)
    return values.cast(pa.string())


def from_text(texts: Array, kind: pa.DataType) -> pa.Array:
    """Raises `pa.ArrowInvalid` for text that is no value of that type."""
    texts = combine_chunks(texts)
    if pa.types.is_map(kind):
        row, keys, values = map_entries(texts)
        return maps_of(row, from_text(keys, kind.key_type), values, mask(texts.is_valid()))
    if pa.types.is_null(kind):
        return pa.nulls(len(texts))
    if pa.types.is_binary(kind):
        return each_distinct(texts, bytes.fromhex, kind)
    if pa.types.is_timestamp(kind) and kind.tz:
        if kind.unit == "ns":
            return each_distinct(texts, lambda text: int(Decimal(text) * 1000), pa.int64()).cast(kind)
        return texts.cast(pa.int64()).cast(pa.timestamp("us", kind.tz)).cast(kind)
    return texts.cast(kind)


def text_like(values: Array, kind: pa.DataType) -> pa.Array:
    """A side table's values, spelled as the same ones are in a column of the type `kind`."""
    texts = as_text(values)
    is_text = pa.types.is_string(values.type)
    if values.type == kind or pa.types.is_string(kind) or pa.types.is_null(kind):
        return texts
    if not is_text and (pa.types.is_binary(kind) or pa.types.is_temporal(kind)):
        return texts
    odd = texts
    if pa.types.is_integer(kind):
        odd = only_where(pc.invert(pc.match_substring_regex(texts, _WHOLE_NUMBER)), texts)
    return pc.coalesce(each_distinct(odd, partial(respelled_as, kind)), texts)


def respelled_as(kind: pa.DataType, text: str) -> str | None:
    """None where the text is no value of that type."""
    word = text.strip().lower()
    try:
        if pa.types.is_binary(kind):
            return text.encode().hex().upper()
        if pa.types.is_boolean(kind):
            return str(_TRUTHS[word]).lower()
        if pa.types.is_temporal(kind):
            return _time_text(datetime.fromisoformat(text.strip()), kind)
        number = Decimal({"true": "1", "false": "0"}.get(word, word.replace("_", "?")))
        if pa.types.is_floating(kind):
            return float_text(float(number), single=kind != pa.float64())
        places = kind.scale if pa.types.is_decimal(kind) else 0
        if not number.is_finite() or not -80 < number.adjusted() < 80:
            return None
        spelled = format(number or Decimal(0), f".{places}f")
        return spelled if Decimal(spelled) == number else None
    except (KeyError, ValueError, InvalidOperation):
        return None


def float_text(value: float, single: bool = False) -> str | None:
    """Whole numbers as integers, and the others as Java spells them."""
    if value != value:
        return None
    with np.errstate(over="ignore"):
        number = np.float32(value) if single else np.float64(value)
    size = abs(float(number))
    if size == np.inf:
        return "Infinity" if value > 0 else "-Infinity"
    if size < 1e18 and size.is_integer():
        return str(int(number))
    if 1e-3 <= size < 1e7:
        return np.format_float_positional(number)
    digits, exponent = np.format_float_scientific(number, trim="0").split("e")
    return f"{digits}E{int(exponent)}"


def json_text(value: Any) -> str | None:
    """Text stays as it is, and anything else is spelled as JSON."""
    if value is None or isinstance(value, str):
        return value
    return None if value != value else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def encodable(text: str) -> str:
    """JSON and Python can hold half of an emoji, which UTF-8 cannot."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def each_distinct(values: Array, function: Callable[[Any], Any], kind: pa.DataType | None = None) -> pa.Array:
    """Calls Python once for each distinct value. Nulls stay null, and the result is text unless `kind` says."""
    encoded = combine_chunks(values).dictionary_encode()
    results = [None if value is None else function(value) for value in encoded.dictionary.to_pylist()]
    return pa.array(results, kind or pa.string()).take(encoded.indices)


def _timestamp_texts(times: pa.Array) -> pa.Array:
    """Microseconds since 1970 for an instant, and otherwise the clock's time. Nanoseconds are further decimals."""
    zone = times.type.tz
    if times.type.unit != "ns":
        times = times.cast(pa.timestamp("us", zone), safe=False)
    if not zone:
        return pc.replace_substring_regex(times.cast(pa.string()), r"\.?0*$", "", max_replacements=1)
    ticks = times.cast(pa.int64())
    if times.type.unit != "ns":
        return ticks.cast(pa.string())
    micros = pc.divide(ticks, 1000)
    if pc.all(pc.equal(pc.multiply(micros, 1000), ticks), min_count=0).as_py():
        return micros.cast(pa.string())
    return each_distinct(ticks, lambda nanos: format(Decimal(nanos) / 1000, "f"))


def _time_text(time: datetime, kind: pa.DataType) -> str:
    if pa.types.is_date(kind):
        return time.date().isoformat()
    time = time.replace(tzinfo=(time.tzinfo or UTC) if kind.tz else None)
    return as_text(pa.array([time], pa.timestamp("us", kind.tz)))[0].as_py()
