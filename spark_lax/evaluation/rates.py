"""The true shares of the classes, or the true mean, on one question: overall, by group and between groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core.shard import Shard
from spark_lax.engines.base import Parts
from spark_lax.errors import InputError
from spark_lax.evaluation import pairing, ppi
from spark_lax.evaluation.ppi import Interval, Sums
from spark_lax.evaluation.predictions import fit_without_gold
from spark_lax.evaluation.rate_sums import RateSums, add_rate_sums, gold_rows, rate_sums
from spark_lax.kinds.base import Kind
from spark_lax.methods.base import Method
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.columns import Column
from spark_lax.wording import option

MOST_COMPARED = 100
# Pairing keeps a matrix over each two groups for each class.
_MOST_PAIRED_CELLS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class QuestionRates:
    """The tables have our names, with classes and groups as text."""

    method: str
    # None for numbers, which have one outcome.
    classes: Sequence[str] | None
    groups: pa.Array
    totals: RateSums
    # What numbers are measured from.
    origin: float
    # See `pairing.sum_products`. None unless the tasks are paired.
    products: np.ndarray | None

    @property
    def is_share(self) -> bool:
        return self.classes is not None

    @property
    def pooled_sums(self) -> Sums:
        return Sums(*np.sum(self.totals.sums, axis=2, keepdims=True))

    def overall(self) -> pa.Table:
        products = None if self.products is None else self.products.sum(axis=(1, 3), keepdims=True)
        return self._estimate_rows({}, self.pooled_sums, self._estimates(self.pooled_sums, products), np.zeros(1, int))

    def by_group(self) -> pa.Table:
        sums = self.totals.sums
        group = np.arange(len(self.groups))
        return self._estimate_rows({"group": group}, sums, self._estimates(sums, self.products), group)

    def differences(self) -> pa.Table:
        """Each group's estimate less that of each later one."""
        _require_few_groups(len(self.groups))
        sums = self.totals.sums
        one, other = np.triu_indices(len(self.groups), 1)
        if self.products is None:
            estimates = np.array(self._estimates(sums, None))
            result = ppi.unpaired_differences(Interval(*estimates[:, :, one]), Interval(*estimates[:, :, other]))
        else:
            paired = pairing.paired_differences(sums, self.products, is_share=self.is_share)
            result = Interval(*np.array(paired)[:, :, one, other])
        if self.is_share:
            value, low, high = np.clip(result, -1, 1)
            result = Interval(value, np.nan_to_num(low, nan=-1), np.nan_to_num(high, nan=1))
        return self._rows({"group": one, "other": other}, dict(zip(("difference", "low", "high"), result, strict=True)))

    def _estimates(self, sums: Sums, products: np.ndarray | None) -> Interval:
        effect = 1.0 if products is None else pairing.design_effect(sums, products, is_share=self.is_share)
        return ppi.shares(sums, effect) if self.is_share else Interval(*np.add(ppi.means(sums, effect), self.origin))

    def _estimate_rows(
        self, ids: dict[str, np.ndarray], sums: Sums, estimates: Interval, shown: np.ndarray
    ) -> pa.Table:
        columns = {
            "rate" if self.is_share else "mean": estimates.value,
            "low": estimates.low,
            "high": estimates.high,
            "tasks": sums.tasks.astype(np.int64),
            "gold_tasks": sums.gold.astype(np.int64),
        }
        return self._rows(ids, {name: values[:, shown] for name, values in columns.items()})

    def _rows(self, ids: dict[str, np.ndarray], columns: dict[str, np.ndarray]) -> pa.Table:
        """`ids` are positions of groups, and the columns are [outcome, entry]. An entry's classes stay together."""
        outcomes, entries = columns["low"].shape
        rows = {name: self.groups.take(np.repeat(group, outcomes)) for name, group in ids.items()}
        if self.classes is not None:
            rows["label"] = pa.array(list(self.classes) * entries, pa.string())
        return pa.table(rows | {name: pa.array(values.T.ravel(), from_pandas=True) for name, values in columns.items()})


def measure_rates(
    shards: VoteShards, kind: Kind[Any], candidates: Sequence[Method], label: Column, prompts: Parts[pa.Table] | None
) -> QuestionRates:
    """`prompts` gives each `task` its `prompt`, if the tasks are paired."""
    # The shuffle has listed the groups only where the answers are classes.
    names = shards.summary.groups if kind.answers.is_class else shards.summarise(_groups_in, _add_groups)
    groups = pa.array(sorted(names), pa.string())
    classes = shards.vocabulary.classes if kind.answers.is_class else None
    outcomes = 1 if classes is None else len(classes)
    if len(groups) > limits.MAX_GROUPS:
        raise InputError(f"{option('by')} has more than {limits.MAX_GROUPS:,} values, so it looks like an id.")
    if prompts is not None:
        _require_few_groups(len(groups))
        if outcomes * len(groups) ** 2 > _MOST_PAIRED_CELLS:
            raise InputError(f"{len(groups)} groups with {outcomes:,} classes are too many to pair. Merge some.")

    shards, solution, predictor = fit_without_gold(shards, kind, candidates, label)
    counts = solution.deciding_counts
    totals = shards.gather(partial(rate_sums, predictor, groups), counts, add_rate_sums)
    products = None
    if prompts is not None:
        rows = shards.map_shards(partial(gold_rows, predictor, groups), counts)
        products = pairing.sum_products(rows, prompts, shards=shards.count, outcomes=outcomes, groups=len(groups) + 1)
    return QuestionRates(
        method=solution.method.name,
        classes=classes,
        groups=groups,
        totals=totals,
        origin=predictor.origin,
        products=products,
    )


def _groups_in(shard: Shard) -> set[str]:
    return set() if shard.groups is None else _add_groups([set(shard.groups.unique().drop_null().to_pylist())])


def _add_groups(parts: list[set[str]]) -> set[str]:
    """Past the limit, it keeps only enough to show that."""
    return set(sorted(set().union(*parts))[: limits.MAX_GROUPS + 1])


def _require_few_groups(groups: int) -> None:
    if groups > MOST_COMPARED:
        raise InputError(f"There are {groups:,} groups, and differences take {MOST_COMPARED}. Merge some.")
