"""The loop of parallel passes that the iterative methods share."""

import logging
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import AGREED, VOTES, Counts, SummedCounts, WorkerCounts
from spark_lax.core.exact import quantise
from spark_lax.core.passes import Passes
from spark_lax.core.shard import NONE, Shard
from spark_lax.methods.base import Fit, setting
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.require import require_number, require_whole_number

log = logging.getLogger("spark_lax")


@dataclass(frozen=True, kw_only=True)
class Iterative(VotingMethod):
    """EM. Each pass computes the tasks' posteriors ("beliefs") from the last counts, and new counts from those.

    The first pass takes the vote shares for the posteriors. A gold task's posterior is always its gold label.
    """

    iterates = True

    max_iterations: int = setting(20, "the most passes")
    tolerance: float = setting(1e-5, "the change per vote at which to stop")

    def __post_init__(self) -> None:
        require_whole_number("max_iterations", self.max_iterations, 1, 10_000)
        require_number("tolerance", self.tolerance, 0, 1)

    @abstractmethod
    def first_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        """One shard's counts, from the vote shares."""

    @abstractmethod
    def next_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        """One shard's counts, from the posteriors that the last pass's `counts` give."""

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        counts = passes.total(self.first_counts, plus=prior)
        for iteration in range(2, self.max_iterations + 1):
            previous = counts
            counts = passes.total(self.next_counts, given=previous, plus=prior)
            movement = _movement(previous, counts)
            log.debug("%s: pass %d moved the counts by %.1e per vote", self.name, iteration, movement)
            if movement <= self.tolerance:
                return Fit(counts, iterations=iteration, converged=True)
        return Fit(counts, iterations=self.max_iterations, converged=False)


def _movement(last: SummedCounts, new: SummedCounts) -> float:
    """The total change in the workers' agreed counts, per vote."""
    assert isinstance(last, Counts)
    assert isinstance(new, Counts)
    change = np.abs(last.rows_of(new.workers)[:, AGREED] - new.rows[:, AGREED])
    return float(change.sum() / new.totals["workers"][VOTES])


def vote_shares(shard: Shard) -> np.ndarray:
    """The share of its task's votes that each voted option has."""
    return shard.option_support / shard.voters[shard.voted.task]


def belief_with_gold(shard: Shard, of_option: np.ndarray) -> np.ndarray:
    """Beliefs in the voted options, made certain for gold tasks and fit to be summed exactly."""
    gold = shard.gold[shard.voted.task]
    return np.where(gold == NONE, quantise(of_option), shard.voted.label == gold)


def sum_by_worker(shard: Shard, of_option: np.ndarray) -> np.ndarray:
    """Each worker's sum of a value that their chosen options have."""
    return shard.per_worker(np.repeat(of_option, shard.option_votes))
