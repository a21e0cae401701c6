"""Judging methods on gold tasks that were hidden from them: accuracy, calibration, and a choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts, add_totals, tally
from spark_lax.core.exact import on_grid
from spark_lax.core.passes import GoldHidden, Passes
from spark_lax.core.probabilities import UNCALIBRATED, Calibration, probabilities
from spark_lax.core.shard import FOLDS, NONE, Shard
from spark_lax.methods.base import Fit, Method

FEWEST_GOLD_TASKS = 20
# Another method replaces the first candidate when it is ahead by this many standard errors.
SWITCH_MARGIN = 0.5

_CALIBRATIONS = [
    Calibration(scale, doubt)
    for scale, doubt in product((2.0 ** (np.arange(-15, 10) / 3)).tolist(), (0.0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6))
]
# Gold tasks are summed in hashed buckets, so that methods can be compared task by task in bounded space.
_BUCKETS = 4096


@dataclass(frozen=True)
class Verdict:
    method: Method
    tasks: int
    right: np.ndarray
    calibration: Calibration

    @property
    def accuracy(self) -> float:
        return float(self.right.sum()) / self.tasks

    def lead_over(self, other: "Verdict") -> tuple[float, float]:
        """The difference in accuracy, and its standard error."""
        difference = self.right - other.right
        return float(difference.sum()) / self.tasks, float(np.sqrt((difference**2).sum())) / self.tasks


@dataclass(frozen=True)
class Solution:
    method: Method
    fit: Fit
    calibration: Calibration
    verdicts: list[Verdict]


def solve(passes: Passes, candidates: Sequence[Method], prior: SummedCounts | None, judged: bool) -> Solution:
    """Fits the first candidate, or the one that the gold shows to be clearly better."""
    if not judged:
        return Solution(candidates[0], candidates[0].fit(passes, prior), UNCALIBRATED, [])
    verdicts = [judge(passes, method, prior) for method in candidates]
    chosen = choose(verdicts)
    return Solution(chosen.method, chosen.method.fit(passes, prior), chosen.calibration, verdicts)


def choose(verdicts: Sequence[Verdict]) -> Verdict:
    def sure_lead(verdict: Verdict) -> float:
        lead, error = verdict.lead_over(verdicts[0])
        return lead - SWITCH_MARGIN * error

    return max(verdicts, key=sure_lead)


def judge(passes: Passes, method: Method, prior: SummedCounts | None = None) -> Verdict:
    """Each fold of the gold judges a fit that saw only the other folds."""
    totals = add_totals(
        passes.total(
            partial(_scores, method, fold), method.counts_for_deciding(method.fit(GoldHidden(passes, fold), prior))
        ).totals
        for fold in range(FOLDS)
    )
    calibration = _CALIBRATIONS[int(np.argmin(totals["loss"]))]
    return Verdict(method, int(totals["tasks"]), totals["right"], calibration)


def _scores(method: Method, fold: int, shard: Shard, known: WorkerCounts) -> Counts:
    hidden = np.flatnonzero((shard.gold != NONE) & shard.in_fold(fold))
    decision = method.decide(shard.hiding(fold), known).of_tasks(hidden)
    right = decision.label == shard.gold[hidden]
    loss = []
    for calibration in _CALIBRATIONS:
        confidence = probabilities(decision, shard.vocabulary.class_count, calibration)[0][decision.winner]
        loss.append(on_grid(-np.log(np.maximum(np.where(right, confidence, 1 - confidence), 1e-9))).sum())
    buckets = np.bincount((shard.keys[hidden] >> 20) % _BUCKETS, right, _BUCKETS)
    return tally(shard.workers[:0], [np.zeros(0)] * 2, tasks=len(hidden), right=buckets, loss=np.array(loss))
