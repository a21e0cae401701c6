"""GLAD (Whitehill et al. 2009): an ability for each worker, and a difficulty for each task."""

from dataclasses import dataclass, replace

import numpy as np

from spark_lax.core.counts import CELLS, Counts, WorkerCounts, tally
from spark_lax.core.exact import fixed, on_grid
from spark_lax.core.probabilities import Calibration, probabilities
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.vote import Decision, WorkerWeights, decide
from spark_lax.methods.classes.base import Tempering
from spark_lax.methods.classes.iteration import Iterative, believed, per_worker, vote_shares

_STEPS = 3


@dataclass(frozen=True, kw_only=True)
class Glad(Iterative):
    """A vote is right with probability σ(ability·ease), and otherwise even among the other classes.

    The priors are N(1, 1) on an ability and N(0, 1) on the logarithm of an ease; the difficulty is 1 / ease. A task's
    ease follows from its own votes, so no table of tasks is kept. A worker's cells are the two sums of a Newton step.
    """

    name = "glad"
    stops_early = True
    is_table_of_weights = False
    task_columns = ("difficulty",)
    tempering = Tempering(Calibration(1.2, 0.1, 0.2), Calibration(0.8, 0.15, 0.6))

    max_iterations: int = 15

    def weights(self, known: WorkerCounts) -> WorkerWeights:
        """On a task of the usual ease."""
        return WorkerWeights(_ability(known) + _rivals(known.vocabulary), sharpness=1.0)

    def first_counts(self, shard: Shard, known: WorkerCounts) -> Counts:
        return _counts(
            shard, believed(shard, vote_shares(shard)), np.ones(len(shard.worker)), np.ones(len(shard.tasks))
        )

    def next_counts(self, shard: Shard, known: WorkerCounts) -> Counts:
        ability, ease = _tasks(shard, known)
        return _counts(shard, _belief(shard, _vote(shard, ability, ease)), ability, ease)

    def decide(self, shard: Shard, known: WorkerCounts) -> Decision:
        ability, ease = _tasks(shard, known)
        return replace(_vote(shard, ability, ease), extras={"difficulty": 1 / ease})

    def predict(self, shard: Shard, known: WorkerCounts) -> Decision:
        return self.decide(shard, known)

    def vote_weights(self, shard: Shard, known: WorkerCounts) -> np.ndarray:
        ability, ease = _tasks(shard, known)
        return ability * ease[shard.task] + _rivals(shard.vocabulary)

    def cells(self, vocabulary: Vocabulary) -> int:
        return 2


def _ability(known: WorkerCounts) -> np.ndarray:
    return (known.rows[:, CELLS] + 1) / (known.rows[:, CELLS + 1] + 1)


def _rivals(vocabulary: Vocabulary) -> float:
    return float(np.log(max(vocabulary.class_count - 1, 1)))


def _vote(shard: Shard, ability: np.ndarray, ease: np.ndarray) -> Decision:
    weights = shard.shared(fixed(ability * ease[shard.task] + _rivals(shard.vocabulary)))
    return decide(shard, shard.voted, np.add.reduceat(weights, shard.option_starts[:-1]), 1.0)


def _belief(shard: Shard, decision: Decision) -> np.ndarray:
    return believed(shard, probabilities(decision, shard.vocabulary.class_count)[0])


def _misses(shard: Shard, belief: np.ndarray, logit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each vote: how much more it is believed right than expected, and the variance of that."""
    chance = (1 + np.tanh(logit / 2)) / 2
    return np.repeat(belief, shard.option_votes) - chance, chance * (1 - chance)


def _tasks(shard: Shard, known: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
    """Each vote's ability, and each task's ease."""
    ability, log_ease = _ability(known)[shard.worker], np.zeros(len(shard.tasks))
    for _ in range(_STEPS):
        logit = ability * (ease := np.exp(log_ease))[shard.task]
        miss, variance = _misses(shard, _belief(shard, _vote(shard, ability, ease)), logit)
        slope, curvature = (
            np.add.reduceat(shard.shared(on_grid(each)), shard.starts[:-1])
            for each in (miss * logit, variance * logit**2)
        )
        log_ease += np.clip((slope - log_ease) / (curvature + 1), -1, 1)
    return ability, np.exp(log_ease)


def _counts(shard: Shard, belief: np.ndarray, ability: np.ndarray, ease: np.ndarray) -> Counts:
    own = ease[shard.task]
    miss, variance = _misses(shard, belief, ability * own)
    # A floor on the variance keeps a step from overshooting where the curve is flat.
    curvature = np.maximum(variance, np.abs(miss) / 2) * own**2
    sums = [shard.per_worker(on_grid(each)) for each in (curvature * ability + miss * own, curvature)]
    return tally(shard.workers, [shard.per_worker(), per_worker(shard, belief), *sums])
