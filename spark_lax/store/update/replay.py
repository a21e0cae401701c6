"""From a shard of a change feed to the votes that it adds and retracts.

A source can hold several rows for one task and worker, of which one is the vote. If that row is deleted, another
takes its place. So a vote that has rivals keeps them all in `source_rows`, as JSON.
"""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import combine_chunks
from spark_lax.core.hashing import task_keys
from spark_lax.store.update.change_feed import FeedMode
from spark_lax.store.update.rows import NO_BATCH_ROWS, VOTE_COLUMNS, Action, batch_rows, has_action, keep_rows
from spark_lax.votes.coding import encode
from spark_lax.votes.repeats import superseded

Row = dict[str, Any]
# About this many rows are Python objects at a time.
_ROWS_IN_PYTHON = 100_000


@dataclass
class _SourceRow:
    """The source's rows with one task, worker, label and time."""

    copies: int = 0
    # The Delta version that last changed them. None if they came from anything but a user's Delta feed.
    version: int | None = None
    # The change that last added one in this batch, if any did.
    added_by: Row | None = None


# By label and time.
_SourceRows = dict[tuple[str, int | None], _SourceRow]


class Replayed(NamedTuple):
    # For each task and worker that the feed names: the vote that now stands, or a retraction.
    batch: pa.Table
    # The tasks and workers for which the feed adds a row that is still there.
    added_pairs: int
    cancelled_rows: int


@dataclass(frozen=True)
class Replay:
    mode: FeedMode
    # A feed whose pre-images were filtered out does not say what an update replaces.
    has_pre_images: bool
    seed: int

    def __call__(self, changes: pa.Table, stored: pa.Table) -> Replayed:
        """In `changes`, a post-image also comes as a WITHDRAW, which stands in for a missing pre-image."""
        if self.has_pre_images:
            changes = keep_rows(changes, ~has_action(changes, Action.WITHDRAW))
        offered_rows = int(has_action(changes, Action.ADD).sum())
        if self.mode in (FeedMode.EXACT, FeedMode.UNORDERED):
            changes = _without_round_trips(changes)
        cancelled_rows = offered_rows - int(has_action(changes, Action.ADD).sum())
        change_pair, stored_pair = _pair_numbers(changes, stored)
        is_named = np.isin(stored_pair, change_pair)
        retracted = stored.filter(~is_named) if self.mode is FeedMode.RESYNC else stored.slice(0, 0)
        if self.mode in (FeedMode.SNAPSHOT, FeedMode.RESYNC):
            is_named[:] = False

        # Most rows are the first and only one of their pair, and need no loop in Python.
        pairs, sizes = np.unique(np.concatenate([change_pair, stored_pair[is_named]]), return_counts=True)
        is_simple = np.isin(change_pair, pairs[sizes == 1]) & has_action(changes, Action.ADD)
        simple = keep_rows(changes, is_simple)
        if self.mode is not FeedMode.VERSIONED:
            simple = batch_rows(simple.drop_columns("version"), Action.ADD)
        results = [
            Replayed(pa.concat_tables([simple, batch_rows(retracted, Action.RETRACT)]), len(simple), cancelled_rows)
        ]
        chunks = math.ceil((len(changes) - len(simple)) / _ROWS_IN_PYTHON)
        for chunk in range(chunks):
            chunk_changes = changes.filter(~is_simple & (change_pair % chunks == chunk))
            chunk_stored = stored.filter(is_named & (stored_pair % chunks == chunk))
            results.append(self._replay_pairs(chunk_changes.to_pylist(), chunk_stored.to_pylist()))
        return Replayed(
            batch=pa.concat_tables(result.batch for result in results),
            added_pairs=sum(result.added_pairs for result in results),
            cancelled_rows=sum(result.cancelled_rows for result in results),
        )

    def _replay_pairs(self, changes: list[Row], stored: list[Row]) -> Replayed:
        changes_by_pair = defaultdict(list)
        for change in changes:
            changes_by_pair[change["task"], change["worker"]].append(change)
        stored_by_pair = {(vote["task"], vote["worker"]): vote for vote in stored}

        candidates: list[Row] = []
        retractions = []
        added_pairs = 0
        cancelled_rows = 0
        for number, ((task, worker), pair_changes) in enumerate(changes_by_pair.items()):
            stored_vote = stored_by_pair.get((task, worker))
            rows = self._apply(pair_changes, _source_rows_of(stored_vote))
            added = [change for change in pair_changes if change["action"] == Action.ADD]
            remaining = sum((change["label"], change["time"]) in rows for change in added)
            added_pairs += remaining > 0
            cancelled_rows += len(added) - remaining
            if rows:
                candidates += _candidates(rows, {"task": task, "worker": worker, "pair": number}, stored_vote)
            else:
                retractions.append({"task": task, "worker": worker, "action": Action.RETRACT})
        batch = pa.concat_tables([self._winners(candidates), pa.Table.from_pylist(retractions, NO_BATCH_ROWS.schema)])
        return Replayed(batch, added_pairs, cancelled_rows)

    def _apply(self, changes: list[Row], rows: _SourceRows) -> _SourceRows:
        """The rows that remain of one task and worker."""
        is_ordered = self.mode in (FeedMode.VERSIONED, FeedMode.ORDERED)
        seen_versions = {key: row.version for key, row in rows.items()}
        for change in sorted(changes, key=_in_order if is_ordered else _additions_first):
            key = (change["label"], change["time"])
            if change["action"] == Action.WITHDRAW:
                rows = {key: row for key, row in rows.items() if self._is_as_new_as(row, change)}
                continue
            seen_version = seen_versions.get(key)
            if self.mode is FeedMode.VERSIONED and seen_version is not None and _order(change) <= seen_version:
                continue
            row = rows.setdefault(key, _SourceRow())
            if change["action"] == Action.REMOVE_ROW:
                row.copies = max(row.copies - 1, 0)
            else:
                # The feed may begin before the batch that stored this row, and then this insert is that row.
                may_be_stored_row = is_ordered and row.version is None and row.added_by is None
                row.copies = 1 if may_be_stored_row else row.copies + 1
                row.added_by = change
            row.version = change["version"] if self.mode is FeedMode.VERSIONED else None
        if self.mode is FeedMode.UNORDERED:
            for row in rows.values():
                row.copies = min(row.copies, 1)
        return {key: row for key, row in rows.items() if row.copies}

    def _is_as_new_as(self, row: _SourceRow, change: Row) -> bool:
        return self.mode is FeedMode.VERSIONED and row.version is not None and row.version >= _order(change)

    def _winners(self, candidates: list[Row]) -> pa.Table:
        """As for any repeated vote, the later one stands: by time, and then by its arrival."""
        table = pa.Table.from_pylist(candidates, NO_BATCH_ROWS.select(VOTE_COLUMNS).schema)
        stands = np.ones(len(table), bool)
        if candidates:
            losers = superseded(
                table,
                np.array([row["pair"] for row in candidates]),
                task_keys(combine_chunks(table["task"]), self.seed),
                is_offered=np.array([row["arrival"] for row in candidates]),
                is_stored=np.array([row["was_vote"] for row in candidates]),
            )
            stands[losers] = False
        return batch_rows(table.filter(stands), Action.ADD)


