"""The kinds of table that the public functions take, for type checkers. No library is imported to name its frame."""

from typing import Any, Protocol, TypeAlias, TypeVar

from spark_lax.engines.base import Table


class PandasFrame(Protocol):
    def to_records(self, *arguments: Any, **options: Any) -> Any: ...


class SparkFrame(Protocol):
    def toLocalIterator(self, *arguments: Any, **options: Any) -> Any: ...


class PolarsFrame(Protocol):
    def hash_rows(self, *arguments: Any, **options: Any) -> Any: ...


class ArrowTable(Protocol):
    def combine_chunks(self, *arguments: Any, **options: Any) -> Any: ...


class ArrowStream(Protocol):
    """Any table that can be read as Arrow, such as a DuckDB relation. Its results are pyarrow Tables."""

    def __arrow_c_stream__(self, *arguments: Any, **options: Any) -> Any: ...


# A frame whose results are frames of the same class.
Frame = TypeVar("Frame", bound=PandasFrame | SparkFrame | PolarsFrame | ArrowTable)
AnyTable: TypeAlias = PandasFrame | SparkFrame | PolarsFrame | ArrowTable | ArrowStream | Table
