"""Agreement statistics of one question, as tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core import agreement
from spark_lax.core.agreement import EXPECTED, FEATURES, NAMES, ONE, PAIRED, VALUES
from spark_lax.core.arrays import NONE, numbers, positions, summed_by, whole
from spark_lax.core.counts import CELLS, VOTES, Counts, SummedCounts
from spark_lax.core.value_shard import ValueShard, pairs_within
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.distributed_counts import count_parts
from spark_lax.engines.grouping import Sides, first_rows, grouped, shards_for
from spark_lax.engines.tables import Computed, of_rows
from spark_lax.methods.agreeing import SET_LEVELS, Margins, agreement_counts, margins_of
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.columns import Column
from spark_lax.votes.packing import encode
from spark_lax.votes.text import float_text

_MEASURES = [Column("votes", pa.int64()), *(Column(name, pa.float64()) for name in NAMES)]
_KAPPAS = ("kappa", "kappa_low", "kappa_high")
_CELL = ["worker", "other", "one", "two"]
_PAIRS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Agreed:
    """The tables have our names, with ids and classes as text."""

    shards: VoteShards
    margins: Margins
    counts: SummedCounts
    # Those of the rows of the total `classes`.
    class_names: list[str]

    @staticmethod
    def of(shards: VoteShards, level: str, levels: list[str] | None) -> "Agreed":
        """`levels` names the numbers of an ordinal scale, by value if there is no order."""
        margins, counts = shards.solve(partial(_summed, level), None)
        found = [] if margins.answers is None else margins.answers.to_pylist()
        if level == "ordinal":
            found = [levels[int(each)] if levels else str(float_text(each)) for each in found]
        return Agreed(shards, margins, counts, list(shards.vocabulary.classes) if level in SET_LEVELS else found)

    def summary(self) -> dict[str, Any]:
        sums, margins = self.counts.totals["overall"], self.margins
        values = agreement.coefficients(sums, margins.categories)
        found = {name: None if np.isnan(each[0]) else round(float(each[0]), 12) for name, each in values.items()}
        notes, commonest = [], 0 if margins.frequency is None else margins.frequency.max()
        if (found["raw_agreement"] or 0) >= 0.8 and commonest >= 0.8 and (found["alpha"] or 0) < 0.667:
            notes.append(
                f"Raw agreement is high ({found['raw_agreement']:.0%}), but one class dominates ({commonest:.0%} of "
                f"the "
                "votes), so chance alone explains most of it. Report Gwet's AC1 beside alpha."
            )
        paired = round(sums[0, ONE, PAIRED])
        cause = "all answers are the same" if paired else "no task has two votes"
        return {
            "level": margins.level,
            **found,
            "engine": self.shards.engine.name,
            **self.shards.summary.row_counts,
            "paired_tasks": paired,
            "paired_votes": round(sums[0, ONE, VALUES]),
            "workers": self.counts.size,
            "notes": notes,
            "warnings": [f"Alpha is undefined, as {cause}."] * (found["alpha"] is None),
        }

    def classes(self) -> Table:
        """Each against all others together. `votes` are those that can be paired."""
        sums = self.counts.totals["classes"]
        names = {"label": pa.array(self.class_names, pa.string())}
        rows = _rows(names, sums[:, ONE, EXPECTED], agreement.coefficients(agreement.against_the_rest(sums), 2))
        return of_rows(self.shards.engine, [Column("label"), *_MEASURES], rows)

    def workers(self) -> Table:
        rows = count_parts(self.shards.engine, self.counts).map(partial(_worker_rows, self.margins.categories))
        return Computed(self.shards.engine, [Column("worker"), *_MEASURES], lambda _: rows, self.counts.size)

    def pairs(self, most_workers: int) -> Table:
        """Among the busiest workers."""
        level, measures = self.margins.level, ["raw_agreement", *_KAPPAS]
        measures += [f"weighted_{name}" for name in _KAPPAS] * (level in ("ordinal", "interval"))

        def load(_: object) -> Parts[pa.Table]:
            by_votes = [("votes", "descending"), ("worker", "ascending")]
            busiest = first_rows(self.workers().parts(["worker", "votes"]), by_votes, most_workers)
            assert busiest
            members = whole(busiest.sort_by("worker")["worker"])
            cells = self.shards.map_shards(lambda shard, _: shard, None).flat_map(
                partial(_cells, members, self.margins)
            )
            sides = grouped("worker", shards_for(self.shards.summary.votes), cells=cells)
            return sides.map(partial(_kappas, members, level))

        columns = [Column("worker"), Column("other"), Column("tasks", pa.int64())]
        return Computed(self.shards.engine, [*columns, *(Column(name, pa.float64()) for name in measures)], load)


def _summed(level: str, passes: Any) -> tuple[Margins, SummedCounts]:
    margins = margins_of(passes, level)
    return margins, passes.total(partial(agreement_counts, margins))


def _rows(names: dict[str, pa.Array], votes: np.ndarray, values: dict[str, np.ndarray]) -> pa.Table:
    measures = {name: pa.array(each.round(12), from_pandas=True) for name, each in values.items()}
    return pa.table({**names, "votes": np.rint(votes).astype(np.int64), **measures})


def _worker_rows(categories: int | None, counts: Counts) -> pa.Table:
    sums = counts.rows[:, CELLS:].reshape(-1, FEATURES, FEATURES)
    return _rows({"worker": counts.workers}, counts.rows[:, VOTES], agreement.coefficients(sums, categories, pull=1))


def _cells(members: pa.Array, margins: Margins, shard: Any) -> Iterator[pa.Table]:
    """The tasks on which two members gave two answers. An answer is its position among all, or its scaled value."""
    assert isinstance(shard, ValueShard)
    member = positions(shard.workers, members)[shard.worker]
    codes = margins.places(shard) if margins.answers is None else positions(shard.answers, margins.answers) * 1.0
    theirs = np.flatnonzero(member != NONE)
    theirs = theirs[np.lexsort((member[theirs], shard.task[theirs]))]
    member, answer = member[theirs], codes[shard.label[theirs]]
    for one, other in pairs_within(shard.task[theirs], _PAIRS_AT_ONCE):
        rows = pa.table([member[one], member[other], answer[one], answer[other], np.ones(len(one))], [*_CELL, "tasks"])
        cells = summed_by(rows, _CELL, ["tasks"])
        yield cells.drop_columns("worker").append_column("worker", members.take(cells["worker"]))


def _kappas(members: pa.Array, level: str, group: tuple[int, Sides]) -> pa.Table:
    cells = summed_by(group[1]["cells"], _CELL, ["tasks"]).sort_by([(name, "ascending") for name in _CELL])
    (workers, worker), (other, one, two, tasks) = (
        encode(cells["worker"]),
        (numbers(cells[name]) for name in (*_CELL[1:], "tasks")),
    )
    pairs, pair = np.unique(worker.astype(np.int64) * len(members) + other, return_inverse=True)
    size, unlike = np.bincount(pair, tasks), (one != two) * 1.0

    def mean(values: np.ndarray) -> np.ndarray:
        return (np.bincount(pair, tasks * values) / size)[pair]

    answers, code = np.unique(np.concatenate([one, two]), return_inverse=True)
    own, theirs = np.split(np.unique(np.tile(pair, 2) * len(answers) + code, return_inverse=True)[1], 2)
    shares = [np.bincount(each, tasks / size[pair], 2 * len(pair)) for each in (own, theirs)]
    plain = agreement.cohen(pair, tasks, unlike, 2 - shares[1][own] - shares[0][theirs])
    values = {"raw_agreement": 1 - np.bincount(pair, tasks * unlike) / size, **dict(zip(_KAPPAS, plain, strict=True))}
    if level in ("ordinal", "interval"):
        by_chance = sum((a - mean(b)) ** 2 + mean((b - mean(b)) ** 2) for a, b in ((one, two), (two, one)))
        weighted = agreement.cohen(pair, tasks, (one - two) ** 2, np.asarray(by_chance))
        values |= {f"weighted_{name}": each for name, each in zip(_KAPPAS, weighted, strict=True)}
    names = {"worker": workers.take(pairs // len(members)), "other": members.take(pairs % len(members))}
    rows = _rows(names, size, values)
    return rows.rename_columns(["tasks" if name == "votes" else name for name in rows.column_names])
