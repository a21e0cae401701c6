"""From what a platform or a spreadsheet gave, to one row per vote."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.stacking import stacked
from spark_lax.engines.tables import Derived, all_of, remembering, with_columns
from spark_lax.errors import InputError
from spark_lax.io import classes, times
from spark_lax.io.exports.nested import sagemaker_jobs
from spark_lax.io.exports.platforms import EXPORTS, FILE_COLUMN, looks_like
from spark_lax.io.exports.shape import export_shape
from spark_lax.io.exports.zooniverse import with_workflow
from spark_lax.io.layouts.shape import Named, Shape, long_shape, wide_shape
from spark_lax.io.layouts.survey import OWN_COLUMNS, survey_shape
from spark_lax.io.questions import asked
from spark_lax.io.source import CONTAINERS, TEXT_CONTAINERS, Source
from spark_lax.io.tables import USUAL_NAMES, TextOptions, read_table
from spark_lax.io.text.json_files import read_json
from spark_lax.steps import log
from spark_lax.votes import names
from spark_lax.votes.columns import (
    FROM_TEXT,
    GOLD_COL,
    LEFT_OUT_COL,
    NOTES,
    QUESTION_NAME,
    TASK_NAME,
    TIME_COL,
    WARNINGS,
    Column,
)
from spark_lax.votes.spelling import respelled, respellings
from spark_lax.wording import listed

WIDE, SURVEY = "wide", "survey"
FORMATS = (*CONTAINERS, WIDE, SURVEY, *EXPORTS)
_VOTE_COLUMNS = ("task", "worker", "label", TIME_COL, GOLD_COL, LEFT_OUT_COL)
_MOST_WORKER_FILES = 200
KIND_NAMES = ("single", "multi", "ordinal", "numeric", "pairwise")
_REMEMBERED_BYTES = 8_000_000


@dataclass(frozen=True)
class Reading:
    """See `read_votes`."""

    format: str | None = None
    named: Named = field(default_factory=Named)
    text: TextOptions = field(default_factory=TextOptions)
    worker_cols: Sequence[str] = ()
    exact_labels: bool = False
    classes: Sequence[str] = ()
    day_first: bool | None = None
    kind: str = "single"
    label_cols: Sequence[str] = ()
    worker_from_file: bool = False
    workflow: str | None = None


class _Seen(NamedTuple):
    """What one pass over a source finds."""

    rows: int
    labels: Counter[str]
    gold: Counter[str]
    times: times.Examples
    # The columns that make a vote, while they are small. A wide file is then parsed once.
    votes: pa.Table | None = None


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | list)


def votes_table(engine: Engine, source: Any, reading: Reading) -> Table:
    """`source` is a path, a list of files, or a frame."""
    format, given, notes = reading.format, reading.named, dict[str, Any]()
    if format is not None and format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose one of: {listed(FORMATS)}.")
    if reading.kind not in KIND_NAMES:
        raise InputError(f"There is no kind {reading.kind!r}. Choose one of: {listed(KIND_NAMES)}.")
    export, warnings = EXPORTS.get(format or ""), []
    if is_path(source):
        files = _source(engine, source, format)
        container, warnings = files.container, files.warnings
        if (reading.worker_from_file or (export and export.by_file)) and not given.worker:
            table, given = _by_file(files, reading), replace(given, worker=FILE_COLUMN)
        else:
            table = _read(files, reading)
    else:
        table, container = engine.table(source, "source"), "table"
    if format == "zooniverse":
        table, more = with_workflow(table, reading.workflow)
        warnings += more
    for warning in warnings:
        log.warning(warning)
    if reading.kind == "pairwise" and not export:
        return table
    notes |= {WARNINGS: warnings} if warnings else {}
    notes |= {FROM_TEXT: True} if container in TEXT_CONTAINERS and not reading.exact_labels else {}
    if reading.label_cols and (given.label or given.question or format in (WIDE, SURVEY)):
        raise InputError(
            "label_cols makes a question of each column. Leave out label_col and question_col, and a wide format."
        )
    labels: list[str | None] = [*reading.label_cols] or [given.label]
    shapes = {name: _shape(table, container, reading, replace(given, label=name)) for name in labels}
    if format == WIDE:
        notes[TASK_NAME] = shapes[given.label].roles["task"]
    tables = {
        str(name): _tidied(each.votes(), each.time, container, reading, dict(notes)) for name, each in shapes.items()
    }
    votes = _of_questions(tables) if reading.label_cols else tables[str(given.label)]
    for setting, name in (("group_col", given.group), ("question_col", given.question)):
        if name is not None:
            found = names.named(votes.names, name, setting)
            votes = Derived(votes, {name if each == found else each: each for each in votes.names})
    return Derived(votes, all_of(votes), notes={"label": {QUESTION_NAME: given.question}}) if given.question else votes


def _shape(table: Table, container: str, reading: Reading, given: Named) -> Shape:
    if export := EXPORTS.get(reading.format or ""):
        shape = export_shape(table, export, str(reading.format), given, reading.kind == "multi")
    elif reading.format == WIDE:
        shape = wide_shape(table, given, list(reading.worker_cols), container == "json")
    elif reading.format == SURVEY:
        shape = survey_shape(table, given)
    else:
        shape = _long_shape(table, given, container, reading.format)
    return replace(shape, extras={**shape.extras, TIME_COL: shape.time}) if shape.time else shape


def _of_questions(tables: dict[str, Table]) -> Table:
    """Without the columns that are another question's label."""
    shared = set.intersection(*(set(each.names) for each in tables.values())) | {GOLD_COL, LEFT_OUT_COL}
    votes = asked(
        {key: Derived(each, {name: name for name in each.names if name in shared}) for key, each in tables.items()}
    )
    said = [line for each in tables.values() for line in each.column("label").notes.get(NOTES, [])]
    return Derived(votes, all_of(votes), notes={"label": {NOTES: said}})


