"""What the user knows about each task: columns to carry along, features, and tasks that have no vote yet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, combine_chunks, index_in, take_or_null
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.engines.tables import Derived, Made, all_of
from spark_lax.errors import InputError, InputWarning, SparkLaxWarning
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import TASK_NAME, Column, VoteColumns, find_column, find_id, find_task
from spark_lax.votes.keys import key_texts
from spark_lax.votes.names import in_side_table, matching
from spark_lax.wording import counted

# The text of a row's task, under a name that no column of the user's has.
KEY = "\0task"
_WHAT = "table of tasks"


class Coverage(NamedTuple):
    """How the rows of the table meet the tasks that have votes."""

    matched: int
    without_row: int
    without_votes: int
    repeated_rows: int


@dataclass(frozen=True, kw_only=True)
class TaskTable:
    # The user's `tasks`, or else the votes themselves, which then repeat a task's columns on each of its rows.
    table: Table
    is_votes: bool
    # The table's own column of tasks, and that of the votes.
    task: Column
    votes_task: Column
    kept: Sequence[Column] = ()
    features: Sequence[Column] = ()

    @staticmethod
    def of(
        tasks: Any, votes: Table | None, columns: VoteColumns, keep: Any = None, features: Any = None
    ) -> "TaskTable":
        """`tasks` is a table or None. `keep` and `features` are a name, several, or None."""
        table = votes if tasks is None else tasks
        assert table is not None
        what = "table of votes" if tasks is None else _WHAT
        task = columns.task if tasks is None else task_column_in(table, columns, what)
        kept = [find_column(table, name, "keep", what) for name in _names_in(keep)]
        return TaskTable(
            table=table,
            is_votes=tasks is None,
            task=task,
            votes_task=columns.task,
            kept=[column for column in kept if column.name not in task.source_names],
            features=[find_column(table, name, "features", what) for name in _names_in(features)],
        )

    def rows(self, columns: Sequence[Column] = ()) -> Parts[pa.Table]:
        """KEY and these columns, of the rows that name a task."""
        names = [column.name for column in columns]
        parts = self.table.parts(list(dict.fromkeys([*self.task.source_names, *names])))
        return parts.map(partial(_keyed, self.task, self.votes_task, names))

    def attach(self, labels: Table, columns: Sequence[Column]) -> Table:
        """A table under the user's names, with these columns after its own. They are joined only if they are read."""
        if not columns:
            return labels
        shown = shown_names(columns, labels.names)
        side = self.rows(columns).map(_first_of_each_task)
        key = self.votes_task

        def join(parts: Parts[pa.Table]) -> Parts[tuple[pa.Table, Made]]:
            keyed = parts.map(lambda rows: rows.append_column(KEY, key_texts(rows, key)))
            by_task = cogroup(KEY, shards_for(labels.count()), labels=keyed, tasks=side)
            return by_task.flat_map(partial(_join, shown))

        made = {name: column.named(name) for name, column in shown.items()}
        return Derived(labels, all_of(labels) | made, key.source_names, join)

    def look_up(self, tasks: pa.Array) -> dict[str, pa.Array]:
        """The kept columns of a few tasks, in their order."""
        if not self.kept:
            return {}
        wanted = tasks.unique()
        parts = self.rows(self.kept).map(lambda rows: _first_of_each_task(rows.filter(pc.is_in(rows[KEY], wanted))))
        return _values_of(tasks, parts.reduce(pa.concat_tables), {column.name: column for column in self.kept})

    def coverage(self, voted_tasks: Parts[pa.Array], task_count: int) -> Coverage:
        voted = voted_tasks.map(lambda tasks: pa.table({KEY: tasks}))
        by_task = cogroup(KEY, shards_for(task_count), voted=voted, listed=self.rows())
        sums = by_task.map(_count_matches).reduce(lambda parts: np.sum(parts, axis=0))
        assert sums is not None
        coverage = Coverage(*sums.tolist())
        if not coverage.matched:
            raise InputError(f"No task of the {_WHAT} has a vote. Check that both tables spell their tasks alike.")
        return coverage


def task_column_in(table: Table, columns: VoteColumns, what: str) -> Column:
    """The column, or the columns, by which another table names the tasks of these votes."""
    if columns.task.parts:
        return find_task(table, columns.task.source_names, what)
    preferred = [columns.task.name, "task", columns.label.notes.get(TASK_NAME)]
    return find_id(table, in_side_table(table.names, "task", preferred, what), "task_col", what)


def shown_names(columns: Sequence[Column], names_in_use: Sequence[str]) -> dict[str, Column]:
    """A task's column that has the name of one of the result's, such as `label`, is shown as `task_label`."""
    shown: dict[str, Column] = {}
    for column in columns:
        name = column.name
        while matching([*names_in_use, *shown], [name]):
            name = f"task_{name}"
        shown[name] = column
    return shown


def coverage_warnings(coverage: Coverage) -> list[SparkLaxWarning]:
    warnings: list[SparkLaxWarning] = []
    if coverage.without_row:
        missing = counted(coverage.without_row, "task")
        warnings.append(InputWarning(f"The {_WHAT} has no row for {missing} with votes. Their columns are empty."))
    if coverage.repeated_rows:
        repeated = counted(coverage.repeated_rows, "row")
        warnings.append(InputWarning(f"The {_WHAT} repeats a task in {repeated}. Only one row of each task is used."))
    return warnings


def _names_in(given: Any) -> list[str]:
    if given is None:
        return []
    return [given] if isinstance(given, str) else list(dict.fromkeys(map(str, given)))


def _keyed(task: Column, like: Column, names: list[str], rows: pa.Table) -> pa.Table:
    keys = null_if_blank(key_texts(rows, task, like))
    keyed = pa.table({KEY: keys, **{name: rows[name] for name in names}})
    return keyed.filter(keys.is_valid()) if keys.null_count else keyed


def _first_of_each_task(rows: pa.Table) -> pa.Table:
    first = index_in(rows[KEY].unique(), rows[KEY])
    return rows if len(first) == len(rows) else rows.take(first)


def _join(shown: Mapping[str, Column], group: tuple[int, Sides]) -> Iterator[tuple[pa.Table, Made]]:
    _, sides = group
    if "labels" in sides:
        yield sides["labels"], _values_of(combine_chunks(sides["labels"][KEY]), sides.get("tasks"), shown)


def _values_of(tasks: pa.Array, rows: pa.Table | None, shown: Mapping[str, Column]) -> dict[str, pa.Array]:
    if rows is None:
        return {name: pa.nulls(len(tasks), column.type) for name, column in shown.items()}
    row = index_in(tasks, rows[KEY])
    return {name: take_or_null(rows[column.name], row) for name, column in shown.items()}


def _count_matches(group: tuple[int, Sides]) -> np.ndarray:
    """The fields of `Coverage`."""
    _, sides = group
    no_tasks = pa.table({KEY: pa.array([], pa.string())})
    voted = sides.get("voted", no_tasks)[KEY].unique()
    rows = sides.get("listed", no_tasks)[KEY]
    listed = rows.unique()
    matched = int(np.count_nonzero(index_in(voted, listed) != NONE))
    return np.array([matched, len(voted) - matched, len(listed) - matched, len(rows) - len(listed)])
