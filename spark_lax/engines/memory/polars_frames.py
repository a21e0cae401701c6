"""Polars DataFrames. Polars is optional, so it is imported only once a user has passed one of its frames."""

from typing import Any

from spark_lax.core.arrays import Array, combine_chunks
from spark_lax.engines.base import Engine
from spark_lax.engines.memory.arrow_frames import in_plain_type
from spark_lax.engines.memory.frames import Copied, FrameTable, NewColumns
from spark_lax.votes.columns import Column, plain_type


class PolarsTable(FrameTable):
    def __init__(self, engine: Engine, frame: Any) -> None:
        super().__init__(engine, frame, frame.columns)
        # The columns that were described so far, in types that Arrow has.
        self._exportable: dict[str, Any] = {}

    def describe(self, name: str) -> Column:
        series = self.frame.to_series(self.column_index[name])
        self._exportable[name] = _without_128_bit_integers(series)
        arrow_type = self._exportable[name].head(0).to_arrow().type
        return Column(name, plain_type(arrow_type), native=series.dtype)

    def values(self, column: Column, start: int, stop: int) -> Array:
        return in_plain_type(self._exportable[column.name][start:stop].to_arrow(), column.type)

    @staticmethod
    def build(columns: NewColumns) -> Any:
        import polars as pl

        series = {}
        for name, entry in columns.items():
            if isinstance(entry, Copied):
                source = entry.table.frame.to_series(entry.table.column_index[entry.name])
                series[name] = source.gather(entry.positions)
            else:
                series[name] = _to_polars(*entry)
        return pl.DataFrame(series)


def _without_128_bit_integers(series: Any) -> Any:
    """Arrow has no such type. They become 64-bit integers if all of them fit, and otherwise text, which is exact."""
    import polars as pl

    narrow_type = _replace_128_bit_integers(series.dtype, pl.Int64)
    if narrow_type == series.dtype:
        return series
    try:
        return series.cast(narrow_type)
    except pl.exceptions.InvalidOperationError:
        return series.cast(_replace_128_bit_integers(series.dtype, pl.String))


def _replace_128_bit_integers(dtype: Any, replacement: Any) -> Any:
    import polars as pl

    # By name, because older versions of Polars lack these types.
    if str(dtype) in ("Int128", "UInt128"):
        return replacement
    if isinstance(dtype, pl.List):
        return pl.List(_replace_128_bit_integers(dtype.inner, replacement))
    if isinstance(dtype, pl.Array):
        return pl.Array(_replace_128_bit_integers(dtype.inner, replacement), dtype.size)
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _replace_128_bit_integers(field.dtype, replacement) for field in dtype.fields})
    return dtype


def _to_polars(column: Column, values: Array) -> Any:
    import polars as pl

    series = pl.Series(combine_chunks(values))
    dtype = column.native
    if isinstance(dtype, pl.Enum):
        # Gold can bring a class that no vote has.
        categories = [*dtype.categories, *series.drop_nulls().unique().sort()]
        dtype = pl.Enum(list(dict.fromkeys(categories)))
    return series.cast(dtype) if isinstance(dtype, pl.DataType) else series
