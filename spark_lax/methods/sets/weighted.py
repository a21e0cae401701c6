"""A sensitivity and a specificity for each worker, and a prior on how many classes a task has."""

from collections.abc import Iterator
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from spark_lax import limits
from spark_lax.core import subsets
from spark_lax.core.counts import VOTES, Counts, SummedCounts, Totals, WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.core.shard import Vocabulary
from spark_lax.core.special import logit
from spark_lax.core.value_shard import ValueShard
from spark_lax.methods.base import Fit
from spark_lax.methods.sets.base import Belief, SetMethod, counts_by_shares, expected_counts
from spark_lax.methods.sets.blocks import NUMBERS_AT_ONCE, Block, TickedShard
from spark_lax.methods.sets.exclusive import SetDistribution, exclusive_classes
from spark_lax.methods.sets.rates import CLASS_STRENGTH, Rates, class_frequencies, rates_of

_PASSES = 5
# How much of its evidence a vote shares with each other vote on its task.
_OVERLAP = 0.1
# How firmly the frequencies of the sizes are held at those of independent classes, in tasks.
_SIZE_STRENGTH = 100.0
# With at most one class a task, classes are far from independent, and the share of empty tasks is learnt slowly.
_SIZE_STRENGTH_FOR_ONE = 1.0
_PASSES_FOR_ONE = 14
# A first pass takes a task to have no class if it has fewer ticks than this for each voter.
_FEWEST_TICKS = 0.3
# Votes on one task say much the same about a class, so its rates are then held at the crowd's by this many tasks.
_CLASS_STRENGTH_IN_TASKS = 5.0


@dataclass(frozen=True, kw_only=True)
class WeightedSets(SetMethod):
    """Fitted by expectation-maximisation, starting from the shares of the ticks."""

    name = "multi"
    totals_before_version_3 = MappingProxyType(
        {**SetMethod.totals_before_version_3, "size_strength": _SIZE_STRENGTH, "class_strength": CLASS_STRENGTH}
    )

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        is_one_class = self.max_labels == 1
        pass_count = _PASSES_FOR_ONE if is_one_class else _PASSES
        counts = passes.total(_counts_by_most_ticked if is_one_class else counts_by_shares)
        strengths = self._strengths(counts.totals)
        counts.totals.update(strengths)
        for _ in range(pass_count - 1):
            counts = passes.total(self._next_counts, counts)
            counts.totals.update(strengths)
        return Fit(counts, iterations=pass_count)

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        return super().total_shapes(vocabulary) | {"size_strength": (), "class_strength": ()}

    def scores(self, ticked: TickedShard, counts: WorkerCounts) -> Iterator[tuple[Block, np.ndarray, np.ndarray]]:
        size_terms = self._size_terms(counts)
        for block, logits in _class_logits(ticked, counts, len(size_terms)):
            # Votes share some mistakes. Tempering all terms alike changes no label.
            temper = 1 / (1 + _OVERLAP * (ticked.shard.voters[block.tasks] - 1))
            yield block, logits * temper, size_terms * temper

    def vote_weights(self, shard: ValueShard, counts: WorkerCounts) -> np.ndarray:
        """How far a worker's tick raises the logit of a typical class above what their silence would."""
        return logit(rates_of(counts).of_workers).sum(axis=0)[shard.worker]

    def _strengths(self, totals: Totals) -> Totals:
        if self.max_labels != 1:
            return {"size_strength": np.array(_SIZE_STRENGTH), "class_strength": np.array(CLASS_STRENGTH)}
        votes_per_task = totals["workers"][VOTES] / totals["sizes"].sum()
        return {
            "size_strength": np.array(_SIZE_STRENGTH_FOR_ONE),
            "class_strength": np.array(_CLASS_STRENGTH_IN_TASKS * votes_per_task),
        }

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
        prior_sizes = counts.totals["size_strength"] * if_independent / if_independent.sum()
        observed = np.append(sizes[:most], sizes[most:].sum()) + prior_sizes
        return np.log(observed / if_independent)[:, None]


def _counts_by_most_ticked(shard: ValueShard, _: WorkerCounts) -> Counts:
    """A first pass for one class a task. It believes the most ticked, and none where there are hardly any ticks."""
    ticked = TickedShard(shard)

    def beliefs() -> Iterator[Belief]:
        for block in ticked.blocks():
            shares = ticked.tick_shares(block)
            is_most_ticked = shares == shares.max(axis=0)
            has_class = shares.sum(axis=0) >= _FEWEST_TICKS
            sizes = np.bincount(has_class[~block.is_gold], minlength=2)
            yield Belief(block, is_most_ticked / is_most_ticked.sum(axis=0) * has_class, sizes)

    return expected_counts(ticked, beliefs())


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
