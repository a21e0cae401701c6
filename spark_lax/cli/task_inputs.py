"""The options --tasks, --keep and --features as keywords of `aggregate`."""

from collections.abc import Sequence
from typing import Any

from spark_lax.cli.arguments import Arguments
from spark_lax.engines.base import Engine, Table
from spark_lax.io.side_tables import SideTables
from spark_lax.votes.names import matching, named


def uses_tasks(arguments: Arguments) -> bool:
    """Whether `aggregate` itself gets the table of tasks. A group or a prior is joined to the votes beforehand."""
    return "tasks" in arguments and bool(arguments.pick("keep", "features") or arguments["command"] == "plan")


def for_reading_votes(arguments: Arguments) -> Arguments:
    if not uses_tasks(arguments) or arguments.pick("group_col", "prior_col"):
        return arguments
    return Arguments({name: value for name, value in arguments.items() if name != "tasks"})


def task_keywords(engine: Engine, arguments: Arguments, votes: Table | None) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    source = votes
    if uses_tasks(arguments):
        source = keywords["tasks"] = read_side_table(engine, arguments, "tasks", arguments.get("keep", ()))
    for option, names in arguments.pick("keep", "features").items():
        keywords[option] = names if source is None else _with_runs_spelled_out(names, source.names, option)
    return keywords


def read_side_table(engine: Engine, arguments: Arguments, option: str, expected: Sequence[str] = ()) -> Table:
    return SideTables(engine, task_col=arguments.get("task_col")).read(arguments[option], expected)[0]


def _with_runs_spelled_out(given: Sequence[str], columns: list[str], option: str) -> list[str]:
    """FIRST..LAST stands for those columns and all between them."""
    names = []
    for name in given:
        first, is_run, last = name.partition("..")
        if not is_run or matching(columns, [name]):
            names.append(name)
            continue
        start, end = sorted(columns.index(named(columns, limit, option)) for limit in (first, last))
        names += columns[start : end + 1]
    return names
