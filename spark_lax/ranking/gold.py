"""Scores by the gold's standard, by prediction-powered inference (Angelopoulos et al. 2023).

A cell is two items in one task. A gold cell's outcome is adjusted by how far the workers' verdict on it is from their
mean verdict on those two items. That leaves the outcomes unbiased, however biased the workers are, and less noisy.
Bradley and Terry's model is then fitted to the adjusted outcomes.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from spark_lax import limits
from spark_lax.core.exact import quantise
from spark_lax.core.sampling import is_unlike_a_random_sample
from spark_lax.ranking.comparisons import Comparisons, Passes, sparse_sums
from spark_lax.ranking.intervals import Uncertainty

# Gold that is too scarce to measure a bias counts as this many votes of a worker who has none.
VOTES_PER_GOLD = 5
_FEWEST_GOLD = 20
_FEWEST_GOLD_PER_ITEM = 5
# With fewer cells that have both gold and votes, the slope of the one on the other is noise.
_FEWEST_MATCHED = 10
# The prior variance of the workers' bias on an item. It is wide, and only bounds the items that have little gold.
_BIAS_VARIANCE = 4.0


class Correction(NamedTuple):
    scores: np.ndarray
    uncertainty: Uncertainty
    # The gold cells that also have votes.
    matched: int
    is_unlike_the_rest: bool


class _Cells(NamedTuple):
    """Outcomes are the mean share of the win of `item`, the lower position. They are 0 where there are none."""

    task: np.ndarray
    item: np.ndarray
    other: np.ndarray
    has_votes: np.ndarray
    has_gold: np.ndarray
    verdict: np.ndarray
    gold: np.ndarray


class _PairSums(NamedTuple):
    """[item, other]: sums over the cells with votes, those with gold, and those with both."""

    judged: sparse.csr_array
    verdict: sparse.csr_array
    golden: sparse.csr_array
    gold: sparse.csr_array
    matched: sparse.csr_array
    matched_verdict: sparse.csr_array
    matched_gold: sparse.csr_array
    matched_squares: sparse.csr_array
    matched_products: sparse.csr_array


class _Adjustment(NamedTuple):
    """[item, other], but for the slope."""

    slope: float
    mean_verdict: np.ndarray
    matched_share: np.ndarray


class _Noise(NamedTuple):
    # [item, item]: the sum over tasks of the outer product of a task's pull on the scores.
    products: sparse.csr_array
    # By item: the tasks with gold on it.
    tasks: np.ndarray
    # [verdict, decisiveness][all cells with votes, those with gold too][count, sum, sum of squares]
    moments: np.ndarray


def gold_needed(items: int) -> int | None:
    """How many outcomes it takes to measure the workers' bias. None if the items are too many for it."""
    return max(_FEWEST_GOLD, _FEWEST_GOLD_PER_ITEM * items) if items <= limits.JOINT_ITEMS else None


def with_gold_as_votes(workers: int, comparisons: Comparisons) -> Comparisons:
    copies = np.where(comparisons.worker == workers, VOTES_PER_GOLD, 1)
    return comparisons.take(np.repeat(np.arange(len(copies)), copies))


def without_gold(workers: int, comparisons: Comparisons) -> Comparisons:
    return comparisons.take(comparisons.worker < workers)


def correct_by_gold(passes: Passes, workers: int, judged_scores: np.ndarray) -> Correction:
    items = len(judged_scores)
    sums = _PairSums(*(matrix.toarray() for matrix in passes.total(partial(_pair_sums, items, workers))))
    adjustment = _adjustment_from(sums)
    wins = sums.gold - adjustment.slope * (sums.matched_verdict - sums.matched * adjustment.mean_verdict)
    scores, information = _fit_outcomes(wins, sums.golden, judged_scores)

    noise = passes.total(partial(_noise, workers, scores, adjustment))
    centring = np.eye(items) - 1 / items
    inverse = centring @ np.linalg.inv(information)
    # Half a mistake more than was seen on each item, so that gold which the workers all got right leaves some doubt.
    products = noise.products.toarray() + np.eye(items) * (1 / _BIAS_VARIANCE + 0.5)
    covariance = inverse @ products @ inverse.T
    return Correction(
        scores=_shrunk(scores, judged_scores, covariance),
        uncertainty=Uncertainty(centre=scores, model=covariance, clustered=covariance, tasks=noise.tasks),
        matched=int(sums.matched.sum()),
        is_unlike_the_rest=any(is_unlike_a_random_sample(*moments) for moments in noise.moments),
    )


