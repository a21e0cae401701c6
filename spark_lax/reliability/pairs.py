"""Cohen's kappa of each two workers, on the tasks that both voted on."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core import agreement
from spark_lax.core.agreement import Weights
from spark_lax.core.arrays import NONE, index_in, summed_by, to_numpy
from spark_lax.core.value_shard import ValueShard, pairs_within
from spark_lax.engines.base import Parts
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.methods.agreeing.distances import measure_pairs
from spark_lax.methods.agreeing.margins import Margins
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.coding import encode
from spark_lax.votes.columns import Column

# A cell counts the tasks on which two workers gave two answers.
_CELL = ["worker", "other", "answer", "other_answer"]
_PAIRS_AT_ONCE = 2_000_000


def pair_columns(margins: Margins) -> list[Column]:
    measures = ["raw_agreement", "kappa", "kappa_low", "kappa_high"]
    if margins.weights:
        measures += ["weighted_kappa", "weighted_kappa_low", "weighted_kappa_high"]
    ids = [Column("worker"), Column("other"), Column("tasks", pa.int64())]
    return [*ids, *(Column(name, pa.float64()) for name in measures)]


def pair_rows(shards: VoteShards, margins: Margins, members: pa.Array) -> Parts[pa.Table]:
    """Among the workers in `members`, which is sorted."""
    cells = shards.map_shards(lambda shard, _: shard, None).flat_map(partial(_cells, members, margins))
    by_worker = cogroup("worker", shards_for(shards.summary.votes), cells=cells)
    if margins.distance:
        return by_worker.map(partial(_similarities, members))
    return by_worker.map(partial(_kappas, members, margins.weights))


def measure_columns(measures: dict[str, np.ndarray]) -> dict[str, pa.Array]:
    """Rounded, so that the order of a sum does not show, and null where undefined."""
    return {name: pa.array(values.round(12), from_pandas=True) for name, values in measures.items()}


def _cells(members: pa.Array, margins: Margins, shard: object) -> Iterator[pa.Table]:
    assert isinstance(shard, ValueShard)
    shard = shard.with_whole_votes()
    member = index_in(shard.workers, members)[shard.worker]
    votes = np.flatnonzero(member != NONE)
    votes = votes[np.lexsort((member[votes], shard.task[votes]))]
    member = member[votes]
    answer = shard.label[votes]
    if not margins.distance:
        answer = (margins.places(shard) if margins.answers is None else margins.steps(shard))[answer]
    for one, other in pairs_within(shard.task[votes], _PAIRS_AT_ONCE):
        pairs = {"worker": member[one], "other": member[other], "tasks": np.ones(len(one))}
        if margins.distance:
            distance = measure_pairs(margins.distance, shard, answer[one], answer[other])
            cells = summed_by(pa.table({**pairs, "distance": distance}), ["worker", "other"], ["tasks", "distance"])
        else:
            cells = summed_by(
                pa.table({**pairs, "answer": answer[one], "other_answer": answer[other]}), _CELL, ["tasks"]
            )
        yield cells.drop_columns("worker").append_column("worker", members.take(cells["worker"]))


def _similarities(members: pa.Array, group: tuple[int, Sides]) -> pa.Table:
    """Kappa needs classes, so it is null."""
    pairs = summed_by(group[1]["cells"], ["worker", "other"], ["tasks", "distance"])
    pairs = pairs.sort_by([("worker", "ascending"), ("other", "ascending")])
    tasks = to_numpy(pairs["tasks"])
    measures = {"raw_agreement": 1 - to_numpy(pairs["distance"]) / tasks}
    measures |= dict.fromkeys(("kappa", "kappa_low", "kappa_high"), np.full(len(tasks), np.nan))
    ids = {"worker": pairs["worker"], "other": members.take(pairs["other"])}
    return pa.table({**ids, "tasks": np.rint(tasks).astype(np.int64), **measure_columns(measures)})


def _kappas(members: pa.Array, weights: Weights | None, group: tuple[int, Sides]) -> pa.Table:
    cells = summed_by(group[1]["cells"], _CELL, ["tasks"]).sort_by([(name, "ascending") for name in _CELL])
    workers, worker = encode(cells["worker"])
    pairs, pair = np.unique(worker.astype(np.int64) * len(members) + to_numpy(cells["other"]), return_inverse=True)
    answer = to_numpy(cells["answer"])
    other_answer = to_numpy(cells["other_answer"])
    tasks = to_numpy(cells["tasks"])
    shared_tasks = np.bincount(pair, tasks)
    chance = _Chance(pair, answer, other_answer, tasks / shared_tasks[pair])

    unlike = (answer != other_answer).astype(float)
    measures = {"raw_agreement": 1 - np.bincount(pair, tasks * unlike) / shared_tasks}
    measures |= agreement.cohen(pair, tasks, unlike, chance.distances(None)).columns("kappa")
    if weights:
        distance = np.abs(answer - other_answer) ** (2 if weights == "quadratic" else 1)
        measures |= agreement.cohen(pair, tasks, distance, chance.distances(weights)).columns("weighted_kappa")
    ids = {"worker": workers.take(pairs // len(members)), "other": members.take(pairs % len(members))}
    return pa.table({**ids, "tasks": np.rint(shared_tasks).astype(np.int64), **measure_columns(measures)})


class _Chance:
    """How far a cell's answers are from those that the other worker of its pair gives in general."""

    def __init__(self, pair: np.ndarray, answer: np.ndarray, other_answer: np.ndarray, share: np.ndarray) -> None:
        # Each cell is listed twice: with the worker's answer, and then with the other's.
        self.pair = np.tile(pair, 2)
        self.value = np.concatenate([answer, other_answer])
        self.worker_share = np.concatenate([share, np.zeros(len(share))])
        self.other_share = np.concatenate([np.zeros(len(share)), share])

    def distances(self, weights: Weights | None) -> np.ndarray:
        """For each cell, the sum of both answers' mean distances. Without weights, a distance is 0 or 1."""
        cells = len(self.pair) // 2
        return self._to(self.other_share, weights)[:cells] + self._to(self.worker_share, weights)[cells:]

    def _to(self, shares: np.ndarray, weights: Weights | None) -> np.ndarray:
        if weights:
            return agreement.distance_sums(self.pair, self.value, shares, weights)
        values, value = np.unique(self.value, return_inverse=True)
        same_answer = np.unique(self.pair * len(values) + value, return_inverse=True)[1]
        return 1 - np.bincount(same_answer, shares)[same_answer]
