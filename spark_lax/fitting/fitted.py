"""Shards with a method fitted to them, and the tables that follow, under fixed names."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE
from spark_lax.core.counts import AGREED, VOTES, Counts, WorkerCounts
from spark_lax.core.shard import Shard
from spark_lax.core.tallies import tally_rows
from spark_lax.core.vote import final_labels
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.distributed_counts import count_parts
from spark_lax.engines.tables import Computed
from spark_lax.fitting import checks
from spark_lax.fitting.shards import VoteShards
from spark_lax.methods.base import Method
from spark_lax.methods.solving import Request, Solution, solve
from spark_lax.methods.survey import Panel, panel_of
from spark_lax.tables.labels import WITHOUT_GOLD, label_columns, label_rows, typed_classes
from spark_lax.tables.workers import TALLY_COLUMNS, worker_rows
from spark_lax.votes.columns import NOTES, WARNINGS, VoteColumns
from spark_lax.votes.counting import ABSTAINED
from spark_lax.votes.summary import VoteSummary
from spark_lax.wording import listed

_UNCOMPILED = "Numba is missing, so the scan ran as plain Python: the same labels, more slowly. Install numba{}."


@dataclass(frozen=True)
class Fitted:
    shards: VoteShards
    columns: VoteColumns
    solution: Solution

    @staticmethod
    def of(shards: VoteShards, columns: VoteColumns, request: Request) -> "Fitted":
        typed_classes(shards.vocabulary.classes, columns.label)
        request = replace(request, gold_tasks=shards.summary.gold_tasks, may_be_dense=shards.may_be_dense)
        request = replace(request, has_groups=bool(shards.vocabulary.groups))
        return Fitted(shards, columns, shards.solve(partial(solve, request), request.prior))

    @cached_property
    def panel(self) -> Panel:
        return self.solution.panel or panel_of(self.shards, self.shards.summary.gold_tasks)

    @property
    def extra_columns(self) -> list[str]:
        """The scan of la-onepass passes over gold tasks, and so has no opinion on them."""
        has_opinions = self.shards.has_gold and self.columns.group and self.solution.method.name != "la-onepass"
        return [*self.solution.method.task_columns, *[WITHOUT_GOLD] * bool(has_opinions)]

    def labels(self) -> Table:
        method, calibration = self.solution.method, self.solution.calibration
        classes = typed_classes(self.shards.vocabulary.classes, self.columns.label)

        def load(names: Sequence[str]) -> Parts[pa.Table]:
            return self.shards.map_shards(
                lambda shard, known: label_rows(shard, method.decide(shard, known), calibration, classes, names),
                method.counts_for_deciding(self.solution.fit),
            )

        made = label_columns(self.columns.label.type, self.columns.group is not None, self.extra_columns)
        return Computed(self.shards.engine, made, load, self.shards.summary.tasks)

    def tallies(self, decider: Method | None = None) -> Table:
        """Against the labels of `decider`, by default the fitted method. A cell can have a row per shard."""
        method = decider or self.solution.method
        rows = self.shards.map_shards(partial(_tally_rows, method), method.counts_for_deciding(self.solution.fit))
        return Computed(self.shards.engine, TALLY_COLUMNS, lambda _: rows)

    def workers(self, tallies: Table, abstentions: Parts[pa.Table] | None) -> Table:
        counts, shards = self.solution.fit.counts, self.shards
        rows = count_parts(shards.engine, counts).map(_count_rows)
        extras = {"gold": shards.map_shards(_gold_rows, None) if shards.has_gold else None, "abstained": abstentions}
        return worker_rows(
            rows, counts.size, tallies, shards.summary.class_votes, self.solution.method.beta_prior, **extras
        )

    def summary(self) -> dict[str, Any]:
        found, method, fit = self.shards.summary, self.solution.method, self.solution.fit
        notes, engine = self.columns.label.notes, self.shards.engine.name
        warnings = [*notes.get(WARNINGS, []), *checks.warnings_about(found, self.shards.vocabulary)]
        warnings += self.shards.cache.warnings
        if fit.counts.totals.get("uncompiled"):
            warnings.append(_UNCOMPILED.format(" on the executors" * (engine == "spark")))
        if fit.converged is False and not method.stops_early:
            warnings.append(f"{method.name} had not converged after {fit.iterations} passes. Raise max_iterations.")
        verdicts, reason, panel = self.solution.verdicts, self.solution.reason, self.solution.panel
        copies = checks.near_copies_in(self.solution.survey)
        named = "; ".join(listed(family, most=8) for family in copies[:5])
        if copies and method.name not in ("majority", "panel", "stacked"):
            warnings.append(
                f"These workers are near copies, or far better than all others: {named}. {method.name} takes their "
                "agreement for skill. Use method='auto' (--method auto), best with gold."
            )
        own_notes = [f"auto chose {method.name}: {reason}."] * bool(reason)
        own_notes += [f"Near copies: {named}."] * bool(copies and method.name in ("majority", "panel", "stacked"))
        return {
            "method": method.name,
            "kind": "single",
            "engine": engine,
            **row_counts(found),
            "workers": fit.counts.size,
            "classes": list(self.shards.vocabulary.classes),
            "votes_by_class": dict(sorted(found.class_votes.items())),
            "krippendorff_alpha": found.krippendorff_alpha,
            "shards": self.shards.count,
            "iterations": fit.iterations,
            "converged": fit.converged,
            "calibration": asdict(self.solution.calibration) if self.solution.evidence else None,
            "chosen_because": reason,
            "effective_votes": panel.effective_votes if panel else None,
            "near_copies": copies,
            "held_out_accuracy": {verdict.method.name: verdict.accuracy for verdict in verdicts},
            "notes": [*notes.get(NOTES, []), *own_notes],
            "warnings": warnings,
        }


def row_counts(found: VoteSummary) -> dict[str, Any]:
    return {
        "rows_in": found.votes + found.rejected.total(),
        "votes_counted": found.votes,
        "rows_rejected": found.rejected.total(),
        "rejected_by_reason": dict(sorted(found.rejected.items())),
        "tasks": found.tasks,
        "tasks_without_label": found.tasks_without_votes,
        "tasks_with_too_few_votes": found.tasks_with_too_few,
        "abstentions": found.rejected[ABSTAINED],
        "gold_tasks": found.gold_tasks,
    }


def decided_labels(method: Method, shard: Shard, known: WorkerCounts) -> np.ndarray:
    return final_labels(shard, method.decide(shard, known))


def _tally_rows(method: Method, shard: Shard, known: WorkerCounts) -> pa.Table:
    return tally_rows(shard, decided_labels(method, shard, known))


def _count_rows(counts: Counts) -> pa.Table:
    return pa.table({"worker": counts.workers, "votes": counts.rows[:, VOTES], "agreed": counts.rows[:, AGREED]})


def _gold_rows(shard: Shard, _: WorkerCounts) -> pa.Table:
    gold = shard.gold[shard.task]
    counts = {"gold_votes": shard.per_worker(gold != NONE), "gold_right": shard.per_worker(shard.label == gold)}
    return pa.table({"worker": shard.workers, **counts}).filter(counts["gold_votes"] > 0)
