"""The TOML config file, whose keys are the options with underscores."""

import difflib
import tomllib
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from spark_lax.cli.option import Option
from spark_lax.cli.options import OPTIONS, options_of
from spark_lax.errors import InputError
from spark_lax.votes.columns import BY

# This table holds Spark properties. The others only group keys.
_SPARK = "spark"
_TABLES = ("gates", "fairness", "settings")
_WANTED = {
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: 'a table, such as { day = "2026-01-05" }',
}


def read_config(path: str, command: str) -> dict[str, Any]:
    """Keys of other commands are passed over, so that one file can serve `update` and `cleanup`."""
    try:
        entries = tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the config '{path}' ({error}). Give a TOML file in UTF-8.") from None
    properties = entries.pop(_SPARK, {})
    if not isinstance(properties, dict):
        raise InputError(f"In '{path}', {_SPARK} must be a table of Spark properties. Write [{_SPARK}] above them.")
    for table in _TABLES:
        if isinstance(entries.get(table), dict):
            entries |= entries.pop(table)

    command_options = options_of(command)
    values = {}
    for key, value in entries.items():
        # A name can mean one thing to this command and another to others.
        meanings = [option for option in OPTIONS if option.name == key]
        if not meanings:
            names = [*(option.name for option in OPTIONS), *_TABLES, _SPARK]
            close = difflib.get_close_matches(key.lower().replace("-", "_"), names, 1)
            remedy = f"Did you mean '{close[0]}'?" if close else f"See spark-lax {command} --help."
            raise InputError(f"The config '{path}' has the unknown key '{key}'. {remedy}")
        # A number of batches is for cleanup, and a list of columns for the others.
        if key == "keep" and isinstance(value, list if command == "cleanup" else int):
            continue
        if key in command_options:
            values[key] = _converted(command_options[key], value, path)
        elif len(meanings) == 1:
            # Only checked, so that a mistake shows before the night on which the other command runs.
            _converted(meanings[0], value, path)
    return values | {_SPARK: _spark_properties(properties)}


def comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _converted(option: Option, value: Any, path: str) -> Any:
    """The value that the same option has when it is given as a flag."""
    if option.type is str and isinstance(value, int | float | date):
        return _text_of(value)
    if option.type is list and isinstance(value, str):
        return comma_separated(value)
    if option.type is list and isinstance(value, list):
        return [str(item) for item in value]
    if option.type is dict and isinstance(value, dict):
        return {name: _converted(replace(option, type=str), entry, path) for name, entry in value.items()}
    if option.name == "task_col" and isinstance(value, list):
        return BY.join(map(str, value))
    if option.type is float and type(value) is int:
        return float(value)
    if type(value) is option.type:
        return value
    raise InputError(f"In '{path}', {option.name} is {value!r}. Give {_WANTED[option.type]}.")


def _spark_properties(table: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """TOML reads an unquoted spark.a.b as nested tables."""
    properties: dict[str, str] = {}
    for key, value in table.items():
        name = prefix + key
        if isinstance(value, dict):
            properties |= _spark_properties(value, f"{name}.")
        else:
            properties[name if name.startswith("spark.") else f"spark.{name}"] = _text_of(value)
    return properties


def _text_of(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
