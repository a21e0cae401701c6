"""Which columns of a table hold the task, the group, the label and the score."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from spark_lax.errors import InputError
from spark_lax.formats.rule import ALL_CLASSES, CRITERIA, PARITY
from spark_lax.votes.columns import Column, HasColumns, find_column, find_id, find_label, find_task, is_number
from spark_lax.votes.names import matching
from spark_lax.votes.spelling import text_of
from spark_lax.votes.text import respelled_as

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
    # As text. It is empty under a criterion that has no positive class.
    positive: str
    # A score that the user did not name is checked against the labels before it may change any.
    score_origin: Literal["named", "guessed", "rating"] = "named"

    @staticmethod
    def of(
        table: HasColumns,
        group_col: str,
        positive: Any,
        task_col: str | Sequence[str] | None = None,
        label_col: str | None = None,
        score_col: str | None = None,
        *,
        if_no_score: Literal["require", "look", "ignore"] = "require",
        criterion: str = PARITY,
    ) -> ScoreColumns:
        """`if_no_score` says what to do about a column `score` where none is named and there are no probabilities."""
        if criterion not in CRITERIA:
            raise InputError(f"There is no criterion {criterion!r}. Choose one of: {', '.join(CRITERIA)}.")
        if criterion == ALL_CLASSES:
            positive = ""
        elif positive is None:
            raise InputError("positive is missing. Name the class whose rate is limited with positive= (--positive).")

        names = table.names
        group = find_id(table, group_col, "group_col")
        maps = [name for name in names if name.endswith("probabilities") and pa.types.is_map(table.column(name).type)]
        if criterion == ALL_CLASSES and (score_col or not maps):
            raise InputError(
                "all-classes needs each class's probability, as in result.labels. For one score, use parity."
            )
        if _starts_with_task_and_label(names, maps, group):
            task_col = task_col or names[0]
            label_col = label_col or names[1]
        elif not label_col and matching(names, ["label"]):
            label_col = "label"

        origin: Literal["named", "guessed", "rating"] = "named"
        if score_col is None and not maps and if_no_score != "ignore":
            if rating_score := _rating_score(names):
                score_col = rating_score
                origin = "rating"
            elif if_no_score == "require" or matching(names, ["score"]):
                score_col = "score"
                origin = "guessed"
        score = None if score_col is None else _find_score(table, score_col)
        label = find_label(table, label_col or "label", "label_col") if label_col or not score else None
        new_label = label or Column("label", _type_of(positive))
        # Fair labels have two maps, and the votes' own is the one to use.
        probabilities = table.column(min(maps, key=lambda name: "fair_" in name)) if maps else None
        return ScoreColumns(
            task=find_task(table, task_col or "task"),
            group=group,
            label=label,
            score=score,
            probabilities=probabilities,
            new_label=new_label,
            positive=_spelled_as_label(positive, new_label),
            score_origin=origin,
        )

    @property
    def inputs(self) -> list[str]:
        columns = (self.task, self.group, self.label, self.score, self.probabilities)
        return list(dict.fromkeys(name for column in columns if column for name in column.source_names))

    @property
    def has_scores(self) -> bool:
        return self.score is not None or self.probabilities is not None

    @property
    def uses_probabilities(self) -> bool:
        return self.probabilities is not None and self.score is None

    @property
    def column_names(self) -> dict[str, str | None]:
        """As a rule stores them."""
        columns = {"group_col": self.group, "task_col": self.task, "label_col": self.label, "score_col": self.score}
        names = {argument: column.name if column else None for argument, column in columns.items()}
        return names | {"label_type": self.new_label.type_name}

    def typed_as(self, label_type: str) -> ScoreColumns:
        """For a table with scores alone, whose labels take the type that `positive` had when the rule was fitted."""
        return replace(self, new_label=Column("label", _TYPES_OF_POSITIVE.get(label_type, pa.string())))

    def default_negative(self, tasks_by_class: Mapping[str, int]) -> str | None:
        """The commonest other label, or else the opposite of 1 or true."""
        others = [name for name in tasks_by_class if name != self.positive]
        if not others:
            return _OPPOSITES.get(self.positive)
        return min(others, key=lambda name: (-tasks_by_class[name], name))


def _starts_with_task_and_label(names: list[str], maps: list[str], group: Column) -> bool:
    """`aggregate` puts the task first and the label second, under the user's names."""
    has_class_layout = len(names) > 3 and names[2].endswith("confidence") and names[3] in maps
    if not (has_class_layout or _rating_score(names)) or group.name in names[:2]:
        return False
    is_swapped = len(matching(names[:2], ["task", "label"])) == 2 and names[0].lower() != "task"
    return not is_swapped


def _rating_score(names: list[str]) -> str | None:
    """In the labels of kind="ordinal", the column that holds a task's place on the scale."""
    by_plain_name = {name.removeprefix("lax_"): name for name in names[2:]}
    return by_plain_name.get("score") if "wild_votes" in by_plain_name else None


def _find_score(table: HasColumns, name: str) -> Column:
    score = find_column(table, name, "score_col")
    if not is_number(score.type):
        raise InputError(f"Column '{score.name}' is {score.type_name}. Cast the scores to double.")
    return score


def _spelled_as_label(positive: Any, label: Column) -> str:
    text = text_of(positive)
    if label.is_text or pa.types.is_null(label.type):
        return text
    return respelled_as(label.type, text) or text


def _type_of(positive: Any) -> pa.DataType:
    if isinstance(positive, bool | np.bool_):
        return pa.bool_()
    return pa.string() if isinstance(positive, str) else pa.int64()
