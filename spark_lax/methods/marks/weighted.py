"""A recall, a false-positive rate, a class accuracy and a position error for each worker."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import SummedCounts, WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.core.special import expit, logit
from spark_lax.methods.base import Fit
from spark_lax.methods.marks.base import (
    CANDIDATES,
    COMPARED,
    FOUND,
    MARKS,
    OBJECTS,
    POSITION_ERROR,
    RIGHT_CLASS,
    MarkMethod,
    heaviest_classes,
    winners,
)
from spark_lax.methods.marks.majority import MarkMajority
from spark_lax.methods.marks.shard import MarkShard

_PASSES = 6
# Every candidate was marked by somebody, so the empty places that workers rightly left alone are never seen. This
# many are counted for each candidate. Without them, a mark would seem to be nearly as likely where nothing is.
_EMPTY_PLACES = 5
# How firmly a worker's rates are held at the crowd's, in objects.
_STRENGTH = 5.0
# How much of its evidence a vote shares with each other vote on its task.
_OVERLAP = 0.1
# Keeps the weight of a worker whose edges were always exact finite.
_LEAST_POSITION_ERROR = 0.02
# Workers who find little say little about how much there is, so the objects are at most doubled for the unseen ones.
_LEAST_SHARE_SEEN = 0.5


@dataclass(frozen=True, kw_only=True)
class WeightedMarks(MarkMethod):
    """Fitted by expectation-maximisation, starting from a majority vote.

    Log odds decide whether an object exists, a weighted vote its class, and a weighted median each of its edges.
    """

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        counts = passes.total(MarkMajority().count)
        for _ in range(_PASSES - 1):
            counts = passes.total(self.count, counts)
        return Fit(counts, iterations=_PASSES)

    def chances(self, shard: MarkShard, counts: WorkerCounts) -> np.ndarray:
        of_silence, of_mark = _evidence(counts)
        crowd = counts.totals["workers"]
        prior = np.log((crowd[OBJECTS] + 1) / (_places_without_object(crowd) + 1))
        task = shard.candidates.task
        silences = np.bincount(shard.task, of_silence[shard.worker] * shard.portions)
        marks = np.bincount(shard.candidates.of_mark, (of_mark[shard.worker] * shard.portions)[shard.vote_marks.owner])
        return expit((prior + silences[task] + marks) * _temper(shard.voters[task]))

    def choose_classes(self, shard: MarkShard, counts: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
        class_count = max(counts.vocabulary.class_count, 1)
        crowd = counts.totals["workers"]
        accuracy = _shrunk(counts.rows[:, RIGHT_CLASS], counts.rows[:, COMPARED], crowd[RIGHT_CLASS], crowd[COMPARED])
        weights = np.maximum(logit(accuracy) + np.log(max(class_count - 1, 1)), 0.01)
        candidate, label, scores = heaviest_classes(shard, weights[shard.worker])
        scores = scores * _temper(np.bincount(shard.candidates.of_mark))[candidate]
        best = winners(candidate)
        unvoted = np.maximum(class_count - np.bincount(candidate), 0)
        rivals = np.bincount(candidate, np.exp(scores - scores[best][candidate])) + unvoted * np.exp(-scores[best])
        return label[best], 1 / rivals

    def position_weights(self, shard: MarkShard, counts: WorkerCounts) -> np.ndarray:
        rows = counts.rows
        crowd = counts.totals["workers"]
        error = _shrunk(rows[:, POSITION_ERROR], rows[:, COMPARED], crowd[POSITION_ERROR], crowd[COMPARED])
        return 1 / (error + _LEAST_POSITION_ERROR)

    def share_seen(self, shard: MarkShard, counts: WorkerCounts) -> np.ndarray:
        """Leaving out the objects that all missed would overrate recall, and so take silence for strong evidence."""
        log_missed = np.bincount(shard.task, np.log1p(-_recall(counts))[shard.worker] * shard.portions)
        return np.maximum(-np.expm1(log_missed * _temper(shard.voters)), _LEAST_SHARE_SEEN)

    def vote_weights(self, shard: MarkShard, counts: WorkerCounts) -> np.ndarray:
        """How far a worker's mark raises the log odds of an object above what their silence would."""
        return _evidence(counts)[1][shard.worker]


@dataclass(frozen=True, kw_only=True)
class WeightedSpans(WeightedMarks):
    name = "spans"


@dataclass(frozen=True, kw_only=True)
class WeightedBoxes(WeightedMarks):
    name = "boxes"


def _evidence(counts: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
    """For each worker: what their silence adds to the log odds of an object, and what a mark adds to that."""
    rows = counts.rows.T
    crowd = counts.totals["workers"]
    recall = _recall(counts)
    false_rate = _shrunk(
        rows[MARKS] - rows[FOUND],
        _places_without_object(rows),
        crowd[MARKS] - crowd[FOUND],
        _places_without_object(crowd),
        strength=_STRENGTH * _EMPTY_PLACES,
    )
    # A mark is never evidence against an object.
    false_rate = np.minimum(false_rate, recall)
    return np.log((1 - recall) / (1 - false_rate)), logit(recall) - logit(false_rate)


def _recall(counts: WorkerCounts) -> np.ndarray:
    crowd = counts.totals["workers"]
    return _shrunk(counts.rows[:, FOUND], counts.rows[:, OBJECTS], crowd[FOUND], crowd[OBJECTS])


def _places_without_object(cells: np.ndarray) -> np.ndarray:
    # Gold can have objects that are no candidates.
    return (
        np.maximum(cells[CANDIDATES] - cells[OBJECTS], cells[MARKS] - cells[FOUND]) + _EMPTY_PLACES * cells[CANDIDATES]
    )


def _shrunk(
    hits: np.ndarray, trials: np.ndarray, crowd_hits: np.ndarray, crowd_trials: np.ndarray, strength: float = _STRENGTH
) -> np.ndarray:
    """Each worker's rate, pulled toward the crowd's."""
    crowd_rate = (crowd_hits + 0.5) / (crowd_trials + 1)
    return np.clip((hits + strength * crowd_rate) / (trials + strength), 1e-4, 1 - 1e-4)


def _temper(votes: np.ndarray) -> np.ndarray:
    """Votes share some mistakes, so their evidence adds up to less than its sum."""
    return 1 / (1 + _OVERLAP * (votes - 1))
