"""DataFrames that remember the table that Python computes for them, so that unused columns are not made.

Spark cannot leave out a column that `mapInArrow` makes. So when some columns of a result are picked by name and
then written or collected, a plan for just those columns runs. Every other use runs the usual plan, because Spark
lets a later filter or sort refer to a column that was left out.
"""

from functools import cache
from typing import Any, NamedTuple

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from spark_lax.engines.base import Table
from spark_lax.engines.spark.frames import as_frame
from spark_lax.engines.tables import Derived

_ORIGIN = "_lax_origin"


class _Origin(NamedTuple):
    table: Table
    # The frames that this one picks its columns from.
    wider_frames: tuple[DataFrame, ...] = ()


def result_frame(table: Table) -> DataFrame:
    return _remember(as_frame(table), _Origin(table))


def computed_table(frame: DataFrame) -> Table | None:
    """The table that we made the frame from. None for any other frame, and if the user's cache has the rows."""
    origin = vars(frame).get(_ORIGIN)
    if origin is None or any(map(_is_cached, (frame, *origin.wider_frames))):
        return None
    return origin.table


def _remember(frame: DataFrame, origin: _Origin) -> DataFrame:
    frame_class: Any = type(frame)
    frame.__class__ = _result_class(frame_class)
    vars(frame)[_ORIGIN] = origin
    return frame


def _remember_picked(picked: DataFrame, frame: DataFrame, arguments: tuple[Any, ...]) -> DataFrame:
    """`picked` came from a `select` or `drop` with those arguments."""
    table, wider_frames = vars(frame)[_ORIGIN]
    names = arguments[0] if len(arguments) == 1 and isinstance(arguments[0], list) else arguments
    if picked is frame or not all(isinstance(name, str) and name in table.names for name in names):
        return picked
    columns = picked.columns
    if not columns or len(set(columns)) < len(columns) or not set(columns) <= set(table.names):
        return picked
    if any("." in name for name in names):  # Spark takes it for a field of a struct.
        return picked
    return _remember(picked, _Origin(Derived(table, {name: name for name in columns}), (*wider_frames, frame)))


def _narrowed(frame: DataFrame, usual: Any) -> Any:
    """A frame with the same rows, whose plan makes no other column; or `usual`, if nothing would be saved."""
    is_picked = bool(vars(frame)[_ORIGIN].wider_frames)
    table = computed_table(frame) if is_picked else None
    return as_frame(table) if table else usual


@cache
def _result_class(base: Any) -> Any:
    """`base` is the class of a classic DataFrame, or that of Spark Connect."""

    class ResultFrame(base):
        def select(self, *cols: Any) -> DataFrame:
            return _remember_picked(super().select(*cols), self, cols)

        def drop(self, *cols: Any) -> DataFrame:
            return _remember_picked(super().drop(*cols), self, cols)

        @property
        def write(self) -> Any:
            return _narrowed(self, super()).write

        def writeTo(self, table: str) -> Any:
            return _narrowed(self, super()).writeTo(table)

        def collect(self) -> Any:
            return _narrowed(self, super()).collect()

        def toPandas(self) -> Any:
            return _narrowed(self, super()).toPandas()

    # Some libraries tell the kinds of DataFrame apart by these.
    ResultFrame.__name__ = base.__name__
    ResultFrame.__module__ = base.__module__
    return ResultFrame


def _is_cached(frame: DataFrame) -> bool:
    """A classic session keeps a flag. Spark Connect asks the server, and serverless refuses the question."""
    try:
        return bool(frame.is_cached)
    except PySparkException:
        return False
