"""From a decision's logits to probabilities."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.vote import Decision

# Keeps every probability above zero.
LOWEST_LOGIT = -30.0


@dataclass(frozen=True)
class Calibration:
    """Logits are multiplied by `scale` / (1 + `overlap`·(votes − 1)), as votes share some of their mistakes; then
    the share `doubt` is spread evenly over all classes.

    None of this changes which class is the most probable.
    """

    scale: float = 1.0
    doubt: float = 0.0
    overlap: float = 0.0


UNCALIBRATED = Calibration()


def probabilities(
    decision: Decision, classes: int, calibration: Calibration = UNCALIBRATED
) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each option and, per task, of each class that is not an option."""
    options = decision.options
    other = np.zeros(len(decision.winner))
    if decision.shares is not None and calibration == UNCALIBRATED:
        return decision.shares, other
    scale = calibration.scale / (1 + calibration.overlap * (decision.voters - 1))
    odds = np.exp(np.maximum(decision.logits * scale[options.task], LOWEST_LOGIT))
    if decision.shares is None:
        other = np.exp(np.maximum(decision.other_logit * scale, LOWEST_LOGIT))
    total = np.add.reduceat(odds, options.starts[:-1]) + other * (classes - np.diff(options.starts))
    believed, even = (1 - calibration.doubt) / total, calibration.doubt / classes
    return odds * believed[options.task] + even, other * believed + even
