"""A stage's parameters, made from the keywords and the docstring of the function that it calls."""

import inspect
import os
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from pyspark.ml.param import TypeConverters

from spark_lax.api.model import Model
from spark_lax.sharding.crossing import crossed_name
from spark_lax.votes.counting import texts_in
from spark_lax.votes.spelling import text_of

# Checks a value, and gives it in a form that JSON can hold, unless it is a table or a model.
Converter = Callable[[Any], Any]


class Parameter(NamedTuple):
    # The name of the function's argument.
    argument: str
    description: str
    convert: Converter


def parameters_of(function: Callable[..., Any]) -> dict[str, Parameter]:
    """By their names in camel case. A function's `**settings` are one parameter, which is a dictionary."""
    descriptions = dict(re.findall(r"^    \**(\w+): (.*(?:\n {8}.*)*)", inspect.getdoc(function) or "", re.MULTILINE))
    parameters = {}
    for name, argument in inspect.signature(function).parameters.items():
        if argument.kind in (argument.KEYWORD_ONLY, argument.VAR_KEYWORD):
            description = " ".join(descriptions.get(name, name).split())
            camel_case = re.sub(r"_(\w)", lambda letter: letter[1].upper(), name)
            parameters[camel_case] = Parameter(name, description, _converter_for(argument))
    return parameters


def is_table(value: Any) -> bool:
    """Whether it is a Spark, pandas or Polars DataFrame, or a pyarrow Table. Their single columns are not."""
    return hasattr(value, "columns")


def _converter_for(argument: inspect.Parameter) -> Converter:
    if argument.kind == argument.VAR_KEYWORD:
        return lambda settings: {name: _plain(value) for name, value in dict(settings).items()}
    if argument.name in ("abstain", "exclude"):
        return lambda values: list(texts_in(values, argument.name))
    if argument.name == "group_col":
        return lambda names: TypeConverters.toString(crossed_name(names))
    if argument.name in ("positive", "negative"):
        return lambda value: value if isinstance(value, bool | int) else text_of(value)
    by_type: dict[type, Converter] = {
        bool: TypeConverters.toBoolean,
        int: TypeConverters.toInt,
        float: TypeConverters.toFloat,
        str: TypeConverters.toString,
    }
    for python_type, convert in by_type.items():
        if argument.annotation in (python_type, python_type | None):
            return convert
    return _plain


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float | Model) or is_table(value):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Iterable) and not isinstance(value, dict | set | bytes):
        return [_plain(item) for item in value]
    return text_of(value)
