"""Reads the file that an expert has filled in."""

import json
from collections.abc import Callable, Collection, Iterator
from os import PathLike
from typing import Any

import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import path_text
from spark_lax.engines.tables import all_of, of_rows, with_columns
from spark_lax.errors import InputError
from spark_lax.io.classes import count_spellings
from spark_lax.io.options import TextOptions
from spark_lax.io.source import TEXT_CONTAINERS, Source
from spark_lax.io.tables import USUAL_NAMES, read_table
from spark_lax.io.writing import unguarded
from spark_lax.sharding.known_column import CORRECTION
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.names import matching
from spark_lax.votes.spelling import respelled, respellings
from spark_lax.votes.text import json_text


def read_corrections(
    engine: Engine, source: Any, columns: VoteColumns, classes: Callable[[], Collection[str]] | None = None
) -> Table:
    """`source` is a frame or a path. `classes` gives the spellings that answers typed into a file should have."""
    if not isinstance(source, str | PathLike):
        return engine.table(source, "corrections")
    files = Source.of(engine, path_text(source))
    table = _label_studio_export(files) if files.container == "json" else None
    table = table or read_table(files, [CORRECTION, *columns.task.source_names, *USUAL_NAMES], TextOptions())
    if files.container not in TEXT_CONTAINERS:
        return table

    answers = matching(table.names, [CORRECTION]) or matching(table.names, [columns.label.name, "label"])
    keys = [*columns.task.source_names, "task", columns.question.name if columns.question else None]
    names = [name for name in [*matching(table.names, keys), *answers] if table.column(name).is_text]
    changes = {
        name: respellings(count_spellings(table, name), classes()) for name in answers if name in names and classes
    }
    is_guarded = files.container == "csv"

    def tidy(rows: pa.Table) -> dict[str, Array]:
        texts = {name: unguarded(rows[name]) if is_guarded else rows[name] for name in names}
        return {name: respelled(values, changes.get(name, {})) for name, values in texts.items()}

    return with_columns(table, all_of(table) | {name: Column(name) for name in names}, names, tidy) if names else table


def _label_studio_export(files: Source) -> Table | None:
    """Its full JSON format. The other formats are flat tables, with a column that is named after the control."""
    rows: list[dict[str, str | None]] = []
    for file in files.places:
        try:
            tasks = json.loads(file.read_bytes())
        except ValueError:
            return None
        if not isinstance(tasks, list) or not all(isinstance(task, dict) and "data" in task for task in tasks):
            return None
        try:
            for task in tasks:
                data = {name: json_text(value) for name, value in task["data"].items()}
                rows.append(data | {CORRECTION: next(_answers_newest_first(task), None)})
        except (AttributeError, TypeError, KeyError):
            raise InputError(
                f"'{file}' is not as Label Studio exports its tasks. Export them again, as JSON."
            ) from None
    names = list(dict.fromkeys(name for row in rows for name in row))
    if not names:
        return None
    table = pa.Table.from_pylist(rows, pa.schema((name, pa.string()) for name in names))
    return of_rows(files.engine, [Column(name) for name in names], table)


def _answers_newest_first(task: dict[str, Any]) -> Iterator[str | None]:
    annotations = [annotation for annotation in task.get("annotations") or [] if not annotation.get("was_cancelled")]
    for annotation in sorted(annotations, key=lambda entry: entry.get("updated_at") or "")[::-1]:
        for result in annotation.get("result") or []:
            value = result.get("value") or {}
            answer = next((value[key] for key in ("choices", "number", "rating", "text") if key in value), None)
            if result.get("from_name") == CORRECTION and answer is not None:
                yield json_text(answer[0] if isinstance(answer, list) and len(answer) == 1 else answer)
