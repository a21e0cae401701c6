"""An accuracy for each worker, which applies at every fork of the taxonomy."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import SummedCounts, WorkerCounts
from spark_lax.core.exact import quantise
from spark_lax.core.passes import Passes
from spark_lax.core.special import logit
from spark_lax.methods.base import Fit
from spark_lax.methods.paths.base import CHOICES, RIGHT, PathMethod
from spark_lax.methods.paths.majority import PathMajority
from spark_lax.methods.paths.shard import PathShard

_PASSES = 5
# How firmly the accuracy of a worker or a depth is held at the crowd's, in choices.
_STRENGTH = 10.0
# How much of its evidence a vote shares with each other vote at its fork.
_OVERLAP = 0.07
# How far the confidence of a likely node is pulled down toward its share of the votes. It stays above a half.
_DISSENT = 0.45
# Until the mistakes show otherwise, a fork is taken to have this many wrong options.
_WRONG_OPTIONS = 3
# Keeps a worker who seems no better than chance from voting against their own answer.
_LEAST_WEIGHT = 0.05


@dataclass(frozen=True, kw_only=True)
class WeightedPaths(PathMethod):
    """The one-coin model at each fork, fitted by expectation-maximisation from a majority vote.

    A node's chance is the product of those of the choices that lead to it.
    """

    name = "path"

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        counts = passes.total(PathMajority().count)
        for _ in range(_PASSES - 1):
            counts = passes.total(self.count, counts)
        return Fit(counts, iterations=_PASSES)

    def chances(self, shard: PathShard, counts: WorkerCounts) -> list[np.ndarray]:
        chances = [np.ones(len(shard.tasks))]
        for depth, level in enumerate(shard.levels):
            portion = shard.portions[level.vote]
            weights = _weights_at(depth, counts)[shard.worker[level.vote]]
            votes = np.bincount(level.fork[level.option], portion)
            scores = np.bincount(level.option, quantise(weights * portion)) / (1 + _OVERLAP * (votes - 1))[level.fork]
            highest = np.zeros(len(level.parent))
            np.maximum.at(highest, level.fork, scores)
            odds = np.exp(scores - highest[level.fork])
            unvoted = np.maximum(_wrong_options(counts) + 1 - np.bincount(level.fork), 0)
            all_odds = np.bincount(level.fork, odds) + unvoted * np.exp(-highest)
            chances.append(odds * (chances[-1][level.parent] / all_odds)[level.fork])
        return chances[1:]

    def confidences(self, shard: PathShard, counts: WorkerCounts) -> list[np.ndarray]:
        """Votes against a node are the only sign of a fork that misleads many workers alike, so they lower it."""
        shares = PathMajority().chances(shard, counts)
        return [
            chance - _DISSENT * np.maximum(chance - np.maximum(share, 0.5), 0)
            for chance, share in zip(self.chances(shard, counts), shares, strict=True)
        ]

    def vote_weights(self, shard: PathShard, counts: WorkerCounts) -> np.ndarray:
        """What a vote adds to the log odds of its top-level node."""
        return _weights_at(0, counts)[shard.worker]


def _weights_at(depth: int, counts: WorkerCounts) -> np.ndarray:
    """For each worker, the log odds that their choice at this depth adds."""
    crowd = counts.totals["workers"]
    of_crowd = (crowd[RIGHT] + 4) / (crowd[CHOICES] + 5)

    def advantage(choices: np.ndarray, right: np.ndarray) -> np.ndarray:
        return logit((right + _STRENGTH * of_crowd) / (choices + _STRENGTH)) - logit(of_crowd)

    log_odds = logit(of_crowd) + advantage(counts.rows[:, CHOICES], counts.rows[:, RIGHT])
    log_odds += advantage(*counts.totals["by_depth"][depth])
    return np.maximum(log_odds + np.log(_wrong_options(counts)), _LEAST_WEIGHT)


def _wrong_options(counts: WorkerCounts) -> float:
    """Two mistakes among k equally likely ones are the same once in k times."""
    wrong_pairs, alike_pairs = counts.totals["mistakes"]
    return max(float(wrong_pairs + _STRENGTH * _WRONG_OPTIONS) / float(alike_pairs + _STRENGTH), 1.0)
