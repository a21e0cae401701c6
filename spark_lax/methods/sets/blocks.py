"""A shard of sets as ticks, cut into blocks of tasks that are small enough to hold a number for every class."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_lax.core.arrays import NONE
from spark_lax.core.ticks import ticks
from spark_lax.core.value_shard import ValueShard

NUMBERS_AT_ONCE = 2_000_000
_MOST_TASKS = 8192


class Block(NamedTuple):
    """Some consecutive tasks of a shard, with their votes and their ticks."""

    tasks: slice
    votes: slice
    ticks: slice
    is_gold: np.ndarray
    # [class, task]: 1 for each class of a task's gold.
    gold: np.ndarray


class TickedShard:
    """A tick is one class of one vote."""

    def __init__(self, shard: ValueShard) -> None:
        self.shard = shard
        # For each tick.
        self.vote, self.label = ticks(shard.answers, shard.label)
        self.task = shard.task[self.vote]
        self.portions = shard.portions

    def blocks(self, set_sizes: int = 1) -> Iterator[Block]:
        """`set_sizes` is the number of sizes of set that are weighed for each task and class."""
        shard = self.shard
        class_count = shard.vocabulary.class_count
        gold_tasks = np.flatnonzero(shard.gold != NONE)
        which_gold, gold_label = ticks(shard.answers, shard.gold[gold_tasks])
        gold_task = gold_tasks[which_gold]
        numbers_per_task = class_count * max(set_sizes, len(shard.label) // len(shard.tasks))
        step = max(min(NUMBERS_AT_ONCE // numbers_per_task, _MOST_TASKS), 1)
        for first in range(0, len(shard.tasks), step):
            end = min(first + step, len(shard.tasks))
            gold_ticks = slice(*np.searchsorted(gold_task, [first, end]))
            gold = np.zeros((class_count, end - first))
            gold[gold_label[gold_ticks], gold_task[gold_ticks] - first] = 1
            yield Block(
                tasks=slice(first, end),
                votes=slice(shard.starts[first], shard.starts[end]),
                ticks=slice(*np.searchsorted(self.task, [first, end])),
                is_gold=shard.gold[first:end] != NONE,
                gold=gold,
            )

    def cells(self, block: Block) -> np.ndarray:
        """The position of each of the block's ticks in a flattened [class, task] matrix."""
        return self.label[block.ticks] * len(block.is_gold) + self.task[block.ticks] - block.tasks.start

    def summed(self, block: Block, weights: np.ndarray | None = None) -> np.ndarray:
        """[class, task]: the block's ticks, each by its portion of a vote and by its weight."""
        portions = self.portions[self.vote[block.ticks]]
        sums = np.bincount(self.cells(block), portions if weights is None else portions * weights, block.gold.size)
        return sums.reshape(block.gold.shape).astype(float)

    def tick_shares(self, block: Block) -> np.ndarray:
        """[class, task]: the share of the task's voters who ticked the class."""
        return self.summed(block) / self.shard.voters[block.tasks]
