"""A user's votes and known labels as rows under fixed names, with ids and classes as text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, map_entries, maps_of, mask, numbers, whole
from spark_lax.errors import InputError
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import TASK_NAME, Column, HasColumns, VoteColumns, find_id, find_label, is_number
from spark_lax.votes.counting import PLAIN, Counting
from spark_lax.votes.gold_marks import gold_mark
from spark_lax.votes.names import SYNONYMS, in_side_table
from spark_lax.votes.spelling import text_of
from spark_lax.votes.text import as_text, text_like
from spark_lax.votes.times import require_time, times_like

Names = Sequence[str | None]
_OTHER_TYPES = {"time": pa.int64(), "prior": pa.map_(pa.string(), pa.float64())}


@dataclass(frozen=True)
class VoteRows:
    """Gives `task`, `worker` and `label`, and those of `time`, `group`, `prior`, `left_out` and `gold` that exist."""

    columns: VoteColumns
    # The zone of times that name none.
    zone: str = "UTC"
    # The class that a prior of one number is for.
    positive: object = None
    # The columns whose spelling the rows take, if not their own.
    like: VoteColumns | None = None
    counting: Counting = PLAIN

    def __post_init__(self) -> None:
        if self.columns.time:
            require_time(self.columns.time)
        if prior := self.columns.prior:
            _require_prior(prior, self.positive)

    @property
    def made(self) -> list[Column]:
        present = [name for name, column in vars(self.columns).items() if column]
        present += ["left_out"] * bool(self.counting.abstain and not self.columns.left_out)
        return [Column(name, _OTHER_TYPES.get(name, pa.string())) for name in present]

    def __call__(self, part: pa.Table) -> pa.Table:
        return pa.table({column.name: self._values(column.name, part) for column in self.made})

    def _values(self, role: str, part: pa.Table) -> Array:
        own, like = getattr(self.columns, role), self.like or self.columns
        if role == "left_out":
            given = [null_if_blank(as_text(part[own.name]))] if own else []
            abstained = [self.counting.abstentions(self._values("label", part))] if self.counting.abstain else []
            return pc.coalesce(*given, *abstained)
        values = part[own.name]
        if role == "time":
            return times_like(values, like.time or own, self.zone)
        if role == "prior":
            return _prior_maps(whole(values), self.positive)
        return text_like(values, (getattr(like, "label" if role == "gold" else role) or own).type)


@dataclass(frozen=True)
class KnownLabels:
    """Turns a table of gold or truth into the text columns `task` and `gold`, spelled as in the votes."""

    task: str
    label: str
    task_type: pa.DataType
    label_type: pa.DataType

    @staticmethod
    def of(table: HasColumns, what: str, task: Column, label: Column) -> "KnownLabels":
        tasks, labels = [task.name, "task", label.notes.get(TASK_NAME)], [label.name, "label", *SYNONYMS["truth"]]
        its_task, its_label = known_label_names(table, what, tasks, labels)
        return KnownLabels(its_task, its_label, task.type, label.type)

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys([self.task, self.label]))

    def __call__(self, part: pa.Table) -> pa.Table:
        task, gold = text_like(part[self.task], self.task_type), text_like(part[self.label], self.label_type)
        return pa.table({"task": null_if_blank(task), "gold": null_if_blank(gold)})


def known_label_names(table: HasColumns, what: str, task: Names, label: Names) -> tuple[str, str]:
    """A table of tasks may carry both the crowd's label and the truth, so a column named `what` comes first."""
    name = f"{what} table"
    its_task, its_label = (
        in_side_table(table.names, "task", task, name),
        in_side_table([each for each in table.names if each != gold_mark(table)], "label", [what, *label], name),
    )
    return find_id(table, its_task, "task_col", name).name, find_label(table, its_label, "label_col", name).name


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
