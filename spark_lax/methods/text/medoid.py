"""Chooses one of the answers, for translations and other text whose words cannot be mixed."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.methods.base import Fit
from spark_lax.methods.text.alignment import TextShard, word_distances
from spark_lax.methods.text.base import Merged, TextMethod, count_errors
from spark_lax.methods.text.voting import error_rates, weight_of_error


@dataclass(frozen=True, kw_only=True)
class Medoid(TextMethod):
    """The answer with the least edit distance to the others, of which those of good workers count most."""

    name = "medoid"

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        return Fit(passes.total(self.count, passes.total(_count_unweighted)), iterations=2)

    def weights(self, shard: TextShard, counts: WorkerCounts) -> np.ndarray:
        return weight_of_error(error_rates(counts))[shard.worker]

    def merge(self, shard: TextShard, counts: WorkerCounts) -> Merged:
        medoid, remoteness = _medoids(shard, self.weights(shard, counts))
        return Merged(shard.answers.take(shard.label[medoid]), 1 - remoteness)

    def errors(self, shard: TextShard, counts: WorkerCounts) -> np.ndarray:
        return _distances_from_medoids(shard, self.weights(shard, counts))


def _count_unweighted(shard: TextShard, _: WorkerCounts) -> Counts:
    return count_errors(shard, _distances_from_medoids(shard, np.ones(len(shard.label))))


def _distances_from_medoids(shard: TextShard, weights: np.ndarray) -> np.ndarray:
    medoid, _ = _medoids(shard, weights)
    return word_distances(shard.words.keys_by_text(), shard.label, shard.label[medoid][shard.task])


def _medoids(shard: TextShard, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each task, the chosen vote and its weighted mean distance to all."""
    vote, other, distance = shard.distances
    weights = weights * shard.portions
    remoteness = np.bincount(vote, weights[other] * distance) / np.bincount(vote, weights[other])
    # Answers that differ only in case and punctuation are equally near. The commonest spelling then wins.
    support = np.repeat(np.add.reduceat(weights, shard.option_starts[:-1]), shard.option_votes)
    order = np.lexsort((shard.centrality_rank, -support.round(9), remoteness.round(9), shard.task))
    medoid = order[shard.starts[:-1]]
    return medoid, remoteness[medoid]
