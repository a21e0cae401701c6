"""Each class's true share, from a fit that never saw the gold and from the gold."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, numbers, summed_by, taken
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.passes import GoldHidden
from spark_lax.core.probabilities import probabilities
from spark_lax.core.shard import Shard
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.tables import of_rows, presented
from spark_lax.errors import InputError
from spark_lax.evaluation import ppi
from spark_lax.methods.selection.selection import FitOptions, Solution, solve
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.names import own_name
from spark_lax.votes.packing import encode

RANDOM_GOLD = "The intervals hold only if the gold tasks are a random sample of all tasks, or of each group."
_MOST_COMPARED = 100


@dataclass(frozen=True)
class Rates:
    engine: Engine
    columns: VoteColumns
    # `ppi.SUMS` by group and label.
    sums: pa.Table

    @staticmethod
    def of(shards: VoteShards, columns: VoteColumns, request: FitOptions) -> "Rates":
        solution = shards.solve(lambda passes: solve(request, GoldHidden(passes, None)), None)
        sums = shards.gather(partial(_sums, solution), solution.method.counts_for_deciding(solution.fit), _add)
        return Rates(shards.engine, columns, sums)

    def overall(self) -> Table:
        return self._shown(_estimated(summed_by(self.sums, ["label"], ppi.SUMS), ["label"]))

    def by_group(self) -> Table:
        return self._shown(self._groups())

    def differences(self) -> Table:
        """Each group's rate less that of each later one. Their intervals are joined by Newcombe's method."""
        rows = self._groups()
        classes, groups = (len(rows[name].unique()) for name in ("label", "group"))
        if groups > _MOST_COMPARED:
            raise InputError(f"There are {groups:,} groups, and differences take {_MOST_COMPARED}. Merge some.")
        one, other = ((each[:, None] * classes + np.arange(classes)).ravel() for each in np.triu_indices(groups, 1))
        rate, low, high = (numbers(rows[name]) for name in ("rate", "low", "high"))
        difference = rate[one] - rate[other]
        ids = {"group": rows["group"].take(one), "other": rows["group"].take(other), "label": rows["label"].take(one)}
        bounds = {
            "difference": pa.array(difference, from_pandas=True),
            "low": np.nan_to_num(difference - np.hypot((rate - low)[one], (high - rate)[other]), nan=-1),
            "high": np.nan_to_num(difference + np.hypot((high - rate)[one], (rate - low)[other]), nan=1),
        }
        return self._shown(pa.table(ids | bounds))

    def _groups(self) -> pa.Table:
        return _estimated(self.sums.filter(self.sums["group"].is_valid()), ["group", "label"])

    def _shown(self, rows: pa.Table) -> Table:
        label, group = self.columns.label, self.columns.group or Column("group")
        shown: dict[str, Column | str] = {name: own_name(name, [label.name, group.name]) for name in rows.column_names}
        typed = {"label": label, "group": group, "other": group.named(str(shown.get("other")))}
        table = of_rows(self.engine, [Column(field.name, field.type) for field in rows.schema], rows)
        return presented(table, {name: typed.get(name, theirs) for name, theirs in shown.items()}, is_sorted=False)


def _estimated(sums: pa.Table, keys: list[str]) -> pa.Table:
    sums = sums.sort_by([(name, "ascending") for name in keys])
    rate, low, high = ppi.estimates({name: numbers(sums[name]) for name in ppi.SUMS})
    sizes = {"tasks": sums["tasks"].cast(pa.int64()), "gold_tasks": sums["gold"].cast(pa.int64())}
    bounds = {"rate": pa.array(rate, from_pandas=True), "low": low, "high": high}
    return pa.table({name: sums[name] for name in keys} | bounds | sizes)


def _sums(solution: Solution, shard: Shard, known: WorkerCounts) -> pa.Table:
    decision, classes = solution.method.decide(shard.hiding(None), known), shard.vocabulary.classes
    of_option, of_other = probabilities(decision, len(classes), solution.calibration)
    groups, group = encode(pa.nulls(len(shard.tasks), pa.string()) if shard.groups is None else shard.groups)
    names, tables = taken(groups, np.arange(NONE, len(groups))), []
    for label, name in enumerate(classes):
        predicted, own = of_other.copy(), decision.options.label == label
        predicted[decision.options.task[own]] = of_option[own]
        terms = ppi.terms(predicted, shard.gold != NONE, shard.gold == label)
        sums = {each: np.bincount(group + 1, term, len(names)) for each, term in zip(ppi.SUMS, terms, strict=True)}
        tables.append(pa.table({"group": names, "label": [name] * len(names), **sums}).filter(sums["tasks"] > 0))
    return pa.concat_tables(tables)


def _add(parts: list[pa.Table]) -> pa.Table:
    return summed_by(pa.concat_tables(parts), ["group", "label"], ppi.SUMS)
