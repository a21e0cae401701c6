"""The tables of a run under the user's names, before they become frames or files."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import Table, united
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.fitting.fitted import Fitted
from spark_lax.fitting.fitted_kind import FittedKind
from spark_lax.fitting.shards import VoteShards, repeating_tasks
from spark_lax.tables.confusion import confusion_table
from spark_lax.tables.crossing import uncrossed
from spark_lax.tables.explanation import explanation_table, votes_on
from spark_lax.tables.labels import labels_table
from spark_lax.tables.panel import panel_table
from spark_lax.tables.rejected import rejected_table
from spark_lax.tables.review import worth_more_votes
from spark_lax.tables.workers import workers_table
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.counting import ABSTAINED
from spark_lax.votes.rows import VoteRows
from spark_lax.votes.text import text_like


class Tables(ABC):
    """Those that every run has."""

    votes: Table
    rows: VoteRows
    seed: int

    @property
    @abstractmethod
    def shards(self) -> list[VoteShards]:
        """Of each question."""

    @property
    @abstractmethod
    def labels(self) -> Table: ...

    @property
    @abstractmethod
    def workers(self) -> Table: ...

    @property
    def rejections(self) -> Counter[str]:
        return sum((each.summary.rejected for each in self.shards), Counter())

    @property
    def rejected(self) -> Table:
        def repeating() -> pa.Array:
            return united([each.map_shards(repeating_tasks, None) for each in self.shards]).total(pa.concat_arrays)

        return rejected_table(self.votes, self.rows, self.seed, self.rejections, repeating)


@dataclass(frozen=True)
class KindTables(Tables):
    fitted: FittedKind
    votes: Table
    rows: VoteRows
    seed: int

    @property
    def shards(self) -> list[VoteShards]:
        return [self.fitted.shards]

    @property
    def labels(self) -> Table:
        return self.fitted.shown_labels()

    @property
    def workers(self) -> Table:
        return self.fitted.shown_workers()


@dataclass(frozen=True)
class ResultTables(Tables):
    fitted: Fitted
    votes: Table
    rows: VoteRows
    seed: int

    @property
    def shards(self) -> list[VoteShards]:
        return [self.fitted.shards]

    @property
    def labels(self) -> Table:
        more = [*["gold"] * self.fitted.shards.has_gold, *self.fitted.extra_columns]
        return uncrossed(
            labels_table(self.fitted.labels(), self.rows.columns, *more), self.rows.columns.group, self.votes
        )

    @property
    def workers(self) -> Table:
        return workers_table(self.worker_rows, self.rows.columns.worker, self.rows.columns.label)

    @property
    def confusion(self) -> Table:
        shards, solution = self.fitted.shards, self.fitted.solution
        return confusion_table(
            shards.engine, solution.method, solution.fit.counts, shards.vocabulary, self.rows.columns
        )

    @property
    def panel(self) -> Table:
        return panel_table(self.votes.engine, self.fitted.panel, self.rows.columns.worker)

    def review(self, tasks: int | None, budget: int | None = None) -> Table:
        ranked = worth_more_votes(self.fitted.labels(), self.fitted.shards.vocabulary.class_count, tasks, budget)
        more = ["expected_gain", *["extra_votes"] * (budget is not None)]
        return labels_table(ranked, self.rows.columns, *more, is_sorted=False)

    def task_text(self, task: Any) -> str:
        given = pa.array([task.item() if isinstance(task, np.generic) else task])
        return str(text_like(given, self.rows.columns.task.type)[0].as_py())

    def explanation(self, task: Any) -> Table:
        solution = self.fitted.solution
        of_task = partial(votes_on, self.task_text(task), solution.method)
        if not len(votes := self.fitted.shards.gather(of_task, solution.fit.counts, pa.concat_tables)):
            raise InputError(f"Task '{task}' has no vote that counts. Check its spelling, and the rejected rows.")
        return explanation_table(self.votes.engine, votes, self.rows.columns)

    @cached_property
    def tallies(self) -> Table:
        tallies = self.fitted.tallies()
        held = self.fitted.shards.cache.hold(tallies.parts(tallies.names))
        return Computed(tallies.engine, tallies.columns, lambda _: held)

    @cached_property
    def worker_rows(self) -> Table:
        abstentions = self.votes.parts(self.rows.columns.inputs).map(self.rows).map(_abstentions)
        return self.fitted.workers(self.tallies, abstentions if self.rows.counting.abstain else None)


def _abstentions(rows: pa.Table) -> pa.Table:
    workers = null_if_blank(rows["worker"].filter(pc.equal(rows["left_out"], ABSTAINED))).drop_null()
    return pa.table(pc.value_counts(workers).flatten(), ["worker", "abstained"])