def _adjustment_from(sums: _PairSums) -> _Adjustment:
    """The slope is that of the gold on the verdict within pairs of items, which is the power tuning of PPI++."""
    mean_verdict = sums.verdict / np.maximum(sums.judged, 1)
    mean_matched = sums.matched_verdict / np.maximum(sums.matched, 1)
    covariance = (sums.matched_products - mean_matched * sums.matched_gold).sum()
    variance = (sums.matched_squares - mean_matched * sums.matched_verdict).sum()
    degrees = np.maximum(sums.matched - 1, 0).sum()
    slope = np.clip(covariance / variance, 0, 2) if degrees >= _FEWEST_MATCHED and variance > 1e-3 else 0.0
    return _Adjustment(float(slope), mean_verdict, sums.matched / np.maximum(sums.judged, 1))


def _fit_outcomes(wins: np.ndarray, cells: np.ndarray, prior_mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores and their information, by Newton's method. The matrices are filled above the diagonal."""
    scores = np.zeros(len(prior_mean))
    for _ in range(100):
        chance = expit(scores[:, None] - scores)
        surplus = wins - cells * chance
        weight = cells * chance * (1 - chance)
        weight = weight + weight.T
        information = np.diag(weight.sum(axis=1) + 1 / _BIAS_VARIANCE) - weight
        pull = surplus.sum(axis=1) - surplus.sum(axis=0) - (scores - prior_mean) / _BIAS_VARIANCE
        step = np.linalg.solve(information, pull)
        longest = np.abs(step).max()
        scores += step / max(longest, 1)
        if longest < 1e-9:
            break
    return scores, information


def _shrunk(corrected: np.ndarray, judged: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """James and Stein's estimate, which makes the correction only as far as it exceeds the gold's own noise."""
    correction = corrected - judged
    # The scores sum to zero, so adding a constant makes the covariance invertible and changes nothing else.
    chi_square = correction @ np.linalg.solve(covariance + 1, correction)
    return judged + correction * max(1 - (len(judged) - 1) / max(chi_square, 1e-9), 0)


def _cells_of(items: int, workers: int, comparisons: Comparisons) -> _Cells:
    pair, won = comparisons.by_pair(items)
    cells, cell = np.unique(comparisons.units.astype(np.int64) * items**2 + pair, return_inverse=True)
    task, pair = np.divmod(cells, items**2)
    is_gold = comparisons.worker == workers
    votes = np.bincount(cell, ~is_gold, len(cells))
    golds = np.bincount(cell, is_gold, len(cells))
    return _Cells(
        task=task,
        item=pair // items,
        other=pair % items,
        has_votes=votes > 0,
        has_gold=golds > 0,
        verdict=quantise(np.bincount(cell, won * ~is_gold, len(cells)) / np.maximum(votes, 1)),
        gold=quantise(np.bincount(cell, won * is_gold, len(cells)) / np.maximum(golds, 1)),
    )


def _pair_sums(items: int, workers: int, comparisons: Comparisons) -> _PairSums:
    cells = _cells_of(items, workers, comparisons)
    is_matched = cells.has_votes & cells.has_gold

    def by_pair(values: np.ndarray) -> sparse.csr_array:
        return sparse_sums(values.astype(float), cells.item, cells.other, (items, items))

    return _PairSums(
        judged=by_pair(cells.has_votes),
        verdict=by_pair(cells.verdict),
        golden=by_pair(cells.has_gold),
        gold=by_pair(cells.gold),
        matched=by_pair(is_matched),
        matched_verdict=by_pair(is_matched * cells.verdict),
        matched_gold=by_pair(is_matched * cells.gold),
        matched_squares=by_pair(is_matched * cells.verdict**2),
        matched_products=by_pair(cells.verdict * cells.gold),
    )


def _noise(workers: int, scores: np.ndarray, adjustment: _Adjustment, comparisons: Comparisons) -> _Noise:
    items = len(scores)
    cells = _cells_of(items, workers, comparisons)
    deviation = cells.has_votes * (cells.verdict - adjustment.mean_verdict[cells.item, cells.other])
    pull = cells.has_gold * (cells.gold - expit(scores[cells.item] - scores[cells.other]))
    # A verdict is taken off its own gold outcome, and added to all of its pair's through their mean verdict.
    pull += adjustment.slope * deviation * (adjustment.matched_share[cells.item, cells.other] - cells.has_gold)

    def by_task_and_item(of_item: np.ndarray, of_other: np.ndarray) -> sparse.csr_array:
        columns = np.concatenate([cells.item, cells.other])
        shape = (cells.task.max(initial=0) + 1, items)
        return sparse_sums(np.concatenate([of_item, of_other]).astype(float), np.tile(cells.task, 2), columns, shape)

    def moments(values: np.ndarray) -> list[list[float]]:
        samples = (values[cells.has_votes], values[cells.has_votes & cells.has_gold])
        return [[len(sample), sample.sum(), sample @ sample] for sample in samples]

    pulls = by_task_and_item(pull, -pull)
    return _Noise(
        products=pulls.T @ pulls,
        tasks=(by_task_and_item(cells.has_gold, cells.has_gold) > 0).sum(axis=0),
        moments=np.array([moments(deviation), moments(np.abs(cells.verdict - 0.5))]),
    )
