"""What the comparisons say about each worker: their traits, their contradictions, and whether they differ in taste."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.special import chdtrc

from spark_lax.core.exact import quantise
from spark_lax.core.intervals import Z_95, wilson
from spark_lax.ranking.bradley_terry import Point, Terms, derivatives, terms
from spark_lax.ranking.comparisons import Comparisons, Passes, sparse_sums
from spark_lax.ranking.covariance import Parameters
from spark_lax.ranking.optimiser import Fit

# A worker's results on an item count as evidence of their taste from this many tasks on.
_FEWEST_TASKS_FOR_TASTE = 5


class Trait(NamedTuple):
    value: np.ndarray
    variance: np.ndarray


class WorkerSums(NamedTuple):
    # [slot, item]: the sum of the residuals, the sum of their squares by task, and the tasks. None for many items.
    residuals: sparse.csr_array | None = None
    squared_residuals: sparse.csr_array | None = None
    tasks: sparse.csr_array | None = None
    # The rest is None without tasks. [reliability, bias][worker]: the sum over tasks of the squared slope.
    squared_slopes: np.ndarray | None = None
    # [pairs seen in both orders, contradictions][worker]
    orders: np.ndarray | None = None


def worker_sums(parameters: Parameters, comparisons: Comparisons) -> WorkerSums:
    if not parameters.is_joint and not parameters.has_tasks:
        return WorkerSums()
    workers = len(parameters.point.bias)
    votes = comparisons.take(comparisons.worker < workers)
    row = terms(parameters.point, votes)
    sums = _residuals_by_item(parameters, votes, row) if parameters.is_joint else WorkerSums()
    if not parameters.has_tasks:
        return sums
    shape = (votes.units.max(initial=0) + 1, workers)
    slopes = [
        sparse_sums(values, votes.units, votes.worker, shape) for values in (row.residual * row.lead, row.residual)
    ]
    return sums._replace(
        squared_slopes=np.array([by_task.power(2).sum(axis=0) for by_task in slopes]),
        orders=_contradictions(votes, parameters.items, workers),
    )


def estimate_traits(passes: Passes, fit: Fit, sums: WorkerSums) -> tuple[Trait, Trait]:
    """Each worker's reliability and position bias given the scores, by Newton's method."""
    point = fit.point
    measured = fit.derivatives
    mean_bias = fit.design.shares @ point.bias
    priors = fit.priors.widened()
    # One step is enough where the fit has already learnt the reliabilities.
    steps = 1 if fit.design.fits_reliability or len(point.bias) == 1 else 4
    for step in range(steps):
        if step:
            measured = passes.total(partial(derivatives, point))
        reliability = _newton_step(point.reliability, 1.0, priors.reliability.variance, measured.reliability)
        bias = _newton_step(point.bias, mean_bias, priors.bias.variance, measured.bias)
        point = Point(point.scores, reliability.value, bias.value if fit.design.fits_bias else point.bias)
    if sums.squared_slopes is None:
        return reliability, bias
    return (
        _allowing_for_tasks(reliability, sums.squared_slopes[0], measured.reliability[1]),
        _allowing_for_tasks(bias, sums.squared_slopes[1], measured.bias[1]),
    )


def trait_columns(name: str, trait: Trait) -> dict[str, pa.Array]:
    margin = Z_95 * np.sqrt(trait.variance)
    columns = {name: trait.value, f"{name}_low": trait.value - margin, f"{name}_high": trait.value + margin}
    return {name: pa.array(values.round(8), from_pandas=True) for name, values in columns.items()}


def contradiction_columns(orders: np.ndarray) -> dict[str, pa.Array]:
    seen, contradicted = orders
    trials = np.where(seen > 0, seen, np.nan)
    low, high = np.clip(wilson(contradicted, trials), 0, 1)
    rates = {
        "contradiction_rate": contradicted / trials,
        "contradiction_rate_low": low,
        "contradiction_rate_high": high,
    }
    columns = {name: pa.array(values, from_pandas=True) for name, values in rates.items()}
    return {"both_orders": pa.array(seen.astype(np.int64)), **columns}


def differ_in_taste(sums: WorkerSums) -> bool:
    """Whether workers favour particular items by far more than chance would have it."""
    if sums.residuals is None or sums.squared_residuals is None or sums.tasks is None:
        return False
    # The last slot is that of many workers together.
    is_evidence = sums.tasks.toarray()[:-1] >= _FEWEST_TASKS_FOR_TASTE
    cells = int(is_evidence.sum())
    if is_evidence.any(axis=1).sum() < 2:
        return False
    residuals = sums.residuals.toarray()[:-1][is_evidence]
    chi_square = (residuals**2 / (sums.squared_residuals.toarray()[:-1][is_evidence] + 0.25)).sum()
    # Each comparison is in the cells of two items, so the cells have as few as half their number of degrees of freedom.
    return bool(chi_square > 1.3 * cells and chdtrc(cells / 2, chi_square / 2) < 0.005)


def _newton_step(value: np.ndarray, prior_mean: float, prior_variance: float, measured: np.ndarray) -> Trait:
    slope, curvature = measured
    variance = 1 / (curvature + 1 / prior_variance)
    return Trait(value - variance * (slope + (value - prior_mean) / prior_variance), variance)


def _allowing_for_tasks(trait: Trait, squared_slopes: np.ndarray, curvature: np.ndarray) -> Trait:
    """The sandwich variance, where that is larger."""
    return Trait(trait.value, trait.variance + trait.variance**2 * np.maximum(squared_slopes - curvature, 0))


def _residuals_by_item(parameters: Parameters, votes: Comparisons, row: Terms) -> WorkerSums:
    shape = (parameters.slots, parameters.items)
    cell = np.tile(parameters.slot[votes.worker], 2) * parameters.items + np.concatenate([votes.left, votes.right])
    residuals = np.concatenate([row.residual, -row.residual])
    if parameters.has_tasks:
        size = parameters.slots * parameters.items
        in_task, position = np.unique(np.tile(votes.units, 2).astype(np.int64) * size + cell, return_inverse=True)
        cell = in_task % size
        residuals = np.bincount(position, residuals, len(cell))
    slot, item = np.divmod(cell, parameters.items)
    return WorkerSums(
        residuals=sparse_sums(residuals, slot, item, shape),
        squared_residuals=sparse_sums(residuals**2, slot, item, shape),
        tasks=sparse_sums(np.ones(len(cell)), slot, item, shape),
    )


def _contradictions(votes: Comparisons, items: int, workers: int) -> np.ndarray:
    """With several verdicts in one order, a contradiction counts by the chance that two, one of each order, differ."""
    pair, won = votes.by_pair(items)
    # Two steps keep the combined numbers within 63 bits.
    task_and_pair = np.unique(votes.units.astype(np.int64) * items**2 + pair, return_inverse=True)[1]
    cells, cell = np.unique(task_and_pair * workers + votes.worker, return_inverse=True)
    order_and_verdict = 3 * (votes.left > votes.right) + (2 * won).astype(np.int64)
    verdicts = np.bincount(6 * cell + order_and_verdict, minlength=6 * len(cells)).reshape(-1, 2, 3)
    combinations = verdicts.sum(axis=2).prod(axis=1)
    in_both = combinations > 0
    differ = 1 - verdicts[in_both].prod(axis=1).sum(axis=1) / combinations[in_both]
    worker = cells[in_both] % workers
    return np.array([np.bincount(worker, minlength=workers), np.bincount(worker, quantise(differ), workers)], float)
