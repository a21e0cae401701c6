"""The tables that a command's options name."""

import json
from collections.abc import Callable, Sequence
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
from spark_lax.io.options import Named, Query, Reading, TextOptions
from spark_lax.io.output import SUMMARY, OutputFolder
from spark_lax.io.side_tables import Classes, SideTables, with_numbers
from spark_lax.io.source import CONTAINERS, TEXT_CONTAINERS, Source
from spark_lax.io.tables import USUAL_NAMES, read_table
from spark_lax.io.votes import votes_table
from spark_lax.io.writing import unguarded
from spark_lax.sharding.crossing import crossed, parts_of
from spark_lax.steps import log
from spark_lax.votes import names
from spark_lax.votes.columns import BY, TASK_NAME, TASK_PARTS, Column, find_task, split_task_names
from spark_lax.votes.text import as_text

ROLES = ("task", "worker", "label")
COUNTING = ("abstain", "min_votes", "repeats", "exclude")
KIND_OPTIONS = ("order", "label_separator", "decimal")
_TEXT_OPTIONS = ("encoding", "separator", "sheet")
_READING_OPTIONS = (
    *("format", "worker_cols", "answer_cols", "class_cols", "list_separator", "exact_labels", "day_first", "kind"),
    *("label_cols", "worker_from_file", "workflow", "where"),
)


def reading_of(arguments: Arguments) -> Reading:
    columns: dict[str, Any] = {role: arguments.get(f"{role}_col") for role in (*ROLES, "time", "group", "question")}
    return Reading(
        named=Named(**columns),
        text=TextOptions(**arguments.pick(*_TEXT_OPTIONS)),
        params=arguments.get("param", {}),
        **arguments.pick(*_READING_OPTIONS),
    )


def side_tables(engine: Engine, arguments: Arguments, table: Table, label: str | None = "label") -> SideTables:
    """For files that go with `table`. They may call the task as a wide table did."""
    task_name = table.column(label).notes.get(TASK_NAME) if label else None
    options = arguments.pick("label_col", "group_col", "exact_labels")
    return SideTables(engine, task_col=arguments.get("task_col", task_name), **options)


def output_names(arguments: Arguments) -> dict[str, Any]:
    """A plain table's columns keep the names that the user gave; the rest are task, worker and label."""
    is_plain = arguments.get("format", "csv") in CONTAINERS
    return {f"{role}_col": arguments.get(f"{role}_col", role) if is_plain else role for role in ROLES}


def renamed(votes: Table, columns: dict[str, str]) -> Table:
    """From the names that `read_votes` gives. A task that it joined from several columns gives way to those."""
    new_names = {role: columns[f"{role}_col"] for role in ROLES}
    kept = votes.names
    parts = votes.column("label").notes.get(TASK_PARTS) if "label" in votes.names else None
    if parts and len(split_task_names(new_names["task"])) > 1:
        kept = [name for name in kept if name != "task"]
        del new_names["task"]
        new_names |= parts
    displaced = {name.lower() for name in new_names.values()}
    layout = {new_names.get(name, f"source_{name}" if name.lower() in displaced else name): name for name in kept}
    return Derived(votes, layout)


def votes_of(engine: Engine, arguments: Arguments, key: str = "input", classes: Sequence[str] = ()) -> Table:
    """With the columns `task`, `worker` and `label`, and those that the options want from --tasks."""
    # A store that follows a table gives its changes as a frame.
    log.info(f"Reading {arguments[key] if isinstance(arguments[key], str) else 'the changes'}", extra={"step": "read"})
    is_input = key == "input"
    source = Query(arguments["query"]) if is_input and "query" in arguments else arguments[key]
    wanted = arguments.pick("group_col", "prior_col") if is_input else {}
    has_tasks_table = is_input and "tasks" in arguments
    if has_tasks_table and not wanted:
        uses = "--group-col or --prior-col"
        if arguments["command"] in ("aggregate", "review"):
            uses = f"--keep, --features, {uses}"
        raise InputError(f"--tasks is given, but no column of it is used. Name one with {uses}.")

    group = wanted.get("group_col")
    is_crossed = bool(arguments.pick("group_cols", "store") and parts_of(None, group))
    reading = reading_of(arguments)
    named = replace(reading.named, group=None if has_tasks_table or is_crossed else group)
    votes = votes_table(engine, source, replace(reading, named=named, classes=classes))
    if has_tasks_table:
        return with_tasks(arguments, votes, "task", "label", wanted)
    votes = crossed(votes, group)
    if prior := wanted.get("prior_col"):
        source_name = names.named(votes.names, prior, "prior_col")
        layout = {prior if name == source_name else name: name for name in votes.names}
        return with_numbers(Derived(votes, layout), prior)
    return votes


def with_tasks(arguments: Arguments, table: Table, task: str, label: str | None, wanted: dict[str, str]) -> Table:
    """With those columns from --tasks. Of a crossed group, the table may have some parts itself."""
    group = wanted.get("group_col")
    if parts := parts_of(None, group):
        lacking = [part for part in parts if not names.matching(table.names, [part])] or parts
        wanted = {setting: name for setting, name in wanted.items() if setting != "group_col"}
        # The keys only name the setting in messages, and spaces keep them distinct.
        wanted |= {"group_cols" + " " * at: part for at, part in enumerate(lacking)}
    tables = side_tables(table.engine, arguments, table, label)
    return crossed(tables.joined(table, task, arguments["tasks"], wanted), group)


