"""A user's table of comparisons as rows under fixed names, with ids as text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, combine_chunks, mask, to_numpy
from spark_lax.engines.base import Table
from spark_lax.errors import InputError
from spark_lax.votes import names
from spark_lax.votes.blanks import is_blank, null_if_blank
from spark_lax.votes.columns import LEFT_OUT_COL, TIME_COL, Column, HasColumns, find_column, find_id, find_task
from spark_lax.votes.counting import EXCLUDED, Counting
from spark_lax.votes.keys import key_texts
from spark_lax.votes.rows import spelled_like
from spark_lax.votes.spelling import spelling_key
from spark_lax.votes.text import as_text, each_distinct, from_text, text_like
from spark_lax.votes.times import require_time, times_like

NEITHER_ITEM = "label names neither item"
# The id of the worker in a table that names none.
ONLY_WORKER = "all"
EVERY_ROW = Counting(repeats="all")

_TIE_WORDS = ("tie", "draw", "equal", "same", "both", "neither", "tie(bothbad)", "bothbad", "=")
_LEFT_WORDS = ("left", "a", "modela", "first")
_RIGHT_WORDS = ("right", "b", "modelb", "second")
_USUAL_NAMES = {
    "left": ("left", "model_a", "item_a", "option_a"),
    "right": ("right", "model_b", "item_b", "option_b"),
    "label": ("label", "winner", *names.SYNONYMS["label"]),
    "worker": names.SYNONYMS["worker"],
    "task": ("task", "task_id", "prompt_id", "question_id", "prompt"),
}


@dataclass(frozen=True)
class Sides:
    """The two columns of items."""

    left: Column
    right: Column

    @staticmethod
    def of(table: HasColumns, left_col: str | None, right_col: str | None, what: str = "table") -> "Sides":
        return Sides(_required(table, "left", left_col, what), _required(table, "right", right_col, what))

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys([self.left.name, self.right.name]))

    def texts(self, part: pa.Table, like: pa.DataType | None = None) -> tuple[pa.Array, pa.Array]:
        """Spelled as in a column of the type `like`, which by default is the left one."""
        like = like or self.left.type
        return text_like(part[self.left.name], like), text_like(part[self.right.name], like)

    def item_type(self, table: Table) -> pa.DataType:
        """The type of the left column, or text if it cannot hold the right one's items."""
        if self.left.type == self.right.type or self.left.is_text:
            return self.left.type
        fits = table.parts(self.inputs).map(lambda part: can_hold(self.left.type, self.texts(part)[1])).reduce(all)
        return pa.string() if fits is False else self.left.type


