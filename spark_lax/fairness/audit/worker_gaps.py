"""Who drives a gap: each worker's positive rate by group."""

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import combine_chunks, last_of_runs, only_where, sort_order, summed_by, to_numpy
from spark_lax.core.intervals import wilson
from spark_lax.engines.base import Engine, Parts, Table
from spark_lax.engines.grouping import Sides, cogroup
from spark_lax.engines.tables import Computed, with_user_names
from spark_lax.fairness.gaps import simultaneous_z
from spark_lax.votes.columns import Column
from spark_lax.votes.names import unused_name

# By worker and group: all votes, the positive ones, those on a task with a positive label, those that can be
# checked, and those that are right.
VOTE_COUNTS = ("votes", "positives", "labelled", "checked", "right")
_COLUMNS = [
    Column("worker"),
    Column("votes", pa.int64()),
    Column("gap", pa.float64()),
    Column("gap_low", pa.float64()),
    Column("gap_high", pa.float64()),
    Column("excess_gap", pa.float64()),
    Column("highest_group"),
    Column("highest_rate", pa.float64()),
    Column("lowest_group"),
    Column("lowest_rate", pa.float64()),
]


def sum_by_worker(vote_counts: Parts[pa.Table], shards: int) -> Parts[pa.Table]:
    """One row for each worker and group, with all of a worker's rows in one part."""
    return cogroup("worker", shards, counts=vote_counts).map(_sum_shard)


def worker_gaps_table(engine: Engine, counts: Parts[pa.Table], worker: Column, group: Column) -> Table:
    """The table of `Audit.workers`, with the user's names and types for workers and groups."""
    rows = Computed(engine, _COLUMNS, lambda _: counts.map(gaps_of_workers))
    shown: dict[str, Column | str] = {name: unused_name(name, [worker.name]) for name in rows.names}
    shown["worker"] = worker
    for name in ("highest_group", "lowest_group"):
        shown[name] = group.named(unused_name(name, [worker.name]))
    return with_user_names(rows, shown)


def gaps_of_workers(counts: pa.Table) -> pa.Table:
    """Compares each worker's highest group with their lowest. A worker who saw one group has no gap.

    `excess_gap` is the part of the gap that the labels of the same tasks do not have.
    """
    workers = combine_chunks(counts["worker"]).dictionary_encode()
    worker = to_numpy(workers.indices)
    votes = to_numpy(counts["votes"])
    positives = to_numpy(counts["positives"])
    rate = positives / votes
    excess_rate = rate - to_numpy(counts["labelled"]) / votes

    order = sort_order(worker=worker, rate=rate, group=counts["group"])
    highest = order[last_of_runs(worker[order])]
    lowest = order[np.diff(worker[order], prepend=-1) != 0]
    gap = rate[highest] - rate[lowest]

    # The two groups are picked for being furthest apart, so the interval must hold for all pairs of a worker's groups.
    groups_seen = np.bincount(worker)
    z_by_groups = np.array([simultaneous_z(max(groups, 2)) for groups in range(groups_seen.max(initial=0) + 1)])
    low, high = wilson(positives, votes, z_by_groups[groups_seen[worker]])
    compared = {
        "gap": gap,
        "gap_low": gap - np.hypot(rate[highest] - low[highest], high[lowest] - rate[lowest]),
        "gap_high": gap + np.hypot(high[highest] - rate[highest], rate[lowest] - low[lowest]),
        "excess_gap": excess_rate[highest] - excess_rate[lowest],
        "highest_group": combine_chunks(counts["group"].take(highest)),
        "highest_rate": rate[highest],
        "lowest_group": combine_chunks(counts["group"].take(lowest)),
        "lowest_rate": rate[lowest],
    }
    columns = {name: only_where(highest != lowest, pa.array(values)) for name, values in compared.items()}
    return pa.table({"worker": workers.dictionary, "votes": np.bincount(worker, votes).astype(np.int64), **columns})


def _sum_shard(shard: tuple[int, Sides]) -> pa.Table:
    _, sides = shard
    return summed_by(sides["counts"], ["worker", "group"], VOTE_COUNTS)
