"""Whether a column of scores can be the probability of the positive class.

A column called `score` may as well be a rating, the probability of the other class, or a classifier's confidence in
whichever label it gave. Fitting on one of those would invert labels.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spark_lax.errors import InputError, InputWarning, SparkLaxWarning
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.scores import SCORE_STEPS


@dataclass(frozen=True)
class SideScores:
    """The scores, in steps, of the tasks that are labelled positive, or of all the others."""

    tasks: int = 0
    total: int = 0
    above_half: int = 0
    lowest: int = SCORE_STEPS
    highest: int = 0

    @staticmethod
    def of(steps: np.ndarray) -> SideScores:
        return SideScores(
            tasks=len(steps),
            total=int(steps.sum()),
            above_half=int((steps > SCORE_STEPS // 2).sum()),
            lowest=int(steps.min(initial=SCORE_STEPS)),
            highest=int(steps.max(initial=0)),
        )

    def __add__(self, other: SideScores) -> SideScores:
        return SideScores(
            tasks=self.tasks + other.tasks,
            total=self.total + other.total,
            above_half=self.above_half + other.above_half,
            lowest=min(self.lowest, other.lowest),
            highest=max(self.highest, other.highest),
        )

    @property
    def mean(self) -> float:
        return self.total / self.tasks / SCORE_STEPS


def check_score(
    columns: ScoreColumns, positives: SideScores, others: SideScores, classes: int
) -> list[SparkLaxWarning]:
    """Refuses a score that contradicts the labels. If the user named it, that is only a warning."""
    if columns.score is None:
        return []
    claim = f"the probability of '{columns.positive}'"
    if columns.label is None:
        if columns.score_origin == "named" or columns.positive not in ("0", "false"):
            return []
        return [
            InputWarning(
                f"Column '{columns.score.name}' is taken as {claim}, so high scores get that label. "
                "If that is meant, name it with score_col= (--score-col)."
            )
        ]
    is_contradicted = _contradicts_labels(positives, others)
    if columns.score_origin == "rating" and (is_contradicted or classes > 2):
        raise InputError(
            f"These are ratings, and their column '{columns.score.name}' is a place on the scale, not {claim}. "
            "Aggregate the votes without kind=, which gives each class a probability."
        )
    if not is_contradicted:
        return []
    problem = (
        f"Column '{columns.score.name}' does not look like {claim}: its mean is {positives.mean:.2f} on the tasks "
        f"with that label, and {others.mean:.2f} on the others."
    )
    if columns.score_origin == "named":
        return [InputWarning(f"{problem} Fair labels follow the score, so check score_col and positive.")]
    raise InputError(f"{problem} Name the column that holds that probability with score_col= (--score-col).")


def _contradicts_labels(positives: SideScores, others: SideScores) -> bool:
    if not positives.tasks or not others.tasks:
        return False
    if positives.lowest >= others.highest:  # The labels are the scores, cut at some threshold.
        return False
    return positives.mean < others.mean or others.above_half > others.tasks / 2
