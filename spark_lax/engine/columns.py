"""Finding the user's columns, and turning their values into the engine's text and back."""

import json
from collections.abc import Collection, Sequence

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from spark_lax.core.packing import BLANKS
from spark_lax.errors import InputError, listed

_FLOATS = (T.FloatType, T.DoubleType)
_CLASS_TYPES = (T.StringType, T.NumericType, T.BooleanType, T.DateType, T.NullType)
_ID_TYPES = (*_CLASS_TYPES, T.BinaryType, T.TimestampType, T.TimestampNTZType)


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def column(name: str) -> Column:
    """A column by its exact name, whatever characters that holds."""
    return F.col(quoted(name))


def require_frame(name: str, value: object) -> None:
    # Before Spark 4, a Connect DataFrame is not an instance of DataFrame.
    if not hasattr(value, "mapInArrow"):
        raise InputError(
            f"{name} is a {type(value).__name__}, not a Spark DataFrame. "
            "Make one with spark.createDataFrame or spark_lax.read_votes."
        )
    if value.isStreaming:  # type: ignore[attr-defined]
        raise InputError(f"{name} is a streaming DataFrame. Pass it to LabelStore.stream.")


def find_field(frame: DataFrame, name: str, setting: str, table: str = "table") -> T.StructField:
    """Letter case is ignored, as Spark ignores it."""
    fields = frame.schema.fields
    matches = [field for field in fields if field.name.lower() == str(name).lower()]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"The {table} has {len(matches)} columns named '{name}'. Rename or drop all but one.")
    raise InputError(
        f"Column '{name}' not found. The {table} has: {listed(field.name for field in fields)}. "
        f"Name it with {setting}= (--{setting.replace('_', '-')})."
    )


def find_id(frame: DataFrame, name: str, setting: str, table: str = "table") -> T.StructField:
    return _of_type(find_field(frame, name, setting, table), _ID_TYPES)


def find_label(frame: DataFrame, name: str, setting: str, table: str = "table") -> T.StructField:
    return _of_type(find_field(frame, name, setting, table), _CLASS_TYPES)


def _of_type(field: T.StructField, allowed: tuple[type, ...]) -> T.StructField:
    if not isinstance(field.dataType, allowed):
        raise InputError(
            f"Column '{field.name}' has the type {field.dataType.simpleString()}, which cannot be used here. "
            "Turn it into text, a number, a boolean or a date."
        )
    return field


def constant(value: object, kind: str) -> Column:
    """A large literal in one call; Spark parses it once, when it plans the query."""
    return F.from_json(F.lit(json.dumps(value)), kind)


def own_name(name: str, taken: Collection[str]) -> str:
    """The name of one of our columns. It gives way to a user's column of the same name."""
    lowered = {other.lower() for other in taken}
    while name.lower() in lowered:
        name = f"lax_{name}"
    return name


def as_text(value: Column, kind: T.DataType) -> Column:
    """Text that `from_text` turns back without loss. 1.0 is spelled "1", and NaN is null."""
    if isinstance(kind, _FLOATS):
        whole = F.when(F.abs(value) < 1e18, F.when(value == F.floor(value), value.cast("long").cast("string")))
        return F.when(~F.isnan(value), F.coalesce(whole, value.cast("string")))
    if isinstance(kind, T.BinaryType):
        return F.hex(value)
    if isinstance(kind, T.TimestampType):
        return F.unix_micros(value).cast("string")
    return value.cast("string")


def from_text(text: Column, kind: T.DataType) -> Column:
    if isinstance(kind, T.BinaryType):
        return F.unhex(text)
    if isinstance(kind, T.TimestampType):
        return F.timestamp_micros(text.cast("long"))
    return text.cast(kind)


def text_column(field: T.StructField) -> Column:
    return as_text(column(field.name), field.dataType)


def text_like(field: T.StructField, kind: T.DataType) -> Column:
    """A side table's column, spelled as the same values are in a column of the type `kind`."""
    text = text_column(field)
    if not isinstance(field.dataType, T.StringType) or isinstance(kind, T.StringType | T.NullType):
        return text
    via = "decimal(38,18)" if isinstance(kind, T.IntegralType) else kind.simpleString()
    typed = F.expr(f"try_cast({quoted(field.name)} as {via})")
    if isinstance(kind, T.IntegralType):
        return F.coalesce(F.when(typed == F.floor(typed), F.floor(typed).cast("string")), text)
    return F.coalesce(as_text(typed, kind), text)


def is_blank(text: Column) -> Column:
    return F.coalesce(F.btrim(text, F.lit(BLANKS)) == "", F.lit(True))


def typed_classes(classes: Sequence[str], kind: T.DataType) -> pa.Array:
    texts, arrow_type = pa.array(classes, pa.string()), to_arrow_type(kind)
    try:
        return texts.cast(arrow_type)
    except pa.ArrowInvalid:
        raise InputError(
            f"The label column has the type {kind.simpleString()}, which cannot hold all of these classes from "
            f"the votes, the gold labels and the model: {listed(classes)}. Spell the classes the same way in each."
        ) from None


def require_storable(values: DataFrame, kind: T.DataType, what: str) -> None:
    """Refuses text in the one column of `values` that the type `kind` would lose or change."""
    if isinstance(kind, T.StringType | T.BinaryType | T.TimestampType):
        return
    back = as_text(F.expr(f"try_cast(text as {kind.simpleString()})"), kind)
    for (misfit,) in values.toDF("text").where(~is_blank(F.col("text")) & ~back.eqNullSafe(F.col("text"))).take(1):
        raise InputError(
            f"{what} has the type {kind.simpleString()}, which cannot hold '{misfit}'. Correct that value."
        )
