"""Which library a user's frame belongs to."""

from typing import Any

from spark_lax.engines.base import Engine
from spark_lax.engines.memory.arrow_frames import ArrowTable, read_stream
from spark_lax.engines.memory.frames import FrameTable
from spark_lax.engines.memory.pandas_frames import PandasTable
from spark_lax.engines.memory.polars_frames import PolarsTable
from spark_lax.errors import InputError

# By package and class name, so that a library which the user does not have is never imported.
_TABLE_TYPES: dict[tuple[str, str], type[FrameTable]] = {
    ("pandas", "DataFrame"): PandasTable,
    ("polars", "DataFrame"): PolarsTable,
    ("pyarrow", "Table"): ArrowTable,
    ("pyarrow", "RecordBatch"): ArrowTable,
}


def kind_of(frame: Any, name: str) -> type[FrameTable]:
    """The class that reads this frame and builds its results. No row is read. `name` is the frame's argument."""
    classes = _classes_of(frame)
    for library_class, table_type in _TABLE_TYPES.items():
        if library_class in classes:
            return table_type
    if ("polars", "LazyFrame") in classes:
        raise InputError(f"{name} is a Polars LazyFrame. Call collect() on it first.")
    # Spark's frames offer an Arrow stream too, but reading it would bring all their rows to the driver.
    if hasattr(type(frame), "mapInArrow"):
        raise InputError(
            f"{name} is a Spark DataFrame, and the first table is not. Call toPandas() on it, or give all in Spark."
        )
    if ("pyspark", "DataFrame") in classes:
        raise InputError(f"{name} is a pandas-on-Spark DataFrame. Call to_spark() on it first.")
    if hasattr(type(frame), "__arrow_c_stream__"):
        return ArrowTable
    raise InputError(
        f"{name} is a {type(frame).__name__}, not a Spark, pandas or Polars DataFrame or an Arrow table. "
        "Read votes with spark_lax.read_votes, and any other table with your own library, such as pandas.read_csv."
    )


def open_frame(engine: Engine, frame: Any, name: str) -> FrameTable:
    """Wraps a user's frame. An Arrow stream is read to its end here, so call this once for each argument."""
    table_type = kind_of(frame, name)
    if not _classes_of(frame) & _TABLE_TYPES.keys():
        frame = read_stream(frame, name)
    return table_type(engine, frame)  # type: ignore[call-arg]


def _classes_of(frame: Any) -> set[tuple[str, str]]:
    return {(base.__module__.partition(".")[0], base.__name__) for base in type(frame).__mro__}
