"""Votes in shards of whole tasks: sum a statistic over them, or make a table from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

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
Informed = tuple[int, Shard, WorkerCounts]

_BYTES_PER_MERGE = 192_000_000


@dataclass(frozen=True)
class VoteShards:
    """`core.passes.Passes` on an engine."""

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
        """No shard has more workers than the whole table."""
        found = self.summary
        return found.votes >= DENSE * found.tasks * found.shard_workers / min(self.count, max(found.tasks, 1))

    def gather(
        self,
        function: Callable[[Any, WorkerCounts], Value],
        given: SummedCounts | None,
        add: Callable[[list[Value]], Value],
    ) -> Value:
        total = self.map_shards(function, given).total(add, fan_in=8)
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
        """With one shard all passes run in one place, which on Spark saves a job for each."""
        workers = self.summary.shard_workers + (prior.size if prior else 0)
        is_done = self.first_pass and not self.has_gold and not self.may_be_dense
        if self.count > 1 or is_done or workers > self.driver_limit or isinstance(prior, DistributedCounts):
            return fit(self)
        solved = self.map_shards(lambda shard, _: fit(PassesInMemory([shard])), None).total(lambda only: only[0])
        assert solved is not None
        return solved

    def total(
        self, statistic: Statistic, given: SummedCounts | None = None, plus: SummedCounts | None = None
    ) -> SummedCounts:
        if self.first_pass and statistic == self.first_pass[0] and given is None and plus is None:
            return self.first_pass[1]
        limit, shard_workers = self.driver_limit, self.summary.shard_workers
        if max(shard_workers / self.count, given.size if given else 0, plus.size if plus else 0) <= limit:
            workers = min(max(given.size, shard_workers / self.count) if given else shard_workers, limit)
            fan_in = int(np.clip(_BYTES_PER_MERGE / (workers * (8 * self.row_width + 16)), 2, 32))
            parts: Parts[Any] = self.map_shards(statistic, given)
            counts = parts.total(partial(add_within, limit), fan_in)
            if counts is not None and plus is not None:
                counts = add_within(limit, [counts, distributed.gathered(plus)])
            if counts is not None:
                return counts
        if self.refusal:
            raise self.refusal
        return self._distributed_total(statistic, given, plus)

    def map_shards(self, function: Callable[[Any, WorkerCounts], Value], given: SummedCounts | None) -> Parts[Value]:
        """The function gets each shard with its workers' rows of `given`."""
        return self._informed(given).map(lambda each: function(*each[1:]))

    def _distributed_total(
        self, statistic: Statistic, given: SummedCounts | None, plus: SummedCounts | None
    ) -> DistributedCounts:
        buckets = distributed.bucket_count(self.summary.shard_workers + (plus.size if plus else 0))
        pieces = self._informed(given).flat_map(
            lambda each: distributed.pieces_of(buckets, statistic(*each[1:]), each[0])
        )
        if plus is not None:
            pieces = pieces.union(
                distributed.count_parts(self.engine, plus).flat_map(partial(distributed.pieces_of, buckets))
            )
        return distributed.merged(pieces, buckets, self.cache, self.parts)

    def _informed(self, given: SummedCounts | None) -> Parts[Informed]:
        if not isinstance(given, DistributedCounts):
            return self.parts.flat_map(partial(_with_table, self.vocabulary, given, self.most_votes))
        workers = self.parts.map(lambda each: (each[0], each[1].workers))
        replies = distributed.looked_up(given, self.parts, workers, self.summary.shard_workers)
        nobody = WorkerCounts(np.zeros((0, given.width)), given.totals, self.vocabulary)
        return self.parts.union(replies).shard(self.count, partial(_with_replies, nobody))


def repeating_tasks(shard: Shard, _: WorkerCounts) -> pa.Array:
    return shard.tasks.filter(pa.array(shard.has_repeats))


def _with_table(
    vocabulary: Vocabulary, table: SummedCounts | None, most_votes: int | None, held: tuple[int, Shard]
) -> Iterator[Informed]:
    address, shard = held[0], held[1].within(vocabulary)
    pieces: Sequence[Shard] = [shard]
    if most_votes and len(shard.worker) > 1.25 * most_votes:
        cuts = np.searchsorted(shard.starts, np.linspace(0, len(shard.worker), -(-len(shard.worker) // most_votes) + 1))
        pieces = [shard.part(first, end) for first, end in pairwise(np.unique(cuts))]
    for piece in pieces:
        yield address, piece, counts_of_workers(piece, table)


def _with_replies(nobody: WorkerCounts, address: int, arrived: Iterator[Shard | Reply]) -> Iterator[Informed]:
    pieces = list(arrived)
    (shard,) = (each for each in pieces if isinstance(each, Shard))
    rows = np.zeros((len(shard.workers), nobody.rows.shape[1]))
    for reply in pieces:
        if isinstance(reply, Reply):
            rows[reply.positions] = reply.rows
    yield address, shard.within(nobody.vocabulary), WorkerCounts(rows, nobody.totals, nobody.vocabulary)
