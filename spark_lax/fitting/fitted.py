"""Shards with a method fitted to them, and the tables that follow, under fixed names."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.counts import AGREED, VOTES, Counts, SummedCounts, WorkerCounts
from spark_lax.core.shard import Shard
from spark_lax.core.tallies import tally_rows
from spark_lax.core.vote import final_labels
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.distributed_counts import count_parts
from spark_lax.engines.tables import Computed
from spark_lax.fitting import checks
from spark_lax.fitting.shards import VoteShards
from spark_lax.methods import judging
from spark_lax.methods.base import Method
from spark_lax.tables.labels import label_columns, label_rows, typed_classes
from spark_lax.tables.workers import TALLY_COLUMNS, worker_rows
from spark_lax.votes.columns import NOTES, WARNINGS, VoteColumns

_UNCOMPILED = "Numba is missing, so the scan ran as plain Python: the same labels, more slowly. Install numba{}."


@dataclass(frozen=True)
class Fitted:
    shards: VoteShards
    columns: VoteColumns
    solution: judging.Solution

    @staticmethod
    def of(
        shards: VoteShards, columns: VoteColumns, candidates: list[Method], prior: SummedCounts | None, judged: bool
    ) -> "Fitted":
        typed_classes(shards.vocabulary.classes, columns.label)
        judged = judged and shards.summary.gold_tasks >= judging.FEWEST_GOLD_TASKS
        solve = partial(judging.solve, candidates=candidates, prior=prior, judged=judged)
        return Fitted(shards, columns, shards.solve(solve, prior))

    def labels(self) -> Table:
        method, calibration = self.solution.method, self.solution.calibration
        classes = typed_classes(self.shards.vocabulary.classes, self.columns.label)

        def load(names: Sequence[str]) -> Parts[pa.Table]:
            return self.shards.map_shards(
                lambda shard, known: label_rows(shard, method.decide(shard, known), calibration, classes, names),
                method.counts_for_deciding(self.solution.fit),
            )

        made = label_columns(self.columns.label.type, self.columns.group is not None)
        return Computed(self.shards.engine, made, load, self.shards.summary.tasks)

    def tallies(self, decider: Method | None = None) -> Table:
        """Against the labels of `decider`, by default the fitted method. A cell can have a row per shard."""
        method = decider or self.solution.method
        rows = self.shards.map_shards(partial(_tally_rows, method), method.counts_for_deciding(self.solution.fit))
        return Computed(self.shards.engine, TALLY_COLUMNS, lambda _: rows)

    def workers(self, tallies: Table) -> Table:
        counts = self.solution.fit.counts
        rows = count_parts(self.shards.engine, counts).map(_count_rows)
        return worker_rows(rows, counts.size, tallies, self.shards.summary.class_votes, self.solution.method.beta_prior)

    def summary(self) -> dict[str, Any]:
        found, method, fit = self.shards.summary, self.solution.method, self.solution.fit
        notes, engine = self.columns.label.notes, self.shards.engine.name
        warnings = [*notes.get(WARNINGS, []), *checks.warnings_about(found, self.shards.vocabulary)]
        warnings += self.shards.cache.warnings
        if fit.counts.totals.get("uncompiled"):
            warnings.append(_UNCOMPILED.format(" on the executors" * (engine == "spark")))
        if fit.converged is False and not method.stops_early:
            warnings.append(f"{method.name} had not converged after {fit.iterations} passes. Raise max_iterations.")
        verdicts = self.solution.verdicts
        return {
            "method": method.name,
            "engine": engine,
            "rows_in": found.votes + found.rejected.total(),
            "votes_counted": found.votes,
            "rows_rejected": found.rejected.total(),
            "rejected_by_reason": dict(sorted(found.rejected.items())),
            "tasks": found.tasks,
            "tasks_without_label": found.tasks_without_votes,
            "gold_tasks": found.gold_tasks,
            "workers": fit.counts.size,
            "classes": list(self.shards.vocabulary.classes),
            "votes_by_class": dict(sorted(found.class_votes.items())),
            "krippendorff_alpha": found.krippendorff_alpha,
            "shards": self.shards.count,
            "iterations": fit.iterations,
            "converged": fit.converged,
            "calibration": asdict(self.solution.calibration) if verdicts else None,
            "held_out_accuracy": {verdict.method.name: verdict.accuracy for verdict in verdicts},
            "notes": list(notes.get(NOTES, [])),
            "warnings": warnings,
        }


def decided_labels(method: Method, shard: Shard, known: WorkerCounts) -> np.ndarray:
    return final_labels(shard, method.decide(shard, known))


def _tally_rows(method: Method, shard: Shard, known: WorkerCounts) -> pa.Table:
    return tally_rows(shard, decided_labels(method, shard, known))


def _count_rows(counts: Counts) -> pa.Table:
    return pa.table({"worker": counts.workers, "votes": counts.rows[:, VOTES], "agreed": counts.rows[:, AGREED]})
