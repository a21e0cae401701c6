"""A platform's export, reduced to which column plays which role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from spark_lax.engines.base import Table
from spark_lax.engines.sampling import sample_table
from spark_lax.engines.tables import all_of, with_columns
from spark_lax.errors import InputError
from spark_lax.io.exports import items
from spark_lax.io.exports.answers import GOLD, LABEL, LEFT_OUT, TASK, AnswerReader
from spark_lax.io.exports.forms import Form, with_questions
from spark_lax.io.exports.nested import DATA, MARKS, QUESTION
from spark_lax.io.exports.open_answers import OPEN_KINDS, read_open_answer
from spark_lax.io.exports.platforms import EXPORTS, FILE_COLUMN, Export, columns_like
from spark_lax.io.exports.rectangles import IMAGE_HEIGHT, IMAGE_WIDTH
from spark_lax.io.layouts.picking import quoted, spelled_option
from spark_lax.io.layouts.shape import Shape, time_column
from spark_lax.io.marks import marks_error
from spark_lax.io.options import Reading
from spark_lax.votes import names
from spark_lax.votes.columns import GOLD_COL, LEFT_OUT_COL, Column
from spark_lax.wording import listed, option

# What tells a column of such answers from the other columns of a flat export.
_SIGN_OF_KIND = {"spans": r'"start(_offset|Offset)?":', "boxes": r'"width":', "path": r'"taxonomy":'}
_MOST_PROJECTS = 200
_LOCAL_FILE = r"^/data/local-files/|^(https?|s3|gs|azure-blob)://"


@dataclass(frozen=True)
class _Tasks:
    """The columns that make the task, in a table that may have gained one for that."""

    table: Table
    columns: list[str]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def export_shapes(table: Table, reading: Reading, wanted_labels: Sequence[str | None], files: int) -> list[Shape]:
    """One for each wanted label, of which None stands for the only one that there is."""
    export = EXPORTS[str(reading.format)]
    form = with_questions(table, *export.form) if export.form else Form(table)
    table = form.table
    tasks = _Tasks(table, sorted(_required(table, reading, "task", export.task), key=names.plain))
    workers = _required(table, reading, "worker", export.worker)
    worker = names.only_one(workers, table.names, "worker", "worker_col")
    labels = [_label_column(form, export, wanted, reading.kind) for wanted in wanted_labels]
    if export.numbers_each_project and 1 < files <= _MOST_PROJECTS:
        tasks = _match_projects(tasks, export, reading, worker, labels)

    usual_times = [name for pattern in export.times for name in columns_like(table.names, pattern)]
    time = time_column(table, reading.named) or next(iter(usual_times), None)
    is_label_studio = reading.format == "label-studio"
    shapes = []
    for label in labels:
        reader = AnswerReader(
            export=export,
            tasks=tasks.columns,
            label=label,
            has_choices=(export.has_choices or label in form.questions_with_choices) and table.column(label).is_text,
            rejections={name: rule for rule in export.rejections for name in columns_like(table.names, rule.column)},
            gold=next(iter(names.matching(table.names, [export.gold(label)])), None) if export.gold else None,
            is_gold=next(iter(columns_like(table.names, export.is_gold)), None) if export.is_gold else None,
            is_multi=reading.kind == "multi",
            read_open=partial(read_open_answer, reading.kind, is_label_studio) if reading.kind in OPEN_KINDS else None,
            has_image_size=is_label_studio and reading.kind == "boxes",
        )
        shapes.append(_shape(tasks, worker, reader, time))
    return shapes


def _shape(tasks: _Tasks, worker: str, reader: AnswerReader, time: str | None) -> Shape:
    made = reader.made
    layout = all_of(tasks.table) | {name: Column(name) for name in made}
    return Shape(
        with_columns(tasks.table, layout, reader.inputs, reader),
        roles={
            "task": TASK if TASK in made else tasks.columns[0],
            "worker": worker,
            "label": LABEL if LABEL in made else reader.label,
        },
        used=[worker, reader.label, items.ITEM, *(name for name in made if name not in (IMAGE_WIDTH, IMAGE_HEIGHT))],
        time=time,
        extras={public: name for public, name in ((LEFT_OUT_COL, LEFT_OUT), (GOLD_COL, GOLD)) if name in made},
        notes=tasks.notes,
        warnings=tasks.warnings,
    )


def _required(table: Table, reading: Reading, role: str, pattern: str) -> list[str]:
    if named := getattr(reading.named, role):
        return [names.named(table.names, named, f"{role}_col")]
    columns = columns_like(table.names, pattern)
    if not columns:
        raise InputError(
            f"The format {reading.format} needs a column {pattern}, but this has: {listed(table.names)}. "
            "Check the format."
        )
    return columns


def _label_column(form: Form, export: Export, wanted: str | None, kind: str) -> str:
    columns = form.table.names
    marks = [name for name in columns if name.startswith(MARKS)]
    if wanted is not None:
        if wanted in columns and wanted not in marks:
            return wanted
        spellings = [prefix + wanted for prefix in ("", export.label.rstrip("*"), QUESTION)]
        matches = [name for name in names.matching(columns, spellings) if name not in marks]
        if not matches and names.matching(marks, [wanted, MARKS + wanted]):
            raise marks_error(f"'{wanted}'")
        return names.only_one(matches, columns, wanted, "label_col")

    # Beside a question with choices, free text is taken for a note.
    offered = form.questions_with_choices or [name for name in columns if name not in (*form.replaced, FILE_COLUMN)]
    candidates = [name for name in columns_like(offered, export.label) if not columns_like([name], *export.not_label)]
    if not candidates and marks:
        raise marks_error(quoted([name.removeprefix(MARKS) for name in marks]))
    if len(candidates) > 1 and kind in _SIGN_OF_KIND:
        sample = sample_table(form.table, candidates)
        sign = re.compile(_SIGN_OF_KIND[kind])
        candidates = [name for name in candidates if any(map(sign.search, sample.filled(name)))] or candidates
    if not candidates and kind in OPEN_KINDS:
        raise InputError(f"The export has no answer of the kind {kind}. Check kind= (--kind).")
    if len(candidates) > 1 and export.numbers_each_project:
        candidates = _without_addresses(form.table, candidates) or candidates
    if len(candidates) > 1:
        raise InputError(
            f"Several columns could be the label: {listed(candidates)}. Name one with label_col= (--label-col), or "
            "several questions with label_cols= (--label-cols)."
        )
    return names.only_one(candidates, columns, "label", "label_col")


def _without_addresses(table: Table, columns: list[str]) -> list[str]:
    """The address of a picture or a recording is what a task shows, and no answer."""
    sample = sample_table(table, columns)
    address = re.compile(f"{items.UPLOAD_PREFIX}|{_LOCAL_FILE}")
    return [name for name in columns if not sample.filled(name) or not all(map(address.match, sample.filled(name)))]


def _match_projects(tasks: _Tasks, export: Export, reading: Reading, worker: str, labels: list[str]) -> _Tasks:
    table = tasks.table
    id_columns = columns_like(table.names, export.task)
    if not id_columns or (tasks.columns == id_columns[:1] and reading.named.task):
        return tasks
    id_column = id_columns[0]
    if reading.named.task:
        if not items.needs_prefix_stripped(table, id_column, worker, tasks.columns[0]):
            return tasks
        note = f"Took '{tasks.columns[0]}' for the task, without the prefix that each upload got."
        return _Tasks(items.with_items(table, items.ItemKey((tasks.columns[0],))), [items.ITEM], [note])

    answers = (*labels, *columns_like(table.names, QUESTION + "*", *export.not_label))
    shown = [name for name in table.names if name.startswith(DATA)]
    shown = shown or [name for name in table.names if name not in (id_column, worker, FILE_COLUMN, *answers)]
    match = items.best_match(table, id_column, worker, shown) if shown else None
    if match is None or match.ids_agree:
        return tasks
    if worker == FILE_COLUMN and match.tells_items_apart:
        note = f"Took {quoted(match.key.columns)} for the task, because '{id_column}' means other items in each file."
        return _Tasks(items.with_items(table, match.key), [items.ITEM], [note])

    if match.tells_items_apart:
        remedy = f"Name the item with {spelled_option('task_col', match.key.columns[:1], table.names)}."
    elif worker == FILE_COLUMN:
        remedy = f"No other column tells the items apart, so name the task with {option('task_col')}."
    else:
        remedy = "If each file holds one worker's answers, pass worker_from_file=True (--worker-from-file)."
    message = f"The files seem to come from different projects, as '{id_column}' means other items in each. {remedy}"
    if match.reused_ids:
        raise InputError(message)
    # No two items are mixed up, and one project may well show an item twice.
    return replace(tasks, warnings=[message])
