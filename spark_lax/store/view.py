"""Reading a store as one commit left it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from spark_lax.formats.store import numbers_in
from spark_lax.store import contents
from spark_lax.store.snapshot import Snapshot
from spark_lax.tables.workers import workers_table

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
        columns = contents.columns_shown(self._snapshot)
        return self._snapshot.engine.frame(
            workers_table(contents.workers(self._snapshot), columns.worker, columns.label)
        )

    @property
    def history(self) -> list[dict[str, Any]]:
        now = self._snapshot
        current = set(numbers_in(now.state["batches"]))
        entries = []
        for number in range(1, now.number + 1):
            then = now.at(number)
            entry = {name: then.manifest[name] for name in ("kind", "batch_id", "committed_at", "summary")}
            is_batch = entry["kind"] == "batch"
            flags = {"current": number in current or not is_batch, "readable": is_batch and then.fits(now.base)}
            entries.append({"commit": number} | entry | flags)
        return entries

    def report(self) -> Report:
        """Workers are those of the whole store; labels are those that the last batch decided."""
        from spark_lax.report.page import report_of

        now = self._snapshot
        batches = numbers_in(now.state["batches"])[-_BATCHES_IN_TREND:]
        trend = [now.at(number).manifest["summary"] for number in batches]
        decided = now.read("labels", [now.segment_holding(batches[-1])] if trend[-1]["tasks"] else [])
        summary = trend[-1] | {"votes_by_class": now.state["votes_by_class"], "settings": now.manifest["settings"]}
        labels = now.engine.table(decided.where(decided["commit"] == batches[-1]), "labels")
        return report_of(summary, labels, contents.workers(now), contents.tallies(now), summary["fairness"], trend)
