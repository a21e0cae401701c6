"""Votes in shards of whole tasks, over which a statistic can be summed or a table made."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts, add_within
from spark_lax.core.passes import Passes, PassesInMemory, Statistic, counts_of_workers
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.engines import distributed_counts as distributed
from spark_lax.engines.base import Engine, Parts, RunCache
from spark_lax.engines.distributed_counts import DistributedCounts, Reply
from spark_lax.errors import InputError
from spark_lax.methods.selection.panel_detection import DENSE
from spark_lax.votes.summary import VoteSummary

Value = TypeVar("Value")

_BYTES_PER_MERGE = 192_000_000


class _ShardWithCounts(NamedTuple):
    address: int
    shard: Shard
    # The rows of its own workers.
    counts: WorkerCounts


@dataclass(frozen=True)
class VoteShards:
    """One question's votes after the shuffle. It implements `core.passes.Passes`, on Spark or in memory.

    The workers' counts are summed on the driver and sent out with the next pass. Past `driver_limit` workers they stay
    on the executors instead, and each shard looks up its own workers' rows.
    """

    engine: Engine
    # Each shard that has votes, with its address.
    parts: Parts[tuple[int, Shard]]
    count: int
    summary: VoteSummary
    vocabulary: Vocabulary
    cache: RunCache
    # The most workers whose counts may come to the driver, and how many numbers each has.
    driver_limit: int
    row_width: int
    # Raised past `driver_limit`, by methods that cannot work with distributed counts.
    refusal: InputError | None = None
    # A statistic that was summed while the shards were packed, and its sum.
    first_pass: tuple[Statistic, Counts] | None = None
    # Shards are worked on in pieces of about this many votes, where a score for each class would not fit.
    most_votes: int | None = None
    memo: dict[Any, Any] = field(default_factory=dict)

    @property
    def may_be_dense(self) -> bool:
        """Whether most workers may have voted on most tasks. The table has at least the workers of a mean shard."""
        summary = self.summary
        fewest_workers = summary.shard_workers / min(self.count, max(summary.tasks, 1))
        return summary.votes >= DENSE * summary.tasks * fewest_workers

    def gather(
        self,
        function: Callable[[Any, WorkerCounts], Value],
        given: SummedCounts | None,
        add: Callable[[list[Value]], Value],
    ) -> Value:
        total = self.map_shards(function, given).reduce(add, fan_in=8)
        assert total is not None
        return total

    def summarise(self, function: Callable[[Any], Value], add: Callable[[list[Value]], Value]) -> Value:
        """The sum of a small value that each shard has, whatever is known about its workers."""
        return self.gather(lambda shard, _: function(shard), None, add)

    @property
    def has_gold(self) -> bool:
        """Whether any task's answer is known, from gold or from a correction."""
        return self.summary.gold_tasks + self.summary.corrected_tasks > 0

    def solve(self, fit: Callable[[Passes], Value], prior: SummedCounts | None) -> Value:
        """Calls `fit` with passes over the shards. A single shard runs them all in one Spark task, which saves jobs."""
        workers = self.summary.shard_workers + (prior.size if prior else 0)
        needs_no_pass = self.first_pass and not self.has_gold and not self.may_be_dense
        has_many_workers = workers > self.driver_limit or isinstance(prior, DistributedCounts)
        if self.count > 1 or needs_no_pass or has_many_workers:
            # The driver runs the fit, and each pass is a job.
            return fit(self)
        return self.summarise(lambda shard: fit(PassesInMemory([shard])), lambda only: only[0])

    def total(
        self, statistic: Statistic, given: SummedCounts | None = None, plus: SummedCounts | None = None
    ) -> SummedCounts:
        if self.first_pass and statistic == self.first_pass[0] and given is None and plus is None:
            # It was summed while the shards were packed.
            return self.first_pass[1]
        if counts := self._total_on_driver(statistic, given, plus):
            return counts
        if self.refusal:
            raise self.refusal
        return self._total_on_executors(statistic, given, plus)

    def map_shards(self, function: Callable[[Any, WorkerCounts], Value], given: SummedCounts | None) -> Parts[Value]:
        """The function gets each shard with its workers' rows of `given`."""
        return self._with_counts(given).map(lambda part: function(part.shard, part.counts))

    def _total_on_driver(
        self, statistic: Statistic, given: SummedCounts | None, plus: SummedCounts | None
    ) -> Counts | None:
        """None if the workers are too many for the driver."""
        limit = self.driver_limit
        workers_per_shard = self.summary.shard_workers / self.count
        if max(workers_per_shard, given.size if given else 0, plus.size if plus else 0) > limit:
            return None
        expected_workers = max(given.size, workers_per_shard) if given else self.summary.shard_workers
        bytes_per_part = min(expected_workers, limit) * (8 * self.row_width + 16)
        fan_in = int(np.clip(_BYTES_PER_MERGE / bytes_per_part, 2, 32))
        parts: Parts[Any] = self.map_shards(statistic, given)
        counts = parts.reduce(partial(add_within, limit), fan_in)
        if counts is None or plus is None:
            return counts
        return add_within(limit, [counts, distributed.gathered(plus)])

    def _total_on_executors(
        self, statistic: Statistic, given: SummedCounts | None, plus: SummedCounts | None
    ) -> DistributedCounts:
        buckets = distributed.bucket_count(self.summary.shard_workers + (plus.size if plus else 0))
        pieces = self._with_counts(given).flat_map(
            lambda part: distributed.pieces_of(buckets, statistic(part.shard, part.counts), part.address)
        )
        if plus is not None:
            earlier_pieces = distributed.count_parts(self.engine, plus).flat_map(
                partial(distributed.pieces_of, buckets)
            )
            pieces = pieces.union(earlier_pieces)
        return distributed.merged(pieces, buckets, self.cache, self.parts)

    def _with_counts(self, given: SummedCounts | None) -> Parts[_ShardWithCounts]:
        if not isinstance(given, DistributedCounts):
            return self.parts.flat_map(partial(_with_rows_of_table, self.vocabulary, given, self.most_votes))
        # The counts are spread over the executors, so each shard asks for its own workers' rows.
        workers = self.parts.map(lambda addressed: (addressed[0], addressed[1].workers))
        replies = distributed.looked_up(given, self.parts, workers, self.summary.shard_workers)
        no_workers = WorkerCounts(np.zeros((0, given.width)), given.totals, self.vocabulary)
        return self.parts.union(replies).shuffle(self.count, partial(_with_rows_of_replies, no_workers))


