"""Functions that NumPy lacks. Executors need no SciPy."""

import numpy as np


def logit(chance: np.ndarray) -> np.ndarray:
    """The log odds, which are infinite at 0 and at 1."""
    with np.errstate(divide="ignore"):
        return np.log(chance / (1 - chance))


def expit(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


def digamma(x: np.ndarray) -> np.ndarray:
    """To about 1e-9, for positive numbers: six steps of the recurrence, and then the asymptotic series."""
    far = x + 6
    square = 1 / far**2
    series = square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
    return np.log(far) - 0.5 / far - series - sum(1 / (x + step) for step in range(6))


def expected_log(counts: np.ndarray) -> np.ndarray:
    """E[log p] under a Dirichlet distribution over the last axis."""
    return digamma(counts) - digamma(counts.sum(axis=-1, keepdims=True))
