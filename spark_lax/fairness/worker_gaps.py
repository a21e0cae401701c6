"""Who drives a gap: each worker's positive rate by group, and the crowd's make-up."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import last_of_runs, numbers, only_where, sort_order, summed_by, whole
from spark_lax.core.intervals import wilson
from spark_lax.engines.base import Engine, Parts, Table
from spark_lax.engines.grouping import grouped
from spark_lax.engines.tables import Computed, presented
from spark_lax.errors import InputError
from spark_lax.fairness.diagnostics import Crowd, diagnose
from spark_lax.votes.columns import Column
from spark_lax.votes.names import own_name

# By worker and group: all votes, the positive ones, those on a task with a positive label, those that can be
# checked, and those that are right.
COUNTS = ("votes", "positives", "labelled", "checked", "right")
_COMPARED = ("gap", "gap_low", "gap_high", "excess_gap", "highest_group", "highest_rate", "lowest_group", "lowest_rate")


def by_worker(counts: Parts[pa.Table], shards: int) -> Parts[pa.Table]:
    """A row for each worker and group, and a worker's rows in one part."""
    return grouped("worker", shards, counts=counts).map(
        lambda each: summed_by(each[1]["counts"], ["worker", "group"], COUNTS)
    )


def gaps_table(engine: Engine, counts: Parts[pa.Table], worker: Column, group: Column) -> Table:
    """`excess_gap` is the part of a worker's gap that the labels of the same tasks do not have."""
    compared = [Column(name, pa.string() if name.endswith("group") else pa.float64()) for name in _COMPARED]
    rows = Computed(engine, [Column("worker"), Column("votes", pa.int64()), *compared], lambda _: counts.map(_gaps))
    shown: dict[str, Column | str] = {name: own_name(name, [worker.name]) for name in rows.names}
    shown |= {name: group.named(str(shown[name])) for name in ("highest_group", "lowest_group")}
    return presented(rows, shown | {"worker": worker})


def crowd_diagnostics(
    counts: Parts[pa.Table], sizes: pa.Table | None, pair: Sequence[str], margin: float
) -> dict[str, Any]:
    """For the two groups in `pair`. `sizes` has their number of `tasks` for each `size` of a task's crowd."""
    mix, gaps = counts.map(partial(_make_up, list(pair))).total(_add_make_ups) or (None, None)
    crowds = {}
    for name in pair:
        if (
            mix is None
            or sizes is None
            or not len(rows := mix.filter(pc.equal(mix["group"], name)).sort_by("accuracy"))
        ):
            raise InputError(f"No vote is for a task of the group '{name}'. Give the votes that the labels came from.")
        accuracy, votes, variance = (numbers(rows[each]) for each in ("accuracy", "votes", "variance"))
        tasks = {row["size"]: row["tasks"] for row in sizes.sort_by("size").to_pylist() if row["group"] == name}
        crowds[name] = Crowd(accuracy, votes / votes.sum(), tasks, float(variance.sum() / votes.sum()))
    assert gaps is not None
    return diagnose(crowds, float(gaps[0] / gaps[1]) if gaps[1] else None, margin)


def _gaps(counts: pa.Table) -> pa.Table:
    workers = whole(counts["worker"]).dictionary_encode()
    worker, votes, positives = numbers(workers.indices), numbers(counts["votes"]), numbers(counts["positives"])
    rate, (low, high) = positives / votes, wilson(positives, votes)
    excess = rate - numbers(counts["labelled"]) / votes
    order = sort_order(worker=worker, rate=rate, group=counts["group"])
    top, bottom = order[last_of_runs(worker[order])], order[np.diff(worker[order], prepend=-1) != 0]
    gap = rate[top] - rate[bottom]
    compared = [
        gap,
        gap - np.hypot(rate[top] - low[top], high[bottom] - rate[bottom]),
        gap + np.hypot(high[top] - rate[top], rate[bottom] - low[bottom]),
        excess[top] - excess[bottom],
        *(each for side in (top, bottom) for each in (whole(counts["group"].take(side)), rate[side])),
    ]
    columns = {name: only_where(top != bottom, pa.array(each)) for name, each in zip(_COMPARED, compared, strict=True)}
    return pa.table({"worker": workers.dictionary, "votes": np.bincount(worker, votes).astype(np.int64), **columns})


def _make_up(pair: list[str], counts: pa.Table) -> tuple[pa.Table, np.ndarray]:
    """Votes by group and by 1,000 accuracies; and, of workers in both groups, Σ gap·votes and Σ votes."""
    counts = counts.filter(pc.is_in(counts["group"], pa.array(pair)))
    votes, positives, right, checked = (numbers(counts[name]) for name in ("votes", "positives", "right", "checked"))
    rate, accuracy = positives / votes, np.clip(np.floor((right + 1) * 1000 / (checked + 2) + 0.5) / 1000, 0.001, 0.999)
    mix = pa.table(
        {"group": counts["group"], "accuracy": accuracy, "votes": votes, "variance": rate * (1 - rate) * votes}
    )
    both = _gaps(counts).select(["gap", "votes"]).drop_null()
    gaps = np.array([numbers(both["gap"]) @ numbers(both["votes"]), numbers(both["votes"]).sum()])
    return _add_make_ups([(mix, gaps)])


def _add_make_ups(parts: list[tuple[pa.Table, np.ndarray]]) -> tuple[pa.Table, np.ndarray]:
    mix = summed_by(pa.concat_tables(mix for mix, _ in parts), ["group", "accuracy"], ["votes", "variance"])
    return mix, np.sum([gaps for _, gaps in parts], axis=0)
