"""The agreement on one question: overall, by class, by worker and by pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core import agreement
from spark_lax.core.agreement import EXPECTED, FEATURES, ONE, PAIRED, UNLIKE, Weights
from spark_lax.core.arrays import combine_chunks
from spark_lax.core.counts import CELLS, VOTES, Counts, SummedCounts
from spark_lax.core.passes import Passes
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.distributed_counts import count_parts
from spark_lax.engines.grouping import first_rows
from spark_lax.engines.tables import Computed, of_rows
from spark_lax.methods.agreeing.distances import Distance
from spark_lax.methods.agreeing.margins import SET_LEVELS, Margins, measure_margins
from spark_lax.methods.agreeing.sums import agreement_counts
from spark_lax.reliability.levels import ParsedVotes
from spark_lax.reliability.pairs import measure_columns, pair_columns, pair_rows
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.columns import Column
from spark_lax.votes.text import float_text


@dataclass(frozen=True)
class QuestionAgreement:
    """The tables have our names, with ids and classes as text."""

    shards: VoteShards
    margins: Margins
    counts: SummedCounts
    # Those of the rows of the total `classes`.
    class_names: list[str]
    # Without ids there are no workers or pairs. The other measures compare votes, whoever cast them.
    has_worker_ids: bool = True

    @property
    def worker_count(self) -> int:
        return self.counts.size if self.has_worker_ids else 0

    @property
    def overall_sums(self) -> np.ndarray:
        """[feature, feature]"""
        return self.counts.totals["overall"][0]

    def overall(self) -> dict[str, float | None]:
        measures = _measures(self.margins, self.overall_sums[None], has_own_margins=True)
        return {name: values[0].as_py() for name, values in measure_columns(measures).items()}

    def classes(self) -> Table:
        """Each against all others together. `votes` are those that can be paired."""
        sums = self.counts.totals["classes"]
        measures = agreement.coefficients(agreement.against_the_rest(sums), 2)
        rows = _rows("label", pa.array(self.class_names, pa.string()), sums[:, ONE, EXPECTED], measures)
        return of_rows(self.shards.engine, _columns("label", list(measures)), rows)

    def workers(self) -> Table:
        rows = count_parts(self.shards.engine, self.counts).map(partial(_worker_rows, self.margins))
        table = Computed(self.shards.engine, _columns("worker", list(self.overall())), lambda _: rows, self.counts.size)
        return self._if_workers_are_known(table)

    def pairs(self, most_workers: int) -> Table:
        """Among the busiest workers."""

        def load(_: Sequence[str]) -> Parts[pa.Table]:
            by_votes = [("votes", "descending"), ("worker", "ascending")]
            busiest = first_rows(self.workers().parts(["worker", "votes"]), by_votes, most_workers)
            assert busiest
            return pair_rows(self.shards, self.margins, combine_chunks(busiest.sort_by("worker")["worker"]))

        table = Computed(self.shards.engine, pair_columns(self.margins), load)
        return self._if_workers_are_known(table)

    def _if_workers_are_known(self, table: Table) -> Table:
        if self.has_worker_ids:
            return table
        return Computed(table.engine, table.columns, lambda _: table.engine.parts([]), 0)


def measure_agreement(votes: ParsedVotes, level: str, weights: Weights | None) -> QuestionAgreement:
    shards = replace(votes.shards, row_width=CELLS + FEATURES**2)
    declared_levels = len(votes.order) if votes.order else None
    margins, counts = shards.solve(partial(_sum_up, level, declared_levels, weights, votes.distance), None)
    answers = [] if margins.answers is None else margins.answers.to_pylist()
    if level in SET_LEVELS:
        class_names = list(shards.vocabulary.classes)
    elif votes.order:
        class_names = [votes.order[int(step)] for step in answers]
    else:
        class_names = [str(float_text(value)) for value in answers] if level == "ordinal" else answers
    return QuestionAgreement(shards, margins, counts, class_names)


def _sum_up(
    level: str, declared_levels: int | None, weights: Weights | None, distance: Distance | None, passes: Passes
) -> tuple[Margins, SummedCounts]:
    margins = replace(measure_margins(passes, level, distance), declared_levels=declared_levels, weights=weights)
    return margins, passes.total(partial(agreement_counts, margins))


def _measures(margins: Margins, sums: np.ndarray, has_own_margins: bool) -> dict[str, np.ndarray]:
    measures = agreement.coefficients(sums, margins.categories, margins.weights, has_own_margins=has_own_margins)
    if margins.distance:
        # The mean similarity of two answers on a task, which for spans and boxes is their pairwise F1.
        paired = sums[:, ONE, PAIRED]
        measures["raw_agreement"] = 1 - sums[:, ONE, UNLIKE] / np.where(paired > 0, paired, np.nan)
    return measures


def _columns(key: str, measures: list[str]) -> list[Column]:
    return [Column(key), Column("votes", pa.int64()), *(Column(name, pa.float64()) for name in measures)]


def _rows(key: str, ids: pa.Array, votes: np.ndarray, measures: dict[str, np.ndarray]) -> pa.Table:
    return pa.table({key: ids, "votes": np.rint(votes).astype(np.int64), **measure_columns(measures)})


def _worker_rows(margins: Margins, counts: Counts) -> pa.Table:
    sums = counts.rows[:, CELLS:].reshape(-1, FEATURES, FEATURES)
    measures = _measures(margins, sums, has_own_margins=False)
    return _rows("worker", counts.workers, counts.rows[:, VOTES], measures)
