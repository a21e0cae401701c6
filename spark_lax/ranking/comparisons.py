"""Comparisons as arrays of small integers, and passes over them. Every statistic of a ranking adds up over parts."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lax import limits
from spark_lax.core.arrays import NONE, index_in, to_numpy
from spark_lax.engines.base import Parts, RunCache
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.errors import InputError
from spark_lax.votes.coding import encode
from spark_lax.wording import listed

Value = TypeVar("Value")


class Comparisons(NamedTuple):
    """Items and workers are positions among all of them. Gold has the position after the last worker."""

    left: np.ndarray
    right: np.ndarray
    worker: np.ndarray
    # The left item's share of the win: 1, 0.5 or 0.
    won: np.ndarray
    # Positions among the tasks of this part, which holds whole tasks. None if no task is named.
    task: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Comparisons":
        task = None if self.task is None else self.task[rows]
        return Comparisons(self.left[rows], self.right[rows], self.worker[rows], self.won[rows], task)

    @property
    def units(self) -> np.ndarray:
        """The unit of sampling of each row: its task, or else the row itself."""
        return np.arange(len(self.won)) if self.task is None else self.task

    def by_pair(self, items: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's two items as one number, whatever their sides, and the lower item's share of the win."""
        pair = np.minimum(self.left, self.right).astype(np.int64) * items + np.maximum(self.left, self.right)
        return pair, np.where(self.left < self.right, self.won, 1 - self.won).astype(float)


def add_up(parts: list[Any]) -> Any:
    """Adds arrays, or named tuples of them field by field. A field may be None in every part."""
    first = parts[0]
    if first is None:
        return None
    if isinstance(first, tuple):
        return type(first)(*(add_up(list(field)) for field in zip(*parts, strict=True)))
    return sum(parts[1:], first)


