"""Gold, truth and task files: read like votes, and spelled to match them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, Array, combine_chunks, index_in, map_entries, mask, take_or_null, to_numpy
from spark_lax.core.hashing import text_keys
from spark_lax.engines.base import Engine, Parts, Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.engines.tables import Derived, Made, all_of, with_columns
from spark_lax.errors import InputError
from spark_lax.io.classes import count_spellings
from spark_lax.io.options import TextOptions
from spark_lax.io.source import TEXT_CONTAINERS, Source
from spark_lax.io.tables import USUAL_NAMES, read_table
from spark_lax.sharding.known_column import require_no_rival, with_known_column
from spark_lax.steps import log
from spark_lax.votes import names
from spark_lax.votes.columns import Column, find_column, find_id, find_task, split_task_names
from spark_lax.votes.keys import key_texts
from spark_lax.votes.known_labels import label_in
from spark_lax.votes.spelling import respelled, respellings
from spark_lax.votes.text import as_text, text_like

_KEY = "\0key"
_PROBABILITY = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
# Gives the spellings of the classes. It is called only if they are needed, as it may read all votes.
Classes = Callable[[], Collection[str]]


@dataclass(frozen=True)
class SideTables:
    engine: Engine
    # What the user calls these columns in the votes, if they said.
    task_col: str | None = None
    label_col: str | None = None
    group_col: str | None = None
    exact_labels: bool = False

    def known_labels(self, path: str, what: str, classes: Classes | None, known_col: str | None = None) -> Table:
        """Columns `task` and `label`, and the parts of a task of several columns. `what` is "gold" or "truth"."""
        table, is_text = self.read(path, [self.label_col, known_col])
        table = with_known_column(table, known_col, what)
        task = self._task_in(table, f"{what} table")
        label = label_in(table, what, [*names.SYNONYMS["truth"], self.label_col], find_column).name
        require_no_rival(table, label, [*task.source_names, self.group_col or ""], what)
        layout = {"task": _KEY, "label": label} | {part.name: part.name for part in task.parts}
        labels = Derived(with_key_column(table, task, _KEY), layout)
        if not is_text or self.exact_labels or not classes or not labels.column("label").is_text:
            return labels
        return _respell(labels, ["label"], classes())

    def of_questions(self, path: str, what: str, classes: Classes | None, known_col: str | None = None) -> Table:
        """With all its columns, of which those that hold a class in another spelling are spelled as `classes`."""
        table, is_text = self.read(path, [self.label_col, known_col, "question"])
        table = with_known_column(table, known_col, what)
        if not is_text or self.exact_labels or not classes:
            return table
        task = self._task_in(table, f"{what} table")
        labels = names.matching(table.names, [self.label_col, "label", *names.SYNONYMS["truth"]]) or table.names
        texts = [name for name in labels if name not in task.source_names and table.column(name).is_text]
        return _respell(table, texts, classes())

    def joined(self, rows: Table, task: str, path: str, wanted: dict[str, str]) -> Table:
        """`rows` with columns of a table of tasks. `wanted` maps each setting to the name that it gives."""
        what = "table of tasks"
        table, is_text = self.read(path, list(wanted.values()))
        rows_task = find_task(rows, task)
        sources = {name: names.named(table.names, name, setting, what) for setting, name in wanted.items()}
        side: Table = Derived(with_key_column(table, self._task_in(table, what), _KEY), {_KEY: _KEY, **sources})
        if is_text and "prior_col" in wanted:
            side = with_numbers(side, wanted["prior_col"])
        columns = {name: side.column(name) for name in sources}
        keyed_tasks = side.parts(side.names).map(partial(_with_key_like, rows_task.type))
        clash = f"two {'groups' if list(wanted) == ['group_col'] else 'different rows'} in '{path}'"
        shards = shards_for(rows.count() + table.count())

        def change(parts: Parts[pa.Table]) -> Parts[tuple[pa.Table, Made]]:
            keyed_rows = parts.map(lambda part: part.append_column(_KEY, key_texts(part, rows_task)))
            sides = cogroup(_KEY, shards, rows=keyed_rows, tasks=keyed_tasks)
            return sides.flat_map(partial(_join_shard, columns, clash))

        joined = change(rows.parts(rows_task.source_names))
        if joined.map(lambda part: int(np.count_nonzero(part[1][_KEY]))).reduce(sum) == 0:
            raise InputError(f"No task of '{path}' is among the votes' tasks. Check that both spell their tasks alike.")
        replaced = names.matching(rows.names, list(sources))
        kept = {name: name for name in rows.names if name not in replaced}
        return Derived(rows, {**kept, **columns}, rows_task.source_names, change)

    def read(self, path: str, expected: Sequence[str | None] = ()) -> tuple[Table, bool]:
        """The table, and whether it came from text files."""
        source = Source.of(self.engine, path)
        for warning in source.warnings:
            log.info(warning)
        header_names = [self.task_col, *split_task_names(self.task_col or ""), *expected, *USUAL_NAMES]
        return read_table(source, header_names, TextOptions()), source.container in TEXT_CONTAINERS

    def _task_in(self, table: Table, what: str) -> Column:
        parts = split_task_names(self.task_col or "")
        if len(parts) > 1 and all(names.matching(table.names, [part]) for part in parts):
            return find_task(table, parts, what)
        return find_id(table, names.in_side_table(table.names, "task", [self.task_col], what), "task_col", what)


def with_key_column(table: Table, key: Column, name: str) -> Table:
    """With the key under that name too. One of several columns becomes text."""
    if not key.parts:
        return Derived(table, all_of(table) | {name: key.name})
    layout = all_of(table) | {name: Column(name)}
    return with_columns(table, layout, key.source_names, lambda rows: {name: key_texts(rows, key)})


def with_numbers(table: Table, name: str) -> Table:
    """With a text column of probabilities as doubles."""
    if not table.column(name).is_text:
        return table
    layout = all_of(table) | {name: Column(name, pa.float64())}
    return with_columns(table, layout, [name], lambda rows: {name: _parse_probabilities(name, rows[name])})


def _respell(table: Table, columns: list[str], classes: Collection[str]) -> Table:
    changes = {name: respellings(count_spellings(table, name), classes) for name in columns}
    layout = all_of(table) | {name: Column(name) for name in columns}
    return with_columns(
        table, layout, columns, lambda rows: {name: respelled(rows[name], changes[name]) for name in columns}
    )


def _parse_probabilities(name: str, texts: Array) -> Array:
    others = texts.filter(pc.invert(pc.match_substring_regex(texts, _PROBABILITY)))
    if len(others):
        raise InputError(f"Column '{name}' holds '{others[0]}', which is not a number. Give probabilities from 0 to 1.")
    # A probability has no thousands, so a comma can only be a decimal one.
    return pc.replace_substring(texts, ",", ".").cast(pa.float64())


def _with_key_like(task_type: pa.DataType, tasks: pa.Table) -> pa.Table:
    return tasks.set_column(tasks.column_names.index(_KEY), _KEY, text_like(tasks[_KEY], task_type))


def _join_shard(columns: Mapping[str, Column], clash: str, shard: tuple[int, Sides]) -> Iterator[tuple[pa.Table, Made]]:
    """The made column _KEY says which rows were matched."""
    sides = shard[1]
    types = {_KEY: pa.string()} | {name: column.type for name, column in columns.items()}
    tasks = sides.get("tasks") or pa.schema(types).empty_table()
    tasks = tasks.filter(tasks[_KEY].is_valid())
    first_of_task = index_in(tasks[_KEY], tasks[_KEY])
    for name in columns:
        digests = _digests(combine_chunks(tasks[name]))
        clashing = np.flatnonzero(digests != digests[first_of_task])
        if len(clashing):
            raise InputError(f"Task '{tasks[_KEY][clashing[0]]}' has {clash}. Give each task one.")
    if "rows" in sides:
        at = index_in(sides["rows"][_KEY], tasks[_KEY])
        yield sides["rows"], {_KEY: at != NONE, **{name: take_or_null(tasks[name], at) for name in columns}}


def _digests(values: pa.Array) -> np.ndarray:
    """Numbers that are equal where the values are."""
    if not pa.types.is_map(values.type):
        return text_keys(as_text(values))
    row, keys, chances = map_entries(values)
    weights = to_numpy(chances) * (text_keys(as_text(keys)) % 1_000_003)
    return np.bincount(row, weights, len(values)) + mask(values.is_valid())
