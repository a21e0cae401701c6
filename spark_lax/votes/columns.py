"""The user's names and types for the columns of a table of votes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Protocol

import pyarrow as pa

from spark_lax.errors import InputError
from spark_lax.votes.names import matching, named

# Columns that `read_votes` adds for what an export carries. Any table may have them.
LEFT_OUT_COL = "lax_left_out"
GOLD_COL = "lax_gold"
TIME_COL = "lax_time"
# A table with this column has no worker ids. Unlike a note, a column survives every kind of frame.
ANONYMOUS_COL = "lax_anonymous"
# What `read_votes` leaves in the notes of the label column: lines for the summary, and the task column's own name.
NOTES = "lax_notes"
WARNINGS = "lax_warnings"
TASK_NAME = "lax_task_name"

# Its note that the answers were typed into a text file, where letter case tells no classes apart.
FROM_TEXT = "lax_from_text"
# Its note of the files or the table that it read, for the report.
SOURCE = "lax_source"
# Its note that it made a column of questions, by that name.
QUESTION_NAME = "lax_question_name"
# Its note that it made `task` from several columns, with the names that these have in its table and in the source.
TASK_PARTS = "lax_task_parts"
# Joins the names, and the values, of several columns that count as one.
BY = " × "
ROLES = ("task", "worker", "label", "time", "group", "prior", "question")
_TYPE_NAMES = {"bool": "boolean", "int8": "tinyint", "int16": "smallint", "int32": "int", "int64": "bigint"}
_TYPE_NAMES |= {"date32[day]": "date", "null": "void"}


@dataclass(frozen=True)
class Column:
    name: str
    # See `plain_type`.
    type: pa.DataType = field(default_factory=pa.string)
    # The frame's own type, such as a pandas dtype, where Arrow's does not say all.
    native: Any = field(default=None, compare=False)
    notes: Mapping[str, Any] = field(default_factory=dict, compare=False)
    # The user's columns, if several make this one (see `votes.keys`).
    parts: tuple[Column, ...] = ()

    @property
    def source_names(self) -> list[str]:
        """The names of the user's columns that it is read from."""
        return [part.name for part in self.parts] or [self.name]

    def named(self, name: str) -> Column:
        return replace(self, name=name, notes={})

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.type))

    @property
    def type_name(self) -> str:
        """As SQL spells it."""
        if pa.types.is_decimal(self.type):
            return f"decimal({self.type.precision},{self.type.scale})"
        return _TYPE_NAMES.get(str(self.type), str(self.type))


class HasColumns(Protocol):
    @property
    def names(self) -> list[str]: ...

    def column(self, name: str) -> Column: ...


class ColumnFinder(Protocol):
    def __call__(self, table: HasColumns, name: str, setting: str, what: str = "table") -> Column: ...


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The one type that stands for all ways in which Arrow can lay the same values out."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if pa.types.is_map(kind):
        return pa.map_(plain_type(kind.key_type), kind.item_type)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        entry = kind.value_type
        if pa.types.is_struct(entry) and [part.name for part in entry] == ["key", "value"]:
            return pa.map_(plain_type(entry[0].type), entry[1].type)
        if not pa.types.is_nested(entry):
            return pa.list_(plain_type(entry))
    same = {"large_string": pa.string(), "string_view": pa.string(), "halffloat": pa.float32()}
    same |= {"large_binary": pa.binary(), "binary_view": pa.binary(), "date64[ms]": pa.date32()}
    return same.get(str(kind), kind)


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def find_column(table: HasColumns, name: str, setting: str, what: str = "table") -> Column:
    return table.column(named(table.names, name, setting, what))


def find_id(table: HasColumns, name: str, setting: str, what: str = "table") -> Column:
    column = find_column(table, name, setting, what)
    return column if pa.types.is_binary(column.type) or pa.types.is_timestamp(column.type) else _as_label(column)


def find_task(table: HasColumns, task_col: str | Sequence[str], what: str = "table") -> Column:
    """The column of tasks, or one that stands for several: those in a list, or those that a text joins."""
    if isinstance(task_col, list | tuple):
        names = [str(name) for name in task_col]
    elif matching(table.names, [str(task_col)]):
        names = [str(task_col)]
    else:
        names = split_task_names(str(task_col))
    parts = [find_id(table, name, "task_col", what) for name in names]
    if not parts or len({part.name for part in parts}) < len(parts):
        raise InputError(f"task_col is {task_col!r}. Name one column, or several different ones.")
    if len(parts) == 1:
        return parts[0]
    return Column(BY.join(part.name for part in parts), parts=tuple(parts))


