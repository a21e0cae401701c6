"""Soft labels whose mean in each group is that of its fair labels, so that they meet ε too.

A task's *doubt* is the probability that its fair label is on the wrong side. Doubt lowers a group's mean on its
positive tasks and raises it on the others. The side that has more of it is shrunk until the two cancel.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, combine_chunks, maps_of, mask
from spark_lax.fairness.scores import SCORE_STEPS, Scores
from spark_lax.votes.text import from_text


def doubt_steps(positive_steps: np.ndarray, is_positive: np.ndarray, is_flipped: np.ndarray) -> np.ndarray:
    """The doubt of a flipped task is at most a half, so that its soft label leans toward its fair one."""
    doubt = np.where(is_positive, SCORE_STEPS - positive_steps, positive_steps).astype(np.int64)
    return np.where(is_flipped, np.minimum(doubt, SCORE_STEPS // 2), doubt)


def shares_of_doubt_kept(doubt_by_side: np.ndarray) -> list[float]:
    """From a group's doubt on its negative tasks and on its positive ones, to the share that each side keeps."""
    return [float(min(doubt_by_side) / doubt) if doubt else 1.0 for doubt in doubt_by_side]


def soft_chances(scores: Scores, is_positive: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Each task's fair P(positive). `kept` has the `shares_of_doubt_kept` of each task's group."""
    doubt = doubt_steps(scores.positive_steps, is_positive, is_positive != scores.was_positive) / SCORE_STEPS
    return np.where(is_positive, 1 - kept[:, 1] * doubt, kept[:, 0] * doubt)


def soft_maps(scores: Scores, fair_positive: np.ndarray, negatives: pa.Array) -> pa.Array:
    """Maps from class to probability, in which the positive class has `fair_positive`.

    The other classes share the rest in their old proportions. If they had nothing, it goes to the task's class in
    `negatives`.
    """
    tasks = len(fair_positive)
    entries = scores.entries
    is_other = ~entries.is_positive
    other_rows = entries.row[is_other]
    other_classes = pc.filter(entries.classes, is_other)
    other_total = np.bincount(other_rows, entries.probability[is_other], tasks)
    scale = (1 - fair_positive) / np.where(other_total > 0, other_total, 1)
    rescaled = entries.probability[is_other] * scale[other_rows]

    fallback_rows = np.flatnonzero((other_total == 0) & (fair_positive < 1) & mask(negatives.is_valid()))
    fallback_classes = from_text(combine_chunks(negatives.take(fallback_rows)), other_classes.type)
    is_kept = ~np.isin(other_rows, fallback_rows)
    positive_class = from_text(pa.array([scores.columns.positive]), other_classes.type)

    rows = np.concatenate([np.arange(tasks), other_rows[is_kept], fallback_rows])
    classes = pa.concat_arrays(
        [positive_class.take(np.zeros(tasks, int)), pc.filter(other_classes, is_kept), fallback_classes]
    )
    probabilities = np.concatenate([fair_positive, rescaled[is_kept], 1 - fair_positive[fallback_rows]])
    is_scored = scores.rank != NONE
    order = np.argsort(rows, kind="stable")
    order = order[is_scored[rows[order]]]
    return maps_of(rows[order], classes.take(order), probabilities[order], is_scored)
