"""What `aggregate` returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from spark_lax.api.evaluation import evaluate
from spark_lax.api.model import Model
from spark_lax.fitting.question_tables import QuestionTables
from spark_lax.fitting.result_tables import KindTables, ResultTables, Tables
from spark_lax.fitting.thresholding import Threshold, threshold_for

if TYPE_CHECKING:
    from spark_lax.api.fairness import FairResult
    from spark_lax.report.html import Page
    from spark_lax.report.page import Report


Own = TypeVar("Own", bound=Tables)


class BaseResult(ABC, Generic[Own]):
    """Its tables are the kind of frame that the votes were.

    On Spark they are lazy, and read shards that stay held until `release()` or the end of a `with` block.
    """

    def __init__(self, tables: Own, model: Model, summary: dict[str, Any]) -> None:
        self._tables, self._engine = tables, tables.votes.engine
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

    @abstractmethod
    def report(self) -> Page: ...

    def release(self) -> None:
        """Frees Spark's cache or the scratch files. Write the tables that you need first."""
        self._tables.shards[0].cache.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return "<Result {method}: {tasks:,} tasks, {votes_counted:,} votes, {workers:,} workers>".format(**self.summary)

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


class Result(BaseResult[ResultTables]):
    """For one question whose answer is one class."""

    @cached_property
    def confusion(self) -> Any:
        """P(answer | truth) for each worker, from the methods that learn it."""
        return self._engine.frame(self._tables.confusion)

    @cached_property
    def panel(self) -> Any:
        """Who makes the same mistakes as whom, among the 100 busiest workers who voted on a fifth of the tasks."""
        return self._engine.frame(self._tables.panel)

    def review(self, tasks: int | None = None, *, budget: int | None = None) -> Any:
        """The tasks most worth another vote, by default 100; first the one where it would help most.

        Given a `budget` of votes, `extra_votes` says how many each should get. Those with nothing to gain are left out.
        """
        return self._engine.frame(self._tables.review(100 if tasks is None and budget is None else tasks, budget))

    def explain(self, task: Any) -> Any:
        """A row for each vote on a task: its worker, its label, and the `weight` that it adds to that label."""
        return self._engine.frame(self._tables.explanation(task))

    def threshold(self, accuracy: float) -> Threshold:
        """The `confidence` from which labels reach that accuracy, and the `share` of them that is kept. Needs gold."""
        return threshold_for(self._tables.fitted, accuracy)

    def report(self, fair: FairResult | None = None, truth: Any = None) -> Report:
        """The findings and charts of this run and, if given, of `fair_crowd` on its labels and of their accuracy."""
        from spark_lax.report.page import report_of

        tables, fairness = self._tables, fair.summary if fair else None
        names = {f"{role}_col": tables.rows.columns.names[role] for role in ("task", "label")}
        labels = fair.labels if fair else tables.labels
        scores = {} if truth is None else {"evaluation": evaluate(labels, truth, **names)}
        return report_of(
            self.summary | scores,
            tables.fitted.labels(),
            tables.worker_rows,
            tables.tallies,
            tables.fitted.shards.map_shards(lambda shard, _: shard, None),
            fairness,
            panel=tables.fitted.solution.panel,
        )


class KindResult(BaseResult[KindTables]):
    """For sets, ratings and numbers."""

    def report(self) -> Page:
        from spark_lax.report.kinds import kind_sheet

        return kind_sheet(self.summary, self._tables.fitted)


class QuestionsResult(BaseResult[QuestionTables]):
    """`questions` holds each question's own result, with all that a run on that question alone would have."""

    questions: dict[str, Any]

    @cached_property
    def confusion(self) -> Any:
        return self._engine.frame(self._tables.of_all("confusion"))

    def report(self) -> Page:
        from spark_lax.report.questions import questions_sheet

        return questions_sheet(self.summary, self._tables)
