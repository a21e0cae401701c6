"""A shard: some tasks with all their votes, as arrays. Spark holds one for each partition after the shuffle.

Arrays have an entry for each task, for each vote, or for each option. An option is a task and a class that it can get.
Two tasks with the votes (cat, cat, dog) and (dog, dog) have three voted options:

    label          0 0 1 1 1    for each vote
    starts         0 3 5        each task's first vote, and the end
    option_starts  0 2 3 5      each option's first vote, and the end
    voted.task     0 0 1        for each option
    voted.label    0 1 1
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, last_of_runs
from spark_lax.core.exact import quantise
from spark_lax.core.ties import class_marks, tie_priority

FOLDS = 2


@dataclass(frozen=True)
class Vocabulary:
    """The classes, and the groups that a method tells apart, as sorted text."""

    classes: tuple[str, ...]
    groups: tuple[str, ...] = ()

    @property
    def class_count(self) -> int:
        return len(self.classes)

    @property
    def group_slots(self) -> int:
        """One slot per group, and a last one for tasks that have none."""
        return len(self.groups) + 1

    def including(self, classes: Iterable[str], groups: Iterable[str] = ()) -> Vocabulary:
        return Vocabulary(tuple(sorted({*self.classes, *classes})), tuple(sorted({*self.groups, *groups})))


@dataclass(frozen=True)
class CandidateLabels:
    """The classes that each task can get. Task i has options `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    task: np.ndarray
    label: np.ndarray


@dataclass(frozen=True)
class Shard:
    """Task i has votes `starts[i]` to `starts[i + 1]`, sorted by label."""

    vocabulary: Vocabulary
    workers: pa.Array
    # One entry per task, in the order in which la-onepass scans them.
    tasks: pa.Array
    # A seeded hash of the task's id. It settles ties and assigns folds.
    keys: np.ndarray
    starts: np.ndarray
    # The position of the known label in `vocabulary.classes`, or NONE.
    gold: np.ndarray
    groups: pa.Array | None
    priors: pa.MapArray | None
    has_repeats: np.ndarray
    # One entry per vote: positions in `workers` and in `vocabulary.classes`.
    worker: np.ndarray
    label: np.ndarray
    # Where a worker's one vote on a task is shared among several answers, each answer's share of it.
    share: np.ndarray | None = None
    # For each task, whether its `gold` is an expert's correction. Such tasks were picked for being doubtful, so they
    # fix their labels and count toward the workers' scores, but nothing may be calibrated or measured on them.
    corrected: np.ndarray | None = None

    def with_vocabulary(self, vocabulary: Vocabulary) -> Self:
        """The same votes, coded in a vocabulary that holds all of this shard's classes."""
        if vocabulary.classes == self.vocabulary.classes:
            return replace(self, vocabulary=vocabulary)
        position = {text: index for index, text in enumerate(vocabulary.classes)}
        codes = np.array([*(position[text] for text in self.vocabulary.classes), NONE], dtype=np.int16)
        return replace(self, vocabulary=vocabulary, label=codes[self.label], gold=codes[self.gold])

    def part(self, first: int, end: int) -> Shard:
        """Some of its tasks, with only the workers who voted on them."""
        tasks = slice(first, end)
        votes = slice(self.starts[first], self.starts[end])
        active, worker = np.unique(self.worker[votes], return_inverse=True)
        return Shard(
            vocabulary=self.vocabulary,
            workers=self.workers.take(active),
            tasks=self.tasks[tasks],
            keys=self.keys[tasks],
            starts=self.starts[first : end + 1] - self.starts[first],
            gold=self.gold[tasks],
            groups=None if self.groups is None else self.groups[tasks],
            priors=None if self.priors is None else self.priors[tasks],
            has_repeats=self.has_repeats[tasks],
            worker=worker.astype(np.int32),
            label=self.label[votes],
            share=None if self.share is None else self.share[votes],
            corrected=None if self.corrected is None else self.corrected[tasks],
        )

    def with_whole_votes(self) -> Self:
        """Each shared vote goes to its commonest answer, for the statistics that count answers."""
        if self.share is None:
            return self
        pair = self.task * len(self.workers) + self.worker
        priority = tie_priority(self.keys[self.task], self.marks[self.label])
        order = np.lexsort((priority, np.round(self.share, 4), pair))
        kept = np.sort(order[last_of_runs(pair[order])])
        starts = np.concatenate([[0], np.cumsum(self.voters)])
        return replace(self, starts=starts, worker=self.worker[kept], label=self.label[kept], share=None)

    def times_share(self, values: np.ndarray) -> np.ndarray:
        """A value per vote, times its share, and rounded so that it still sums exactly (`core.exact`)."""
        if self.share is None:
            return values
        if values.dtype == np.int64:
            return np.rint(values * self.share).astype(np.int64)
        return quantise(values * self.share)

    @property
    def is_corrected(self) -> np.ndarray:
        return np.zeros(len(self.tasks), bool) if self.corrected is None else self.corrected

    @property
    def sampled_gold(self) -> np.ndarray:
        """`gold` without the corrections: the known answers that are taken for a random sample."""
        return np.where(self.is_corrected, NONE, self.gold).astype(self.gold.dtype)

    def in_fold(self, fold: int) -> np.ndarray:
        return (self.keys >> 40) % FOLDS == fold

    def gold_in_fold(self, fold: int) -> np.ndarray:
        """The positions of the gold tasks in one fold."""
        return np.flatnonzero((self.sampled_gold != NONE) & self.in_fold(fold))

    def without_gold(self, fold: int | None) -> Self:
        """Without the gold labels of the tasks in one fold, or in all, and without any correction."""
        is_hidden = True if fold is None else self.in_fold(fold)
        return replace(self, gold=np.where(is_hidden, NONE, self.sampled_gold).astype(self.gold.dtype), corrected=None)

    @property
    def marks(self) -> np.ndarray:
        """A hash of each class, for settling ties."""
        return class_marks(self.vocabulary.classes)

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each task's number of votes."""
        return np.diff(self.starts)

    @cached_property
    def voters(self) -> np.ndarray:
        """Each task's number of workers. It differs from `sizes` only where votes are shared."""
        return self.sizes if self.share is None else np.rint(np.add.reduceat(self.share, self.starts[:-1])).astype(int)

    @cached_property
    def option_support(self) -> np.ndarray:
        """`option_votes`, with a shared vote counted by its share."""
        return self.option_votes if self.share is None else np.add.reduceat(self.share, self.option_starts[:-1])

    @cached_property
    def task(self) -> np.ndarray:
        """Each vote's task."""
        return np.repeat(np.arange(len(self.tasks)), self.sizes)

    @cached_property
    def option_starts(self) -> np.ndarray:
        """Where each run of votes for one task and one class begins, and where the last one ends."""
        begins = np.ones(len(self.label) + 1, dtype=bool)
        begins[1:-1] = self.label[1:] != self.label[:-1]
        begins[self.starts] = True
        return np.flatnonzero(begins)

    @cached_property
    def option_votes(self) -> np.ndarray:
        """Each voted option's number of votes."""
        return np.diff(self.option_starts)

    @cached_property
    def voted(self) -> CandidateLabels:
        """The options that got at least one vote."""
        first_votes = self.option_starts[:-1]
        task = self.task[first_votes]
        starts = np.concatenate([[0], np.cumsum(np.bincount(task, minlength=len(self.tasks)))])
        return CandidateLabels(starts, task, self.label[first_votes])

    @cached_property
    def group_slot(self) -> np.ndarray:
        """Each task's position in `vocabulary.groups`, or the slot after them."""
        no_group = len(self.vocabulary.groups)
        if self.groups is None or not no_group:
            return np.full(len(self.tasks), no_group)
        slots = pc.index_in(self.groups, pa.array(self.vocabulary.groups, self.groups.type))
        return slots.fill_null(no_group).to_numpy().astype(np.int64)

    def per_worker(self, values: np.ndarray | None = None) -> np.ndarray:
        """Each worker's sum of a value per vote, or their number of votes."""
        values = self.share if values is None else self.times_share(values)
        return np.bincount(self.worker, values, len(self.workers)).astype(np.float64)
