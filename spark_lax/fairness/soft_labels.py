"""Soft labels whose mean in each group is that of its fair labels, so that they meet ε too.

A task's doubt is the probability that its fair label is on the wrong side. Doubt lowers a group's mean on its positive
tasks and raises it on the others; the side that has more of it is shrunk until the two cancel.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, maps_of, mask, whole
from spark_lax.fairness.blocks import Block
from spark_lax.fairness.histogram import SCORE_STEPS
from spark_lax.fairness.scores import Scores
from spark_lax.votes.text import from_text


def above_cut(rank: np.ndarray, hashed: np.ndarray, cut: np.ndarray) -> np.ndarray:
    return rank + (hashed >= cut[1]) > cut[0]


def doubts(cuts: Mapping[str, list[int]], block: Block) -> dict[str, np.ndarray]:
    """For each group, the doubt on its negative tasks and on its positive ones, in steps."""
    sums = {}
    for name, (rank, hashed, chance) in block.groups.items():
        if name is not None:
            was_positive = rank % 2 == 1
            is_positive = above_cut(rank, hashed, np.array(cuts[name])) if cuts else was_positive
            doubt = _doubt(chance, is_positive, is_positive != was_positive)
            sums[name] = np.array([doubt[~is_positive].sum(), doubt[is_positive].sum()])
    return sums


def add_doubts(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.sum([part[name] for part in parts if name in part], axis=0) for name in set().union(*parts)}


def softness_of(sums: Mapping[str, np.ndarray]) -> dict[str, list[float]]:
    """For each group, the share of the doubt that its negative tasks keep, and its positive ones."""
    return {name: [float(min(each) / side) if side else 1.0 for side in each] for name, each in sorted(sums.items())}


def soft_chances(scores: Scores, is_positive: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """`kept` is each task's pair from `softness_of`."""
    doubt = _doubt(scores.chance, is_positive, is_positive != scores.was_positive) / SCORE_STEPS
    return np.where(is_positive, 1 - kept[:, 1] * doubt, kept[:, 0] * doubt)


def soft_maps(scores: Scores, chances: np.ndarray, negatives: pa.Array) -> pa.Array:
    """The other classes share the rest as they did, or else leave it to the task's class in `negatives`."""
    row, names, chance, is_positive = scores.entries
    row, names, chance = row[~is_positive], pc.filter(names, ~is_positive), chance[~is_positive]
    others = np.bincount(row, chance, len(chances))
    lacking = np.flatnonzero((others == 0) & (chances < 1) & mask(negatives.is_valid()))
    listed = ~np.isin(row, lacking)
    rows = np.concatenate([np.arange(len(chances)), row[listed], lacking])
    added = from_text(
        pa.concat_arrays([pa.array([scores.columns.positive]), whole(negatives.take(lacking))]), names.type
    )
    keys = pa.concat_arrays([added.take(np.zeros(len(chances), int)), pc.filter(names, listed), added[1:]])
    shares = chance * ((1 - chances) / np.where(others > 0, others, 1))[row]
    values, order = np.concatenate([chances, shares[listed], 1 - chances[lacking]]), np.argsort(rows, kind="stable")
    order = order[scores.rank[rows[order]] != NONE]
    return maps_of(rows[order], keys.take(order), values[order], scores.rank != NONE)


def _doubt(chance: np.ndarray, is_positive: np.ndarray, is_flipped: np.ndarray) -> np.ndarray:
    doubt = np.where(is_positive, SCORE_STEPS - chance, chance).astype(np.int64)
    return np.where(is_flipped, np.minimum(doubt, SCORE_STEPS // 2), doubt)
