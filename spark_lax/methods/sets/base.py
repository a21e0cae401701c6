"""What the methods for sets share: each class gets a logit, each size of set a term, and the likeliest set wins."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from spark_lax import limits
from spark_lax.core.counts import Counts, WorkerCounts, tally
from spark_lax.core.exact import quantise
from spark_lax.core.shard import Vocabulary
from spark_lax.core.ties import class_marks, tie_priority
from spark_lax.core.value_shard import ValueShard
from spark_lax.methods.base import Method
from spark_lax.methods.sets.blocks import Block, TickedShard
from spark_lax.methods.sets.exclusive import SetDistribution, exclusive_classes


class SetDecision(NamedTuple):
    """The decision on a block of tasks. The matrices are [class, task]. A gold task has its gold."""

    is_chosen: np.ndarray
    chances: np.ndarray
    # The probability that the whole set is right.
    confidence: np.ndarray


class Belief(NamedTuple):
    """What a pass believes about a block of tasks."""

    block: Block
    # [class, task]: the probability that the class is in the true set.
    chances: np.ndarray
    # The expected number of the block's tasks, gold aside, whose set has each size.
    sizes: np.ndarray


@dataclass(frozen=True, kw_only=True)
class SetMethod(Method, ABC):
    """A worker's cells are the expected classes that they ticked rightly, that were true, and that they ticked.

    The total `by_class` has the same three for each class, as some classes are easier to see than others. The total
    `alone` counts how often a class was a whole answer.
    """

    iterates = True
    totals_before_version_3 = MappingProxyType({"alone": 0})

    max_labels: int | None = None

    @abstractmethod
    def scores(self, ticked: TickedShard, counts: WorkerCounts) -> Iterator[tuple[Block, np.ndarray, np.ndarray]]:
        """For each block of tasks: the logits as [class, task], and the terms for the sizes as [size, task or 1]."""

    def decide(self, shard: ValueShard, counts: WorkerCounts) -> Iterator[SetDecision]:
        marks = class_marks(shard.vocabulary.classes)
        is_exclusive = exclusive_classes(counts.totals)
        for block, logits, size_terms in self.scores(TickedShard(shard), counts):
            keys = shard.keys[block.tasks]
            priority = tie_priority(np.tile(keys, len(marks)), np.repeat(marks, len(keys))).reshape(logits.shape)
            distribution = SetDistribution(logits, size_terms, is_exclusive)
            is_chosen, score = distribution.likeliest(priority)
            chances, _, log_total = distribution.marginals()
            yield SetDecision(
                is_chosen=np.where(block.is_gold, block.gold > 0, is_chosen),
                chances=np.where(block.is_gold, block.gold, chances),
                confidence=np.where(block.is_gold, 1, np.exp(np.minimum(score - log_total, 0))),
            )

    def cells(self, vocabulary: Vocabulary) -> int:
        return 3

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        return {
            "classes": (vocabulary.class_count,),
            "by_class": (vocabulary.class_count, 3),
            "alone": (vocabulary.class_count,),
            "sizes": (limits.MAX_LABELS + 1,),
            "answer_sizes": (limits.MAX_LABELS + 1,),
            "fitted_classes": (),
        }

    def extend_vocabulary(self, counts: Counts, old: Vocabulary, new: Vocabulary) -> Counts:
        shapes = self.total_shapes(new)
        wide = {name: np.zeros(shapes[name]) for name in ("classes", "by_class", "alone")}
        for name, total in wide.items():
            total[[new.classes.index(text) for text in old.classes]] = counts.totals[name]
        return Counts(counts.workers, counts.rows, counts.totals | wide)


def counts_by_shares(shard: ValueShard, _: WorkerCounts) -> Counts:
    """A pass that knows nothing yet: it believes each class by the share of the task's voters who ticked it."""
    ticked = TickedShard(shard)

    def beliefs() -> Iterator[Belief]:
        for block in ticked.blocks():
            shares = ticked.tick_shares(block)
            yield Belief(block, shares, _size_histogram(np.rint(shares.sum(axis=0))[~block.is_gold]))

    return expected_counts(ticked, beliefs())


def expected_counts(ticked: TickedShard, beliefs: Iterator[Belief]) -> Counts:
    """The workers' cells and the totals, if these beliefs hold. Gold tasks are believed to have their gold."""
    shard = ticked.shard
    class_count = shard.vocabulary.class_count
    tick_is_right = np.zeros(len(ticked.vote))
    true_classes = np.zeros(len(shard.tasks))
    tasks_with_class = np.zeros(class_count)
    votes_on_class = np.zeros(class_count)
    sizes = np.zeros(limits.MAX_LABELS + 1)
    for block, chances, block_sizes in beliefs:
        sizes[: len(block_sizes)] += block_sizes
        sizes += _size_histogram(block.gold.sum(axis=0)[block.is_gold])
        chances = np.where(block.is_gold, block.gold, chances)
        tick_is_right[block.ticks] = chances.take(ticked.cells(block))
        true_classes[block.tasks] = chances.sum(axis=0)
        tasks_with_class += chances.sum(axis=1)
        votes_on_class += (chances * shard.voters[block.tasks]).sum(axis=1)

    portion = shard.portions[ticked.vote]
    right_ticks_by_class = np.bincount(ticked.label, tick_is_right * portion, class_count)
    ticks_by_class = np.bincount(ticked.label, portion, class_count)
    answer_sizes = np.bincount(ticked.vote, minlength=len(shard.label)).astype(float)
    votes = shard.per_worker()
    hits = quantise(shard.per_worker(np.bincount(ticked.vote, tick_is_right, len(shard.label))))
    true = quantise(shard.per_worker(true_classes[shard.task]))
    ticks = quantise(shard.per_worker(answer_sizes))
    mistakes = true + ticks - 2 * hits
    return tally(
        shard.workers,
        [votes, quantise(votes - mistakes / class_count), hits, true, ticks],
        classes=quantise(tasks_with_class),
        by_class=quantise(np.column_stack([right_ticks_by_class, votes_on_class, ticks_by_class])),
        alone=quantise(np.bincount(ticked.label, portion * (answer_sizes[ticked.vote] == 1), class_count)),
        sizes=quantise(sizes),
        answer_sizes=_size_histogram(answer_sizes),
        # Divided by the votes, this is the number of classes that the counts were made with.
        fitted_classes=votes.sum() * class_count,
    )


def _size_histogram(sizes: np.ndarray) -> np.ndarray:
    return np.bincount(np.minimum(sizes, limits.MAX_LABELS).astype(int), minlength=limits.MAX_LABELS + 1)
