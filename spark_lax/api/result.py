"""What `aggregate` returns."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from spark_lax.api.model import Model
from spark_lax.fitting.result_tables import ResultTables

if TYPE_CHECKING:
    from spark_lax.api.fairness import FairResult
    from spark_lax.report.page import Report


class Result:
    """Its tables are the kind of frame that the votes were.

    On Spark they are lazy, and read shards that stay held until `release()` or the end of a `with` block.
    """

    def __init__(self, tables: ResultTables, model: Model, summary: dict[str, Any]) -> None:
        self._tables, self._engine = tables, tables.fitted.shards.engine
        self.model = model
        self.summary = summary

    @cached_property
    def labels(self) -> Any:
        """One row per task."""
        return self._engine.frame(self._tables.labels)

    @cached_property
    def workers(self) -> Any:
        """One row per worker."""
        return self._engine.frame(self._tables.workers)

    @cached_property
    def rejected(self) -> Any:
        """The rows that are no votes, each with its `reason`."""
        return self._engine.frame(self._tables.rejected)

    @cached_property
    def confusion(self) -> Any:
        """P(answer | truth) for each worker, from the methods that learn it."""
        return self._engine.frame(self._tables.confusion)

    def review(self, tasks: int = 100) -> Any:
        """The tasks most worth another vote, first the one where it would help most."""
        return self._engine.frame(self._tables.review(tasks))

    def report(self, fair: FairResult | None = None) -> Report:
        """The findings and charts of this run and, if given, of `fair_crowd` on its labels."""
        from spark_lax.report.page import report_of

        tables, fairness = self._tables, fair.summary if fair else None
        return report_of(self.summary, tables.fitted.labels(), tables.worker_rows, tables.tallies, fairness)

    def release(self) -> None:
        """Frees Spark's cache or the scratch files. Write the tables that you need first."""
        self._tables.fitted.shards.cache.release()

    def __enter__(self) -> Result:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return "<Result {method}: {tasks:,} tasks, {votes_counted:,} votes, {workers:,} workers>".format(**self.summary)

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()
