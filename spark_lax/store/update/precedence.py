"""Which vote stands for each task and worker, once a batch has met the stored ones."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, combine_chunks, index_in, last_of_runs, mask, to_numpy
from spark_lax.core.hashing import task_keys
from spark_lax.store.exclusions import Exclusions
from spark_lax.store.update.counts import MergeCounts
from spark_lax.store.update.rows import VOTE_COLUMNS, Action, batch_rows, has_action, keep_rows
from spark_lax.votes.coding import encode
from spark_lax.votes.repeats import NO_TIME, repeating, superseded


class MergedVotes(NamedTuple):
    # One for each task and worker, also for workers who are excluded.
    votes: pa.Table
    # The tasks whose stored votes must be written again.
    changed_tasks: pa.Array
    counts: MergeCounts


def merge_votes(
    batch: pa.Table, stored: pa.Table, exclusions: Exclusions, seed: int, batch_wins: bool = False
) -> MergedVotes:
    """The later vote stands: by time, and then by batch. With `batch_wins`, a stored vote's time does not matter."""
    rows = _Rows(batch=_with_workers_named(batch, stored), stored=stored)
    is_taken_back, mismatched_deletions = _taken_back(rows)
    stands = rows.is_offered | (rows.is_stored & ~is_taken_back)
    if batch_wins:
        stands[rows.stored_row[rows.is_offered & rows.has_stored]] = False
    if len(rivals := repeating(stands, rows.pair)):
        losers = superseded(
            rows.table.take(rivals),
            rows.pair[rivals],
            task_keys(rows.tasks, seed)[rows.task[rivals]],
            is_offered=(rows.is_offered | rows.is_offered_again)[rivals],
            is_stored=rows.has_stored_label[rivals],
        )
        stands[rivals[losers]] = False

    is_new = stands & ~(rows.has_stored_label & (rows.time == rows.time[rows.stored_row]))
    is_changed = is_new | is_taken_back
    if batch_wins:
        source_rows = rows.table["source_rows"].fill_null("")
        is_changed |= stands & mask(pc.not_equal(source_rows, source_rows.take(rows.stored_row)))

    is_counted = ~exclusions.is_barred(rows.table["worker"])
    counts = MergeCounts(
        offered_pairs=last_of_runs(np.sort(rows.pair[rows.is_offered & is_counted])).sum(),
        new_votes=(is_new & is_counted).sum(),
        changed_votes=(is_new & is_counted & rows.has_stored).sum(),
        withdrawn_votes=is_taken_back.sum(),
        mismatched_deletions=mismatched_deletions,
    )
    changed_tasks = pc.filter(rows.tasks, np.bincount(rows.task[is_changed], minlength=len(rows.tasks)) > 0)
    return MergedVotes(keep_rows(rows.table, stands), changed_tasks, counts)


class _Rows:
    """The batch's rows and then the stored ones, each compared with the stored vote of its task and worker."""

    def __init__(self, batch: pa.Table, stored: pa.Table) -> None:
        self.table = pa.concat_tables([batch.select(VOTE_COLUMNS), stored.select(VOTE_COLUMNS)])
        self.action = np.concatenate([to_numpy(batch["action"]), np.full(len(stored), NONE)])
        self.is_offered = self.action == Action.ADD
        self.is_stored = self.action == NONE
        self.tasks, self.task = encode(self.table["task"])
        workers, worker = encode(self.table["worker"])
        _, self.label = encode(self.table["label"])
        self.pair = self.task.astype(np.int64) * len(workers) + worker
        self.time = to_numpy(self.table["time"].fill_null(NO_TIME))

        stored_position = index_in(pa.array(self.pair), pa.array(self.pair[self.is_stored]))
        self.has_stored = stored_position != NONE
        # A row whose pair has no stored vote points at itself.
        self.stored_row = np.where(self.has_stored, len(batch) + stored_position, np.arange(len(self.table)))
        self.has_stored_label = self.has_stored & (self.label == self.label[self.stored_row])
        # The stored votes whose answer the batch gives again.
        self.is_offered_again = np.zeros(len(self.table), bool)
        self.is_offered_again[self.stored_row[self.is_offered & self.has_stored_label]] = True


def _with_workers_named(batch: pa.Table, stored: pa.Table) -> pa.Table:
    """A retraction of a whole task becomes one for each of its stored votes."""
    if not batch["worker"].null_count:
        return batch
    names_worker = mask(batch["worker"].is_valid())
    whole_tasks = combine_chunks(batch["task"].filter(~names_worker & has_action(batch, Action.RETRACT)))
    retracted = stored.filter(pc.is_in(stored["task"], whole_tasks))
    return pa.concat_tables([batch.filter(names_worker), batch_rows(retracted, Action.RETRACT)])


def _taken_back(rows: _Rows) -> tuple[np.ndarray, int]:
    """The stored votes that the batch takes back; and the number of deletions that miss, as their answer differs."""
    has_no_time = rows.time == NO_TIME
    is_not_older = has_no_time | (rows.time >= rows.time[rows.stored_row])
    is_same_answer = rows.has_stored_label | (rows.label == NONE)
    # An answer that the same batch gives again is still there in the source.
    may_remove = rows.has_stored & is_not_older & ~rows.is_offered_again[rows.stored_row]

    withdraws = (rows.action == Action.WITHDRAW) & may_remove & is_same_answer
    # A row can change and then be deleted between two batches. Only its time shows that it is not an older row.
    is_deletion = (rows.action == Action.DELETE) & may_remove
    deletes = is_deletion & (is_same_answer | ~has_no_time)
    retracts = (rows.action == Action.RETRACT) & rows.has_stored

    is_taken_back = np.zeros(len(rows.table), bool)
    is_taken_back[rows.stored_row[withdraws | deletes | retracts]] = True
    return is_taken_back, int((is_deletion & ~is_taken_back[rows.stored_row]).sum())