def sparse_sums(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """A matrix in which the values with the same row and column are added."""
    return sparse.csr_array((values, (rows, columns)), shape=shape)


@dataclass(frozen=True)
class Passes:
    """Sums a statistic over all comparisons, which are either in this process or on an engine."""

    source: Comparisons | Parts[Comparisons]

    def total(self, statistic: Callable[[Comparisons], Value], add: Callable[[list[Value]], Value] = add_up) -> Value:
        if isinstance(self.source, Comparisons):
            return statistic(self.source)
        total = self.source.map(statistic).reduce(add, fan_in=16)
        assert total is not None
        return total

    def map(self, change: Callable[[Comparisons], Comparisons]) -> Self:
        return type(self)(change(self.source) if isinstance(self.source, Comparisons) else self.source.map(change))


@dataclass(frozen=True)
class Census:
    """The ids, as text, and the numbers of rows."""

    items: pa.Array
    workers: pa.Array
    votes: int
    gold: int
    rejected: Counter[str]


class _Batch(NamedTuple):
    """The usable rows of one part, with positions among the part's own items and workers."""

    census: Census
    rows: pa.Table


def run_on_comparisons(
    votes: Parts[pa.Table],
    gold: Parts[pa.Table] | None,
    cache: RunCache,
    fit: Callable[[Census, Passes], Value],
    *,
    has_tasks: bool,
) -> Value:
    """Calls `fit` on the rows that `PairRows` gives. They are shuffled only if they have tasks."""
    batches = votes.map(partial(_batch_of, is_gold=False))
    if gold:
        batches = batches.union(gold.map(partial(_batch_of, is_gold=True)))
    batches = cache.persist(batches)
    census = _take_census(batches)
    rows = batches.map(partial(_with_shared_positions, census))

    shards = shards_for(census.votes + census.gold)
    if shards == 1:
        # All passes run in one place, which on Spark saves a job for each.
        gathered = rows.map(lambda part: (0, part)).shuffle(1, partial(_fit_in_one_place, partial(fit, census)))
        result = gathered.reduce(lambda only: only[0])
        assert result is not None
        return result
    if has_tasks:
        rows = cogroup("task", shards, rows=rows).map(_rows_of_shard)
    return fit(census, Passes(cache.persist(rows.map(_as_comparisons))))


def _batch_of(rows: pa.Table, *, is_gold: bool) -> _Batch:
    reasons, counts = rows["reason"].drop_null().value_counts().flatten()
    rejected = Counter(dict(zip(reasons.to_pylist(), counts.to_pylist(), strict=True)))
    if rejected and is_gold:
        raise InputError(f"A row of the gold is no comparison ({min(rejected)}). Give left, right and label.")
    if rejected:
        rows = rows.filter(rows["reason"].is_null())

    items, item = encode(pa.chunked_array([*rows["left"].chunks, *rows["right"].chunks], pa.string()))
    workers, worker = encode(rows["worker"])
    columns = {"left": item[: len(rows)], "right": item[len(rows) :], "worker": worker}
    columns["won"] = to_numpy(rows["won"]).astype(np.float32)
    if "task" in rows.column_names:
        columns["task"] = rows["task"]
    if is_gold:
        census = Census(items, workers[:0], votes=0, gold=len(rows), rejected=rejected)
    else:
        census = Census(items, workers, votes=len(rows), gold=0, rejected=rejected)
    return _Batch(census, pa.table(columns))


def _take_census(batches: Parts[_Batch]) -> Census:
    census = batches.map(lambda batch: _add_censuses([batch.census])).reduce(_add_censuses)
    if not census or not census.votes:
        rejected = census.rejected if census else Counter()
        reasons = listed(f"{reason}: {count:,}" for reason, count in rejected.items()) or "no rows"
        raise InputError(
            f"No row is a usable comparison ({reasons}). The label must be the winning item's id, left, right or tie."
        )
    return Census(_sorted(census.items), _sorted(census.workers), census.votes, census.gold, census.rejected)


def _add_censuses(parts: list[Census]) -> Census:
    items = pa.concat_arrays([part.items for part in parts]).unique()
    workers = pa.concat_arrays([part.workers for part in parts]).unique()
    if max(len(items), len(workers)) > limits.MAX_ITEMS:
        raise InputError(f"A ranking takes at most {limits.MAX_ITEMS:,} items, and as many workers. Check the columns.")
    return Census(
        items,
        workers,
        votes=sum(part.votes for part in parts),
        gold=sum(part.gold for part in parts),
        rejected=sum((part.rejected for part in parts), Counter()),
    )


def _sorted(texts: pa.Array) -> pa.Array:
    return texts.take(pc.sort_indices(texts))


def _with_shared_positions(census: Census, batch: _Batch) -> pa.Table:
    item = index_in(batch.census.items, census.items).astype(np.int32)
    worker = np.array([len(census.workers)]) if batch.census.gold else index_in(batch.census.workers, census.workers)
    rows = batch.rows
    for name, shared in (("left", item), ("right", item), ("worker", worker.astype(np.int32))):
        rows = rows.set_column(rows.column_names.index(name), name, pa.array(shared[to_numpy(rows[name])]))
    return rows


def _rows_of_shard(shard: tuple[int, Sides]) -> pa.Table:
    return shard[1]["rows"]


def _fit_in_one_place(fit: Callable[[Passes], Value], _: int, parts: Iterator[pa.Table]) -> list[Value]:
    return [fit(Passes(_as_comparisons(pa.concat_tables(parts))))]


def _as_comparisons(rows: pa.Table) -> Comparisons:
    task = None
    if "task" in rows.column_names:
        tasks, task = encode(rows["task"])
        # A row that names no task is a task of its own.
        task = np.where(task == NONE, len(tasks) + np.cumsum(task == NONE) - 1, task).astype(np.int32)
    left, right, worker, won = (to_numpy(rows[name]) for name in ("left", "right", "worker", "won"))
    return Comparisons(left, right, worker, won, task)
