"""A sensitivity and a specificity for each worker, and a prior on how many classes a task has."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spark_lax import limits
from spark_lax.core import subsets
from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.core.value_shard import ValueShard
from spark_lax.methods.base import Fit
from spark_lax.methods.sets.base import Belief, SetMethod, counts_by_shares, expected_counts
from spark_lax.methods.sets.blocks import NUMBERS_AT_ONCE, Block, TickedShard
from spark_lax.methods.sets.exclusive import SetDistribution, exclusive_classes
from spark_lax.methods.sets.rates import Rates, class_frequencies, logit, rates_of

_PASSES = 5
# How much of its evidence a vote shares with each other vote on its task.
_OVERLAP = 0.1
# How firmly the frequencies of the sizes are held at those of independent classes, in tasks.
_SIZE_STRENGTH = 100.0


@dataclass(frozen=True, kw_only=True)
class WeightedSets(SetMethod):
    """Fitted by expectation-maximisation, starting from the shares of the ticks."""

    name = "multi"

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        counts = passes.total(counts_by_shares)
        for _ in range(_PASSES - 1):
            counts = passes.total(self._next_counts, counts)
        return Fit(counts, iterations=_PASSES)

    def scores(self, ticked: TickedShard, counts: WorkerCounts) -> Iterator[tuple[Block, np.ndarray, np.ndarray]]:
        size_terms = self._size_terms(counts)
        for block, logits in _class_logits(ticked, counts, len(size_terms)):
            # Votes share some mistakes. Tempering all terms alike changes no label.
            temper = 1 / (1 + _OVERLAP * (ticked.shard.voters[block.tasks] - 1))
            yield block, logits * temper, size_terms * temper

    def vote_weights(self, shard: ValueShard, counts: WorkerCounts) -> np.ndarray:
        """How far a worker's tick raises the logit of a typical class above what their silence would."""
        return logit(rates_of(counts).of_workers).sum(axis=0)[shard.worker]

    def _next_counts(self, shard: ValueShard, counts: WorkerCounts) -> Counts:
        ticked = TickedShard(shard)
        size_terms = self._size_terms(counts)
        is_exclusive = exclusive_classes(counts.totals)

        def beliefs() -> Iterator[Belief]:
            for block, logits in _class_logits(ticked, counts, len(size_terms)):
                chances, size_chances, _ = SetDistribution(logits, size_terms, is_exclusive).marginals()
                yield Belief(block, chances, size_chances @ ~block.is_gold)

        return expected_counts(ticked, beliefs())

    def _size_terms(self, counts: WorkerCounts) -> np.ndarray:
        """What turns independent classes into sets whose sizes are as frequent as they were found to be."""
        largest_answer = int(np.flatnonzero(counts.totals["answer_sizes"]).max())
        # Workers who each miss some classes can together find more than any of them ticked.
        most = min(2 * largest_answer + 1, counts.vocabulary.class_count, self.max_labels or limits.MAX_LABELS)
        if_independent = np.maximum(subsets.size_chances(class_frequencies(counts), most), 1e-30)
        sizes = counts.totals["sizes"]
        observed = np.append(sizes[:most], sizes[most:].sum()) + _SIZE_STRENGTH * if_independent / if_independent.sum()
        return np.log(observed / if_independent)[:, None]


def _class_logits(ticked: TickedShard, counts: WorkerCounts, set_sizes: int) -> Iterator[tuple[Block, np.ndarray]]:
    """[class, task] for each block: the prior, what each vote's silence says, and what its ticks add to that."""
    shard = ticked.shard
    class_count = shard.vocabulary.class_count
    rates = rates_of(counts)
    prior = logit(class_frequencies(counts))[:, None]
    # Where a table of all workers and classes is small, it is made once. Otherwise each block makes one of its votes.
    is_small = len(shard.workers) * class_count <= NUMBERS_AT_ONCE
    all_workers = _evidence(rates, np.arange(len(shard.workers))) if is_small else None
    for block in ticked.blocks(set_sizes):
        workers = shard.worker[block.votes].astype(np.intp)
        of_silence, of_tick = all_workers or _evidence(rates, workers)
        row = workers if all_workers else np.arange(len(workers))
        silences = of_silence.take(row, axis=0)
        if shard.share is not None:
            silences = silences * shard.share[block.votes, None]
        if_unticked = np.add.reduceat(silences, shard.starts[block.tasks] - block.votes.start).T + prior
        tick_row = row.take(ticked.vote[block.ticks] - block.votes.start)
        tick_weights = of_tick.take(tick_row * class_count + ticked.label[block.ticks])
        yield block, ticked.summed(block, tick_weights) + if_unticked


def _evidence(rates: Rates, workers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[worker, class]: what a vote adds to the logit of a class that it leaves out, and what a tick adds to that."""
    worker_odds = rates.of_workers / (1 - rates.of_workers)
    sensitivity_odds, specificity_odds = worker_odds[:, workers, None] * rates.class_odds[:, None]
    of_silence = np.log((1 + 1 / specificity_odds) / (1 + sensitivity_odds))
    return of_silence, np.log(sensitivity_odds * specificity_odds)
