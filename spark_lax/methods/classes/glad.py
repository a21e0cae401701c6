"""GLAD (Whitehill et al. 2009): an ability for each worker, and a difficulty for each task."""

from dataclasses import dataclass, replace

import numpy as np

from spark_lax.core.counts import CELLS, Counts, WorkerCounts, tally
from spark_lax.core.exact import quantise, to_fixed_point
from spark_lax.core.probabilities import Calibration, probabilities
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.vote import Decision, WorkerWeights, decide
from spark_lax.methods.classes.base import Tempering
from spark_lax.methods.classes.iteration import Iterative, belief_with_gold, sum_by_worker, vote_shares

_NEWTON_STEPS = 3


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

    def weights(self, counts: WorkerCounts) -> WorkerWeights:
        """On a task of the usual ease."""
        return WorkerWeights(_ability(counts) + _log_wrong_classes(counts.vocabulary), sharpness=1.0)

    def first_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        belief = belief_with_gold(shard, vote_shares(shard))
        return _counts(shard, belief, ability=np.ones(len(shard.worker)), ease=np.ones(len(shard.tasks)))

    def next_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        ability, ease = _ability_and_ease(shard, counts)
        return _counts(shard, _belief(shard, _vote(shard, ability, ease)), ability, ease)

    def decide(self, shard: Shard, counts: WorkerCounts) -> Decision:
        ability, ease = _ability_and_ease(shard, counts)
        return replace(_vote(shard, ability, ease), extras={"difficulty": 1 / ease})

    def predict(self, shard: Shard, counts: WorkerCounts) -> Decision:
        return self.decide(shard, counts)

    def vote_weights(self, shard: Shard, counts: WorkerCounts) -> np.ndarray:
        ability, ease = _ability_and_ease(shard, counts)
        return ability * ease[shard.task] + _log_wrong_classes(shard.vocabulary)

    def cells(self, vocabulary: Vocabulary) -> int:
        return 2


def _ability(counts: WorkerCounts) -> np.ndarray:
    return (counts.rows[:, CELLS] + 1) / (counts.rows[:, CELLS + 1] + 1)


def _log_wrong_classes(vocabulary: Vocabulary) -> float:
    return float(np.log(max(vocabulary.class_count - 1, 1)))


def _vote(shard: Shard, ability: np.ndarray, ease: np.ndarray) -> Decision:
    weights = shard.times_share(to_fixed_point(ability * ease[shard.task] + _log_wrong_classes(shard.vocabulary)))
    return decide(shard, shard.voted, np.add.reduceat(weights, shard.option_starts[:-1]), 1.0)


def _belief(shard: Shard, decision: Decision) -> np.ndarray:
    return belief_with_gold(shard, probabilities(decision, shard.vocabulary.class_count)[0])


def _residuals(shard: Shard, belief: np.ndarray, logit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each vote: its posterior of being right less the model's probability of that, and the variance."""
    chance = (1 + np.tanh(logit / 2)) / 2
    return np.repeat(belief, shard.option_votes) - chance, chance * (1 - chance)


def _ability_and_ease(shard: Shard, counts: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
    """Each vote's ability, and each task's ease, which a few Newton steps fit with the abilities held fixed."""

    def sum_by_task(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(shard.times_share(quantise(values)), shard.starts[:-1])

    ability = _ability(counts)[shard.worker]
    log_ease = np.zeros(len(shard.tasks))
    for _ in range(_NEWTON_STEPS):
        ease = np.exp(log_ease)
        logit = ability * ease[shard.task]
        belief = _belief(shard, _vote(shard, ability, ease))
        residual, variance = _residuals(shard, belief, logit)
        gradient = sum_by_task(residual * logit)
        curvature = sum_by_task(variance * logit**2)
        log_ease += np.clip((gradient - log_ease) / (curvature + 1), -1, 1)
    return ability, np.exp(log_ease)


def _counts(shard: Shard, belief: np.ndarray, ability: np.ndarray, ease: np.ndarray) -> Counts:
    ease_of_vote = ease[shard.task]
    residual, variance = _residuals(shard, belief, ability * ease_of_vote)
    # A floor on the variance keeps a step from overshooting where the curve is flat.
    curvature = np.maximum(variance, np.abs(residual) / 2) * ease_of_vote**2
    # `_ability` divides these, which completes the Newton step.
    numerator = shard.per_worker(quantise(curvature * ability + residual * ease_of_vote))
    denominator = shard.per_worker(quantise(curvature))
    return tally(shard.workers, [shard.per_worker(), sum_by_worker(shard, belief), numerator, denominator])
