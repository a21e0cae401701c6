"""Combines one shard of a batch with the stored rows of its tasks, and finds the tasks that must be decided again."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, mask
from spark_lax.engines.grouping import Sides
from spark_lax.formats.store import no_rows
from spark_lax.store import tallies
from spark_lax.store.exclusions import Exclusions
from spark_lax.store.question_keys import with_column
from spark_lax.store.segments import current_rows
from spark_lax.store.settings import StoreSettings
from spark_lax.store.update.counts import MergeCounts
from spark_lax.store.update.precedence import MergedVotes, merge_votes
from spark_lax.store.update.replay import Replay
from spark_lax.store.update.rows import NO_BATCH_ROWS, Action, has_action, keep_rows
from spark_lax.votes.coding import encode
from spark_lax.votes.task_values import per_task

# What a merge needs of the stored labels.
LABEL_INPUTS = ["task", "label", "votes", "counted", "age", "commit"]


class Merged(NamedTuple):
    """Of the tasks that have changed."""

    # The votes to decide from; and those that are only kept, as their worker is excluded or their task has too few.
    votes: pa.Table
    uncounted_votes: pa.Table
    # What the tasks had added to the tallies, negated; and their label rows until now.
    negated_tallies: pa.Table
    old_labels: pa.Table
    # The tasks that get no label.
    unlabelled: pa.Array
    # Gold for any task that has no label.
    waiting_gold: pa.Table
    # If asked for, the votes that count on the tasks that have not changed.
    other_votes: pa.Table
    counts: MergeCounts

    def without_votes(self) -> "Merged":
        return self._replace(
            votes=self.votes.schema.empty_table(),
            uncounted_votes=self.uncounted_votes.schema.empty_table(),
            other_votes=self.other_votes.schema.empty_table(),
        )


@dataclass(frozen=True)
class Merge:
    """The function of a cogroup by task.

    Its sides are the `batch`, its `gold`, and the stored `waiting_gold`, `labels` and `votes`.
    """

    settings: StoreSettings
    # The number of updates, this one included, by which the half-life is counted.
    age: int
    exclusions_before: Exclusions
    exclusions: Exclusions
    # Whether to decide every task that is given, or only those that have changed.
    decides_all: bool
    keeps_other_votes: bool
    # For a batch that is a change feed.
    replay: Replay | None

    def __call__(self, shard: tuple[int, Sides]) -> Merged:
        _, sides = shard
        labels, stored = current_rows(sides.get("labels", no_rows("labels")), sides.get("votes"))
        has_label = mask(labels["label"].is_valid())
        offered, merged = self._merge_votes(sides.get("batch", NO_BATCH_ROWS), stored)
        gold = sides.get("gold", no_rows("gold"))
        waiting_gold = sides.get("waiting_gold", no_rows("gold"))
        votes = merged.votes
        tasks = _Tasks(
            offered=offered["task"],
            stored=stored["task"],
            votes=votes["task"],
            changed=merged.changed_tasks,
            labels=labels["task"],
            gold=gold["task"],
            waiting_gold=waiting_gold["task"],
        )

        # A task keeps its group, its gold and its correction until a batch gives others.
        old_group = tasks.one_value("stored", stored["group"], "group")
        group = pc.coalesce(tasks.one_value("offered", offered["group"], "group"), old_group)
        known_labels = {}
        has_new_known_label = np.zeros(len(tasks.ids), bool)
        for name, what in (("gold", "gold label"), ("correction", "correction")):
            old_value = tasks.one_value("stored", stored[name], what)
            known_labels[name] = pc.coalesce(
                tasks.one_value("gold", gold[name], what),
                tasks.one_value("offered", offered[name], what),
                tasks.one_value("waiting_gold", waiting_gold[name], what),
                old_value,
            )
            has_new_known_label |= _differs(known_labels[name], old_value)

        is_counted = ~self.exclusions.is_barred(votes["worker"])
        was_counted = ~self.exclusions_before.is_barred(stored["worker"])
        vote_count = tasks.count("votes", is_counted)
        gets_label = vote_count >= self.settings.min_votes
        had_label = tasks.count("labels", has_label) > 0

        # A task has changed if its votes, the exclusion of one of its voters, its group or its known label did.
        is_counted_now = ~self.exclusions.is_barred(stored["worker"])
        is_changed = tasks.count("changed") > 0
        is_changed |= tasks.count("stored", was_counted != is_counted_now) > 0
        is_changed |= (tasks.count("votes") > 0) & _differs(group, old_group)
        is_changed |= gets_label & has_new_known_label
        if self.decides_all:
            is_changed |= tasks.count("labels") > 0

        # Sort the rows into the tables of `Merged`.
        task = tasks.of["votes"]
        for name, values in {"group": group, **known_labels}.items():
            votes = with_column(votes, name, values.take(task))
        is_decided = is_counted & gets_label[task]
        to_decide = keep_rows(votes, is_changed[task] & is_decided)
        uncounted = votes.filter(is_changed[task] & ~is_decided)
        taken_back = stored.filter((is_changed & had_label)[tasks.of["stored"]] & was_counted)
        is_known = mask(pc.coalesce(*known_labels.values()).is_valid())
        still_waiting = pa.table({"task": tasks.ids, **known_labels}).filter(is_known & ~gets_label)
        # An empty slice would not do, as it is pickled with all the rows that it was cut from.
        other_votes = votes.filter(~is_changed[task] & is_decided & self.keeps_other_votes)
        is_unlabelled = is_changed & ~gets_label

        task_counts = MergeCounts(
            votes_to_decide=len(to_decide),
            other_votes=len(other_votes),
            corrected_votes=len(to_decide) - to_decide["correction"].null_count,
            other_corrected_votes=len(other_votes) - other_votes["correction"].null_count,
            votes_taken_back=len(taken_back),
            new_tasks=(gets_label & ~had_label).sum(),
            unlabelled_tasks=is_unlabelled.sum(),
            lost_labels=(is_unlabelled & had_label).sum(),
            too_few_votes=(is_unlabelled & (vote_count > 0)).sum(),
            waiting_gold=len(still_waiting),
            waiting_gold_used=gets_label[tasks.of["waiting_gold"]].sum(),
        )
        return Merged(
            votes=to_decide,
            uncounted_votes=uncounted.filter(~self.exclusions.is_erased(uncounted["worker"])),
            negated_tallies=self._negated_tallies(taken_back, labels.filter(has_label)),
            old_labels=labels.filter(is_changed[tasks.of["labels"]] & has_label),
            unlabelled=pc.filter(tasks.ids, is_unlabelled),
            waiting_gold=still_waiting,
            other_votes=other_votes,
            counts=MergeCounts.add([merged.counts, task_counts]),
        )

    def _merge_votes(self, batch: pa.Table, stored: pa.Table) -> tuple[pa.Table, MergedVotes]:
        """The votes that the batch offers, and those that stand after it."""
        is_barred = self.exclusions.is_barred(batch["worker"])
        barred_votes = int((is_barred & has_action(batch, Action.ADD)).sum())
        is_kept = ~self.exclusions.is_erased(batch["worker"])
        if self.replay is None:
            batch = keep_rows(batch, is_kept)
            merged = merge_votes(batch, stored, self.exclusions, self.settings.seed)
        else:
            # Excluded workers go apart, so that their rows are in no count but their own.
            was_barred = self.exclusions.is_barred(stored["worker"])
            counted = self.replay(keep_rows(batch, ~is_barred), keep_rows(stored, ~was_barred))
            excluded = self.replay(batch.filter(is_barred & is_kept), stored.filter(was_barred))
            batch = pa.concat_tables([counted.batch, excluded.batch])
            merged = merge_votes(batch, stored, self.exclusions, self.settings.seed, batch_wins=True)
            merged.counts.offered_pairs = counted.added_pairs
            merged.counts.cancelled_rows = counted.cancelled_rows
        merged.counts.barred_votes = barred_votes
        return keep_rows(batch, has_action(batch, Action.ADD)), merged

    def _negated_tallies(self, taken_back: pa.Table, labels: pa.Table) -> pa.Table:
        if self.decides_all:  # The tallies start again from nothing.
            return no_rows("tallies")
        if not self.settings.has_classes:
            return tallies.vote_counts(taken_back["worker"], sign=-1)
        return tallies.negated_tallies(taken_back, labels, self.settings.decay, self.age)


class _Tasks:
    """One numbering of the tasks of several tables, which are called by name."""

    def __init__(self, **columns: Array) -> None:
        chunks = [chunk for column in columns.values() for chunk in getattr(column, "chunks", [column])]
        self.ids, numbers = encode(pa.chunked_array(chunks, pa.string()))
        ends = np.cumsum([len(column) for column in columns.values()])
        # For each table, the number of each row's task.
        self.of = dict(zip(columns, np.split(numbers, ends[:-1]), strict=True))

    def count(self, table: str, where: np.ndarray | None = None) -> np.ndarray:
        """The rows that each task has in that table."""
        rows = self.of[table] if where is None else self.of[table][where]
        return np.bincount(rows, minlength=len(self.ids))

    def one_value(self, table: str, values: Array, what: str) -> pa.Array:
        """Each task's value in a column of that table, or null. A task with two is refused."""
        if values.null_count == len(values):
            return pa.nulls(len(self.ids), pa.string())
        return per_task(values, what, self.ids, self.of[table])


def _differs(new: Array, old: Array) -> np.ndarray:
    return mask(pc.not_equal(new.fill_null(""), old.fill_null("")))
