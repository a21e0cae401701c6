"""`export_labels`"""

import json
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.api.result import Result
from spark_lax.core.arrays import combine_chunks, index_in, take_or_null
from spark_lax.engines.base import Engine
from spark_lax.engines.files import Location, PathLike, path_text
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.errors import ArgumentWarning, InputError
from spark_lax.io.exports.nested import DATA
from spark_lax.io.exports.open_answers import LABEL_STUDIO_TASK
from spark_lax.io.exports.rectangles import IMAGE_HEIGHT, IMAGE_WIDTH
from spark_lax.io.predictions import LABEL_STUDIO_KINDS, USUAL_DATA, LabelledTask, Predictions, as_coco
from spark_lax.kinds.paths.parsing import split_paths
from spark_lax.pipeline.run import Run
from spark_lax.sharding.shuffle import NO_QUESTION
from spark_lax.steps import announce
from spark_lax.votes.columns import Column
from spark_lax.votes.keys import key_texts
from spark_lax.wording import listed, no_effect

ExportFormat: TypeAlias = Literal["label-studio", "coco"]
_TASK = "\0task"


def export_labels(
    result: Result[Any],
    path: PathLike,
    format: ExportFormat = "label-studio",
    *,
    from_name: str | None = None,
    to_name: str | None = None,
    overwrite: bool = False,
) -> None:
    """Writes a result's labels as one JSON file for another tool.

    A task's data is that of the Label Studio export that was read. Otherwise it is the columns that `aggregate` kept,
    and the votes' columns `text`, `tokens`, `image`, `audio` and `filename`. The columns `image_width` and
    `image_height` give the size of an image, and `read_votes` makes them from the exports that have it.

    Args:
        result: The result of `aggregate` on one question.
        path: The file to write.
        format: "label-studio" for tasks with predictions, which Label Studio imports; it takes classes, sets, spans,
            boxes, text and paths. "coco" for a data set of boxes.
        from_name: For Label Studio, the name of the control in the project. By default it is that of the export that
            was read, or else that of Label Studio's template.
        to_name: Likewise, the name of the text, image or recording that the control is for.
        overwrite: Whether to replace the file.

    Raises:
        InputError: The format cannot hold this kind of answer, the file exists, or there are more than 250,000 tasks.

    Examples:
        >>> votes = pd.DataFrame({"task": "cat.jpg", "worker": ["a", "b"], "label": '[[10, 20, 30, 40, "cat"]]'})
        >>> sl.export_labels(sl.aggregate(votes, kind="boxes"), "merged.json", "coco")
        >>> sl.read_votes("merged.json", "coco", kind="boxes")["task"].tolist()
        ['cat.jpg']
    """
    if not isinstance(result, Result):
        raise InputError(
            f"export_labels takes the result of aggregate, not a {type(result).__name__}, as it needs each task's "
            "text or image. A store or a table of labels has neither. Run aggregate on the tool's exports."
        )
    run = result._run
    file = locate_export(run.votes.engine, path, format, result.kind, overwrite)
    if run.has_questions:
        raise InputError("An export holds the labels of one question. Give it one of result.questions.")
    if result.summary["tasks"] > limits.MAX_EXPORTED_TASKS:
        raise InputError(
            f"The result has {result.summary['tasks']:,} tasks, and one file takes {limits.MAX_EXPORTED_TASKS:,}. "
            "Export the votes in parts, or write the labels as tables."
        )
    tasks = _collect_tasks(run)
    document: Any
    if format == "coco":
        unused = {"from_name": from_name, "to_name": to_name}
        announce(ArgumentWarning(no_effect(name, "it is for Label Studio")) for name, value in unused.items() if value)
        document = as_coco(tasks)
    else:
        levels_of = partial(_levels_of, run.kind.settings.get("label_separator"))
        document = Predictions(kind=result.kind, from_name=from_name, to_name=to_name, levels_of=levels_of).of(tasks)
    file.write_bytes(json.dumps(document, default=str).encode())


def locate_export(engine: Engine, path: PathLike, format: str, kind: str, overwrite: bool) -> Location:
    """Refuses an export that cannot be written. A command calls it before any work."""
    if format not in get_args(ExportFormat):
        raise InputError(f"There is no export format {format!r}. Choose one of: {listed(get_args(ExportFormat))}.")
    kinds = ("boxes",) if format == "coco" else LABEL_STUDIO_KINDS
    if kind not in kinds:
        raise InputError(f"The format {format} cannot hold the kind {kind}. It takes: {listed(kinds)}.")
    file = engine.locate(path_text(path))
    if file.is_folder() or (file.exists() and not overwrite):
        raise InputError(f"'{file}' already exists. Choose another name or, to replace a file, pass --overwrite.")
    engine.require_lasting(file.parent, "output folder")
    return file


def _fact_columns(run: Run) -> list[str]:
    in_use = (run.votes.columns.worker.name, run.votes.columns.label.name)
    usual = (IMAGE_WIDTH, IMAGE_HEIGHT, LABEL_STUDIO_TASK, *USUAL_DATA)
    return [name for name in run.votes.table.names if name not in in_use and (name in usual or name.startswith(DATA))]


def _collect_tasks(run: Run) -> list[LabelledTask]:
    """Sorted by task. Only one row for each comes to the driver."""
    labels = run.fits[NO_QUESTION].labels().parts(["task", "label", "confidence"]).reduce(pa.concat_tables)
    assert labels is not None
    labels = labels.sort_by("task")
    facts: list[dict[str, Any]] = [{} for _ in range(len(labels))]
    if fact_names := _fact_columns(run):
        task = run.votes.columns.task
        rows = run.votes.table.parts(list(dict.fromkeys([*task.source_names, *fact_names])))
        keyed = rows.map(partial(_first_values_of_part, task, fact_names))
        by_task = cogroup(_TASK, shards_for(run.vote_summary.votes), rows=keyed).map(_first_values_of_shard)
        values = by_task.reduce(pa.concat_tables)
        assert values is not None
        facts = values.select(fact_names).take(index_in(labels["task"], values[_TASK])).to_pylist()
    kept = run.tasks.look_up(combine_chunks(labels["task"])) if run.tasks else {}
    for name, column in kept.items():
        for of_task, value in zip(facts, column.to_pylist(), strict=True):
            if value is not None:
                of_task[name] = value
    return [
        LabelledTask(**row, facts={name: value for name, value in of_task.items() if value is not None})
        for row, of_task in zip(labels.to_pylist(), facts, strict=True)
    ]


def _first_values_of_part(task: Column, names: list[str], rows: pa.Table) -> pa.Table:
    return _first_values(rows.select(names).append_column(_TASK, key_texts(rows, task)))


def _first_values_of_shard(group: tuple[int, Sides]) -> pa.Table:
    return _first_values(group[1]["rows"])


def _first_values(rows: pa.Table) -> pa.Table:
    """A row for each task, with its first value in each column. A worker who marked nothing may give no image size."""
    tasks = pc.unique(rows[_TASK]).drop_null()
    columns = {}
    for name in rows.column_names:
        filled = rows.select(list({_TASK, name})).filter(rows[name].is_valid())
        columns[name] = take_or_null(filled[name], index_in(tasks, filled[_TASK]))
    return pa.table(columns)


def _levels_of(separator: Any, path: str) -> list[str]:
    return list(split_paths(pa.array([path]), separator)[0].as_py())
