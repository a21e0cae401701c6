"""Normal priors whose variances are learnt from the data (empirical Bayes)."""

from typing import NamedTuple

import numpy as np

# The variance of the scores is learnt as if two more items lay 5 from the mean. A few items are then hardly shrunk.
_PSEUDO_ITEMS = 2
_PSEUDO_SQUARES = 50.0
# The variance of the bias that all workers share.
MEAN_BIAS_VARIANCE = 0.5
# Wide enough to let one odd worker stand out among many alike ones.
_WIDE_RELIABILITY_VARIANCE = 0.67
_WIDE_BIAS_VARIANCE = 0.5

# The standard deviations of a trait among the workers that are tried. Their prior is exponential with this mean.
_DEVIATIONS = np.geomspace(0.02, 4, 60)
_USUAL_DEVIATION = 0.28
_MOST_WORKERS_USED = 20_000


class Spread(NamedTuple):
    """How much a trait varies among the workers."""

    variance: float
    # The expected squared error of that estimate.
    uncertainty: float = 0.0


class Priors(NamedTuple):
    score_variance: float = 4.0
    reliability: Spread = Spread(0.1)
    bias: Spread = Spread(0.1)

    def widened(self) -> "Priors":
        return self._replace(
            reliability=Spread(max(self.reliability.variance, _WIDE_RELIABILITY_VARIANCE)),
            bias=Spread(max(self.bias.variance, _WIDE_BIAS_VARIANCE)),
        )

    def is_close_to(self, other: "Priors") -> bool:
        ours = [self.score_variance, self.reliability.variance, self.bias.variance]
        theirs = [other.score_variance, other.reliability.variance, other.bias.variance]
        return bool(np.allclose(ours, theirs, rtol=0.05, atol=0.005))


def learn_score_variance(scores: np.ndarray, curvature: np.ndarray, variance: float) -> float:
    """MacKay's update, in which an item counts as far as its own comparisons determine its score."""
    determined = curvature * variance / (1 + curvature * variance)
    return float((_PSEUDO_SQUARES + scores @ scores) / (_PSEUDO_ITEMS + determined.sum()))


def learn_spread(offsets: np.ndarray, derivatives: np.ndarray, votes: np.ndarray) -> Spread:
    """From each worker's offset from the mean trait, with the slope and the curvature of their loss there."""
    stride = -(-len(offsets) // _MOST_WORKERS_USED)
    slope, curvature = derivatives[:, ::stride]
    pull = curvature * offsets[::stride] - slope
    variances = _DEVIATIONS[:, None] ** 2
    log_likelihoods = (pull**2 * variances / (1 + curvature * variances) - np.log1p(curvature * variances)) / 2
    # Only two votes of one worker can show that workers differ, so a worker with one vote is no evidence.
    evidence = stride * (1 - 1 / np.maximum(votes[::stride], 1))
    # The grid is geometric, so a point stands for a width in proportion to its value.
    log_posterior = log_likelihoods @ evidence - _DEVIATIONS / _USUAL_DEVIATION + np.log(_DEVIATIONS)
    posterior = np.exp(log_posterior - log_posterior.max())
    # Where the votes say little, the geometric mean is small, and the scores are then nearly plain Bradley-Terry's.
    estimate = np.exp(np.average(np.log(_DEVIATIONS**2), weights=posterior))
    return Spread(float(estimate), float(np.average((_DEVIATIONS**2 - estimate) ** 2, weights=posterior)))
