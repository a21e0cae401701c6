"""A table of labels or scores, as the arrays that FairCrowd works on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, last_of_runs, map_entries, mask, numbers, sort_order, taken
from spark_lax.core.hashing import text_keys
from spark_lax.errors import InputError
from spark_lax.fairness.histogram import SCORE_STEPS
from spark_lax.formats.rule import ALL_CLASSES, CRITERIA, PARITY
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import Column, HasColumns, find_column, find_id, find_label, is_number
from spark_lax.votes.names import matching
from spark_lax.votes.spelling import text_of
from spark_lax.votes.text import as_text, respelled_as

_OPPOSITES = {"1": "0", "0": "1", "true": "false", "false": "true"}
_TYPES_OF_POSITIVE = {"boolean": pa.bool_(), "bigint": pa.int64()}


@dataclass(frozen=True)
class ScoreColumns:
    task: Column
    group: Column
    # One of these two can be missing, and `probabilities` stands in for a missing score.
    label: Column | None
    score: Column | None
    probabilities: Column | None
    # The label column, or the one that a table of scores alone will get.
    new_label: Column
    positive: str

    @staticmethod
    def of(
        table: HasColumns,
        group_col: str,
        positive: Any,
        task_col: str | None = None,
        label_col: str | None = None,
        score_col: str | None = None,
        needs_score: bool = True,
        criterion: str = PARITY,
    ) -> ScoreColumns:
        """Among all classes none is the positive one, which is then empty."""
        if criterion not in CRITERIA:
            raise InputError(f"There is no criterion {criterion!r}. Choose one of: {', '.join(CRITERIA)}.")
        positive = "" if criterion == ALL_CLASSES else positive
        if positive is None:
            raise InputError("positive is missing. Name the class whose rate is limited with positive= (--positive).")
        names, group = table.names, find_id(table, group_col, "group_col")
        maps = [name for name in names if name.endswith("probabilities") and pa.types.is_map(table.column(name).type)]
        # `aggregate` puts the task first and the label second, under the user's names.
        is_ours = (
            len(names) > 3 and names[2].endswith("confidence") and names[3] in maps and group.name not in names[:2]
        )
        is_ours &= len(matching(names[:2], ["task", "label"])) < 2 or names[0].lower() == "task"
        task_col = task_col or (names[0] if is_ours else "task")
        label_col = label_col or (names[1] if is_ours else "label" if matching(names, ["label"]) else None)
        if criterion == ALL_CLASSES and (score_col or not maps):
            raise InputError(
                "all-classes needs each class's probability, as in result.labels. For one score, use parity."
            )
        if score_col is None and not maps and (needs_score or matching(names, ["score"])):
            score_col = "score"
        score = None if score_col is None else find_column(table, score_col, "score_col")
        if score and not is_number(score.type):
            raise InputError(f"Column '{score.name}' is {score.type_name}. Cast the scores to double.")
        label = find_label(table, label_col or "label", "label_col") if label_col or not score else None
        new_label, text = label or Column("label", _type_of(positive)), text_of(positive)
        if not new_label.is_text and not pa.types.is_null(new_label.type):
            text = respelled_as(new_label.type, text) or text
        probabilities = table.column(min(maps, key=lambda name: "fair_" in name)) if maps else None
        return ScoreColumns(find_id(table, task_col, "task_col"), group, label, score, probabilities, new_label, text)

    @property
    def inputs(self) -> list[str]:
        columns = (self.task, self.group, self.label, self.score, self.probabilities)
        return list(dict.fromkeys(column.name for column in columns if column))

    @property
    def column_names(self) -> dict[str, str | None]:
        columns = {"group_col": self.group, "task_col": self.task, "label_col": self.label, "score_col": self.score}
        names = {name: column.name if column else None for name, column in columns.items()}
        return names | {"label_type": self.new_label.type_name}

    def typed_as(self, label_type: str) -> ScoreColumns:
        """For a table with scores alone, whose labels take the type of `positive`."""
        return replace(self, new_label=Column("label", _TYPES_OF_POSITIVE.get(label_type, pa.string())))

    def default_negative(self, classes: dict[str, int]) -> str | None:
        """The commonest other label, or the opposite of 1 or true."""
        others = sorted((-tasks, name) for name, tasks in classes.items() if name != self.positive)
        return others[0][1] if others else _OPPOSITES.get(self.positive)


@dataclass(frozen=True)
class Scores:
    """Of some rows. Ids and classes are text."""

    columns: ScoreColumns
    rows: pa.Table

    @cached_property
    def task(self) -> pa.Array:
        return as_text(self.rows[self.columns.task.name])

    @cached_property
    def group(self) -> pa.Array:
        return null_if_blank(as_text(self.rows[self.columns.group.name]))

    @cached_property
    def label(self) -> pa.Array:
        return (
            as_text(self.rows[self.columns.label.name]) if self.columns.label else pa.nulls(len(self.rows), pa.string())
        )

    @cached_property
    def was_positive(self) -> np.ndarray:
        return mask(pc.equal(self.label, self.columns.positive)) if self.columns.label else self.value >= 0.5

    @cached_property
    def value(self) -> np.ndarray:
        """Φ. With more classes, (1 + Φ − the best other class) / 2, so that 2·score − 1 stays the gain."""
        if score := self.columns.score:
            return numbers(self.rows[score.name].cast(pa.float64(), safe=False))
        if not (maps := self.columns.probabilities):
            return self.was_positive.astype(float)
        row, _, chance, is_positive = self.entries
        own, rival = np.zeros((2, len(self.rows)))
        own[row[is_positive]] = chance[is_positive]
        row, chance = row[~is_positive], chance[~is_positive]
        if len(starts := np.flatnonzero(np.diff(row, prepend=NONE))):
            rival[row[starts]] = np.maximum.reduceat(chance, starts)
        return (np.where(mask(self.rows[maps.name].is_valid()), 1.0, np.nan) + own - rival) / 2

    @cached_property
    def rank(self) -> np.ndarray:
        """NONE where the score is no probability."""
        is_scored = (self.value >= 0) & (self.value <= 1)
        steps = np.floor(np.where(is_scored, self.value, 0) * SCORE_STEPS + 0.5).astype(np.int64)
        return np.where(is_scored, steps * 2 + self.was_positive, NONE)

    @cached_property
    def chance(self) -> np.ndarray:
        """Φ itself, in steps."""
        own = self.value
        if self.columns.probabilities and not self.columns.score:
            row, _, chance, is_positive = self.entries
            own = np.bincount(row[is_positive], chance[is_positive], len(self.rows))
        return np.floor(np.clip(np.nan_to_num(own), 0, 1) * SCORE_STEPS + 0.5).astype(np.int32)

    @property
    def lists_positive(self) -> bool:
        """A class that no task has as its label can still have a probability."""
        return bool(self.was_positive.any() or (self.columns.probabilities and self.entries[3].any()))

    def hashed(self, seed: int) -> np.ndarray:
        return text_keys(self.task, f"fair {seed}")

    def require_probabilities(self) -> None:
        for at in np.flatnonzero(self.rank == NONE)[:1]:
            raise InputError(
                f"Task '{self.task[at]}' has the score {self.value[at]}. Give every task a probability from 0 to 1."
            )

    def runner_up(self) -> pa.Array:
        """The most probable class other than the positive one; null if none is listed."""
        if not self.columns.probabilities:
            return pa.nulls(len(self.rows), pa.string())
        row, names, chance, is_positive = self.entries
        others = np.flatnonzero(~is_positive)
        order = others[sort_order(row=row[others], chance=chance[others], name=names.take(others))]
        best, chosen = order[last_of_runs(row[order])], np.full(len(self.rows), NONE)
        chosen[row[best]] = best
        return as_text(taken(names, chosen))

    def probability_of(self, labels: pa.Array) -> np.ndarray:
        row, names, chance, _ = self.entries
        return np.bincount(row, chance * mask(pc.equal(as_text(names), labels.take(row))), len(self.rows))

    @cached_property
    def entries(self) -> tuple[np.ndarray, pa.Array, np.ndarray, np.ndarray]:
        assert self.columns.probabilities
        row, names, chances = map_entries(self.rows[self.columns.probabilities.name])
        chance = numbers(chances.cast(pa.float64(), safe=False).fill_null(0))
        return row, names, chance, mask(pc.equal(as_text(names), self.columns.positive))


def _type_of(positive: Any) -> pa.DataType:
    if isinstance(positive, bool | np.bool_):
        return pa.bool_()
    return pa.string() if isinstance(positive, str) else pa.int64()
