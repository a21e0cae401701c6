"""The one weighted vote that applies any method's table of weights."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import map_entries, positions
from spark_lax.core.exact import UNIT, fixed
from spark_lax.core.shard import NONE, CandidateLabels, Shard
from spark_lax.core.ties import class_marks, tie_priority

# A class that nobody voted for scores nothing, but stays this far below the winner.
UNVOTED_MARGIN = 2.0**-10
SMALLEST_PRIOR = 1e-6


@dataclass(frozen=True)
class WorkerWeights:
    """A vote adds its worker's weight to the class that it names. Only such a class can win."""

    per_worker: np.ndarray
    # Probabilities are a softmax of the scores times this or, when it is None, their shares.
    sharpness: float | None
    per_class: np.ndarray | None = None
    tie_winner: int = NONE


@dataclass(frozen=True)
class AnswerWeights:
    """A vote adds log P(answer | truth) to every class."""

    per_answer: np.ndarray  # [truth, worker, group, answer]
    per_class: np.ndarray  # [truth, group]


Weights = WorkerWeights | AnswerWeights


@dataclass(frozen=True)
class Decision:
    """What the votes say, gold aside. A softmax of a task's logits gives its probabilities."""

    options: CandidateLabels
    winner: np.ndarray
    tied: np.ndarray
    logits: np.ndarray
    # The logit of each class that is not among a task's options.
    other_logit: np.ndarray
    voters: np.ndarray
    shares: np.ndarray | None = None
    extras: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def label(self) -> np.ndarray:
        return self.options.label[self.winner]

    def of_tasks(self, tasks: np.ndarray) -> "Decision":
        """`tasks` are positions, in rising order."""
        kept = np.flatnonzero(np.isin(self.options.task, tasks))
        task = np.searchsorted(tasks, self.options.task[kept])
        options = CandidateLabels(np.searchsorted(task, np.arange(len(tasks) + 1)), task, self.options.label[kept])
        winner = np.searchsorted(kept, self.winner[tasks])
        shares = None if self.shares is None else self.shares[kept]
        return Decision(
            options, winner, self.tied[tasks], self.logits[kept], self.other_logit[tasks], self.voters[tasks], shares
        )


def final_labels(shard: Shard, decision: Decision) -> np.ndarray:
    return np.where(shard.gold == NONE, decision.label, shard.gold)


def vote(shard: Shard, weights: Weights) -> Decision:
    if isinstance(weights, WorkerWeights):
        return decide(shard, shard.voted, voted_scores(shard, weights), weights.sharpness, weights.tie_winner)
    return decide(shard, every_class(shard), class_scores(shard, weights).T.ravel(), sharpness=1.0)


def every_class(shard: Shard) -> CandidateLabels:
    tasks, classes = len(shard.tasks), shard.vocabulary.class_count
    return CandidateLabels(
        np.arange(tasks + 1) * classes,
        np.repeat(np.arange(tasks), classes),
        np.tile(np.arange(classes, dtype=np.int16), tasks),
    )


def vote_weights(shard: Shard, weights: Weights) -> np.ndarray:
    """How far each vote raises the logit of its answer above the other classes'; for shares, its score."""
    if isinstance(weights, WorkerWeights):
        return weights.per_worker[shard.worker] * (weights.sharpness or 1.0)
    table, cells = weights.per_answer.reshape(len(weights.per_answer), -1), answer_cells(shard)
    own = table[shard.label, cells]
    return own - (table.sum(axis=0)[cells] - own) / max(len(table) - 1, 1)


def voted_scores(shard: Shard, weights: WorkerWeights) -> np.ndarray:
    scores = np.add.reduceat(shard.shared(fixed(weights.per_worker)[shard.worker]), shard.option_starts[:-1])
    return scores if weights.per_class is None else scores + fixed(weights.per_class)[shard.voted.label]


def answer_cells(shard: Shard) -> np.ndarray:
    """Each vote's position in a flattened [worker, group, answer] table."""
    cells = shard.worker.astype(np.int64)
    if shard.vocabulary.groups:
        cells = cells * shard.vocabulary.group_slots + shard.group_slot[shard.task]
    return cells * shard.vocabulary.class_count + shard.label


def class_scores(shard: Shard, weights: AnswerWeights) -> np.ndarray:
    """[truth, task]"""
    cells = answer_cells(shard)
    scores = fixed(weights.per_class)[:, shard.group_slot]
    if shard.priors is not None:
        given, priors = task_priors(shard)
        scores[:, given] = fixed(np.log(np.maximum(priors[:, given], SMALLEST_PRIOR)))
    for truth, table in enumerate(weights.per_answer):
        scores[truth] += np.add.reduceat(shard.shared(fixed(table).ravel()[cells]), shard.starts[:-1])
    return scores


def task_priors(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    """Which tasks have a prior, and [truth, task]. Classes that a prior omits share what it leaves."""
    assert shard.priors is not None
    task, names, chances = map_entries(shard.priors)
    label = positions(names, pa.array(shard.vocabulary.classes, pa.string()))
    priors = np.full((shard.vocabulary.class_count, len(shard.tasks)), np.nan)
    priors[label[label != NONE], task[label != NONE]] = chances.to_numpy()[label != NONE]
    omitted = np.isnan(priors)
    left = np.maximum(1 - np.nansum(priors, axis=0), 0) / np.maximum(omitted.sum(axis=0), 1)
    return shard.priors.is_valid().to_numpy(zero_copy_only=False), np.where(omitted, left, priors)


def decide(
    shard: Shard, options: CandidateLabels, scores: np.ndarray, sharpness: float | None, tie_winner: int = NONE
) -> Decision:
    firsts = options.starts[:-1]
    best = np.maximum.reduceat(scores, firsts)
    # Each weight is rounded by up to half a unit, so scores this close may be equal.
    on_top = scores >= (best - shard.sizes)[options.task]
    top = np.flatnonzero(on_top)
    tied = np.bincount(options.task[top], minlength=len(best)) > 1
    winner = np.empty(len(best), dtype=np.int64)
    winner[options.task[top]] = top

    rivals = top[tied[options.task[top]]]
    task, label = options.task[rivals], options.label[rivals]
    priority = tie_priority(shard.keys[task], class_marks(shard.vocabulary.classes)[label])
    rivals = rivals[np.lexsort((label, priority, label == tie_winner, task))]
    last_of_task = np.diff(task, append=NONE) != 0
    winner[task[last_of_task]] = rivals[last_of_task]

    scores = np.where(on_top, best[options.task], scores)
    if sharpness is None:
        shares = scores / np.add.reduceat(scores, firsts)[options.task]
        logits = np.log(scores / best[options.task])
        return Decision(options, winner, tied, logits, np.full(len(best), -np.inf), shard.voters, shares)
    logits = (scores - best[options.task]) * (sharpness / UNIT)
    return Decision(
        options, winner, tied, logits, np.minimum(-best * (sharpness / UNIT), -UNVOTED_MARGIN), shard.voters
    )