def _by_file(source: Source, reading: Reading) -> Table:
    files = {
        re.sub(r"(\.\w+)?(\.gz)?$", "", place.name, count=1, flags=re.IGNORECASE): place
        for place in source.places
        if place.size()
    }
    if not 0 < len(files) == sum(bool(place.size()) for place in source.places) <= _MOST_WORKER_FILES:
        raise InputError(
            f"A file for each worker takes from 1 to {_MOST_WORKER_FILES} files, each with its own name. "
            f"Check '{source.name}'."
        )
    own = {name: Source.of_files(source.engine, [place.uri], source.container) for name, place in files.items()}
    return stacked({name: _read(each, reading) for name, each in own.items()}, Column(FILE_COLUMN))


def _read(source: Source, reading: Reading) -> Table:
    export = EXPORTS.get(reading.format or "")
    if export and export.flatten and source.container == "json":
        jobs = {"jobs": sagemaker_jobs(source.files)} if reading.format == "sagemaker" else {}
        return read_json(source, partial(export.flatten, **jobs))
    # In a wide table, a cell may well say "answer" or "label".
    usual = [*names.SYNONYMS["task"], *reading.worker_cols] if reading.format == WIDE else USUAL_NAMES
    usual = (
        [*OWN_COLUMNS]
        if reading.format == SURVEY
        else [*usual, *reading.label_cols, *["left", "right"] * (reading.kind == "pairwise")]
    )
    return read_table(
        source, [*vars(reading.named).values(), *(export.header_names if export else []), *usual], reading.text
    )


def _source(engine: Engine, path: Any, format: str | None) -> Source:
    container = format if format in CONTAINERS else "json" if format == "sagemaker" else None
    if isinstance(path, list):
        if not path:
            raise InputError("The list of files is empty. Name at least one.")
        return Source.of_files(engine, [str(file) for file in path], container)
    try:
        source = Source.of(engine, path, container, deep=format == "sagemaker")
    except InputError:
        if format is None and _is_sagemaker_folder(engine, path):
            raise _name_the_format("sagemaker") from None
        raise
    is_nested = format == "label-studio" and source.container == "json" and source.left_out
    return Source.of(engine, path, "json", deep=True) if is_nested else source


def _is_sagemaker_folder(engine: Engine, path: Any) -> bool:
    try:
        return any("/iteration-1/" in file for file in Source.of(engine, path, "json", deep=True).files)
    except InputError:
        return False


