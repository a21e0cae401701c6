"""The tables that a command's options name."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from spark_lax.cli.arguments import Arguments
from spark_lax.core.arrays import Array
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.memory.dict_column import maps_from
from spark_lax.engines.tables import Derived, all_of, with_columns
from spark_lax.errors import InputError
from spark_lax.gates import Gates
from spark_lax.io.classes import count_spellings
from spark_lax.io.options import Named, Reading, TextOptions
from spark_lax.io.output import SUMMARY, OutputFolder
from spark_lax.io.side_tables import SideTables, with_numbers
from spark_lax.io.source import CONTAINERS, TEXT_CONTAINERS, Source
from spark_lax.io.tables import USUAL_NAMES, read_table
from spark_lax.io.votes import votes_table
from spark_lax.io.writing import unguarded
from spark_lax.sharding.crossing import crossed, parts_of
from spark_lax.steps import log
from spark_lax.votes import names
from spark_lax.votes.columns import TASK_NAME, Column
from spark_lax.votes.text import as_text

ROLES = ("task", "worker", "label")
COUNTING = ("abstain", "min_votes", "repeats", "exclude")
KIND_OPTIONS = ("order", "label_separator", "decimal")
_TEXT_OPTIONS = ("encoding", "separator", "sheet")


def reading_of(arguments: Arguments) -> Reading:
    named = Named(*(arguments.get(f"{role}_col") for role in (*ROLES, "time", "group", "question")))
    text = TextOptions(**arguments.pick(*_TEXT_OPTIONS))
    passed = (
        "format",
        "worker_cols",
        "answer_cols",
        "class_cols",
        "list_separator",
        "exact_labels",
        "day_first",
        "kind",
        "label_cols",
        "worker_from_file",
        "workflow",
    )
    return Reading(named=named, text=text, **arguments.pick(*passed))


def side_tables(engine: Engine, arguments: Arguments, table: Table, label: str | None = "label") -> SideTables:
    """For files that go with `table`. They may call the task as a wide table did."""
    own_name = table.column(label).notes.get(TASK_NAME) if label else None
    return SideTables(engine, arguments.get("task_col", own_name), **arguments.pick("label_col", "exact_labels"))


def output_names(arguments: Arguments) -> dict[str, Any]:
    """A plain table's columns keep the names that the user gave; the rest are task, worker and label."""
    is_plain = arguments.get("format", "csv") in CONTAINERS
    return {f"{role}_col": arguments.get(f"{role}_col", role) if is_plain else role for role in ROLES}


def renamed(votes: Table, columns: dict[str, str]) -> Table:
    """From the names that `read_votes` gives."""
    new = {role: columns[f"{role}_col"] for role in ROLES}
    displaced = {name.lower() for name in new.values()}
    return Derived(
        votes, {new.get(name, f"source_{name}" if name.lower() in displaced else name): name for name in votes.names}
    )


def votes_of(engine: Engine, arguments: Arguments, key: str = "input", classes: Sequence[str] = ()) -> Table:
    """With the columns `task`, `worker` and `label`, and those that the options want from --tasks."""
    log.info(f"Reading {arguments[key]}", extra={"step": "read"})
    wanted = arguments.pick("group_col", "prior_col") if key == "input" else {}
    is_joined = key == "input" and "tasks" in arguments
    if is_joined and not wanted:
        raise InputError("--tasks is given, but no column of it is used. Name one with --group-col or --prior-col.")
    reading = reading_of(arguments)
    group = wanted.get("group_col")
    parts = parts_of(None, group) if "group_cols" in arguments or "store" in arguments else []
    named = replace(reading.named, group=None if is_joined or parts else group)
    votes = votes_table(engine, arguments[key], replace(reading, named=named, classes=classes))
    if is_joined:
        return with_tasks(arguments, votes, "task", "label", wanted)
    votes = crossed(votes, group)
    if name := wanted.get("prior_col"):
        found = names.named(votes.names, name, "prior_col")
        return with_numbers(Derived(votes, {name if each == found else each: each for each in votes.names}), name)
    return votes


def with_tasks(arguments: Arguments, table: Table, task: str, label: str | None, wanted: dict[str, str]) -> Table:
    """With those columns from --tasks. Of a crossed group, the table may have some parts itself."""
    group = wanted.get("group_col")
    if parts := parts_of(None, group):
        lacking = [part for part in parts if not names.matching(table.names, [part])] or parts
        wanted = {name: wanted[name] for name in wanted if name != "group_col"} | {
            "group_cols" + " " * at: part for at, part in enumerate(lacking)
        }
    return crossed(
        side_tables(table.engine, arguments, table, label).joined(table, task, arguments["tasks"], wanted), group
    )


