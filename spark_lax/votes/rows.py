"""A user's votes as rows under fixed names, with ids and answers as text."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, combine_chunks, only_where
from spark_lax.votes.answers import ONE_CLASS, AnswerFormat
from spark_lax.votes.blanks import is_blank, null_if_blank
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.counting import EXCLUDED, PLAIN, Counting
from spark_lax.votes.keys import key_texts
from spark_lax.votes.priors import prior_maps, require_prior
from spark_lax.votes.text import as_text, text_like
from spark_lax.votes.times import require_time, times_like

BLANK_QUESTION = "blank question"
_OTHER_TYPES = {"time": pa.int64(), "prior": pa.map_(pa.string(), pa.float64())}


@dataclass(frozen=True)
class VoteRows:
    """Called with some of the user's rows, it gives `task`, `worker`, `label`, and the other roles that they have.

    The column `left_out` holds the reason why a row is no vote, where the row alone shows that.
    """

    columns: VoteColumns
    # The zone of times that name none.
    zone: str = "UTC"
    # The class that a prior of one number is for.
    positive: object = None
    # The columns whose spelling the rows take, if not their own.
    like: VoteColumns | None = None
    counting: Counting = PLAIN
    answers: AnswerFormat = ONE_CLASS
    # Says of workers whether a store has excluded them.
    is_barred: Callable[[Array], np.ndarray] | None = None

    def __post_init__(self) -> None:
        if self.columns.time:
            require_time(self.columns.time)
        if self.columns.prior:
            require_prior(self.columns.prior, self.positive)

    @property
    def made(self) -> list[Column]:
        """The columns of the rows that it gives."""
        roles = list(self.columns.present)
        leaves_rows_out = self.counting.abstain or self.counting.exclude or self.columns.question or self.is_barred
        if (leaves_rows_out or self.answers.to_checked_text) and "left_out" not in roles:
            roles.append("left_out")
        return [Column(role, _OTHER_TYPES.get(role, pa.string())) for role in roles]

    def __call__(self, part: pa.Table) -> pa.Table:
        roles = [column.name for column in self.made]
        values = {role: self._values(role, part) for role in roles if role not in ("label", "left_out")}
        label_type = (self.like or self.columns).label.type
        values["label"], faults = self.answers.checked_texts(part[self.columns.label.name], label_type)
        if "left_out" in roles:
            values["left_out"] = self._reasons(part, values, faults)
        return pa.table({role: values[role] for role in roles})

    def _values(self, role: str, part: pa.Table) -> Array:
        column = getattr(self.columns, role)
        like = getattr(self.like or self.columns, "label" if role == "gold" else role) or column
        if role == "task":
            return key_texts(part, column, like)
        values = part[column.name]
        if role == "time":
            return times_like(values, like, self.zone)
        if role == "prior":
            return prior_maps(combine_chunks(values), self.positive)
        if role == "gold":
            return only_where(values.is_valid(), self.answers.texts(values, like.type))
        return text_like(values, like.type)

    def _reasons(self, part: pa.Table, values: dict[str, Array], faults: Array | None) -> Array:
        """The first reason that applies to each row, or null."""
        no_reason = pa.nulls(len(part), pa.string())
        reasons = []
        if self.columns.left_out:
            from_reader = null_if_blank(as_text(part[self.columns.left_out.name]))
            if self.answers.waived_reason:
                from_reader = pc.if_else(pc.equal(from_reader, self.answers.waived_reason), no_reason, from_reader)
            reasons.append(from_reader)
        if self.counting.exclude or self.is_barred:
            reasons.append(pc.if_else(self._is_excluded(values["worker"]), EXCLUDED, no_reason))
        if self.columns.question:
            reasons.append(pc.if_else(is_blank(values["question"]), BLANK_QUESTION, no_reason))
        if self.counting.abstain:
            reasons.append(self.counting.abstentions(values["label"]))
        if faults is not None:
            reasons.append(faults)
        return pc.coalesce(*reasons)

    def _is_excluded(self, workers: Array) -> Array | np.ndarray:
        if self.is_barred:
            return self.is_barred(workers)
        excluded = pa.array(self.counting.exclude, pa.string())
        return pc.is_in(workers, spelled_like(excluded, (self.like or self.columns).worker))


def spelled_like(ids: pa.Array, column: Column) -> pa.Array:
    """Ids that a user gave, spelled as that column's are. Bytes are already in hexadecimal."""
    return ids if pa.types.is_binary(column.type) else text_like(ids, column.type)
