"""The covariance of the scores, allowing for the doubt about the workers and for comparisons that share a task."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from spark_lax import limits
from spark_lax.ranking.bradley_terry import Point, Terms, terms
from spark_lax.ranking.comparisons import Comparisons, sparse_sums
from spark_lax.ranking.intervals import Uncertainty
from spark_lax.ranking.optimiser import Fit
from spark_lax.ranking.priors import MEAN_BIAS_VARIANCE
from spark_lax.ranking.scale import scale_of

# The traits of this many of the busiest workers are in the covariance matrix. The others share one slot.
_OWN_SLOTS = 200


class Sums(NamedTuple):
    # [parameter, parameter]. None where the items are too many.
    information: sparse.csr_array | None = None
    # The rest is None without tasks. The sum over tasks of the outer product of a task's slopes, or its diagonal.
    slope_products: sparse.csr_array | np.ndarray | None = None
    # By item: the sum over tasks of its number of comparisons there, and of that number's square.
    task_sizes: np.ndarray | None = None


@dataclass(frozen=True)
class Parameters:
    """The rows of the matrices: the scores, each slot's reliability, each slot's bias, and the mean bias."""

    point: Point
    # Each worker's slot. Gold is in the last, with the workers who have none of their own.
    slot: np.ndarray
    slots: int
    has_tasks: bool

    @staticmethod
    def of(fit: Fit, *, has_tasks: bool) -> "Parameters":
        votes = fit.design.votes
        own_slots = min(len(votes), _OWN_SLOTS)
        place = np.argsort(np.argsort(-votes, kind="stable"), kind="stable")
        return Parameters(fit.point, np.append(np.minimum(place, own_slots), own_slots), own_slots + 1, has_tasks)

    @property
    def items(self) -> int:
        return len(self.point.scores)

    @property
    def is_joint(self) -> bool:
        return self.items <= limits.JOINT_ITEMS

    def sums(self, comparisons: Comparisons) -> Sums:
        if not self.is_joint and not self.has_tasks:
            return Sums()
        row = terms(self.point, comparisons)
        gradients = self._logit_gradients(comparisons, row)
        sums = Sums()
        if self.is_joint:
            # What a comparison says about a worker without a slot, it does not say about the items.
            is_pooled = self.slot[comparisons.worker] == self.slots - 1
            weight = row.weight * np.maximum(1 - is_pooled * row.weight * row.logit_variance, 0)
            sums = Sums(information=gradients.T @ sparse.csr_array(gradients.multiply(weight[:, None])))
        if not self.has_tasks:
            return sums

        rows = np.arange(len(row.lead))
        shape = (comparisons.units.max(initial=0) + 1, len(rows))
        slopes = sparse_sums(row.residual, comparisons.units, rows, shape) @ gradients
        sizes = sparse_sums(
            np.ones(2 * len(rows)),
            np.tile(comparisons.units, 2),
            np.concatenate([comparisons.left, comparisons.right]),
            (shape[0], self.items),
        )
        return sums._replace(
            slope_products=slopes.T @ slopes if self.is_joint else slopes.power(2).sum(axis=0)[: self.items],
            task_sizes=np.array([sizes.sum(axis=0), sizes.power(2).sum(axis=0)]),
        )

    def _logit_gradients(self, comparisons: Comparisons, row: Terms) -> sparse.csr_array:
        """[comparison, parameter]"""
        size = len(row.lead)
        is_vote = (comparisons.worker < len(self.point.bias)).astype(float)
        slot = self.items + self.slot[comparisons.worker]
        mean_bias = self.items + 2 * self.slots
        columns = [comparisons.left, comparisons.right, slot, slot + self.slots, np.full(size, mean_bias)]
        values = [row.reliability, -row.reliability, row.lead * is_vote, is_vote, is_vote]
        layout = (np.column_stack(values).ravel(), np.column_stack(columns).ravel(), 5 * np.arange(size + 1))
        return sparse.csr_array(layout, shape=(size, mean_bias + 1))


def uncertainty_of(fit: Fit, parameters: Parameters, sums: Sums) -> tuple[Uncertainty, float]:
    """That of the scores, and the variance of the mean position bias."""
    items = parameters.items
    clustered = None
    if sums.information is None:
        model = 1 / (fit.derivatives.scores[1] + 1 / fit.priors.score_variance)
        mean_bias_variance = 1 / (fit.derivatives.bias[1].sum() + 1 / MEAN_BIAS_VARIANCE)
        if sums.slope_products is not None:
            clustered = model**2 * (sums.slope_products + 1 / fit.priors.score_variance)
    else:
        prior = np.diag(_prior_precision(fit, parameters))
        inverse = _constrained_inverse(sums.information.toarray() + prior, _constraints(fit, parameters))
        model = inverse[:items, :items]
        mean_bias_variance = max(inverse[-1, -1], 0)
        if sums.slope_products is not None:
            clustered = inverse[:items] @ (sums.slope_products + prior) @ inverse[:, :items]

    # The final ordering moves the scores a little, which may be noise.
    moved = (fit.scores - fit.point.scores) ** 2 / np.maximum(model if model.ndim == 1 else np.diag(model), 1e-12)
    inflation = 1 + min(moved.mean(), 1)
    # Kish's effective number.
    tasks = None if sums.task_sizes is None else sums.task_sizes[0] ** 2 / np.maximum(sums.task_sizes[1], 1)
    scale = scale_of(fit)
    uncertainty = Uncertainty(
        centre=fit.scores * scale.factor,
        model=model * inflation,
        clustered=None if clustered is None else clustered * inflation,
        tasks=tasks,
        scale_variance=scale.variance,
    )
    return uncertainty, float(mean_bias_variance)


def _prior_precision(fit: Fit, parameters: Parameters) -> np.ndarray:
    """A slot's trait is the mean of its workers' traits, so it varies less the more they are."""
    votes = fit.design.votes.astype(float)
    slot = parameters.slot[:-1]
    squares = np.bincount(slot, votes**2, parameters.slots)
    workers = np.maximum(np.bincount(slot, votes, parameters.slots) ** 2 / np.maximum(squares, 1), 1)
    return np.concatenate(
        [
            np.full(parameters.items, 1 / fit.priors.score_variance),
            workers / fit.priors.reliability.variance,
            workers / fit.priors.bias.variance,
            [1 / MEAN_BIAS_VARIANCE],
        ]
    )


def _constraints(fit: Fit, parameters: Parameters) -> np.ndarray:
    """[constraint, parameter]: the combinations that the fit holds at zero."""
    design = fit.design
    shares = np.bincount(parameters.slot[:-1], design.shares, parameters.slots)[None]
    of_scores = (np.arange(design.piece.max() + 1)[:, None] == design.piece).astype(float)
    of_reliability = shares if design.fits_reliability else np.eye(parameters.slots)
    of_bias = np.append(shares, [[0]], axis=1) if design.fits_bias else np.eye(parameters.slots + 1)
    return linalg.block_diag(of_scores, of_reliability, of_bias)


def _constrained_inverse(information: np.ndarray, constraints: np.ndarray) -> np.ndarray:
    inverse = np.linalg.inv(information)
    along = inverse @ constraints.T
    return inverse - along @ np.linalg.solve(constraints @ along, along.T)
