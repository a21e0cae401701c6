"""Gold, truth and task files: read like votes, and spelled to match them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, Array, map_entries, mask, numbers, positions, taken, whole
from spark_lax.core.hashing import text_keys
from spark_lax.engines.base import Engine, Parts, Table
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.engines.tables import Derived, Made, all_of, with_columns
from spark_lax.errors import InputError
from spark_lax.io.classes import count_spellings
from spark_lax.io.options import TextOptions
from spark_lax.io.source import TEXT_CONTAINERS, Source
from spark_lax.io.tables import USUAL_NAMES, read_table
from spark_lax.steps import log
from spark_lax.votes import names
from spark_lax.votes.columns import Column, find_answers, find_id
from spark_lax.votes.known_labels import known_label_names
from spark_lax.votes.spelling import respelled, respellings
from spark_lax.votes.text import as_text, text_like

_KEY = "\0key"


@dataclass(frozen=True)
class SideTables:
    engine: Engine
    # What the user calls these columns in the votes, if they said.
    task_col: str | None = None
    label_col: str | None = None
    exact_labels: bool = False

    def known_labels(self, path: str, what: str, classes: Callable[[], Collection[str]] | None) -> Table:
        """Columns `task` and `label`. `classes` gives the spellings that these should have, if they are text."""
        table, is_text = self.read(path, [self.label_col])
        task, label = known_label_names(
            table, what, [self.task_col], [*names.SYNONYMS["truth"], self.label_col], find_answers
        )
        known = Derived(table, {"task": task, "label": label})
        if not is_text or self.exact_labels or not classes or not known.column("label").is_text:
            return known
        changes = respellings(count_spellings(known, "label"), classes())
        return with_columns(
            known,
            {"task": "task", "label": Column("label")},
            ["label"],
            lambda rows: {"label": respelled(rows["label"], changes)},
        )

    def of_questions(self, path: str, what: str, classes: Callable[[], Collection[str]] | None) -> Table:
        """With all its columns, of which those that hold a class in another spelling are spelled as `classes`."""
        table, is_text = self.read(path, [self.label_col, "question"])
        if not is_text or self.exact_labels or not classes:
            return table
        task = names.in_side_table(table.names, "task", [self.task_col], f"{what} table")
        labels = names.matching(table.names, [self.label_col, "label", *names.SYNONYMS["truth"]]) or table.names
        known, texts = classes(), [name for name in labels if name != task and table.column(name).is_text]
        changes = {name: respellings(count_spellings(table, name), known) for name in texts}
        layout = all_of(table) | {name: Column(name) for name in texts}
        return with_columns(
            table, layout, texts, lambda rows: {name: respelled(rows[name], changes[name]) for name in texts}
        )

    def joined(self, rows: Table, task: str, path: str, wanted: dict[str, str]) -> Table:
        """`rows` with columns of a table of tasks. `wanted` maps each setting to the name that it gives."""
        table, is_text = self.read(path, list(wanted.values()))
        own_task, what = find_id(rows, task, "task_col"), "table of tasks"
        found = {name: names.named(table.names, name, setting, what) for setting, name in wanted.items()}
        side: Table = Derived(table, {_KEY: names.in_side_table(table.names, "task", [self.task_col], what), **found})
        if is_text and "prior_col" in wanted:
            side = with_numbers(side, wanted["prior_col"])
        columns = {name: side.column(name) for name in found}
        keyed = side.parts(side.names).map(partial(_keyed, _KEY, own_task.type))
        clash = f"two {'groups' if list(wanted) == ['group_col'] else 'different rows'} in '{path}'"
        shards = shards_for(rows.count() + table.count())

        def change(parts: Parts[pa.Table]) -> Parts[tuple[pa.Table, Made]]:
            sides = grouped(_KEY, shards, rows=parts.map(partial(_keyed, own_task.name, own_task.type)), tasks=keyed)
            return sides.flat_map(partial(_joined, columns, clash))

        matches = change(rows.parts([own_task.name])).map(lambda each: int(np.count_nonzero(each[1][_KEY])))
        if matches.total(sum) == 0:
            raise InputError(f"No task of '{path}' is among the votes' tasks. Check that both spell their tasks alike.")
        kept = {name: name for name in rows.names if name not in names.matching(rows.names, list(found))}
        return Derived(rows, {**kept, **columns}, [own_task.name], change)

    def read(self, path: str, expected: Sequence[str | None] = ()) -> tuple[Table, bool]:
        """The table, and whether it came from text files."""
        source = Source.of(self.engine, path)
        for warning in source.warnings:
            log.info(warning)
        return read_table(
            source, [self.task_col, *expected, *USUAL_NAMES], TextOptions()
        ), source.container in TEXT_CONTAINERS


def with_numbers(table: Table, name: str) -> Table:
    """With a text column of probabilities as doubles."""
    if not table.column(name).is_text:
        return table
    return with_columns(
        table,
        all_of(table) | {name: Column(name, pa.float64())},
        [name],
        lambda rows: {name: _numbers(name, rows[name])},
    )


def _numbers(name: str, texts: Array) -> Array:
    is_number = pc.match_substring_regex(texts, r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$")
    for odd in texts.filter(pc.invert(is_number))[:1].to_pylist():
        raise InputError(f"Column '{name}' holds '{odd}', which is not a number. Give probabilities from 0 to 1.")
    # A probability has no thousands, so a comma can only be a decimal one.
    return pc.replace_substring(texts, ",", ".").cast(pa.float64())


def _keyed(task: str, kind: pa.DataType, rows: pa.Table) -> pa.Table:
    return rows.select([name for name in rows.column_names if name != _KEY]).append_column(
        _KEY, text_like(rows[task], kind)
    )


def _joined(columns: Mapping[str, Column], clash: str, group: tuple[int, Sides]) -> Iterator[tuple[pa.Table, Made]]:
    """The made column _KEY says which rows were matched."""
    sides = group[1]
    tasks = sides.get("tasks") or pa.table(
        {_KEY: pa.array([], pa.string()), **{name: pa.array([], each.type) for name, each in columns.items()}}
    )
    tasks = tasks.filter(tasks[_KEY].is_valid())
    first = positions(tasks[_KEY], tasks[_KEY])
    for name in columns:
        content = _comparable(whole(tasks[name]))
        for at in np.flatnonzero(content != content[first])[:1]:
            raise InputError(f"Task '{tasks[_KEY][at]}' has {clash}. Give each task one.")
    if "rows" in sides:
        at = positions(sides["rows"][_KEY], tasks[_KEY])
        yield sides["rows"], {_KEY: at != NONE, **{name: taken(tasks[name], at) for name in columns}}


def _comparable(values: pa.Array) -> np.ndarray:
    """Equal where the values are."""
    if not pa.types.is_map(values.type):
        return text_keys(as_text(values))
    row, keys, chances = map_entries(values)
    return np.bincount(row, numbers(chances) * (text_keys(as_text(keys)) % 1_000_003), len(values)) + mask(
        values.is_valid()
    )
