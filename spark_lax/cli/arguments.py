"""Flags and the TOML config, merged into one set of values. A flag wins."""

import argparse
import difflib
import inspect
import tomllib
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, NoReturn

from spark_lax.cli.options import COMMANDS, OPTIONS, Option
from spark_lax.errors import InputError
from spark_lax.version import __version__

# A table in the config only groups keys, except this one, which holds Spark properties.
_SPARK = "spark"
_TABLES = ("gates", "fairness", "settings")


class Arguments(dict[str, Any]):
    """Only the options that were given."""

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: self[name] for name in names if name in self}

    def keywords_of(self, function: Callable[..., Any], but: Collection[str] = ()) -> dict[str, Any]:
        """Those that are keywords of the function. `but` names the ones that the command has to work on first."""
        parameters = inspect.signature(function).parameters.values()
        keywords = [parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY]
        return self.pick(*(name for name in keywords if name not in but))

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self:
                shown = "INPUT" if name == "input" else "--" + name.replace("_", "-")
                raise InputError(f"{self['command']} needs {shown}. Give it on the command line or in the config.")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


def parse(argv: Sequence[str]) -> Arguments:
    given = {name: value for name, value in vars(_parser().parse_args(argv)).items() if value is not None}
    config = _config(given.pop("config"), given["command"]) if "config" in given else {}
    arguments = Arguments(config | given)
    if "param" in given:
        arguments["param"] = config.get("param", {}) | dict(given["param"])
    _settle_query(arguments, given)
    if "group_cols" in arguments and "group_col" not in given:
        arguments["group_col"] = " × ".join(arguments["group_cols"])
    return arguments


def _settle_query(arguments: Arguments, flags: dict[str, Any]) -> None:
    """A query takes the place of INPUT. If the config has one and the flags the other, the flags win."""
    if "query" not in arguments:
        return
    if "input" in flags and "query" not in flags:
        del arguments["query"]
        return
    if "input" in arguments and ("input" in flags) == ("query" in flags):
        raise InputError("--query takes the place of INPUT. Give only one; to read some rows of INPUT, use --where.")
    arguments["input"] = "the query"


def _name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.isidentifier():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="spark-lax", description="Turn noisy votes into one trustworthy label per task.")
    parser.add_argument("--version", action="version", version=f"spark-lax {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command, description in COMMANDS.items():
        # An abbreviation that works today could stop working when an option is added.
        each = commands.add_parser(command, help=description, description=description, allow_abbrev=False)
        for option in _options_of(command).values():
            if option.name == "input":
                each.add_argument("input", nargs="?", metavar="INPUT", help=option.help)
            elif option.kind is dict:
                each.add_argument(
                    option.flag, type=_name_and_value, action="append", metavar="NAME=VALUE", help=option.help
                )
            elif option.kind is bool:
                each.add_argument(option.flag, action=argparse.BooleanOptionalAction, help=option.help)
            else:
                kind = _comma_separated if option.kind is list else option.kind
                metavar = {str: "TEXT", int: "N", float: "X", list: "A,B"}[option.kind]
                each.add_argument(option.flag, type=kind, metavar=metavar, help=option.help)
        each.add_argument("--config", metavar="FILE.toml", help="any of these options, with underscores")
    return parser


def _options_of(command: str) -> dict[str, Option]:
    return {option.name: option for option in OPTIONS if command in option.commands.split()}


def _comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _config(path: str, command: str) -> dict[str, Any]:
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
    known, values = {option.name: option for option in OPTIONS}, {}
    for key, value in entries.items():
        if key not in known:
            close = difflib.get_close_matches(key.lower().replace("-", "_"), [*known, *_TABLES, _SPARK], 1)
            remedy = f"Did you mean '{close[0]}'?" if close else f"See spark-lax {command} --help."
            raise InputError(f"The config '{path}' has the unknown key '{key}'. {remedy}")
        values[key] = _checked(known[key], value, path)
    return {key: value for key, value in values.items() if key in _options_of(command)} | {_SPARK: _dotted(properties)}


def _checked(option: Option, value: Any, path: str) -> Any:
    if option.kind is str and isinstance(value, int | float | date):
        return str(value).lower() if isinstance(value, bool) else str(value)
    if option.kind is list and isinstance(value, str):
        return _comma_separated(value)
    if option.kind is list and isinstance(value, list):
        return [str(each) for each in value]
    if option.kind is dict and isinstance(value, dict):
        return {name: _checked(replace(option, kind=str), entry, path) for name, entry in value.items()}
    if option.name == "task_col" and isinstance(value, list):
        return " × ".join(map(str, value))
    if option.kind is float and type(value) is int:
        return float(value)
    if type(value) is option.kind:
        return value
    wanted = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false", list: "a list"}
    wanted[dict] = 'a table, such as { day = "2026-01-05" }'
    raise InputError(f"In '{path}', {option.name} is {value!r}. Give {wanted[option.kind]}.")


def _dotted(table: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """TOML reads an unquoted spark.a.b as nested tables."""
    flat: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= _dotted(value, f"{prefix}{key}.")
        else:
            name = prefix + key
            flat[name if name.startswith("spark.") else f"spark.{name}"] = (
                str(value).lower() if isinstance(value, bool) else str(value)
            )
    return flat
