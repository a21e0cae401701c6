"""A user's votes and known labels as rows under fixed names, with ids and classes as text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, map_entries, maps_of, mask, numbers, only_where, whole
from spark_lax.errors import InputError
from spark_lax.votes.blanks import is_blank, null_if_blank
from spark_lax.votes.columns import (
    TASK_NAME,
    Column,
    HasColumns,
    VoteColumns,
    find_answers,
    find_id,
    find_label,
    is_number,
)
from spark_lax.votes.counting import EXCLUDED, PLAIN, Counting
from spark_lax.votes.gold_marks import gold_mark
from spark_lax.votes.names import SYNONYMS, in_side_table, matching
from spark_lax.votes.spelling import text_of
from spark_lax.votes.text import as_text, text_like
from spark_lax.votes.times import require_time, times_like

Names = Sequence[str | None]
# How a kind of answer is kept as text.
Spelling = Callable[[Array], Array]
BLANK_QUESTION = "blank question"
_OTHER_TYPES = {"time": pa.int64(), "prior": pa.map_(pa.string(), pa.float64())}


@dataclass(frozen=True)
class VoteRows:
    """Gives `task`, `worker` and `label`, and those of the other `VoteColumns` that exist."""

    columns: VoteColumns
    # The zone of times that name none.
    zone: str = "UTC"
    # The class that a prior of one number is for.
    positive: object = None
    # The columns whose spelling the rows take, if not their own.
    like: VoteColumns | None = None
    counting: Counting = PLAIN
    spelling: Spelling | None = None
    # A reason for which readers leave a row out, and this kind of answer does not.
    waived: str | None = None
    # Says of workers whether a store has excluded them.
    bars: Callable[[Array], np.ndarray] | None = None

    def __post_init__(self) -> None:
        if self.columns.time:
            require_time(self.columns.time)
        if prior := self.columns.prior:
            _require_prior(prior, self.positive)

    @property
    def made(self) -> list[Column]:
        present = [name for name, column in vars(self.columns).items() if column]
        has_reasons = self.counting.abstain or self.counting.exclude or self.columns.question or self.bars
        present += ["left_out"] * bool(has_reasons and not self.columns.left_out)
        return [Column(name, _OTHER_TYPES.get(name, pa.string())) for name in present]

    def __call__(self, part: pa.Table) -> pa.Table:
        return pa.table({column.name: self._values(column.name, part) for column in self.made})

    def _values(self, role: str, part: pa.Table) -> Array:
        own, like = getattr(self.columns, role), self.like or self.columns
        if role == "left_out":
            given = [null_if_blank(as_text(part[own.name]))] if own else []
            abstained = [self.counting.abstentions(self._values("label", part))] if self.counting.abstain else []
            nothing = pa.nulls(len(part), pa.string())
            given = [pc.if_else(pc.equal(each, self.waived), nothing, each) for each in given] if self.waived else given
            if self.counting.exclude or self.bars:
                workers, named = self._values("worker", part), pa.array(self.counting.exclude, pa.string())
                is_barred = self.bars(workers) if self.bars else pc.is_in(workers, spelled_like(named, like.worker))
                given.append(pc.if_else(is_barred, EXCLUDED, nothing))
            asked = [self._values("question", part)] if self.columns.question else []
            return pc.coalesce(
                *given, *(pc.if_else(is_blank(each), BLANK_QUESTION, nothing) for each in asked), *abstained
            )
        values = part[own.name]
        if role == "time":
            return times_like(values, like.time or own, self.zone)
        if role == "prior":
            return _prior_maps(whole(values), self.positive)
        if self.spelling and role == "label":
            return self.spelling(values)
        if self.spelling and role == "gold":
            return only_where(values.is_valid(), self.spelling(values))
        return text_like(values, (getattr(like, "label" if role == "gold" else role) or own).type)


@dataclass(frozen=True)
class KnownLabels:
    """Turns a table of gold or truth into the text columns `task` and `gold`, spelled as in the votes."""

    task: str
    label: str
    task_type: pa.DataType
    label_type: pa.DataType
    spelling: Spelling | None = None
    # With questions there is a column `question` too. It comes from this one or, failing that, from a column each.
    question: Column | None = None
    questions: Sequence[str] = ()

    @staticmethod
    def of(
        table: HasColumns,
        what: str,
        task: Column,
        label: Column,
        spelling: Spelling | None = None,
        question: Column | None = None,
    ) -> "KnownLabels":
        tasks, labels = [task.name, "task", label.notes.get(TASK_NAME)], [label.name, "label", *SYNONYMS["truth"]]
        asked = matching(table.names, [question.name]) or matching(table.names, ["question"]) if question else []
        if question and not asked:
            its_task = in_side_table(table.names, "task", tasks, f"{what} table")
            others = [name for name in table.names if name != its_task]
            if not others or matching(others, labels):
                raise InputError(
                    f"The {what} table does not say which question it answers. Add '{question.name}' to it."
                )
            return KnownLabels(its_task, others[0], task.type, label.type, spelling, None, others)
        its_task, its_label = known_label_names(table, what, tasks, labels, takes_lists=bool(spelling))
        return KnownLabels(its_task, its_label, task.type, label.type, spelling, question and question.named(asked[0]))

    @property
    def inputs(self) -> list[str]:
        return list(
            dict.fromkeys([self.task, self.label, *([self.question.name] if self.question else self.questions)])
        )

    def __call__(self, part: pa.Table) -> pa.Table:
        def known(values: Array, **question: Array) -> pa.Table:
            gold = self.spelling(values) if self.spelling else text_like(values, self.label_type)
            task = text_like(part[self.task], self.task_type)
            return pa.table({"task": null_if_blank(task), "gold": null_if_blank(gold), **question})

        if self.questions:
            usable = [name for name in self.questions if self.spelling or not pa.types.is_nested(part[name].type)]
            return pa.concat_tables(known(part[name], question=pa.repeat(name, len(part))) for name in usable)
        asked = {"question": text_like(part[self.question.name], self.question.type)} if self.question else {}
        return known(part[self.label], **asked)


def spelled_like(ids: pa.Array, column: Column) -> pa.Array:
    """Bytes are already in hexadecimal."""
    return ids if pa.types.is_binary(column.type) else text_like(ids, column.type)


def known_label_names(
    table: HasColumns, what: str, task: Names, label: Names, takes_lists: bool = False
) -> tuple[str, str]:
    """A table of tasks may carry both the crowd's label and the truth, so a column named `what` comes first."""
    name = f"{what} table"
    its_task, its_label = (
        in_side_table(table.names, "task", task, name),
        in_side_table([each for each in table.names if each != gold_mark(table)], "label", [what, *label], name),
    )
    find = find_answers if takes_lists else find_label
    return find_id(table, its_task, "task_col", name).name, find(table, its_label, "label_col", name).name


def _require_prior(prior: Column, positive: object) -> None:
    if pa.types.is_map(prior.type) and is_number(prior.type.item_type):
        return
    if not is_number(prior.type):
        raise InputError(
            f"The prior column '{prior.name}' has the type {prior.type_name}. "
            "Give the probability of the positive class, or a map from class to probability."
        )
    if positive is None:
        raise InputError(f"'{prior.name}' holds one probability. Say of which class with positive= (--positive).")


def _prior_maps(priors: pa.Array, positive: object) -> pa.Array:
    present = mask(priors.is_valid())
    if pa.types.is_map(priors.type):
        row, keys, values = map_entries(priors)
    else:
        row, values = np.flatnonzero(present), priors.drop_null()
        keys = pa.repeat(text_of(positive), len(row))
    chances = numbers(values.cast(pa.float64(), safe=False))
    for chance in chances[~((chances >= 0) & (chances <= 1))][:1]:
        raise InputError(f"The prior column holds {chance}. Give probabilities from 0 to 1, or null.")
    return maps_of(row, as_text(keys), chances, present)
