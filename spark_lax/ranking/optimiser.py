"""Fits the model by L-BFGS, and learns the priors and the workers' posterior variances between its steps.

The parameters are one vector: the scores, each worker's offset from a reliability of 1, each worker's offset from the
mean bias, and the mean bias. Each connected component's mean score is 0, and so is the mean offset of a vote.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from spark_lax.ranking.bradley_terry import GRID, Derivatives, Point, derivatives
from spark_lax.ranking.comparisons import Passes
from spark_lax.ranking.priors import MEAN_BIAS_VARIANCE, Priors, learn_score_variance, learn_spread

_MOST_PASSES = 300
_STEPS_PER_ROUND = 3
# After this many rounds the priors stay as they are, so that the fit is sure to settle.
_MOST_LEARNING_ROUNDS = 25
_REMEMBERED_STEPS = 10
# It stops when no parameter would move by more than this many of its standard errors.
_TOLERANCE = 0.02
# With this many votes, taking a worker's traits as exact inflates the scores by under half a percent.
_MANY_VOTES = 500
# From this many votes on, a worker has the wide priors when the items are put in their final order.
_ENOUGH_VOTES = 10


@dataclass(frozen=True, kw_only=True)
class Design:
    # Each item's connected component, and each worker's number of votes.
    piece: np.ndarray
    votes: np.ndarray
    # If not, every reliability is 1, or every bias is 0.
    fits_reliability: bool
    fits_bias: bool

    @property
    def shares(self) -> np.ndarray:
        return self.votes / self.votes.sum()

    def split(self, vector: np.ndarray) -> list[np.ndarray]:
        """Views of the scores, the offsets of reliability, the offsets of bias and the mean bias."""
        return np.split(vector, np.cumsum([len(self.piece), len(self.votes), len(self.votes)]))


class Fit(NamedTuple):
    design: Design
    # The scores in their final order. The rest describes the fit under the learnt priors, whose scores are near these.
    scores: np.ndarray
    point: Point
    priors: Priors
    derivatives: Derivatives
    passes: int
    converged: bool


class _Step(NamedTuple):
    move: np.ndarray
    # How the slope of the data's loss changed. The priors' part is added on use, since they change.
    slope_change: np.ndarray


def fit_bradley_terry(passes: Passes, design: Design) -> Fit:
    return _Optimiser(passes, design).run()


class _Optimiser:
    def __init__(self, passes: Passes, design: Design) -> None:
        self.passes = passes
        self.design = design
        self.priors = Priors()
        self.parameters = np.zeros(len(design.piece) + 2 * len(design.votes) + 1)
        self.variances: tuple[np.ndarray | None, np.ndarray | None] = (None, None)
        # Many votes speak for themselves, and a prior that kept changing would only cost passes.
        self.has_wide_priors = design.votes >= _MANY_VOTES
        self.history: list[_Step] = []
        self.pass_count = 0
        self.derivatives = self._measure(self.parameters)

    def run(self) -> Fit:
        converged = self._fit_with_learnt_priors()
        point = self._point_at(self.parameters.round(8))
        at_point = self.derivatives
        scores = self._reorder_with_wide_priors(point.scores, at_point.scores[1])
        return Fit(
            design=self.design,
            scores=scores,
            point=point,
            priors=self.priors,
            derivatives=at_point,
            passes=self.pass_count,
            converged=converged,
        )

    def _fit_with_learnt_priors(self) -> bool:
        rounds = 0
        converged = False
        while not converged and self.pass_count < _MOST_PASSES:
            earlier_priors = self.priors
            if 0 < rounds <= _MOST_LEARNING_ROUNDS:
                self._learn_priors()
            converged = rounds > 0 and self._is_at_minimum() and self.priors.is_close_to(earlier_priors)
            for _ in range(_STEPS_PER_ROUND):
                if not self._is_at_minimum():
                    self._step()
            rounds += 1
        return converged

    def _reorder_with_wide_priors(self, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Real workers have heavier tails than a normal prior, so wider priors order real items better.

        They also inflate the scores, so the result is brought back to the scale of `scores`.
        """
        votes = self.design.votes
        if not self.design.fits_reliability or not self._are_many((votes >= _ENOUGH_VOTES) & (votes < _MANY_VOTES)):
            return scores
        self.has_wide_priors = votes >= _ENOUGH_VOTES
        self.history = []
        while not self._is_at_minimum() and self.pass_count < _MOST_PASSES:
            self._step()
        reordered = self.design.split(self.parameters.round(8))[0]
        return reordered * np.sqrt(weights @ scores**2 / max(weights @ reordered**2, 1e-12))

    def _are_many(self, is_chosen: np.ndarray) -> bool:
        """Whether these workers cast enough of the votes to matter."""
        return bool(self.design.shares[is_chosen].sum() > 0.05)

    def _learn_priors(self) -> None:
        design = self.design
        scores, reliability, bias, _ = design.split(self.parameters)
        self.priors = Priors(
            score_variance=learn_score_variance(scores, self.derivatives.scores[1], self.priors.score_variance),
            reliability=learn_spread(reliability, self.derivatives.reliability, design.votes),
            bias=learn_spread(bias, self.derivatives.bias, design.votes),
        )
        if len(design.votes) > 1 and self._are_many(design.votes < _MANY_VOTES):
            _, of_reliability, of_bias, _ = design.split(1 / self._curvature())
            self.variances = (of_reliability * design.fits_reliability, of_bias * design.fits_bias)
            self.derivatives = self._measure(self.parameters)

    def _step(self) -> None:
        move = -self._quasi_newton_direction()
        # The loss is a sum of rounded terms, so a rise within their noise is none.
        highest_loss = self._loss(self.parameters, self.derivatives) + 4 * np.sqrt(self.design.votes.sum()) / GRID
        tried = self._measure(self.parameters + move)
        while self._loss(self.parameters + move, tried) > highest_loss and self.pass_count < _MOST_PASSES:
            move = move / 3
            tried = self._measure(self.parameters + move)
        step = _Step(move, _as_vector(tried, 0) - _as_vector(self.derivatives, 0))
        self.history = [*self.history, step][-_REMEMBERED_STEPS:]
        self.parameters = self.parameters + move
        self.derivatives = tried

    def _quasi_newton_direction(self) -> np.ndarray:
        """The two loops of L-BFGS (Nocedal and Wright, algorithm 7.4)."""
        precision = self._prior_precision()
        pairs = [(step.move, step.slope_change + precision * step.move) for step in self.history]
        pairs = [(move, change) for move, change in pairs if move @ change > 1e-12]
        direction = self._slope()
        amounts = []
        for move, change in reversed(pairs):
            amounts.append(move @ direction / (move @ change))
            direction -= amounts[-1] * change
        direction = self._preconditioned(direction)
        if pairs:
            move, change = pairs[-1]
            direction *= move @ change / (change @ self._preconditioned(change))
        for (move, change), amount in zip(pairs, reversed(amounts), strict=True):
            direction += move * (amount - change @ direction / (move @ change))
        return direction

    def _preconditioned(self, slope: np.ndarray) -> np.ndarray:
        """The slope over the curvature, within the constraints."""
        design = self.design
        variance = 1 / self._curvature()
        step = slope * variance
        scores, reliability, bias, mean_bias = design.split(step)
        of_scores, of_reliability, of_bias, _ = design.split(variance)
        scores -= of_scores * (np.bincount(design.piece, scores) / np.bincount(design.piece, of_scores))[design.piece]
        shares = design.shares
        for offsets, of_offsets in ((reliability, of_reliability), (bias, of_bias)):
            offsets -= shares * of_offsets * (shares @ offsets) / (shares**2 @ of_offsets)
        if not design.fits_reliability:
            reliability[:] = 0
        if not design.fits_bias:
            bias[:] = 0
            mean_bias[:] = 0
        return step

    def _is_at_minimum(self) -> bool:
        return bool(np.abs(self._preconditioned(self._slope()) * np.sqrt(self._curvature())).max() <= _TOLERANCE)

    def _measure(self, parameters: np.ndarray) -> Derivatives:
        self.pass_count += 1
        return self.passes.total(partial(derivatives, self._point_at(parameters)))

    def _point_at(self, parameters: np.ndarray) -> Point:
        scores, reliability, bias, mean_bias = self.design.split(parameters)
        return Point(scores, 1 + reliability, mean_bias + bias, *self.variances)

    def _prior_precision(self) -> np.ndarray:
        learnt = self.priors
        wide = learnt.widened()
        variances = [
            np.full(len(self.design.piece), learnt.score_variance),
            np.where(self.has_wide_priors, wide.reliability.variance, learnt.reliability.variance),
            np.where(self.has_wide_priors, wide.bias.variance, learnt.bias.variance),
            np.full(1, MEAN_BIAS_VARIANCE),
        ]
        return 1 / np.concatenate(variances)

    def _loss(self, parameters: np.ndarray, measured: Derivatives) -> float:
        return float(measured.loss + self._prior_precision() @ parameters**2 / 2)

    def _slope(self) -> np.ndarray:
        return _as_vector(self.derivatives, 0) + self._prior_precision() * self.parameters

    def _curvature(self) -> np.ndarray:
        return _as_vector(self.derivatives, 1) + self._prior_precision()


def _as_vector(measured: Derivatives, row: int) -> np.ndarray:
    """The slopes (row 0) or the curvatures (row 1), laid out as the parameters are."""
    bias = measured.bias[row]
    return np.concatenate([measured.scores[row], measured.reliability[row], bias, [bias.sum()]])
