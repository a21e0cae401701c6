"""One pass over the shards, for the sums that rates and the checks of their gold need."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, index_in
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.shard import Shard
from spark_lax.evaluation.ppi import Sums
from spark_lax.evaluation.predictions import Predictor


class Miss(NamedTuple):
    """A gold task with its gold less its prediction."""

    size: float
    task: str


class RateSums(NamedTuple):
    # Each is [outcome, group]. The last group is that of the tasks that have none.
    sums: Sums
    # [all tasks, gold tasks][count, sum, sum of squares][group], of each task's doubt.
    doubt: np.ndarray
    # For numbers: the gold that is furthest below its prediction, and the one furthest above.
    misses: list[Miss]


def rate_sums(predictor: Predictor, groups: pa.Array, shard: Any, counts: WorkerCounts) -> RateSums:
    by_group = partial(np.bincount, _group_of(shard, groups), minlength=len(groups) + 1)
    is_gold = shard.gold != NONE
    predictions = predictor.predict(shard, counts)
    by_outcome = []
    misses = []
    for outcome in predictions.outcomes:
        by_outcome.append([by_group(term) for term in Sums.terms(outcome.predicted, is_gold, outcome.gold)])
        if not predictor.is_share:
            sizes = (outcome.gold - outcome.predicted)[is_gold].tolist()
            misses = _extremes(list(map(Miss, sizes, shard.tasks.filter(pa.array(is_gold)).to_pylist())))
    doubt = [[by_group(predictions.doubt**power * counted) for power in range(3)] for counted in (1, is_gold)]
    return RateSums(Sums(*np.array(by_outcome).transpose(1, 0, 2)), np.array(doubt), misses)


def add_rate_sums(parts: list[RateSums]) -> RateSums:
    return RateSums(
        sums=Sums(*np.sum([part.sums for part in parts], axis=0)),
        doubt=np.sum([part.doubt for part in parts], axis=0),
        misses=_extremes([miss for part in parts for miss in part.misses]),
    )


def gold_rows(predictor: Predictor, groups: pa.Array, shard: Any, counts: WorkerCounts) -> pa.Table:
    """A row for each gold task and outcome."""
    tasks = np.flatnonzero(shard.gold != NONE)
    ids = {"task": shard.tasks.take(tasks), "group": _group_of(shard, groups)[tasks]}
    tables = []
    for position, outcome in enumerate(predictor.predict(shard, counts).outcomes):
        values = {"gold": outcome.gold[tasks], "predicted": outcome.predicted[tasks]}
        tables.append(pa.table({**ids, "outcome": np.full(len(tasks), position), **values}))
    return pa.concat_tables(tables)


def _group_of(shard: Shard, groups: pa.Array) -> np.ndarray:
    if shard.groups is None:
        return np.full(len(shard.tasks), len(groups))
    group = index_in(shard.groups, groups)
    return np.where(group == NONE, len(groups), group)


def _extremes(misses: list[Miss]) -> list[Miss]:
    return [min(misses), max(misses)] if misses else []