def known_labels(
    arguments: Arguments, what: str, table: Table, label: str | None, known: Sequence[str] = ()
) -> Table | None:
    """Gold or truth, spelled as that column of the table is or, without one, as --positive is."""
    known_col = arguments.get(f"{what}_col")
    if what not in arguments:
        if known_col:
            raise InputError(f"--{what}-col names a column of --{what}. Give both, or neither.")
        return None
    tables = side_tables(table.engine, arguments, table, label)
    read = tables.of_questions if arguments.pick("question_col", "label_cols") else tables.known_labels
    return read(arguments[what], what, _spellings_of_classes(arguments, table, label, known), known_col)


def labels_of(engine: Engine, arguments: Arguments, uses_format: bool) -> tuple[Table, str, str | None]:
    """A table of labels, or the output folder of a run; and the names of its task and label columns."""
    log.info(f"Reading {arguments['input']}", extra={"step": "read"})
    if "where" in arguments and uses_format:
        raise InputError("--where is for votes, and INPUT should be labels. Leave it out.")
    path = arguments["input"]
    place = engine.locate_source(path)
    is_run = place.is_folder() and (place / SUMMARY).exists() and (place / "labels").exists()
    columns: dict[str, Any] = {}
    if is_run:
        path = (place / "labels").uri
        columns = (place / SUMMARY).read_json().get("settings", {})
    columns = columns or arguments.pick("task_col", "label_col")
    container = arguments.get("format") if uses_format and not is_run else None
    if container not in (None, *CONTAINERS):
        raise InputError(f"--format {container} is for votes, and INPUT should be labels. Leave it out.")

    task_col = columns.get("task_col")
    task_col = BY.join(task_col) if isinstance(task_col, list) else task_col
    label_col = columns.get("label_col")
    source = Source.of(engine, path, container)
    text_options = TextOptions(**arguments.pick(*_TEXT_OPTIONS)) if uses_format else TextOptions()
    table = read_table(source, [task_col, label_col, *USUAL_NAMES], text_options)
    task = find_task(table, task_col or names.for_role(table.names, "task", None))
    has_label = "score_col" not in arguments or names.matching(table.names, [label_col or "label"])
    label = names.for_role(table.names, "label", label_col) if has_label else None
    if source.container in TEXT_CONTAINERS:
        guarded = [*task.source_names, label] if is_run and source.container == "csv" else []
        table = _with_types(table, label, arguments.get("score_col"), list(filter(None, guarded)))
    if is_run and label:
        table = Derived(table, all_of(table), notes={label: {TASK_NAME: task.name}})
    return table, task.name, label


def output_folder(engine: Engine, arguments: Arguments) -> OutputFolder | None:
    if "output" not in arguments:
        return None
    return OutputFolder(engine, arguments["output"], arguments.get("overwrite", False))


def run_settings(engine: Engine, arguments: Arguments) -> dict[str, Any]:
    """Those of the run, if the input is its output folder."""
    place = engine.locate_source(arguments["input"])
    summary = (place / SUMMARY).read_json() if place.is_folder() and (place / SUMMARY).exists() else {}
    return {"kind": summary.get("kind"), **summary.get("settings", {})} if isinstance(summary, dict) else {}


def gates_of(arguments: Arguments) -> Gates:
    return Gates(**arguments.pick("max_rejected_share", "min_agreement", "max_gap"))


def _spellings_of_classes(
    arguments: Arguments, table: Table, label: str | None, stored: Sequence[str]
) -> Classes | None:
    if label is None:
        return lambda: [arguments["positive"]]
    if not table.column(label).is_text or arguments.get("kind", "single") not in ("single", "ordinal"):
        return None
    return lambda: {*stored, *count_spellings(table, label)}


def _with_types(table: Table, label: str | None, score: str | None, guarded: list[str]) -> Table:
    """Labels from a text file. `guarded` are the columns in which our CSV put an apostrophe before a formula."""
    for name in names.matching(table.names, [score or "score"]):
        table = with_numbers(table, name)
    converters: dict[str, Callable[[Array], Array]] = {}
    maps = [name for name in table.names if name.endswith(("probabilities", "without_gold"))] if label else []
    if maps and label:
        converters = dict.fromkeys(maps, _parse_maps)
        converters[label] = as_text
    converters |= dict.fromkeys(guarded, unguarded)
    converters = {
        name: convert for name, convert in converters.items() if not pa.types.is_list(table.column(name).type)
    }
    map_type = pa.map_(pa.string(), pa.float64())
    layout = all_of(table) | {name: Column(name, map_type if name in maps else pa.string()) for name in converters}
    return with_columns(
        table,
        layout,
        list(converters),
        lambda rows: {name: convert(rows[name]) for name, convert in converters.items()},
    )


def _parse_maps(cells: Array) -> Array:
    """From JSON text, or from the objects of a JSON file."""
    try:
        objects = [json.loads(cell) if isinstance(cell, str) else cell for cell in cells.to_pylist()]
        return maps_from(
            chances and {name: chance for name, chance in chances.items() if chance is not None} for chances in objects
        )
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError(
            'The column of probabilities holds something other than {"class": 0.5, ...}. Correct it.'
        ) from None
