"""The scale of the scores where workers have few votes.

Workers who differ flatten the curve of probabilities, just as smaller scores would. So whatever is in doubt about how
they differ is in doubt about the scale. It fades as each worker's own votes show their traits.
"""

from typing import NamedTuple

import numpy as np

from spark_lax.ranking.optimiser import Fit

# A variance v in a logit flattens the curve as if the scores were smaller by this share of v.
_FLATTENING = np.pi / 16
# A normal posterior for each worker misses about this share of the flattening. It was measured in simulations.
_MISSED_SHARE = 0.4


class Scale(NamedTuple):
    # What the fitted scores are multiplied by, and its variance.
    factor: float
    variance: float


def scale_of(fit: Fit) -> Scale:
    design = fit.design
    if len(design.votes) == 1:
        return Scale(1.0, 0.0)
    traits = []
    if design.fits_reliability:
        traits.append((fit.priors.reliability, fit.derivatives.reliability[1]))
    if design.fits_bias:
        traits.append((fit.priors.bias, fit.derivatives.bias[1]))

    total_weight = max(fit.derivatives.bias[1].sum(), 1e-9)
    flattening = 0.0
    variance = 0.0
    for spread, curvature in traits:
        unknown_share = 1 / (1 + curvature * spread.variance)
        flattening += _FLATTENING * spread.variance * (curvature @ unknown_share) / total_weight
        variance += (_FLATTENING * (curvature @ unknown_share**2) / total_weight) ** 2 * spread.uncertainty
    missed = _MISSED_SHARE * flattening
    return Scale(float(1 + missed), float(variance + missed**2))
