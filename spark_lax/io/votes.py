"""From what a platform or a spreadsheet gave, to one row per vote."""

from dataclasses import replace
from typing import Any

from spark_lax.engines.base import Engine, Table
from spark_lax.engines.tables import Derived
from spark_lax.errors import ArgumentWarning, InputError, InputWarning, SparkLaxWarning
from spark_lax.io.exports.platforms import EXPORTS, FILE_COLUMN
from spark_lax.io.exports.shape import export_shapes
from spark_lax.io.exports.zooniverse import with_workflow
from spark_lax.io.layouts.advice import advise_layout
from spark_lax.io.layouts.counts import counts_shape
from spark_lax.io.layouts.lists import lists_shape
from spark_lax.io.layouts.long import long_shape
from spark_lax.io.layouts.shape import Shape
from spark_lax.io.layouts.survey import survey_shape
from spark_lax.io.layouts.wide import wide_shape
from spark_lax.io.opening import OpenSource, is_path, open_source
from spark_lax.io.options import COUNTS, FORMATS, LISTS, SURVEY, WIDE, Query, Reading
from spark_lax.io.side_tables import with_key_column
from spark_lax.io.tidying import tidy_votes
from spark_lax.sharding.melting import asked
from spark_lax.sharding.repeat_causes import SOURCE_TASK
from spark_lax.steps import announce, log
from spark_lax.votes import names
from spark_lax.votes.columns import (
    FROM_TEXT,
    GOLD_COL,
    LEFT_OUT_COL,
    NOTES,
    QUESTION_NAME,
    SOURCE,
    TASK_NAME,
    TASK_PARTS,
    WARNINGS,
    find_task,
    split_task_names,
)
from spark_lax.wording import input_name, listed, option

__all__ = ["Reading", "votes_table"]

KIND_NAMES = ("single", "multi", "ordinal", "numeric", "spans", "boxes", "text", "path", "pairwise")
# The options that only one format uses.
_FORMAT_OF_OPTION = {
    "worker_cols": WIDE,
    "answer_cols": SURVEY,
    "class_cols": COUNTS,
    "list_separator": LISTS,
    "workflow": "zooniverse",
}


def votes_table(engine: Engine, path_or_frame: Any, reading: Reading) -> Table:
    """The columns `task`, `worker` and `label`, and the source's others. The label's notes say what was inferred."""
    _check(reading)
    source = open_source(engine, path_or_frame, reading)
    reading = replace(reading, format=source.format)
    warnings = _unused_options(reading, path_or_frame)
    if source.has_file_column:
        reading = replace(reading, named=replace(reading.named, worker=FILE_COLUMN))
    if reading.format == "zooniverse":
        marked, version_warnings = with_workflow(source.table, reading.workflow)
        source = replace(source, table=marked, warnings=[*source.warnings, *version_warnings])
    warnings += map(InputWarning, source.warnings)
    if reading.kind == "pairwise" and reading.format not in EXPORTS:
        announce(warnings)
        return source.table

    source, reading = _with_one_task_column(source, reading)
    shapes = _shapes(source, reading)
    inferred = list(dict.fromkeys([*source.notes, *(note for shape in shapes for note in shape.notes)]))
    if source.has_file_column and not shapes[0].notes:
        inferred.append(f"Matched the files on '{_source_task(shapes[0], source) or 'task'}'.")
    for note in inferred:
        log.info(note)
    warnings += (InputWarning(warning) for shape in shapes for warning in shape.warnings)

    tidied = [tidy_votes(shape, source, reading) for shape in shapes]
    tables = [table for table, _ in tidied]
    votes = _stack_questions(dict(zip(reading.label_cols, tables, strict=True))) if reading.label_cols else tables[0]
    notes = {
        NOTES: [*(note for _, spelling_notes in tidied for note in spelling_notes), *inferred],
        WARNINGS: announce(warnings),
        FROM_TEXT: source.is_text and not reading.exact_labels,
        SOURCE_TASK: _source_task(shapes[0], source),
        TASK_NAME: shapes[0].task_name,
        TASK_PARTS: _task_parts(shapes[0], reading),
        QUESTION_NAME: reading.named.question,
        SOURCE: input_name(path_or_frame) if is_path(path_or_frame) else None,
    }
    layout = _as_the_user_spells(votes, reading)
    return Derived(votes, layout, notes={"label": {key: value for key, value in notes.items() if value}})


