"""What the methods for paths share: from the chance of each node to a label, and to the workers' counts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spark_lax import limits
from spark_lax.core.arrays import NONE, last_of_runs
from spark_lax.core.counts import CELLS, Counts, WorkerCounts, tally
from spark_lax.core.exact import quantise
from spark_lax.core.shard import Vocabulary
from spark_lax.core.ties import class_marks, tie_priority
from spark_lax.methods.base import Method
from spark_lax.methods.paths.shard import Level, PathShard

# A worker's cells: the expected choices that they made at a fork of the true path, the right ones, and their levels.
CHOICES, RIGHT, DEPTH = range(CELLS, CELLS + 3)


class Nodes(NamedTuple):
    """Each task's label, as the first `depth` names of one of the shard's answers."""

    answer: np.ndarray
    depth: np.ndarray
    # The chance that the truth is this node or lies below it.
    confidence: np.ndarray


@dataclass(frozen=True, kw_only=True)
class PathMethod(Method, ABC):
    """The total `by_depth` has the crowd's choices and right choices at each depth, as fine distinctions are harder.

    The total `mistakes` counts the pairs of wrong votes at a fork, and those pairs that made the same mistake.
    """

    iterates = True

    min_confidence: float = 0.5

    @abstractmethod
    def chances(self, shard: PathShard, counts: WorkerCounts) -> list[np.ndarray]:
        """For each option of each level, the chance that the true path takes it."""

    def confidences(self, shard: PathShard, counts: WorkerCounts) -> list[np.ndarray]:
        """The chances as a label states them."""
        return self.chances(shard, counts)

    def cells(self, vocabulary: Vocabulary) -> int:
        return 3

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        return {"by_depth": (limits.MAX_PATH_LEVELS, 2), "mistakes": (2,)}

    def decide(self, shard: PathShard, counts: WorkerCounts) -> Nodes:
        """Goes down from the likeliest top-level node for as long as the likeliest child is likely enough."""
        task_count = len(shard.tasks)
        nodes = Nodes(np.zeros(task_count, np.int64), np.zeros(task_count, np.int64), np.zeros(task_count))
        reached = np.arange(task_count)
        for depth, (level, chance) in enumerate(zip(shard.levels, self.confidences(shard, counts), strict=True)):
            best = _likeliest_children(shard, level, chance)
            best = best[np.isin(level.parent[level.fork[best]], reached)]
            reached = best[chance[best] > self.min_confidence] if depth else best
            task = shard.task[level.first_vote[reached]]
            nodes.answer[task] = shard.label[level.first_vote[reached]]
            nodes.depth[task] = depth + 1
            nodes.confidence[task] = chance[reached]
        is_gold = shard.gold != NONE
        nodes.answer[is_gold] = shard.gold[is_gold]
        nodes.depth[is_gold] = (shard.names[shard.gold[is_gold]] != NONE).sum(axis=1)
        nodes.confidence[is_gold] = 1
        return nodes

    def count(self, shard: PathShard, counts: WorkerCounts) -> Counts:
        """The workers' cells, if what the method believes holds. On gold tasks, gold is believed instead."""
        vote_count = len(shard.label)
        choices = np.zeros(vote_count)
        right = np.zeros(vote_count)
        by_depth = np.zeros((limits.MAX_PATH_LEVELS, 2))
        mistakes = np.zeros(2)
        above = np.ones(len(shard.tasks))
        for depth, (level, chance) in enumerate(zip(shard.levels, self.chances(shard, counts), strict=True)):
            gold = shard.gold[shard.task[level.first_vote]]
            names = shard.names[:, : depth + 1]
            follows_gold = (names[shard.label[level.first_vote]] == names[gold]).all(axis=1)
            chance = np.where(gold == NONE, chance, follows_gold)
            fork_chance = above[level.parent][level.fork]
            # Gold that ends above this level does not say which of the finer choices is right.
            is_judged = (gold == NONE) | (names[gold, depth] != NONE)
            of_votes = quantise(np.column_stack([fork_chance, chance]) * is_judged[:, None])[level.option]
            choices[level.vote] += of_votes[:, 0]
            right[level.vote] += of_votes[:, 1]
            by_depth[depth] = quantise(of_votes * shard.portions[level.vote, None]).sum(axis=0)
            mistakes += _pairs_of_mistakes(shard, level, chance, fork_chance)
            above = chance
        depths = (shard.names != NONE).sum(axis=1)[shard.label].astype(float)
        columns = [np.ones(vote_count), quantise(right / np.maximum(choices, 1)), choices, right, depths]
        return tally(
            shard.workers, [shard.per_worker(column) for column in columns], by_depth=by_depth, mistakes=mistakes
        )


def _likeliest_children(shard: PathShard, level: Level, chance: np.ndarray) -> np.ndarray:
    """For each fork, its likeliest option other than to stop."""
    children = np.flatnonzero(~level.stops)
    vote = level.first_vote[children]
    priority = tie_priority(shard.keys[shard.task[vote]], class_marks(shard.answers.to_pylist())[shard.label[vote]])
    children = children[np.lexsort((priority, chance[children].round(12), level.fork[children]))]
    return children[last_of_runs(level.fork[children])]


def _pairs_of_mistakes(shard: PathShard, level: Level, chance: np.ndarray, fork_chance: np.ndarray) -> np.ndarray:
    """The expected pairs of wrong votes at the forks of the true path, and those that chose alike."""
    votes = np.bincount(level.option, shard.portions[level.vote])
    others = np.bincount(level.fork, votes)[level.fork] - votes
    wrong_pairs = chance * others * np.maximum(others - 1, 0)
    alike_pairs = np.maximum(fork_chance - chance, 0) * votes * np.maximum(votes - 1, 0)
    return quantise(np.array([wrong_pairs, alike_pairs])).sum(axis=1)