def _long_shape(table: Table, given: Named, container: str, format: str | None) -> Shape:
    """Read as a plain table, an export would count the answers that its platform rejected."""
    export = looks_like(table.names, container == "json") if format is None and container in TEXT_CONTAINERS else None
    if export and not all(names.matching(table.names, [role]) for role in ("task", "worker", "label")):
        raise _name_the_format(export)
    try:
        return long_shape(table, given)
    except InputError as error:
        if len(names.matching(table.names, ["left", "right"])) == 2:
            raise InputError(f"{error} For comparisons, pass kind='pairwise', and use rank (spark-lax rank).") from None
        if given.worker or names.matching(table.names, [*names.SYNONYMS["worker"], *names.SYNONYMS["label"]]):
            raise
        raise InputError(f"{error} If it has a column for each worker, pass format='wide' (--format wide).") from None


def _name_the_format(name: str) -> InputError:
    return InputError(f"This looks like an export from {name}. Read it with format='{name}' (--format {name}).")


def _tidied(votes: Table, time: str | None, container: str, reading: Reading, notes: dict[str, Any]) -> Table:
    """With times read from text and, from a text file, one spelling for each class."""
    spelled = [name for name in ("label", GOLD_COL) if name in votes.names and votes.column("label").is_text]
    spelled = spelled if reading.kind in ("single", "ordinal") else []
    looked_at = spelled * (container in TEXT_CONTAINERS) + [TIME_COL] * bool(time and votes.column(TIME_COL).is_text)
    if not looked_at:
        return Derived(votes, all_of(votes), notes={"label": notes})
    kept = [name for name in _VOTE_COLUMNS if name in votes.names and container in TEXT_CONTAINERS]
    parts = votes.parts(list(dict.fromkeys([*looked_at, *kept])))
    seen = parts.map(partial(_seen_in, looked_at)).total(_add) or _Seen(0, Counter(), Counter(), {})
    if kept and seen.votes is not None:
        votes = remembering(votes, seen.votes)
    if container == "csv":
        classes.refuse_run_ons(seen.labels)

    made: dict[str, tuple[Column, Callable[[Array], Array]]] = {}
    if TIME_COL in looked_at:
        export = EXPORTS.get(reading.format or "")
        usual_order = False if export and export.month_first else None
        made[TIME_COL] = times.time_reader(
            str(time), seen.times, reading.day_first, usual_order, votes.engine.time_zone
        )
    if not reading.exact_labels:
        changes = respellings(seen.labels, reading.classes)
        gold_changes = respellings(seen.gold, {*reading.classes, *(seen.labels.keys() - changes.keys())})
        for name, each in (("label", changes), (GOLD_COL, gold_changes)):
            made |= {name: (Column(name), partial(respelled, changes=each))} if each else {}
        notes |= {NOTES: [classes.note_about(changes)]} if changes else {}
    tidy = Derived(votes, all_of(votes))
    if made:
        layout, makers = (
            all_of(votes) | {name: each[0] for name, each in made.items()},
            {name: each[1] for name, each in made.items()},
        )
        tidy = with_columns(
            votes, layout, list(made), lambda rows: {name: make(rows[name]) for name, make in makers.items()}
        )
    return replace(tidy, size=seen.rows if container in TEXT_CONTAINERS else None, notes={"label": notes})


def _seen_in(names: list[str], rows: pa.Table) -> _Seen:
    labels, gold = (classes.spellings_in(rows[name]) if name in names else Counter() for name in ("label", GOLD_COL))
    examples = times.examples_in(rows[TIME_COL]) if TIME_COL in names else {}
    return _Seen(len(rows), labels, gold, examples, rows if rows.get_total_buffer_size() <= _REMEMBERED_BYTES else None)


def _add(parts: list[_Seen]) -> _Seen:
    rows, labels, gold, examples, votes = map(list, zip(*parts, strict=True))
    is_small = all(each is not None for each in votes) and sum(each.nbytes for each in votes) <= _REMEMBERED_BYTES
    spellings = classes.add_spellings(labels), classes.add_spellings(gold)
    return _Seen(sum(rows), *spellings, times.add_examples(examples), pa.concat_tables(votes) if is_small else None)
