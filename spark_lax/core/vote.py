"""The one weighted vote that applies any method's table of weights."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import index_in, map_entries
from spark_lax.core.exact import UNIT, to_fixed_point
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
    # For each task: the position of its winner in `options`, and whether that won by a tie-break.
    winner: np.ndarray
    tied: np.ndarray
    # For each option; 0 for the winner.
    logits: np.ndarray
    # The logit of each class that is not among a task's options.
    other_logit: np.ndarray
    voters: np.ndarray
    # Each option's share of its task's score, from methods whose probabilities are shares and no softmax.
    shares: np.ndarray | None = None
    # Further columns of `labels`, by name.
    extras: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def label(self) -> np.ndarray:
        return self.options.label[self.winner]

    def of_tasks(self, tasks: np.ndarray) -> "Decision":
        """`tasks` are positions, in rising order."""
        kept = np.flatnonzero(np.isin(self.options.task, tasks))
        task = np.searchsorted(tasks, self.options.task[kept])
        options = CandidateLabels(np.searchsorted(task, np.arange(len(tasks) + 1)), task, self.options.label[kept])
        return Decision(
            options=options,
            winner=np.searchsorted(kept, self.winner[tasks]),
            tied=self.tied[tasks],
            logits=self.logits[kept],
            other_logit=self.other_logit[tasks],
            voters=self.voters[tasks],
            shares=None if self.shares is None else self.shares[kept],
        )


def final_labels(shard: Shard, decision: Decision) -> np.ndarray:
    return np.where(shard.gold == NONE, decision.label, shard.gold)


def vote(shard: Shard, weights: Weights) -> Decision:
    """Sums the weights into a score for each option, and gives each task the option with the highest."""
    if isinstance(weights, WorkerWeights):
        scores = voted_scores(shard, weights)
        return decide(shard, shard.voted, scores, weights.sharpness, weights.tie_winner)
    # With confusion matrices, a class that nobody voted for can win.
    scores = class_scores(shard, weights).T.ravel()
    return decide(shard, every_class(shard), scores, sharpness=1.0)


def every_class(shard: Shard) -> CandidateLabels:
    """Every class as an option of every task."""
    tasks = len(shard.tasks)
    classes = shard.vocabulary.class_count
    return CandidateLabels(
        starts=np.arange(tasks + 1) * classes,
        task=np.repeat(np.arange(tasks), classes),
        label=np.tile(np.arange(classes, dtype=np.int16), tasks),
    )


def vote_weights(shard: Shard, weights: Weights) -> np.ndarray:
    """How far each vote raises the logit of its answer above the other classes'; for shares, its score."""
    if isinstance(weights, WorkerWeights):
        return weights.per_worker[shard.worker] * (weights.sharpness or 1.0)
    table = weights.per_answer.reshape(len(weights.per_answer), -1)
    cells = answer_cells(shard)
    for_answer = table[shard.label, cells]
    mean_for_others = (table.sum(axis=0)[cells] - for_answer) / max(len(table) - 1, 1)
    return for_answer - mean_for_others


def voted_scores(shard: Shard, weights: WorkerWeights) -> np.ndarray:
    """Each voted option's sum of its voters' weights, in fixed point."""
    weight_of_vote = shard.times_share(to_fixed_point(weights.per_worker)[shard.worker])
    scores = np.add.reduceat(weight_of_vote, shard.option_starts[:-1])
    if weights.per_class is None:
        return scores
    return scores + to_fixed_point(weights.per_class)[shard.voted.label]


def answer_cells(shard: Shard) -> np.ndarray:
    """Each vote's position in a flattened [worker, group, answer] table."""
    cells = shard.worker.astype(np.int64)
    if shard.vocabulary.groups:
        cells = cells * shard.vocabulary.group_slots + shard.group_slot[shard.task]
    return cells * shard.vocabulary.class_count + shard.label


def class_scores(shard: Shard, weights: AnswerWeights) -> np.ndarray:
    """log P(truth) + Σ log P(answer | truth) over a task's votes, as [truth, task] in fixed point."""
    cells = answer_cells(shard)
    scores = to_fixed_point(weights.per_class)[:, shard.group_slot]
    if shard.priors is not None:
        has_prior, priors = task_priors(shard)
        scores[:, has_prior] = to_fixed_point(np.log(np.maximum(priors[:, has_prior], SMALLEST_PRIOR)))
    for truth, table in enumerate(weights.per_answer):
        scores[truth] += np.add.reduceat(shard.times_share(to_fixed_point(table).ravel()[cells]), shard.starts[:-1])
    return scores


def task_priors(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    """Which tasks have a prior, and [truth, task]. Classes that a prior omits share what it leaves."""
    assert shard.priors is not None
    task, names, chances = map_entries(shard.priors)
    label = index_in(names, pa.array(shard.vocabulary.classes, pa.string()))
    priors = np.full((shard.vocabulary.class_count, len(shard.tasks)), np.nan)
    is_class = label != NONE
    priors[label[is_class], task[is_class]] = chances.to_numpy()[is_class]
    omitted = np.isnan(priors)
    remainder = np.maximum(1 - np.nansum(priors, axis=0), 0) / np.maximum(omitted.sum(axis=0), 1)
    return shard.priors.is_valid().to_numpy(zero_copy_only=False), np.where(omitted, remainder, priors)


def decide(
    shard: Shard, options: CandidateLabels, scores: np.ndarray, sharpness: float | None, tie_winner: int = NONE
) -> Decision:
    """Picks each task's option with the highest score. `scores` are in fixed point, one for each option.

    `sharpness` and `tie_winner` are those of `WorkerWeights`.
    """
    first_options = options.starts[:-1]
    best = np.maximum.reduceat(scores, first_options)
    # Each weight is rounded by up to half a unit, so scores this close may be equal.
    is_leader = scores >= (best - shard.sizes)[options.task]
    winner, tied = _pick_winners(shard, options, np.flatnonzero(is_leader), tie_winner)

    # Tied options get exactly the same probability.
    scores = np.where(is_leader, best[options.task], scores)
    if sharpness is None:
        shares = scores / np.add.reduceat(scores, first_options)[options.task]
        logits = np.log(scores / best[options.task])
        other_logit = np.full(len(best), -np.inf)
    else:
        shares = None
        logits = (scores - best[options.task]) * (sharpness / UNIT)
        other_logit = np.minimum(-best * (sharpness / UNIT), -UNVOTED_MARGIN)
    return Decision(
        options=options,
        winner=winner,
        tied=tied,
        logits=logits,
        other_logit=other_logit,
        voters=shard.voters,
        shares=shares,
    )


def _pick_winners(
    shard: Shard, options: CandidateLabels, leaders: np.ndarray, tie_winner: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each task's winner among the options with its highest score, and whether there were several.

    A tie goes to `tie_winner`, and otherwise by a hash of task and class, so that the order of the rows cannot matter.
    """
    task_count = len(options.starts) - 1
    tied = np.bincount(options.task[leaders], minlength=task_count) > 1
    winner = np.empty(task_count, dtype=np.int64)
    winner[options.task[leaders]] = leaders

    rivals = leaders[tied[options.task[leaders]]]
    task = options.task[rivals]
    label = options.label[rivals]
    priority = tie_priority(shard.keys[task], class_marks(shard.vocabulary.classes)[label])
    # Sorted by the last key first, which puts the winner last among its task's rivals.
    rivals = rivals[np.lexsort((label, priority, label == tie_winner, task))]
    is_last_of_task = np.diff(task, append=NONE) != 0
    winner[task[is_last_of_task]] = rivals[is_last_of_task]
    return winner, tied
