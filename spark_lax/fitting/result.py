"""What `aggregate` returns."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from spark_lax.engine import count_frames
from spark_lax.fitting.confusion_table import confusion_table
from spark_lax.fitting.fitted import Fitted
from spark_lax.fitting.model import Model
from spark_lax.fitting.review import worth_another_vote
from spark_lax.fitting.workers import flags_of, with_flags, with_quality, workers_table

if TYPE_CHECKING:
    from spark_lax.fairness.fair_labels import FairResult
    from spark_lax.report.page import Report


class Result:
    """The tables are lazy, and read shards that stay held until `release()` or the end of a `with` block."""

    def __init__(self, fitted: Fitted, model: Model, rejected: DataFrame, summary: dict[str, Any]) -> None:
        self._fitted = fitted
        self._layout = fitted.layout
        self.model = model
        self.rejected = rejected
        self.summary = summary

    @cached_property
    def labels(self) -> DataFrame:
        """One row per task."""
        return self._layout.labels_table(self._fitted.labels())

    @cached_property
    def workers(self) -> DataFrame:
        """One row per worker."""
        return workers_table(self._workers, self._layout.worker, self._layout.label.dataType)

    @cached_property
    def confusion(self) -> DataFrame:
        """P(answer | truth) for each worker, from the methods that learn it."""
        return confusion_table(self.model._spark, self.model._learnt, self._layout)

    def review(self, tasks: int = 100) -> DataFrame:
        """The tasks most worth another vote, first the one where it would help most."""
        ranked = worth_another_vote(self._fitted.labels(), len(self.model.classes), tasks)
        return self._layout.labels_table(ranked, "expected_gain")

    def report(self, fair: FairResult | None = None) -> Report:
        """The findings and charts of this run and, if given, of `fair_crowd` on its labels."""
        from spark_lax.report.page import report_of

        fairness = fair.summary if fair else None
        return report_of(self.summary, self._fitted.labels(), self._workers, self._tallies, fairness)

    def release(self) -> None:
        """Frees the cache or the scratch files. Write the tables that you need first."""
        self._fitted.shards.holder.release()

    def __enter__(self) -> Result:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return "<Result {method}: {tasks:,} tasks, {votes_counted:,} votes, {workers:,} workers>".format(**self.summary)

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()

    @cached_property
    def _tallies(self) -> DataFrame:
        return self._fitted.shards.holder.hold(self._fitted.tallies())

    @cached_property
    def _workers(self) -> DataFrame:
        learnt = self.model._learnt
        counts = count_frames.as_frame(self.model._spark, learnt.counts).drop("cells")
        flags = flags_of(self._tallies, self.summary["votes_by_class"])
        return with_flags(with_quality(counts, *learnt.method.beta_prior), flags)
