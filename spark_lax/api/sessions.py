"""Functions whose first argument is a Spark session, which may be left out."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from spark_lax.engines import is_session

Value = TypeVar("Value")


def session_optional(function: Callable[..., Value]) -> Callable[..., Value]:
    """Without a session, the function gets None in its place."""

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Value:
        if arguments and (arguments[0] is None or is_session(arguments[0])):
            return function(*arguments, **options)
        return function(options.pop("spark", None), *arguments, **options)

    return call
