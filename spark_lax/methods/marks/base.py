"""What the methods for spans and boxes share: from the chance of each candidate to objects and to workers' counts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spark_lax.core.arrays import NONE, last_of_runs
from spark_lax.core.counts import CELLS, Counts, WorkerCounts, tally
from spark_lax.core.exact import quantise
from spark_lax.core.overlap import Regions, find_overlaps, iou, match_greedily
from spark_lax.core.shard import Vocabulary
from spark_lax.core.ties import class_marks, tie_priority
from spark_lax.methods.base import Method
from spark_lax.methods.marks.grouping import LEAST_IOU, weighted_medians
from spark_lax.methods.marks.shard import Marks, MarkShard

# A worker's cells, all but MARKS and CANDIDATES as expected values:
# the objects that they found, the objects on their tasks, their marks, and the candidates on their tasks;
# the found objects that others marked too, those among them with the right class, and their summed 1 − IoU.
FOUND, OBJECTS, MARKS, CANDIDATES, COMPARED, RIGHT_CLASS, POSITION_ERROR = range(CELLS, CELLS + 7)
_WEIGHT_UNITS = 2**16


class Objects(NamedTuple):
    """Spans or boxes of tasks, with what is believed about each."""

    marks: Marks
    # The chance that there is an object in this place, and that it then has this class.
    confidence: np.ndarray
    label_confidence: np.ndarray
    votes: np.ndarray

    def where(self, chosen: np.ndarray) -> "Objects":
        return Objects(self.marks.where(chosen), *(column[chosen] for column in self[1:]))


class Decision(NamedTuple):
    # Sorted by task and position. A gold task has its gold.
    objects: Objects
    # For each task, the F1 that its objects are expected to have.
    confidence: np.ndarray


@dataclass(frozen=True, kw_only=True)
class MarkMethod(Method, ABC):
    iterates = True

    min_confidence: float = 0.5

    @abstractmethod
    def chances(self, shard: MarkShard, counts: WorkerCounts) -> np.ndarray:
        """For each candidate, the chance that an object is there."""

    @abstractmethod
    def choose_classes(self, shard: MarkShard, counts: WorkerCounts) -> tuple[np.ndarray, np.ndarray]:
        """For each candidate, its class and the chance that this is right."""

    @abstractmethod
    def position_weights(self, shard: MarkShard, counts: WorkerCounts) -> np.ndarray:
        """For each worker, how much their edges weigh."""

    def share_seen(self, shard: MarkShard, counts: WorkerCounts) -> np.ndarray:
        """For each task, the share of its objects that at least one worker is expected to have marked."""
        return np.ones(len(shard.tasks))

    def cells(self, vocabulary: Vocabulary) -> int:
        return POSITION_ERROR + 1 - CELLS

    def decide(self, shard: MarkShard, counts: WorkerCounts) -> Decision:
        believed = self.believe(shard, counts)
        task = shard.candidates.task
        # What most voters marked is kept even if they differ on its details. What few marked must be likely with them.
        is_minority = 2 * believed.votes < shard.voters[task]
        details = believed.label_confidence * self._edge_confidence(shard, counts, believed)
        is_kept = believed.confidence * np.where(is_minority, details, 1) > self.min_confidence
        is_kept &= ~_is_beaten(shard.rivals, believed.confidence, is_kept)

        task_count = len(shard.tasks)
        right = np.bincount(task, believed.confidence * believed.label_confidence * is_kept, task_count)
        kept_and_true = np.bincount(task, believed.confidence + is_kept, task_count)
        # A label without objects is right if no candidate is one.
        log_none = np.bincount(task, np.log1p(-np.minimum(believed.confidence, 1 - 1e-12)), task_count)
        confidence = np.where(right > 0, 2 * right / np.maximum(kept_and_true, 1), np.exp(log_none))

        gold, candidate = match_gold(shard)
        certain = np.ones(len(candidate))
        of_gold = Objects(gold, certain, certain, np.append(believed.votes, 0)[candidate])
        objects = _merged(believed.where(is_kept & (shard.gold[task] == NONE)), of_gold)
        return Decision(objects, np.where(shard.gold == NONE, confidence, 1.0))

    def believe(self, shard: MarkShard, counts: WorkerCounts) -> Objects:
        """Every candidate as an object, whatever gold says."""
        marks = shard.vote_marks
        of_mark = shard.candidates.of_mark
        lower, upper = weighted_medians(of_mark, marks.edges, self._edge_weights(shard, counts))
        # A span ends where some worker ended it, as the middle of two ends may lie within a word.
        edges = lower if _are_spans(marks) else (lower + upper) / 2
        label, label_confidence = self.choose_classes(shard, counts)
        votes = np.ceil(np.bincount(of_mark, shard.portions[marks.owner]) - 1e-3).astype(np.int64)
        return Objects(Marks(shard.candidates.task, edges, label), self.chances(shard, counts), label_confidence, votes)

    def _edge_confidence(self, shard: MarkShard, counts: WorkerCounts, believed: Objects) -> np.ndarray:
        """For a span that two workers marked, the share of their weight behind its edges. Otherwise 1.

        A median can outvote a wrong edge among three marks, but not among two. A box need not be exact.
        """
        marks = shard.vote_marks
        if not _are_spans(marks):
            return np.ones(len(believed.votes))
        of_mark = shard.candidates.of_mark
        weights = self._edge_weights(shard, counts)
        is_chosen = (marks.edges == believed.marks.edges[of_mark]).all(axis=1)
        share = np.bincount(of_mark, weights * is_chosen) / np.bincount(of_mark, weights)
        return np.where(believed.votes == 2, share, 1)

    def _edge_weights(self, shard: MarkShard, counts: WorkerCounts) -> np.ndarray:
        """For each mark. They are whole numbers, so that their sums are exact."""
        vote = shard.vote_marks.owner
        weights = self.position_weights(shard, counts)[shard.worker[vote]] * shard.portions[vote]
        return np.ceil(weights * _WEIGHT_UNITS).astype(np.int64)

    def count(self, shard: MarkShard, counts: WorkerCounts) -> Counts:
        """The workers' cells, if what the method believes holds. On gold tasks, gold is believed instead."""
        believed = self.believe(shard, counts)
        task = shard.candidates.task
        task_count = len(shard.tasks)
        is_gold = shard.gold[task] != NONE
        chance = np.where(is_gold, 0.0, believed.confidence)
        objects = np.bincount(task, chance, task_count) / self.share_seen(shard, counts)
        gold, candidate = match_gold(shard)
        objects += np.bincount(gold.owner, minlength=task_count)
        is_marked = candidate != NONE
        chance[candidate[is_marked]] = 1
        believed.marks.edges[candidate[is_marked]] = gold.edges[is_marked]
        believed.marks.label[candidate[is_marked]] = gold.label[is_marked]

        marks = shard.vote_marks
        of_mark = shard.candidates.of_mark
        # A mark that is alone sets its object's class and edges, so it says nothing of how well they were chosen.
        compared = (chance * (is_gold | (believed.votes > 1)))[of_mark]

        def by_vote(values: np.ndarray) -> np.ndarray:
            return np.bincount(marks.owner, values, len(shard.label)).astype(float)

        found = by_vote(chance[of_mark])
        marked = by_vote(np.ones(len(of_mark)))
        marked_and_true = marked + objects[shard.task]
        f1 = np.where(marked_and_true > 0, 2 * found / np.maximum(marked_and_true, 1e-9), 1)
        columns = [
            np.ones(len(f1)),
            f1,
            found,
            objects[shard.task],
            marked,
            np.bincount(task, minlength=task_count)[shard.task],
            by_vote(compared),
            by_vote(compared * (marks.label == believed.marks.label[of_mark])),
            by_vote(compared * (1 - iou(marks.edges, believed.marks.edges[of_mark]))),
        ]
        return tally(shard.workers, [shard.per_worker(quantise(column)) for column in columns])