def repeating_tasks(shard: Shard, _: WorkerCounts) -> pa.Array:
    return shard.tasks.filter(pa.array(shard.has_repeats))


def _with_rows_of_table(
    vocabulary: Vocabulary, table: SummedCounts | None, most_votes: int | None, addressed: tuple[int, Shard]
) -> Iterator[_ShardWithCounts]:
    address, shard = addressed
    for piece in _pieces_of(shard.with_vocabulary(vocabulary), most_votes):
        yield _ShardWithCounts(address, piece, counts_of_workers(piece, table))


def _pieces_of(shard: Shard, most_votes: int | None) -> list[Shard]:
    """Runs of whole tasks with about equally many votes."""
    votes = len(shard.worker)
    if not most_votes or votes <= 1.25 * most_votes:
        return [shard]
    piece_count = math.ceil(votes / most_votes)
    cuts = np.unique(np.searchsorted(shard.starts, np.linspace(0, votes, piece_count + 1)))
    return [shard.part(first, end) for first, end in pairwise(cuts)]


def _with_rows_of_replies(
    no_workers: WorkerCounts, address: int, arrived: Iterator[Shard | Reply]
) -> Iterator[_ShardWithCounts]:
    pieces = list(arrived)
    (shard,) = (piece for piece in pieces if isinstance(piece, Shard))
    rows = np.zeros((len(shard.workers), no_workers.rows.shape[1]))
    for piece in pieces:
        if isinstance(piece, Reply):
            rows[piece.positions] = piece.rows
    yield _ShardWithCounts(address, shard.with_vocabulary(no_workers.vocabulary), replace(no_workers, rows=rows))
