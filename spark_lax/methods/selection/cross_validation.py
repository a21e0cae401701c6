"""Scoring methods on gold tasks that were hidden from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts, add_totals, only_totals
from spark_lax.core.passes import GoldHidden, Passes
from spark_lax.core.probabilities import UNCALIBRATED, Calibration
from spark_lax.core.shard import FOLDS, Shard
from spark_lax.methods.base import Method
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.methods.selection.calibration import Evidence, losses

FEWEST_GOLD_TASKS = 20
# Another method replaces the first candidate when it is ahead by this many standard errors.
SWITCH_MARGIN = 2.0
# Gold tasks are summed in hashed buckets, so that methods can be compared task by task in bounded space.
_BUCKETS = 4096


@dataclass(frozen=True)
class HeldOutScore:
    method: VotingMethod
    tasks: int
    # The number of gold tasks in each bucket that the method labelled rightly.
    right: np.ndarray
    evidence: Evidence
    # See `fit_folds`.
    fold_counts: Sequence[SummedCounts | None] = ()

    @property
    def accuracy(self) -> float:
        return float(self.right.sum()) / self.tasks

    def lead_over(self, other: "HeldOutScore") -> tuple[float, float]:
        """The difference in accuracy, and its standard error."""
        difference = self.right - other.right
        return float(difference.sum()) / self.tasks, float(np.sqrt((difference**2).sum())) / self.tasks


def choose(scores: Sequence[HeldOutScore]) -> HeldOutScore:
    """The first, unless another is clearly ahead of it."""

    def sure_lead(score: HeldOutScore) -> float:
        lead, error = score.lead_over(scores[0])
        return lead - SWITCH_MARGIN * error

    return max(scores, key=sure_lead)


def fit_folds(passes: Passes, method: Method, prior: SummedCounts | None = None) -> list[SummedCounts | None]:
    """For each fold of the gold, the deciding counts of a fit that did not see that fold."""
    return [method.counts_for_deciding(method.fit(GoldHidden(passes, fold), prior)) for fold in range(FOLDS)]


def cross_validate(
    passes: Passes, method: VotingMethod, prior: SummedCounts | None = None, start: Calibration = UNCALIBRATED
) -> HeldOutScore:
    """Each fold of the gold scores a fit that saw only the other folds."""
    fold_counts = fit_folds(passes, method, prior)
    totals = add_totals(
        passes.total(partial(_score_fold, method, start, fold), counts).totals
        for fold, counts in enumerate(fold_counts)
    )
    return HeldOutScore(method, int(totals["tasks"]), totals["right"], Evidence(start, totals["loss"]), fold_counts)


def _score_fold(method: VotingMethod, start: Calibration, fold: int, shard: Shard, counts: WorkerCounts) -> Counts:
    hidden = shard.gold_in_fold(fold)
    decision = method.decide(shard.without_gold(fold), counts).of_tasks(hidden)
    is_right = decision.label == shard.gold[hidden]
    return only_totals(
        tasks=len(hidden),
        right=np.bincount((shard.keys[hidden] >> 20) % _BUCKETS, is_right, _BUCKETS),
        loss=losses(decision, is_right, shard.vocabulary.class_count, start),
    )
