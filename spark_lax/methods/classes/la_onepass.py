"""LA-onepass (Yang et al., Algorithm 1)."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts, tally
from spark_lax.core.passes import Passes, Statistic
from spark_lax.core.scan import scan
from spark_lax.core.shard import NONE, Shard
from spark_lax.core.value_of_votes import TYPICAL_QUALITY
from spark_lax.core.vote import Decision, WorkerWeights, decide
from spark_lax.errors import InputError
from spark_lax.methods.base import Fit, setting
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.require import require_number


def typical_logit(classes: int) -> float:
    """What the vote of a typical worker adds to a logit.

    That is K·quality − 1, as in eq. 21, but no more than the worker's true log odds,
    which are far smaller when the classes are many.
    """
    classes = max(classes, 2)
    log_odds = float(np.log(TYPICAL_QUALITY * (classes - 1) / (1 - TYPICAL_QUALITY)))
    return min(classes * TYPICAL_QUALITY - 1, log_odds)


@dataclass(frozen=True, kw_only=True)
class LaOnePass(VotingMethod):
    """A task gets the class with the largest sum of its voters' qualities, as they stand then (eq. 5).

    quality = (agreed + α − 1) / (votes + α + β − 2), the mode of a Beta posterior (eq. 8).
    """

    name = "la-onepass"
    takes_prior = True

    alpha: float = setting(2.0, "the Beta prior's α")
    beta: float = setting(2.0, "the Beta prior's β")

    def __post_init__(self) -> None:
        require_number("alpha", self.alpha, 1, 1e9)
        require_number("beta", self.beta, 1, 1e9)
        if self.alpha + self.beta <= 2:
            raise InputError("alpha and beta are both 1, which leaves a new worker no quality. Raise one.")

    @property
    def beta_prior(self) -> tuple[float, float]:
        return self.alpha, self.beta

    @property
    def first_pass(self) -> Statistic | None:
        return self._scan_counts

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        start = passes.total(_gold_counts, plus=prior) if passes.has_gold else prior
        return Fit(passes.total(self._scan_counts, given=start, plus=start), start)

    def quality(self, counts: WorkerCounts) -> np.ndarray:
        return (counts.agreed + self.alpha - 1) / (counts.votes + self.alpha + self.beta - 2)

    def weights(self, counts: WorkerCounts) -> WorkerWeights:
        return WorkerWeights(self.quality(counts), typical_logit(counts.vocabulary.class_count) / TYPICAL_QUALITY)

    def counts_for_deciding(self, fit: Fit) -> SummedCounts | None:
        return fit.start

    def decide(self, shard: Shard, counts: WorkerCounts) -> Decision:
        scores = scan(shard, counts, self.alpha, self.beta).scores
        return decide(shard, shard.voted, scores, self.weights(counts).sharpness)

    def _scan_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        added = scan(shard, counts, self.alpha, self.beta)
        return tally(shard.workers, [added.votes, added.agreed], uncompiled=added.uncompiled)


def _gold_counts(shard: Shard, counts: WorkerCounts) -> Counts:
    gold = shard.gold[shard.task]
    return tally(shard.workers, [shard.per_worker(gold != NONE), shard.per_worker(shard.label == gold)])