def _check(reading: Reading) -> None:
    if reading.format is not None and reading.format not in FORMATS:
        raise InputError(f"There is no format {reading.format!r}. Choose one of: {listed(FORMATS)}.")
    if reading.kind not in KIND_NAMES:
        raise InputError(f"There is no kind {reading.kind!r}. Choose one of: {listed(KIND_NAMES)}.")
    has_one_question = reading.named.label or reading.format in (WIDE, SURVEY, COUNTS)
    if reading.label_cols and (has_one_question or reading.named.question):
        raise InputError(
            "label_cols makes a question of each column. Leave out label_col and question_col, and a wide format."
        )


def _unused_options(reading: Reading, path_or_frame: Any) -> list[SparkLaxWarning]:
    warnings: list[SparkLaxWarning] = []
    for setting, format in _FORMAT_OF_OPTION.items():
        if getattr(reading, setting) and reading.format != format:
            message = f"{option(setting)} is only for the format {format}, and has no effect here."
            if setting == "worker_cols" and reading.format == SURVEY:
                message += f" Pick a survey's questions with {option('answer_cols')}."
            warnings.append(ArgumentWarning(message))
    if reading.worker_from_file and (reading.named.worker or not is_path(path_or_frame)):
        warnings.append(
            ArgumentWarning(f"{option('worker_from_file')} has no effect on a frame, or beside {option('worker_col')}.")
        )
    if reading.params and not reading.where and not isinstance(path_or_frame, Query):
        warnings.append(ArgumentWarning("params= (--param) has no effect without --where or --query."))
    if reading.format == WIDE and reading.named.worker:
        warnings.append(ArgumentWarning(f"A wide table has no {option('worker_col')}. Use {option('worker_cols')}."))
    return warnings


def _with_one_task_column(source: OpenSource, reading: Reading) -> tuple[OpenSource, Reading]:
    """If the user named several columns as the task, adds one that joins them, and names that instead."""
    task = reading.named.task
    if not task or len(split_task_names(task)) == 1 or names.matching(source.table.names, [task]):
        return source, reading
    key = find_task(source.table, task)
    named = replace(reading.named, task=key.name, task_parts=key.source_names)
    return replace(source, table=with_key_column(source.table, key, key.name)), replace(reading, named=named)


def _task_parts(shape: Shape, reading: Reading) -> dict[str, str]:
    """A part that is itself called `task` has had to give way."""
    return {ours: name for ours, name in shape.layout.items() if name in reading.named.task_parts}


def _shapes(source: OpenSource, reading: Reading) -> list[Shape]:
    """One for each question."""
    labels: list[str | None] = [*reading.label_cols] or [reading.named.label]
    if reading.format in EXPORTS:
        return export_shapes(source.table, reading, labels, source.files)
    return [_layout_shape(source, replace(reading, named=replace(reading.named, label=label))) for label in labels]


def _layout_shape(source: OpenSource, reading: Reading) -> Shape:
    table = source.table
    if reading.format == WIDE:
        return wide_shape(table, reading, source.has_column_order)
    if reading.format == SURVEY:
        return survey_shape(table, reading)
    if reading.format == COUNTS:
        return counts_shape(table, reading)
    if reading.format == LISTS:
        return lists_shape(table, reading)

    try:
        return long_shape(table, reading.named)
    except InputError as error:
        advice = advise_layout(table, reading, source.has_column_order, source.files)
        raise InputError(f"{error}{advice}") from None


def _source_task(shape: Shape, source: OpenSource) -> str | None:
    """None if the reader made the column of tasks."""
    task = shape.roles["task"]
    return task if task in source.table.names else None


def _stack_questions(tables: dict[str, Table]) -> Table:
    """Without the columns that are another question's label."""
    shared = set.intersection(*(set(table.names) for table in tables.values())) | {GOLD_COL, LEFT_OUT_COL}
    return asked(
        {
            question: Derived(table, {name: name for name in table.names if name in shared})
            for question, table in tables.items()
        }
    )


def _as_the_user_spells(votes: Table, reading: Reading) -> dict[str, str]:
    """The layout in which the group and the question have exactly the names that the user gave."""
    spellings = {}
    for setting, name in (("group_col", reading.named.group), ("question_col", reading.named.question)):
        if name is not None:
            spellings[names.named(votes.names, name, setting)] = name
    return {spellings.get(name, name): name for name in votes.names}
