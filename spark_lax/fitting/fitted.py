"""Shards with a method fitted to them, and the tables that follow, under the engine's own names."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from spark_lax.core.counts import Known, Table
from spark_lax.core.label_rows import final_labels, label_rows
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import Shard
from spark_lax.core.tallies import TALLIES_SCHEMA, tally_rows
from spark_lax.engine.columns import typed_classes
from spark_lax.engine.layout import NOTES_KEY, Layout
from spark_lax.engine.shards import Shards
from spark_lax.fitting import checks
from spark_lax.methods import judging
from spark_lax.methods.base import Method
from spark_lax.methods.la_confusion import LaConfusion

_UNCOMPILED = (
    "Numba is missing on the executors, so the scan ran as plain Python: the same labels, more slowly. "
    "Install numba there."
)


@dataclass(frozen=True)
class Fitted:
    shards: Shards
    layout: Layout
    solution: judging.Solution

    @staticmethod
    def of(shards: Shards, layout: Layout, candidates: list[Method], prior: Table | None, judged: bool) -> "Fitted":
        typed_classes(shards.space.classes, layout.label.dataType)
        judged = judged and shards.survey.gold_tasks >= judging.FEWEST_GOLD_TASKS
        solve = partial(judging.solve, candidates=candidates, prior=prior, judged=judged)
        return Fitted(shards, layout, shards.solve(solve, prior))

    def labels(self) -> DataFrame:
        method = self.solution.method
        classes = typed_classes(self.shards.space.classes, self.layout.label.dataType)
        rows = partial(_label_rows, method, self.solution.calibration, classes)
        return self.shards.rows(rows, method.basis(self.solution.fit), self.layout.engine_labels_schema)

    def tallies(self, decider: Method | None = None) -> DataFrame:
        """Against the labels of `decider`, by default the fitted method. A cell can have a row per shard."""
        method = decider or self.solution.method
        return self.shards.rows(partial(_tally_rows, method), method.basis(self.solution.fit), TALLIES_SCHEMA)

    def summary(self) -> dict[str, Any]:
        survey, method, fit = self.shards.survey, self.solution.method, self.solution.fit
        warnings = [*checks.warnings_about(survey, self.shards.space), *self.shards.holder.warnings]
        if fit.counts.totals.get("uncompiled"):
            warnings.append(_UNCOMPILED)
        # la-confusion and bayes stop early by design.
        if fit.converged is False and not isinstance(method, LaConfusion):
            warnings.append(f"{method.name} had not converged after {fit.iterations} passes. Raise max_iterations.")
        verdicts = self.solution.verdicts
        return {
            "method": method.name,
            "rows_in": survey.votes + survey.rejected.total(),
            "votes_counted": survey.votes,
            "rows_rejected": survey.rejected.total(),
            "rejected_by_reason": dict(sorted(survey.rejected.items())),
            "tasks": survey.tasks,
            "tasks_without_label": survey.tasks_without_votes,
            "gold_tasks": survey.gold_tasks,
            "workers": fit.counts.size,
            "classes": list(self.shards.space.classes),
            "votes_by_class": dict(sorted(survey.class_votes.items())),
            "krippendorff_alpha": survey.krippendorff_alpha,
            "shards": self.shards.count,
            "iterations": fit.iterations,
            "converged": fit.converged,
            "calibration": asdict(self.solution.calibration) if verdicts else None,
            "held_out_accuracy": {verdict.method.name: verdict.accuracy for verdict in verdicts},
            "notes": list((self.layout.label.metadata or {}).get(NOTES_KEY, [])),
            "warnings": warnings,
        }


def decided_labels(method: Method, shard: Shard, known: Known) -> np.ndarray:
    return final_labels(shard, method.decide(shard, known))


def _label_rows(
    method: Method, calibration: Calibration, classes: pa.Array, shard: Shard, known: Known
) -> pa.RecordBatch:
    return label_rows(shard, method.decide(shard, known), calibration, classes)


def _tally_rows(method: Method, shard: Shard, known: Known) -> pa.RecordBatch:
    return tally_rows(shard, decided_labels(method, shard, known))