def _without_round_trips(changes: pa.Table) -> pa.Table:
    """Drops the rows that are added as often as they are removed, as most are when a table is overwritten."""
    is_removal = has_action(changes, Action.REMOVE_ROW)
    # A post-image that stands in for its pre-image removes the row, which must then be added again.
    if not is_removal.any() or has_action(changes, Action.WITHDRAW).any():
        return changes
    row = np.zeros(len(changes), np.int64)
    for name in ("task", "worker", "label", "time", "group", "gold"):
        codes = combine_chunks(changes[name]).dictionary_encode(null_encoding="encode").indices.to_numpy()
        _, row = np.unique(row * len(changes) + codes, return_inverse=True)
    net_copies = np.bincount(row, np.where(is_removal, -1, 1))
    return changes.filter(net_copies[row] != 0)


def _pair_numbers(changes: pa.Table, stored: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    ids = pa.concat_tables([changes.select(["task", "worker"]), stored.select(["task", "worker"])])
    _, task = encode(ids["task"])
    workers, worker = encode(ids["worker"])
    pair = task.astype(np.int64) * len(workers) + worker
    return pair[: len(changes)], pair[len(changes) :]


def _order(change: Row) -> int:
    return int(change["version"] or 0)


def _in_order(change: Row) -> tuple[int, bool]:
    """Within one version, what is removed was there before what is added."""
    return _order(change), change["action"] == Action.ADD


def _additions_first(change: Row) -> tuple[bool, bool]:
    """Without an order only the net count is known, and this way no count falls below zero on the way to it."""
    return change["action"] != Action.WITHDRAW, change["action"] != Action.ADD


def _source_rows_of(vote: Row | None) -> _SourceRows:
    if vote is None:
        return {}
    if vote["source_rows"] is None:
        return {(vote["label"], vote["time"]): _SourceRow(1, vote["version"])}
    return {
        (label, time): _SourceRow(copies, version) for label, time, copies, version in json.loads(vote["source_rows"])
    }


def _candidates(rows: _SourceRows, pair: Row, stored_vote: Row | None) -> list[Row]:
    """Each of a pair's rows, as the vote that it would be."""
    source_rows = None
    if sum(row.copies for row in rows.values()) > 1:
        entries = [[label, time, row.copies, row.version] for (label, time), row in rows.items()]
        source_rows = json.dumps(sorted(entries, key=str), ensure_ascii=False)
    candidates = []
    for (label, time), row in rows.items():
        vote = pair | {"label": label, "time": time, "version": row.version, "source_rows": source_rows}
        vote["was_vote"] = stored_vote is not None and stored_vote["label"] == label
        vote["arrival"] = _order(row.added_by) if row.added_by else -1
        if row.added_by:
            vote |= {"group": row.added_by["group"], "gold": row.added_by["gold"]}
        candidates.append(vote)
    return candidates
