"""Functions whose first argument is a Spark session, which may be left out."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from spark_lax.engines import is_session
from spark_lax.engines.base import Engine

Arguments = ParamSpec("Arguments")
Value_co = TypeVar("Value_co", covariant=True)


class SparkSession(Protocol):
    def createDataFrame(self, *arguments: Any, **options: Any) -> Any: ...


Session: TypeAlias = SparkSession | Engine | None


class SessionOptional(Protocol[Arguments, Value_co]):
    """The two ways to call such a function, for type checkers."""

    @overload
    def __call__(self, spark: Session, *arguments: Arguments.args, **options: Arguments.kwargs) -> Value_co: ...
    @overload
    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Value_co: ...


def session_optional(function: Callable[Concatenate[Any, Arguments], Value_co]) -> SessionOptional[Arguments, Value_co]:
    """Without a session, the function gets None in its place."""

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Value_co:
        if arguments and (arguments[0] is None or is_session(arguments[0])):
            return function(*arguments, **options)
        return function(options.pop("spark", None), *arguments, **options)

    return cast(SessionOptional[Arguments, Value_co], call)