def split_task_names(text: str) -> list[str]:
    """Saved settings join the names of several columns with `BY`, and the command line with commas."""
    return text.split(BY) if BY in text else [name.strip() for name in text.split(",")]


def find_label(table: HasColumns, name: str, setting: str, what: str = "table") -> Column:
    return _as_label(find_column(table, name, setting, what))


def _as_label(column: Column) -> Column:
    kinds = (pa.types.is_string, is_number, pa.types.is_boolean, pa.types.is_date, pa.types.is_null)
    if not any(is_kind(column.type) for is_kind in kinds):
        remedy = "Turn it into text, a number, a boolean or a date."
        if pa.types.is_struct(getattr(column.type, "value_type", column.type)):
            remedy += " If each answer is a list of marks, pass kind='spans' or kind='boxes' (--kind)."
        elif pa.types.is_list(column.type):
            remedy += " If each answer is a list of classes, pass kind='multi' (--kind multi)."
        raise InputError(f"Column '{column.name}' has the type {column.type_name}, which cannot be used here. {remedy}")
    return column


def find_answers(table: HasColumns, name: str, setting: str, what: str = "table") -> Column:
    """A column of labels, or of lists of them."""
    column = find_column(table, name, setting, what)
    _as_label(class_column(column))
    return column


def class_column(answers: Column) -> Column:
    """The type of one class."""
    if not pa.types.is_list(answers.type):
        return answers
    return Column(answers.name, pa.string() if pa.types.is_null(answers.type.value_type) else answers.type.value_type)


@dataclass(frozen=True)
class VoteColumns:
    task: Column
    worker: Column
    label: Column
    time: Column | None = None
    group: Column | None = None
    prior: Column | None = None
    left_out: Column | None = None
    gold: Column | None = None
    question: Column | None = None

    @staticmethod
    def of(
        votes: HasColumns,
        task_col: str | Sequence[str],
        worker_col: str,
        label_col: str,
        time_col: str | None = None,
        group_col: str | None = None,
        prior_col: str | None = None,
        question_col: str | None = None,
        find_answers: ColumnFinder = find_label,
    ) -> VoteColumns:
        has_task = isinstance(task_col, list | tuple) or matching(votes.names, [str(task_col)])
        if not has_task and len(matching(votes.names, ["left", "right"])) == 2:
            raise InputError("These look like comparisons of a left and a right item. Use rank (spark-lax rank).")
        task = find_task(votes, task_col)
        worker = find_id(votes, worker_col, "worker_col")
        label = find_answers(votes, label_col, "label_col")
        if time_col is None and TIME_COL in votes.names:
            time_col = TIME_COL
        if question_col is None and label.notes.get(QUESTION_NAME) in votes.names:
            question_col = label.notes[QUESTION_NAME]
        columns = VoteColumns(
            task=task,
            worker=worker,
            label=label,
            time=None if time_col is None else find_column(votes, time_col, "time_col"),
            group=None if group_col is None else find_id(votes, group_col, "group_col"),
            prior=None if prior_col is None else find_column(votes, prior_col, "prior_col"),
            left_out=votes.column(LEFT_OUT_COL) if LEFT_OUT_COL in votes.names else None,
            gold=votes.column(GOLD_COL) if GOLD_COL in votes.names else None,
            question=None if question_col is None else find_id(votes, question_col, "question_col"),
        )
        columns._require_distinct()
        return columns

    def _require_distinct(self) -> None:
        """A time may be any column, and the group may be a part of the task, as the system is in (prompt, system)."""
        role_of: dict[str, str] = {}
        for role, column in self.roles.items():
            if role == "time" or (role == "group" and column in self.task.parts):
                continue
            for name in column.source_names:
                if role_of.setdefault(name, role) != role:
                    raise InputError(
                        f"Column '{name}' is named as both {role_of[name]}_col and {role}_col. "
                        "Give each its own column."
                    )

    @property
    def present(self) -> dict[str, Column]:
        """The columns that the table has, by role."""
        return {role.name: column for role in fields(self) if (column := getattr(self, role.name))}

    @property
    def roles(self) -> dict[str, Column]:
        """The columns that a user can name."""
        return {role: column for role in ROLES if (column := getattr(self, role))}

    @property
    def names(self) -> dict[str, str]:
        return {role: column.name for role, column in self.roles.items()}

    @property
    def inputs(self) -> list[str]:
        """The user's columns that have to be read."""
        return list(dict.fromkeys(name for column in self.present.values() for name in column.source_names))