@dataclass(frozen=True, kw_only=True)
class PairRows:
    """Gives `worker`, `left`, `right`, the share that the left item `won`, and a `reason` for a row not to count.

    Where there are such columns it also gives `task` and `time`.
    """

    sides: Sides
    label: Column
    worker: Column | None = None
    task: Column | None = None
    time: Column | None = None
    left_out: str | None = None
    counting: Counting = EVERY_ROW
    tie_labels: Sequence[str] = ()
    # The zone of times that name none.
    zone: str = "UTC"
    # The votes, if these rows are their gold and take their spelling.
    like: "PairRows | None" = None

    @staticmethod
    def of(
        table: Table,
        *,
        left_col: str | None,
        right_col: str | None,
        label_col: str | None,
        worker_col: str | None,
        task_col: str | Sequence[str] | None,
        time_col: str | None,
        counting: Counting,
        tie_labels: Sequence[str],
    ) -> "PairRows":
        rows = PairRows(
            sides=Sides.of(table, left_col, right_col),
            label=_required(table, "label", label_col),
            left_out=LEFT_OUT_COL if LEFT_OUT_COL in table.names else None,
            counting=counting,
            tie_labels=tie_labels,
        )
        if worker_col := worker_col or _usual_name(table.names, "worker"):
            rows = replace(rows, worker=find_id(table, worker_col, "worker_col"))
        if task_col is None:
            task_col = _usual_name([name for name in table.names if name not in rows.inputs], "task")
        if task_col:
            rows = replace(rows, task=find_task(table, task_col))
        rows._require_distinct()
        if counting.repeats != "all" and (time_col or TIME_COL in table.names):
            time = find_column(table, time_col or TIME_COL, "time_col")
            require_time(time)
            rows = replace(rows, time=time, zone=table.engine.time_zone)
        return rows

    def for_gold(self, gold: Table) -> "PairRows":
        """The gold may name its columns as the votes do, or in the usual way."""

        def same_name(column: Column) -> str | None:
            return column.name if names.matching(gold.names, [column.name]) else None

        what = "gold table"
        task = None
        if self.task and all(names.matching(gold.names, [name]) for name in self.task.source_names):
            task = find_task(gold, self.task.source_names, what)
        elif self.task and not self.task.parts and (task_col := _usual_name(gold.names, "task")):
            task = find_task(gold, task_col, what)
        rows = PairRows(
            sides=Sides.of(gold, same_name(self.sides.left), same_name(self.sides.right), what),
            label=_required(gold, "label", same_name(self.label), what),
            task=task,
            tie_labels=self.tie_labels,
            like=self,
        )
        rows._require_distinct()
        return rows

    @property
    def inputs(self) -> list[str]:
        columns = [self.sides.left, self.sides.right, self.label, self.worker, self.task, self.time]
        wanted = [name for column in columns if column for name in column.source_names]
        return list(dict.fromkeys([*wanted, self.left_out] if self.left_out else wanted))

    def __call__(self, part: pa.Table) -> pa.Table:
        like = self.like or self
        left, right = self.sides.texts(part, like.sides.left.type)
        worker = as_text(part[self.worker.name]) if self.worker else pa.repeat(ONLY_WORKER, len(part))
        answer = as_text(part[self.label.name])
        winner = text_like(part[self.label.name], like.sides.left.type)
        is_left = mask(pc.equal(winner, left))
        is_right = mask(pc.equal(winner, right))
        # An item's id comes before any other meaning of a label.
        words = pc.if_else(is_left | is_right, pa.scalar(None, pa.string()), answer)
        won = np.where(is_left, 1.0, np.where(is_right, 0.0, to_numpy(each_distinct(words, self._won, pa.float64()))))

        reasons = self._reasons_by_choice(part, worker, words)
        faults = {
            "blank item": mask(pc.or_(is_blank(left), is_blank(right))),
            "blank worker": mask(is_blank(worker)),
            "blank label": mask(is_blank(answer)),
            "an item against itself": mask(pc.equal(left, right)),
            NEITHER_ITEM: np.isnan(won),
        }
        nothing = pa.nulls(len(part), pa.string())
        reasons += [pc.if_else(is_faulty, fault, nothing) for fault, is_faulty in faults.items() if is_faulty.any()]
        columns = {"worker": worker, "left": left, "right": right, "won": won}
        columns["reason"] = combine_chunks(pc.coalesce(*reasons, nothing))
        if like.task:
            columns["task"] = null_if_blank(key_texts(part, self.task, like.task)) if self.task else nothing
        if self.time:
            columns["time"] = times_like(part[self.time.name], self.time, self.zone)
        return pa.table(columns)

    def _reasons_by_choice(self, part: pa.Table, worker: Array, words: Array) -> list[Array]:
        """Why the reader or the user has left rows out."""
        reasons: list[Array] = []
        if self.left_out:
            reasons.append(null_if_blank(as_text(part[self.left_out])))
        if self.counting.exclude and self.worker:
            excluded = spelled_like(pa.array(self.counting.exclude, pa.string()), self.worker)
            reasons.append(pc.if_else(pc.is_in(worker, excluded), EXCLUDED, pa.scalar(None, pa.string())))
        if self.counting.abstain:
            reasons.append(self.counting.abstentions(words))
        return reasons

    def _won(self, label: str) -> float | None:
        if any(spelling_key(label.strip()) == spelling_key(tie.strip()) for tie in self.tie_labels):
            return 0.5
        word = names.plain(label)
        if word in (*_LEFT_WORDS, names.plain(self.sides.left.name)):
            return 1.0
        if word in (*_RIGHT_WORDS, names.plain(self.sides.right.name)):
            return 0.0
        return 0.5 if word in _TIE_WORDS else None

    def _require_distinct(self) -> None:
        columns = [self.sides.left, self.sides.right, self.label, self.worker, self.task]
        used = [name for column in columns if column for name in column.source_names]
        if len(set(used)) < len(used):
            raise InputError("One column is named for two roles. Give each role its own column.")


def can_hold(kind: pa.DataType, texts: pa.Array) -> bool:
    """Whether a column of this type can hold all these ids."""
    try:
        from_text(null_if_blank(texts), kind)
    except (pa.ArrowException, ValueError):
        return False
    return True


def _usual_name(columns: Sequence[str], role: str) -> str | None:
    return next(filter(partial(_has_column, columns), _USUAL_NAMES[role]), None)


def _has_column(columns: Sequence[str], name: str) -> bool:
    return bool(names.matching(columns, [name]))


def _required(table: HasColumns, role: str, given: str | None, what: str = "table") -> Column:
    return find_id(table, given or _usual_name(table.names, role) or role, f"{role}_col", what)