def known_labels(
    arguments: Arguments, what: str, table: Table, label: str | None, known: Sequence[str] = ()
) -> Table | None:
    """Gold or truth, spelled as that column of the table is or, without one, as --positive is."""
    if what not in arguments:
        return None
    classes: Callable[[], Collection[str]] | None = None
    if label is None:
        classes = [arguments["positive"]].copy
    elif table.column(label).is_text and arguments.get("kind") not in ("multi", "numeric"):
        classes = lambda: {*known, *count_spellings(table, label)}  # noqa: E731
    if arguments.pick("question_col", "label_cols"):
        return side_tables(table.engine, arguments, table, label).of_questions(arguments[what], what, classes)
    return side_tables(table.engine, arguments, table, label).known_labels(arguments[what], what, classes)


def labels_of(engine: Engine, arguments: Arguments, uses_format: bool) -> tuple[Table, str, str | None]:
    """A table of labels, or the output folder of a run; and the names of its task and label columns."""
    log.info(f"Reading {arguments['input']}", extra={"step": "read"})
    path, place = arguments["input"], engine.locate_source(arguments["input"])
    given: dict[str, Any] = {}
    if is_ours := place.is_folder() and (place / SUMMARY).exists() and (place / "labels").exists():
        path, given = (place / "labels").uri, (place / SUMMARY).read_json().get("settings", {})
    given = given or arguments.pick("task_col", "label_col")
    container = arguments.get("format") if uses_format and not is_ours else None
    if container not in (None, *CONTAINERS):
        raise InputError(f"--format {container} is for votes, and INPUT should be labels. Leave it out.")
    source, expected = Source.of(engine, path, container), [given.get("task_col"), given.get("label_col"), *USUAL_NAMES]
    table = read_table(source, expected, TextOptions(**arguments.pick(*_TEXT_OPTIONS) if uses_format else {}))
    task = names.for_role(table.names, "task", given.get("task_col"))
    has_label = "score_col" not in arguments or names.matching(table.names, [given.get("label_col", "label")])
    label = names.for_role(table.names, "label", given.get("label_col")) if has_label else None
    if source.container in TEXT_CONTAINERS:
        table = _typed(table, task, label, arguments.get("score_col"), is_ours and source.container == "csv")
    if is_ours and label:
        table = Derived(table, all_of(table), notes={label: {TASK_NAME: task}})
    return table, task, label


def output_folder(engine: Engine, arguments: Arguments) -> OutputFolder | None:
    return (
        OutputFolder(engine, arguments["output"], arguments.get("overwrite", False)) if "output" in arguments else None
    )


def run_settings(engine: Engine, arguments: Arguments) -> dict[str, Any]:
    """Those of the run, if the input is its output folder."""
    place = engine.locate_source(arguments["input"])
    summary = (place / SUMMARY).read_json() if place.is_folder() and (place / SUMMARY).exists() else {}
    return {"kind": summary.get("kind"), **summary.get("settings", {})} if isinstance(summary, dict) else {}


def gates_of(arguments: Arguments) -> Gates:
    return Gates(**arguments.pick("max_rejected_share", "min_agreement", "max_gap"))


def _typed(table: Table, task: str, label: str | None, score: str | None, is_our_csv: bool) -> Table:
    for name in names.matching(table.names, [score or "score"]):
        table = with_numbers(table, name)
    maps = [name for name in table.names if name.endswith(("probabilities", "without_gold")) and label]
    makers: dict[str, Callable[[Array], Array]] = dict.fromkeys(maps, _maps) | (
        {label: as_text} if maps and label else {}
    )
    makers |= dict.fromkeys(filter(None, [task, label]), unguarded) if is_our_csv else {}
    makers = {name: make for name, make in makers.items() if not pa.types.is_list(table.column(name).type)}
    made = {name: Column(name, pa.map_(pa.string(), pa.float64()) if name in maps else pa.string()) for name in makers}
    return with_columns(
        table, all_of(table) | made, list(made), lambda rows: {name: make(rows[name]) for name, make in makers.items()}
    )


def _maps(cells: Array) -> Array:
    """From JSON text, or from the objects of a JSON file."""
    try:
        objects = [json.loads(cell) if isinstance(cell, str) else cell for cell in cells.to_pylist()]
        return maps_from(
            each and {name: chance for name, chance in each.items() if chance is not None} for each in objects
        )
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError(
            'The column of probabilities holds something other than {"class": 0.5, ...}. Correct it.'
        ) from None