def heaviest_classes(shard: MarkShard, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes that each candidate's marks have, the heaviest last: their candidate, class and summed weight."""
    marks = shard.vote_marks
    class_count = max(len(shard.class_names), 1)
    options, option = np.unique(shard.candidates.of_mark * class_count + marks.label, return_inverse=True)
    candidate, label = np.divmod(options, class_count)
    summed = np.bincount(option, quantise(weights * shard.portions)[marks.owner]).astype(float)
    priority = tie_priority(shard.keys[shard.candidates.task[candidate]], class_marks(shard.class_names)[label])
    order = np.lexsort((priority, summed, candidate))
    return candidate[order], label[order], summed[order]


def winners(candidate: np.ndarray) -> np.ndarray:
    """The positions of each candidate's heaviest class in what `heaviest_classes` gives."""
    return np.flatnonzero(last_of_runs(candidate))


def match_gold(shard: MarkShard) -> tuple[Marks, np.ndarray]:
    """The marks of gold, owned by their tasks, and for each the candidate that it confirms, or NONE."""
    gold = shard.answer_marks.of(shard.gold)
    candidate = np.full(len(gold.owner), NONE)
    if len(candidate):
        pairs = find_overlaps(gold.regions, Regions(shard.candidates.task, shard.candidates.edges), LEAST_IOU)
        matched = pairs.where(match_greedily(pairs.left, pairs.right, pairs.iou))
        candidate[matched.left] = matched.right
    return gold, candidate


def _are_spans(marks: Marks) -> bool:
    return bool(marks.edges.shape[1] == 2)


def _is_beaten(rivals: np.ndarray, chances: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """Non-maximum suppression: a candidate gives way to a likelier rival that is kept itself."""
    first, second = rivals[is_kept[rivals].all(axis=1)].T
    first_wins = chances[first] >= chances[second]
    winner = np.where(first_wins, first, second)
    loser = np.where(first_wins, second, first)
    is_beaten = np.zeros(len(chances), bool)
    while len(winner):
        is_beaten[loser[~np.isin(winner, loser)]] = True
        is_open = ~is_beaten[winner] & ~is_beaten[loser]
        winner = winner[is_open]
        loser = loser[is_open]
    return is_beaten


def _merged(one: Objects, other: Objects) -> Objects:
    marks = Marks(*(np.concatenate(pair) for pair in zip(one.marks, other.marks, strict=True)))
    both = Objects(marks, *(np.concatenate(pair) for pair in zip(one[1:], other[1:], strict=True)))
    return both.where(np.lexsort((marks.label, *marks.edges.T[::-1], marks.owner)))
