"""Judging methods on gold tasks that were hidden from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spark_lax.core.counts import Counts, SummedCounts, Totals, WorkerCounts, add_totals, only_totals
from spark_lax.core.passes import GoldHidden, Passes
from spark_lax.core.probabilities import UNCALIBRATED, Calibration
from spark_lax.core.shard import FOLDS, NONE, Shard
from spark_lax.core.vote import Decision
from spark_lax.methods.base import Method
from spark_lax.methods.calibrating import Evidence, losses

FEWEST_GOLD_TASKS = 20
# Another method replaces the first candidate when it is ahead by this many standard errors.
SWITCH_MARGIN = 2.0
# Gold tasks are summed in hashed buckets, so that methods can be compared task by task in bounded space.
_BUCKETS = 4096
# From a shard, its hidden gold tasks, the decision on those, and whether each is right.
Measure = Callable[[Shard, np.ndarray, Decision, np.ndarray], Totals]


@dataclass(frozen=True)
class Verdict:
    method: Method
    tasks: int
    right: np.ndarray
    evidence: Evidence
    # For each fold, what the fit that did not see it decides by.
    fits: Sequence[SummedCounts | None] = ()

    @property
    def accuracy(self) -> float:
        return float(self.right.sum()) / self.tasks

    def lead_over(self, other: "Verdict") -> tuple[float, float]:
        """The difference in accuracy, and its standard error."""
        difference = self.right - other.right
        return float(difference.sum()) / self.tasks, float(np.sqrt((difference**2).sum())) / self.tasks


def choose(verdicts: Sequence[Verdict]) -> Verdict:
    def sure_lead(verdict: Verdict) -> float:
        lead, error = verdict.lead_over(verdicts[0])
        return lead - SWITCH_MARGIN * error

    return max(verdicts, key=sure_lead)


def judge(
    passes: Passes, method: Method, prior: SummedCounts | None = None, start: Calibration = UNCALIBRATED
) -> Verdict:
    """Each fold of the gold judges a fit that saw only the other folds."""
    fits = [method.counts_for_deciding(method.fit(GoldHidden(passes, fold), prior)) for fold in range(FOLDS)]
    totals = held_out(passes, method, fits, partial(_scores, start))
    return Verdict(method, int(totals["tasks"]), totals["right"], Evidence(start, totals["loss"]), fits)


def held_out(passes: Passes, method: Method, fits: Sequence[SummedCounts | None], measure: Measure) -> Totals:
    return add_totals(
        passes.total(partial(_measured, method, fold, measure), given).totals for fold, given in enumerate(fits)
    )


def _measured(method: Method, fold: int, measure: Measure, shard: Shard, known: WorkerCounts) -> Counts:
    hidden = np.flatnonzero((shard.gold != NONE) & shard.in_fold(fold))
    decision = method.decide(shard.hiding(fold), known).of_tasks(hidden)
    return only_totals(**measure(shard, hidden, decision, decision.label == shard.gold[hidden]))


def _scores(start: Calibration, shard: Shard, hidden: np.ndarray, decision: Decision, right: np.ndarray) -> Totals:
    return {
        "tasks": np.array(len(hidden)),
        "right": np.bincount((shard.keys[hidden] >> 20) % _BUCKETS, right, _BUCKETS),
        "loss": losses(decision, right, shard.vocabulary.class_count, start),
    }
