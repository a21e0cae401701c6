"""The tables of a run under the user's names, before they become frames or files."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from spark_lax.engines.base import Table
from spark_lax.engines.tables import Computed
from spark_lax.fitting.fitted import Fitted
from spark_lax.fitting.shards import repeating_tasks
from spark_lax.tables.confusion import confusion_table
from spark_lax.tables.labels import labels_table
from spark_lax.tables.rejected import rejected_table
from spark_lax.tables.review import worth_another_vote
from spark_lax.tables.workers import workers_table
from spark_lax.votes.rows import VoteRows


@dataclass(frozen=True)
class ResultTables:
    fitted: Fitted
    votes: Table
    rows: VoteRows
    seed: int

    @property
    def labels(self) -> Table:
        return labels_table(self.fitted.labels(), self.rows.columns, *["gold"] * self.fitted.shards.has_gold)

    @property
    def workers(self) -> Table:
        return workers_table(self.worker_rows, self.rows.columns.worker, self.rows.columns.label)

    @property
    def rejected(self) -> Table:
        shards = self.fitted.shards

        def repeating() -> pa.Array:
            return shards.map_shards(repeating_tasks, None).total(pa.concat_arrays)

        return rejected_table(self.votes, self.rows, self.seed, shards.summary.rejected, repeating)

    @property
    def confusion(self) -> Table:
        shards, solution = self.fitted.shards, self.fitted.solution
        return confusion_table(
            shards.engine, solution.method, solution.fit.counts, shards.vocabulary, self.rows.columns
        )

    def review(self, tasks: int) -> Table:
        ranked = worth_another_vote(self.fitted.labels(), self.fitted.shards.vocabulary.class_count, tasks)
        return labels_table(ranked, self.rows.columns, "expected_gain", is_sorted=False)

    @cached_property
    def tallies(self) -> Table:
        tallies = self.fitted.tallies()
        held = self.fitted.shards.cache.hold(tallies.parts(tallies.names))
        return Computed(tallies.engine, tallies.columns, lambda _: held)

    @cached_property
    def worker_rows(self) -> Table:
        return self.fitted.workers(self.tallies)
