"""Reading a store as one commit left it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow.compute as pc

from spark_lax.core.hashing import text_keys
from spark_lax.core.shard import Shard
from spark_lax.engines.base import Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.engines.tables import all_of, rows_where, with_columns
from spark_lax.store import contents
from spark_lax.store.exclusions import Exclusions
from spark_lax.store.other_kinds import reading
from spark_lax.store.question_keys import MARK
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.summaries import HistoryEntry
from spark_lax.votes.columns import Column
from spark_lax.votes.packing import pack

if TYPE_CHECKING:
    from spark_lax.report.html import Page

_BATCHES_IN_TREND = 60


@dataclass(frozen=True, repr=False)
class StoreView:
    """A store as one batch left it. `LabelStore.at` gives one."""

    _snapshot: Snapshot

    @property
    def labels(self) -> Any:
        """One row for each task that had a label then."""
        return self._snapshot.engine.frame(contents.labels(self._snapshot))

    @property
    def workers(self) -> Any:
        """One row for each worker whose votes counted then."""
        return self._snapshot.engine.frame(contents.shown_workers(self._snapshot))

    @property
    def history(self) -> list[HistoryEntry]:
        """Every commit until then, oldest first."""
        snapshot = self._snapshot
        entries = []
        for number in range(1, snapshot.number + 1):
            commit = snapshot.at(number)
            manifest = commit.manifest
            entry = HistoryEntry(
                commit=number,
                kind=manifest.kind,
                batch_id=manifest.batch_id,
                committed_at=manifest.committed_at,
                summary=manifest.summary,
                current=not manifest.is_batch or snapshot.state.includes_batch(number),
                readable=manifest.is_batch and snapshot.can_read(commit),
            )
            entries.append(entry)
        return entries

    def report(self) -> Page:
        """The report on all workers, and on the labels that the last batch decided."""
        from spark_lax.report.classes.report import report_of

        snapshot = self._snapshot
        batches = snapshot.state.batch_numbers[-_BATCHES_IN_TREND:]
        trend = [snapshot.at(number).manifest.summary for number in batches]
        source = f"the label store at {snapshot.root}"
        if not snapshot.settings.has_classes:
            return reading.report(snapshot, trend).titled(source=source)
        summary = dict(trend[-1])
        summary["votes_by_class"] = snapshot.state.votes_by_class
        summary["settings"] = snapshot.manifest.settings

        last_batch = batches[-1]
        segments = [snapshot.segment_holding(last_batch)] if summary["tasks"] else []
        labels = snapshot.read("labels", segments, commit=(last_batch, last_batch))
        labels = rows_where(labels, ["label"], lambda rows: rows["label"].is_valid())
        workers = contents.workers(snapshot)
        if snapshot.settings.question_col:
            labels = _with_readable_keys(labels, "task")
            workers = _with_readable_keys(workers, "worker")

        # The votes give the agreement without the flagged workers. Each question has its own, so those get none.
        has_votes = snapshot.settings.keep_votes and not snapshot.settings.question_col
        votes = snapshot.read("votes", segments if has_votes else [], commit=(last_batch, last_batch))
        shard_count = shards_for(summary["votes_counted"] + summary["tasks"])
        by_task = cogroup("task", shard_count, votes=votes.parts(["task", "worker", "label"]))
        shards = by_task.flat_map(partial(_counted_votes, snapshot.exclusions))
        report = report_of(summary, labels, workers, snapshot.tallies(), shards, summary["fairness"], trend)
        return report.titled(source=source)


def _counted_votes(exclusions: Exclusions, shard: tuple[int, Sides]) -> list[Shard]:
    votes = shard[1]["votes"]
    votes = votes.filter(~exclusions.is_barred(votes["worker"]))
    return [pack(votes, text_keys)[0]] if len(votes) else []


def _with_readable_keys(table: Table, name: str) -> Table:
    layout = all_of(table) | {name: Column(name)}
    return with_columns(table, layout, [name], lambda rows: {name: pc.replace_substring(rows[name], MARK, ": ")})
