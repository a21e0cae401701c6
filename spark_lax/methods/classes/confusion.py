"""What the methods with a confusion matrix per worker share: the counts, and the E step."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import CELLS, Counts, WorkerCounts, tally
from spark_lax.core.exact import UNIT, quantise
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import NONE, Shard, Vocabulary
from spark_lax.core.vote import AnswerWeights, answer_cells, class_scores
from spark_lax.methods.classes.base import Tempering
from spark_lax.methods.classes.iteration import Iterative, vote_shares


@dataclass(frozen=True, kw_only=True)
class ConfusionMethod(Iterative):
    """A worker's cells are expected counts by [group, truth, answer]; `classes` is tasks by [group, truth]."""

    has_confusion = True
    tempering = Tempering(Calibration(1.0, 0.1, 0.1), Calibration(0.8, 0.1, 0.8))

    @abstractmethod
    def confusion(self, counts: WorkerCounts) -> np.ndarray:
        """P(answer | truth), as [worker, group, truth, answer]."""

    def class_prior(self, counts: WorkerCounts) -> np.ndarray:
        """P(truth), as [group, truth]."""
        return normalised(counts.totals["classes"] + 1)

    def weights(self, counts: WorkerCounts) -> AnswerWeights:
        return self.learnt_weights(counts)

    def learnt_weights(self, counts: WorkerCounts) -> AnswerWeights:
        per_answer = np.log(self.confusion(counts)).transpose(2, 0, 1, 3)
        return AnswerWeights(per_answer, np.log(self.class_prior(counts)).T)

    def first_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        belief = np.zeros((shard.vocabulary.class_count, len(shard.tasks)))
        belief[shard.voted.label, shard.voted.task] = vote_shares(shard)
        return confusion_counts(shard, belief)

    def next_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        scores = class_scores(shard, self.learnt_weights(counts))
        odds = np.exp((scores - scores.max(axis=0)) / UNIT)
        # Summed class by class, so that the result does not depend on the number of tasks.
        return confusion_counts(shard, odds / sum(odds))

    def cells(self, vocabulary: Vocabulary) -> int:
        return (vocabulary.group_slots if self.by_group else 1) * vocabulary.class_count**2

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        return {"classes": shape_of(vocabulary)[:2]}

    def extend_vocabulary(self, counts: Counts, old: Vocabulary, new: Vocabulary) -> Counts:
        classes = [new.classes.index(text) for text in old.classes]
        slots = [*(new.groups.index(text) for text in old.groups), len(new.groups)]
        positions = np.arange(np.prod(shape_of(new))).reshape(shape_of(new))[np.ix_(slots, classes, classes)]
        columns = np.concatenate([np.arange(CELLS), CELLS + positions.ravel()])

        def spread(rows: np.ndarray) -> np.ndarray:
            wide = np.zeros((*rows.shape[:-1], CELLS + np.prod(shape_of(new))))
            wide[..., columns] = rows
            return wide

        totals = dict(counts.totals)
        if totals:
            totals["workers"] = spread(totals["workers"])
            totals["classes"] = np.zeros(shape_of(new)[:2])
            totals["classes"][np.ix_(slots, classes)] = counts.totals["classes"]
        return Counts(counts.workers, spread(counts.rows), totals)


def shape_of(vocabulary: Vocabulary) -> tuple[int, int, int]:
    return vocabulary.group_slots, vocabulary.class_count, vocabulary.class_count


def worker_cells(counts: WorkerCounts) -> np.ndarray:
    shape = shape_of(counts.vocabulary)
    return counts.rows[:, CELLS : CELLS + np.prod(shape)].reshape(-1, *shape)


def crowd_cells(counts: WorkerCounts) -> np.ndarray:
    shape = shape_of(counts.vocabulary)
    return counts.totals["workers"][CELLS : CELLS + np.prod(shape)].reshape(shape)


def normalised(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def shrunk(counts: np.ndarray, toward: np.ndarray, strength: float) -> np.ndarray:
    """Rows of probabilities, as if `strength` more votes had followed the rows of `toward`."""
    return normalised(counts + strength * toward)


def confusion_counts(shard: Shard, belief: np.ndarray) -> Counts:
    """`belief` is P(truth), as [truth, task]."""
    slots, classes, _ = shape_of(shard.vocabulary)
    workers = len(shard.workers)
    belief = quantise(belief)
    gold = np.flatnonzero(shard.gold != NONE)
    belief[:, gold] = np.arange(classes)[:, None] == shard.gold[gold]

    positions = answer_cells(shard)
    cells = np.empty((workers, slots, classes, classes))
    for truth in range(classes):
        summed = np.bincount(
            positions, shard.times_share(np.repeat(belief[truth], shard.sizes)), workers * slots * classes
        )
        cells[:, :, truth] = summed.reshape(workers, slots, classes)
    agreed = np.trace(cells, axis1=2, axis2=3).sum(axis=1)
    tasks = np.column_stack([np.bincount(shard.group_slot, of_class, slots) for of_class in belief])
    return tally(shard.workers, [shard.per_worker(), agreed, cells.reshape(workers, -1)], classes=tasks)
