"""Reading a store as one commit left it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow.compute as pc
from pyspark.sql import DataFrame

from spark_lax.answers.single import pack
from spark_lax.core.hashing import text_keys
from spark_lax.core.shard import Shard
from spark_lax.engines.base import Table
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.engines.tables import Derived, all_of, rows_where, with_columns
from spark_lax.formats.store import BATCH_KINDS, numbers_in
from spark_lax.store import contents
from spark_lax.store.exclusions import Roster
from spark_lax.store.question_keys import MARK
from spark_lax.store.snapshot import Snapshot
from spark_lax.votes.columns import Column

if TYPE_CHECKING:
    from spark_lax.report.page import Report

_BATCHES_IN_TREND = 60


@dataclass(frozen=True, repr=False)
class StoreView:
    _snapshot: Snapshot

    @property
    def labels(self) -> DataFrame:
        return self._snapshot.engine.frame(contents.labels(self._snapshot))

    @property
    def workers(self) -> DataFrame:
        return self._snapshot.engine.frame(contents.shown_workers(self._snapshot))

    @property
    def history(self) -> list[dict[str, Any]]:
        now = self._snapshot
        current = set(numbers_in(now.state["batches"]))
        entries = []
        for number in range(1, now.number + 1):
            then = now.at(number)
            entry = {name: then.manifest[name] for name in ("kind", "batch_id", "committed_at", "summary")}
            is_batch = entry["kind"] in BATCH_KINDS
            flags = {"current": number in current or not is_batch, "readable": is_batch and then.fits(now.base)}
            entries.append({"commit": number} | entry | flags)
        return entries

    def report(self) -> Report:
        """Workers are those of the whole store; labels are those that the last batch decided."""
        from spark_lax.report.page import report_of

        now = self._snapshot
        batches = numbers_in(now.state["batches"])[-_BATCHES_IN_TREND:]
        trend = [now.at(number).manifest["summary"] for number in batches]
        holding, last = [now.segment_holding(batches[-1])] if trend[-1]["tasks"] else [], (batches[-1], batches[-1])
        summary = trend[-1] | {"votes_by_class": now.state["votes_by_class"], "settings": now.manifest["settings"]}
        labels = rows_where(now.read("labels", holding, commit=last), ["label"], lambda rows: rows["label"].is_valid())
        votes = now.read("votes", holding * now.settings.keep_votes, commit=last).parts(["task", "worker", "label"])
        shards = grouped("task", shards_for(summary["votes_counted"] + summary["tasks"]), votes=votes)
        workers, roster = contents.workers(now), Roster.of(now.manifest)
        if roster.has_questions:  # Alpha is each question's own, so none is given without the flagged workers.
            labels, workers, shards = _readable(labels, "task"), _readable(workers, "worker"), now.engine.parts([])
        return report_of(
            summary,
            labels,
            workers,
            now.tallies(),
            shards.flat_map(partial(_counted, roster)),
            summary["fairness"],
            trend,
        )


def _counted(roster: Roster, group: tuple[int, Sides]) -> list[Shard]:
    votes = group[1]["votes"].filter(~roster.bars(group[1]["votes"]["worker"]))
    return [pack(votes, text_keys)[0]] if len(votes) else []


def _readable(table: Table, name: str) -> Derived:
    layout = all_of(table) | {name: Column(name)}
    return with_columns(table, layout, [name], lambda rows: {name: pc.replace_substring(rows[name], MARK, ": ")})
