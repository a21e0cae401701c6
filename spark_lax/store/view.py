"""Reading a store as one commit left it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from spark_lax.engines.tables import rows_where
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
        segment = now.read("labels", [now.segment_holding(batches[-1])] if trend[-1]["tasks"] else [])
        summary = trend[-1] | {"votes_by_class": now.state["votes_by_class"], "settings": now.manifest["settings"]}
        labels = rows_where(segment, ["commit", "label"], partial(_is_labelled_by, batches[-1]))
        return report_of(summary, labels, contents.workers(now), now.tallies(), summary["fairness"], trend)


def _is_labelled_by(commit: int, labels: pa.Table) -> pa.Array:
    return pc.and_(pc.equal(labels["commit"], commit), labels["label"].is_valid())
