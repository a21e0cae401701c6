"""Rates of systems that answered the same prompts.

A hard prompt is hard for both systems, so much of the gold's error cancels in their difference. The errors are summed
within each prompt before they are squared, which needs no more than that the gold is a random sample: it may be on
both systems' answers to a prompt, or on only one, and a system may have several answers to it.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lax.core.arrays import NONE, combine_chunks, index_in, take_or_null, to_numpy
from spark_lax.core.intervals import t_95
from spark_lax.engines.base import Parts
from spark_lax.engines.grouping import Sides, cogroup
from spark_lax.errors import InputError
from spark_lax.evaluation.ppi import FEWEST_FOR_SLOPE, Interval, Scatter, Sums, slope_of
from spark_lax.votes.coding import encode

# What is summed for each prompt and group: its gold tasks, their gold and their predictions.
_TERMS = 3


def sum_products(
    gold_rows: Parts[pa.Table], prompts: Parts[pa.Table], *, shards: int, outcomes: int, groups: int
) -> np.ndarray:
    """[outcome, group, term, group, term]: the sums over prompts of the products of two groups' terms.

    `gold_rows` has `task`, `outcome`, `group`, `gold` and `predicted`, and `prompts` has `task` and `prompt`.
    """
    with_prompts = cogroup("task", shards, gold=gold_rows, prompts=prompts).flat_map(_with_prompt)
    by_prompt = cogroup("prompt", shards, gold=with_prompts)
    size = groups * _TERMS
    products = by_prompt.map(partial(_products, outcomes, groups)).reduce(lambda parts: sum(parts[1:], parts[0]))
    dense = np.zeros((outcomes * size, size)) if products is None else products.toarray()
    return dense.reshape(outcomes, groups, _TERMS, groups, _TERMS)


def design_effect(sums: Sums, products: np.ndarray, *, is_share: bool) -> np.ndarray:
    """[outcome, group]: how much larger each variance is because gold tasks share prompts."""
    slope = slope_of(sums, is_share=is_share)
    by_prompt = _scatter(sums, products)
    by_prompt = Scatter(
        *(np.diagonal(matrix, axis1=1, axis2=2) for matrix in (by_prompt.yy, by_prompt.yf, by_prompt.ff))
    )
    by_task = sums.scatter().residual(slope)
    return np.maximum(by_prompt.residual(slope) / np.where(by_task > 1e-12 * sums.yy, by_task, np.inf), 1)


def paired_differences(sums: Sums, products: np.ndarray, *, is_share: bool) -> Interval:
    """[outcome, group, other]. The slope is tuned for each difference, since what cancels in it needs no prediction."""
    gold = np.maximum(sums.gold, 1)
    of_means = _scatter(sums, products)
    scatter = Scatter(*(_of_differences(matrix, gold) for matrix in (of_means.yy, of_means.yf, of_means.ff)))
    fewer_gold = np.minimum(sums.gold[:, :, None], sums.gold[:, None, :])

    has_slope = (fewer_gold >= FEWEST_FOR_SLOPE) & (scatter.ff > 1e-6 * scatter.yy) & (scatter.yf > 0)
    slope = np.minimum(has_slope * scatter.yf / np.where(has_slope, scatter.ff, 1), _steepest(sums, is_share))
    shift = _between(sums.shift)
    difference = np.where(fewer_gold > 0, _between(sums.gold_mean) + slope * shift, np.nan)

    # Kish's number of prompts, for the system that has fewer.
    prompts = gold**2 / np.maximum(np.diagonal(products[:, :, 0, :, 0], axis1=1, axis2=2), 1)
    prompts = np.minimum(prompts[:, :, None], prompts[:, None, :])
    degrees = np.where(prompts >= 2, prompts - 1 - has_slope, np.nan)
    degrees = np.maximum(degrees, 1)
    variance = scatter.residual(slope)
    if is_share:
        # Gold on which the systems never differed unforeseen leaves the doubt of one such prompt. It fades as more do.
        variance = variance + 1 / (prompts**2 * (1 + variance * prompts**2))
    leverage = has_slope * shift**2 / np.where(has_slope, prompts * scatter.ff, 1)
    margin = t_95(degrees) * np.sqrt(variance * prompts / degrees * (1 + leverage))
    return Interval(difference, difference - margin, difference + margin)


def _steepest(sums: Sums, is_share: bool) -> np.ndarray:
    """A few prompts with a tiny predicted difference must not give a slope far above either system's own."""
    slope = slope_of(sums, is_share=is_share)
    return 1.25 * np.maximum(slope[:, :, None], slope[:, None, :])


def _between(values: np.ndarray) -> np.ndarray:
    return values[:, :, None] - values[:, None, :]


def _scatter(sums: Sums, products: np.ndarray) -> Scatter:
    """[outcome, group, group]: sums over prompts of the products of two groups' summed deviations from their means."""
    zeros = np.zeros_like(sums.gold_mean)
    of_gold = np.stack([-sums.gold_mean, zeros + 1, zeros], axis=-1)
    of_predicted = np.stack([-sums.predicted_on_gold, zeros, zeros + 1], axis=-1)

    def product(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.einsum("oga,ogahb,ohb->ogh", one, products, other)

    return Scatter(
        yy=product(of_gold, of_gold), yf=product(of_gold, of_predicted), ff=product(of_predicted, of_predicted)
    )


def _of_differences(matrix: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """From products of sums to the covariances of the differences of means."""
    matrix = matrix / (gold[:, :, None] * gold[:, None, :])
    diagonal = np.diagonal(matrix, axis1=1, axis2=2)
    return diagonal[:, :, None] + diagonal[:, None, :] - matrix - matrix.transpose(0, 2, 1)


def _with_prompt(shard: tuple[int, Sides]) -> Iterator[pa.Table]:
    sides = shard[1]
    if "gold" not in sides:
        return
    gold = sides["gold"]
    prompts = sides.get("prompts", pa.table({"task": gold["task"][:0], "prompt": gold["task"][:0]}))
    prompts = prompts.group_by(["task", "prompt"], use_threads=False).aggregate([])
    tasks, task = encode(prompts["task"])
    if len(tasks) < len(prompts):
        name = tasks[np.bincount(task).argmax()]
        raise InputError(f"Task '{name}' has several values of pair_col. Name a column that has one for each task.")
    yield gold.append_column(
        "prompt", take_or_null(prompts["prompt"], index_in(gold["task"], combine_chunks(prompts["task"])))
    )


def _products(outcomes: int, groups: int, shard: tuple[int, Sides]) -> sparse.csr_array:
    """[outcome and group and term, group and term]"""
    rows = shard[1]["gold"]
    prompts, prompt = encode(rows["prompt"])
    # A task without a prompt is a prompt of its own.
    prompt = np.where(prompt == NONE, len(prompts) + encode(rows["task"])[1], prompt).astype(np.int64)
    outcome = np.repeat(to_numpy(rows["outcome"]), _TERMS)
    unit = np.unique(np.repeat(prompt, _TERMS) * outcomes + outcome, return_inverse=True)[1]
    size = groups * _TERMS
    column = (to_numpy(rows["group"])[:, None] * _TERMS + np.arange(_TERMS)).ravel()
    terms = np.column_stack([np.ones(len(rows)), to_numpy(rows["gold"]), to_numpy(rows["predicted"])]).ravel()
    by_outcome = sparse.csr_array((terms, (unit, outcome * size + column)), shape=(unit.max() + 1, outcomes * size))
    return by_outcome.T @ sparse.csr_array((terms, (unit, column)), shape=(unit.max() + 1, size))
