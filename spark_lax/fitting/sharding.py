"""Size the votes up, bring each task's rows together, pack them, and check them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from spark_lax import limits
from spark_lax.answers.single import pack, too_many_classes
from spark_lax.core.counts import CELLS, Counts, add_within
from spark_lax.core.hashing import task_keys
from spark_lax.core.passes import Statistic, counts_of_workers
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.engines.base import Engine, Parts, RunCache, Table
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.errors import InputError
from spark_lax.fitting import checks, method_limits
from spark_lax.fitting.shards import VoteShards
from spark_lax.methods.base import Method
from spark_lax.require import require_seed, require_whole_number
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.counting import PLAIN, Counting
from spark_lax.votes.rows import KnownLabels, VoteRows
from spark_lax.votes.summary import VoteSummary

_NO_CLASSES = Vocabulary(())
_PEEK_ROWS = 5 * limits.MAX_CLASSES


class Found(NamedTuple):
    summary: VoteSummary
    # The sum of the first pass. None without one, or with too many workers for the driver.
    counts: Counts | None = None


def vote_rows(votes: Table, columns: VoteColumns, positive: object = None, like: VoteColumns | None = None) -> VoteRows:
    is_on_a_clock = columns.time and (columns.time.is_text or pa.types.is_temporal(columns.time.type))
    return VoteRows(columns, votes.engine.time_zone if is_on_a_clock else "UTC", positive, like)


def known_rows(table: Table, what: str, columns: VoteColumns) -> Parts[pa.Table]:
    known = KnownLabels.of(table, what, columns.task, columns.label)
    return table.parts(known.inputs).map(known)


@dataclass(frozen=True)
class Sharding:
    # Every method that will run over the shards.
    methods: Sequence[Method]
    shards: int | None
    seed: int

    def __post_init__(self) -> None:
        require_seed(self.seed)
        if self.shards is not None:
            require_whole_number("shards", self.shards, 1, limits.MAX_SHARDS)

    def run(
        self, votes: Table, rows: VoteRows, gold: Table | None, cache: RunCache, known: Vocabulary = _NO_CLASSES
    ) -> VoteShards:
        """`known` holds the classes of an earlier model."""
        engine, columns = votes.engine, rows.columns
        gold_rows = known_rows(gold, "gold", columns) if gold else None
        if not (size := votes.count()):
            raise InputError("The table of votes has no rows. Check the source and any filter on it.")
        is_fresh = gold is None and not known.classes and len(self.methods) == 1
        first_pass = self.methods[0].first_pass if is_fresh else None
        # The count follows the table alone, so that the same votes give the same answer anywhere.
        count = self.shards or shards_for(size)
        parts, (summary, counts) = packed(
            engine, votes.parts(columns.inputs).map(rows), gold_rows, count, self.seed, cache, first_pass, rows.counting
        )
        checks.check_votes(summary, columns, known.classes)
        if gold is not None:
            checks.check_gold(summary)
        by_group = columns.group and any(method.by_group for method in self.methods)
        if columns.group and by_group and len(summary.groups) > limits.MAX_GROUPS:
            raise checks.too_many_groups(columns.group.name)
        vocabulary = known.including([*summary.class_votes, *summary.gold_classes], summary.groups if by_group else ())
        width = CELLS + max(method.cells(vocabulary) for method in self.methods)
        limit, refusal = method_limits.tightest(self.methods, vocabulary) or (engine.driver_workers, None)
        if refusal and summary.shard_workers > limit * count:
            raise refusal
        is_cut = count > 1 and not self.shards and any(method.has_confusion for method in self.methods)
        most_votes = limits.SCORES_PER_SHARD // vocabulary.class_count if is_cut else None
        first = (first_pass, counts) if first_pass and counts else None
        return VoteShards(engine, parts, count, summary, vocabulary, cache, limit, width, refusal, first, most_votes)


def packed(
    engine: Engine,
    rows: Parts[pa.Table],
    gold: Parts[pa.Table] | None,
    count: int,
    seed: int,
    cache: RunCache,
    first_pass: Statistic | None = None,
    counting: Counting = PLAIN,
) -> tuple[Parts[tuple[int, Shard]], Found]:
    """The one shuffle of the votes. Gives the shards, and what was found in them."""
    most_workers = engine.driver_workers
    sides = grouped("task", count, int(seed), limits.MAX_SHARD_ROWS, votes=rows.map(_peeked), gold=gold)
    held = cache.hold(sides.map(partial(_pack, int(seed), counting, first_pass, most_workers)))
    found = held.map(lambda each: each[2]).total(partial(_add, most_workers)) or Found(VoteSummary())
    pa.default_memory_pool().release_unused()  # NumPy cannot use what Arrow keeps of the pieces.
    return held.flat_map(lambda each: [each[:2]] if len(each[1].tasks) else []), found


def _peeked(rows: pa.Table) -> pa.Table:
    """Catches a column of ids or free text before a large table is shuffled."""
    if len(rows) > _PEEK_ROWS and len(labels := rows["label"][:_PEEK_ROWS].unique()) > 2 * limits.MAX_CLASSES:
        raise too_many_classes(labels[:3].to_pylist())
    return rows


def _pack(
    seed: int, counting: Counting, first_pass: Statistic | None, most_workers: int, group: tuple[int, Sides]
) -> tuple[int, Shard, Found]:
    address, sides = group
    nothing = pa.table(dict.fromkeys(("task", "worker", "label"), pa.array([], pa.string())))
    shard, summary = pack(sides.pop("votes", nothing), partial(task_keys, seed=seed), sides.get("gold"), counting)
    counts = None
    if first_pass and 0 < len(shard.workers) <= most_workers:
        # A copy, so that what the statistic works out on the way is not kept with the shard.
        counts = first_pass(shard.within(shard.vocabulary), counts_of_workers(shard, None))
    return address, shard, Found(summary, counts)


def _add(most_workers: int, parts: list[Found]) -> Found:
    counts = [part.counts for part in parts if part.summary.tasks]
    summary = sum((part.summary for part in parts), VoteSummary())
    return Found(summary, add_within(most_workers, counts) if counts else None)
