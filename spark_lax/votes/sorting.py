"""The order of a shard's tasks and votes, which does not depend on the order of the rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import sort_order
from spark_lax.core.large_arrays import sort_integers
from spark_lax.errors import InputError


class Recoded(NamedTuple):
    """Each vote's code, the position in the shard that each code gets, and the number of positions."""

    codes: np.ndarray
    positions: np.ndarray
    size: int

    @property
    def bits(self) -> int:
        return max(self.size - 1, 0).bit_length()


class SortedVotes(NamedTuple):
    starts: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    # If equal votes were merged, the number of rows that each stands for.
    rows: np.ndarray | None


def sort_votes(task: Recoded, label: Recoded, worker: Recoded, merge_equal: bool) -> SortedVotes:
    """By task, label and worker. One integer for each vote sorts several times faster than three columns do."""
    task_shift = label.bits + worker.bits
    if task.bits + task_shift > 63:
        raise InputError("One shard has too many different tasks, workers and answers. Ask for more shards.")
    packed = (task.positions << task_shift).take(task.codes)
    packed |= (label.positions << worker.bits).take(label.codes)
    keeps_worker_codes = worker.size == len(worker.positions)
    packed |= worker.codes if keeps_worker_codes else worker.positions.take(worker.codes)
    packed = sort_integers(packed)
    rows = None
    if merge_equal:
        packed, rows = np.unique(packed, return_counts=True)
    return SortedVotes(
        starts=np.concatenate([[0], np.cumsum(np.bincount(packed >> task_shift))]).astype(np.int32),
        worker=(packed & (2**worker.bits - 1)).astype(np.int32),
        label=(packed >> worker.bits & (2**label.bits - 1)).astype(np.int32),
        rows=rows,
    )


def scan_order(
    tasks: pa.Array, keys: np.ndarray, has_votes: np.ndarray, task: np.ndarray, times: np.ndarray | None
) -> np.ndarray:
    """The tasks that have votes, by first vote and then by hash."""
    voted = np.flatnonzero(has_votes)
    if times is None:
        order = voted[np.argsort(keys[voted])]
        if np.diff(keys[order]).all():
            return order
    first = np.full(len(tasks), np.iinfo(np.int64).max)
    if times is not None:
        np.minimum.at(first, task, times)
    return voted[sort_order(time=first[voted], key=keys[voted], task=tasks.take(voted))]
