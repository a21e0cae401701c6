"""Disagreement between answers that are nearly all different, such as spans or text, by their kind's own distance."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spark_lax.core.overlap import expand_ranges
from spark_lax.core.value_shard import ValueShard

# Given a shard and two arrays of positions in its answers, it gives the distance of each pair, from 0 to 1.
Distance = Callable[[Any, np.ndarray, np.ndarray], np.ndarray]

# On its own task, a vote is compared with at most this many others.
_MOST_ON_TASK = 30
# For chance, a vote is compared with all others if that takes at most this many pairs, and with two at least.
_CHANCE_PAIRS = 20_000


def observed_and_expected(distance: Distance, shard: ValueShard) -> tuple[np.ndarray, np.ndarray]:
    """For each answer that a task got: its mean distance to the other votes on that task, and to those on any task."""
    vote = shard.option_starts[:-1]
    task = shard.voted.task
    option, partner = _spread_partners(vote - shard.starts[task], shard.sizes[task], _MOST_ON_TASK)
    observed = _mean_distances(distance, shard, option, shard.starts[task[option]] + partner)

    paired = np.flatnonzero(shard.sizes[shard.task] > 1)
    sizes = np.where(shard.sizes[task] > 1, len(paired), 1)
    option, partner = _spread_partners(np.searchsorted(paired, vote), sizes, max(_CHANCE_PAIRS // len(vote), 2))
    return observed, _mean_distances(distance, shard, option, paired[partner])


def measure_pairs(distance: Distance, shard: ValueShard, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Measures each distinct pair of answers once."""
    answer_count = np.int64(len(shard.answers))
    pairs, pair = np.unique(np.minimum(one, other) * answer_count + np.maximum(one, other), return_inverse=True)
    return distance(shard, *np.divmod(pairs, answer_count))[pair]


def _spread_partners(position: np.ndarray, sizes: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """For members of rings of these sizes: up to `most` other positions each, evenly spaced around the ring."""
    counts = np.minimum(sizes - 1, most).astype(np.int64)
    member, step = expand_ranges(np.ones(len(counts), np.int64), counts)
    return member, (position[member] + step * sizes[member] // (counts[member] + 1)) % sizes[member]


def _mean_distances(distance: Distance, shard: ValueShard, option: np.ndarray, other_vote: np.ndarray) -> np.ndarray:
    distances = measure_pairs(distance, shard, shard.voted.label[option], shard.label[other_vote])
    option_count = len(shard.voted.label)
    return np.bincount(option, distances, option_count) / np.maximum(np.bincount(option, minlength=option_count), 1)
