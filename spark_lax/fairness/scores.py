"""Rows of labels or scores, as the arrays that fairness works on.

Scores are rounded to whole *steps*, so that their sums are exact in any order. A task's *rank* is twice its score in
steps, plus one if its label is positive: among equal scores, the tasks that are already positive come first.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import (
    NONE,
    combine_chunks,
    last_of_runs,
    map_entries,
    mask,
    sort_order,
    take_or_null,
    to_numpy,
)
from spark_lax.core.hashing import text_keys
from spark_lax.errors import InputError
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.keys import key_texts
from spark_lax.votes.text import as_text

SCORE_STEPS = 2**29


class ClassEntries(NamedTuple):
    """The entries of the tasks' maps from class to probability."""

    row: np.ndarray
    # In the type of the user's labels.
    classes: pa.Array
    probability: np.ndarray
    is_positive: np.ndarray


@dataclass(frozen=True)
class Scores:
    """Some rows of the table. Ids and classes are text."""

    columns: ScoreColumns
    rows: pa.Table

    @cached_property
    def task(self) -> pa.Array:
        return combine_chunks(key_texts(self.rows, self.columns.task))

    @cached_property
    def group(self) -> pa.Array:
        return null_if_blank(as_text(self.rows[self.columns.group.name]))

    @cached_property
    def label(self) -> pa.Array:
        if self.columns.label is None:
            return pa.nulls(len(self.rows), pa.string())
        return as_text(self.rows[self.columns.label.name])

    @cached_property
    def was_positive(self) -> np.ndarray:
        if self.columns.label is None:
            return self.value >= 0.5
        return mask(pc.equal(self.label, self.columns.positive))

    @cached_property
    def value(self) -> np.ndarray:
        """The score: P(positive) for two classes.

        With more it is (1 + P(positive) − P(the best other class)) / 2, so that 2·score − 1 is still the gain in
        expected accuracy from labelling the task positive.
        """
        if self.columns.score:
            return to_numpy(self.rows[self.columns.score.name].cast(pa.float64(), safe=False))
        if not self.columns.probabilities:
            return self.was_positive.astype(float)
        row, _, probability, is_positive = self.entries
        positive = np.zeros(len(self.rows))
        positive[row[is_positive]] = probability[is_positive]
        best_other = np.zeros(len(self.rows))
        other_rows = row[~is_positive]
        starts = np.flatnonzero(np.diff(other_rows, prepend=NONE))
        if len(starts):
            best_other[other_rows[starts]] = np.maximum.reduceat(probability[~is_positive], starts)
        has_map = mask(self.rows[self.columns.probabilities.name].is_valid())
        return np.where(has_map, (1.0 + positive - best_other) / 2, np.nan)

    @cached_property
    def rank(self) -> np.ndarray:
        """NONE where the score is no probability."""
        is_scored = (self.value >= 0) & (self.value <= 1)
        steps = _to_steps(np.where(is_scored, self.value, 0)).astype(np.int64)
        return np.where(is_scored, steps * 2 + self.was_positive, NONE)

    @cached_property
    def positive_steps(self) -> np.ndarray:
        """P(positive) itself, in steps."""
        positive = self.value
        if self.columns.uses_probabilities:
            row, _, probability, is_positive = self.entries
            positive = np.bincount(row[is_positive], probability[is_positive], len(self.rows))
        return _to_steps(np.clip(np.nan_to_num(positive), 0, 1)).astype(np.int32)

    @property
    def lists_positive(self) -> bool:
        """A class that no task has as its label can still have a probability."""
        return bool(self.was_positive.any() or (self.columns.probabilities and self.entries.is_positive.any()))

    def hashed(self, seed: int) -> np.ndarray:
        """Orders the tasks of equal rank."""
        return text_keys(self.task, f"fair {seed}")

    def require_probabilities(self) -> None:
        unscored = np.flatnonzero(self.rank == NONE)
        if not len(unscored):
            return
        row = unscored[0]
        remedy = "Give every task a probability from 0 to 1."
        if self.columns.score_origin == "rating":
            remedy = "These are ratings. Aggregate the votes without kind=, which gives each class a probability."
        raise InputError(f"Task '{self.task[row]}' has the score {self.value[row]}. {remedy}")

    def runner_up(self) -> pa.Array:
        """The most probable class other than the positive one; null if none is listed."""
        if not self.columns.probabilities:
            return pa.nulls(len(self.rows), pa.string())
        row, classes, probability, is_positive = self.entries
        others = np.flatnonzero(~is_positive)
        order = others[sort_order(row=row[others], probability=probability[others], name=classes.take(others))]
        best_entries = order[last_of_runs(row[order])]
        entry_of_row = np.full(len(self.rows), NONE)
        entry_of_row[row[best_entries]] = best_entries
        return as_text(take_or_null(classes, entry_of_row))

    def probability_of(self, labels: pa.Array) -> np.ndarray:
        row, classes, probability, _ = self.entries
        is_label = mask(pc.equal(as_text(classes), labels.take(row)))
        return np.bincount(row, probability * is_label, len(self.rows))

    @cached_property
    def entries(self) -> ClassEntries:
        assert self.columns.probabilities
        row, classes, probabilities = map_entries(self.rows[self.columns.probabilities.name])
        return ClassEntries(
            row=row,
            classes=classes,
            probability=to_numpy(probabilities.cast(pa.float64(), safe=False).fill_null(0)),
            is_positive=mask(pc.equal(as_text(classes), self.columns.positive)),
        )


def _to_steps(probability: np.ndarray) -> np.ndarray:
    return np.floor(probability * SCORE_STEPS + 0.5)
