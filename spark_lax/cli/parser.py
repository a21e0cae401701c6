"""From the command line and its config file to the options that were given. A flag wins over its key."""

import argparse
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from spark_lax.cli.arguments import Arguments
from spark_lax.cli.commands import COMMANDS, JOBS
from spark_lax.cli.config import comma_separated, read_config
from spark_lax.cli.option import Option
from spark_lax.cli.options import GROUPS
from spark_lax.errors import InputError
from spark_lax.version import __version__
from spark_lax.votes.columns import BY

_METAVARS = {str: "TEXT", int: "N", float: "X", list: "A,B", dict: "NAME=VALUE"}
_SHORT_FLAGS = {"output": ["-o"]}
_Formatter = partial(argparse.RawDescriptionHelpFormatter, max_help_position=30)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


def parse(argv: Sequence[str]) -> Arguments:
    parser, _ = _parsers()
    flags = {name: value for name, value in vars(parser.parse_args(argv)).items() if value is not None}
    config = read_config(flags.pop("config"), flags["command"]) if "config" in flags else {}
    arguments = Arguments(config | flags)
    if "param" in flags:
        arguments["param"] = config.get("param", {}) | dict(flags["param"])
    if "group_cols" in arguments and "group_col" not in flags:
        arguments["group_col"] = BY.join(arguments["group_cols"])
    _settle_query(arguments, flags)
    return arguments


def help_of(command: str | None) -> str:
    """What `--help` prints for a command, or for none."""
    parser, by_command = _parsers()
    return (by_command[command] if command else parser).format_help()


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


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = _Parser(
        prog="spark-lax", usage="spark-lax COMMAND [options]", description=_overview(), formatter_class=_Formatter
    )
    parser.add_argument("--version", action="version", version=f"spark-lax {__version__}")
    # The overview lists the commands by job, so argparse's own list is left out.
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", help=argparse.SUPPRESS)
    return parser, {name: _add_command(subparsers, name) for name in COMMANDS}


def _overview() -> str:
    lines = ["Turn noisy votes into one trustworthy label per task.", "", "examples:"]
    lines += ["  spark-lax demo", "  spark-lax aggregate votes.csv -o out", "  spark-lax aggregate --help"]
    for job, commands in JOBS.items():
        lines += ["", f"{job}:", *(f"  {name:<11}{command.summary}" for name, command in commands.items())]
    return "\n".join(lines)


def _add_command(subparsers: Any, name: str) -> argparse.ArgumentParser:
    command = COMMANDS[name]
    examples = [f"  spark-lax {name} {example}" for example in command.examples]
    parser: argparse.ArgumentParser = subparsers.add_parser(
        name,
        prog=f"spark-lax {name}",
        usage=f"spark-lax {name} {'INPUT ' if 'input' in command.required else ''}[options]",
        description="\n".join([command.summary, "", "examples:", *examples]),
        formatter_class=_Formatter,
        add_help=False,
        # An abbreviation that works today could stop working when an option is added.
        allow_abbrev=False,
    )
    for title, options in GROUPS.items():
        group = parser.add_argument_group(title)
        for option in options:
            if option.is_for(name):
                _add_option(group, option)
    group.add_argument("--config", metavar="FILE.toml", help="any of these options, with underscores")
    group.add_argument("-h", "--help", action="help", help="show this help")
    return parser


def _add_option(group: Any, option: Option) -> None:
    help = option.help.replace("%", "%%")
    flags = [*_SHORT_FLAGS.get(option.name, []), option.flag]
    metavar = option.metavar or _METAVARS.get(option.type)
    if option.name == "input":
        group.add_argument("input", nargs="?", metavar="INPUT", help=help)
    elif option.type is bool:
        group.add_argument(*flags, action=argparse.BooleanOptionalAction, help=help)
    elif option.type is dict:
        group.add_argument(*flags, type=_name_and_value, action="append", metavar=metavar, help=help)
    else:
        convert = comma_separated if option.type is list else option.type
        group.add_argument(*flags, type=convert, metavar=metavar, help=help)


def _name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.isidentifier():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value
