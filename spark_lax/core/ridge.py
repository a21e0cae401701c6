"""A ridge regression that picks its own strength."""

import numpy as np

_STRENGTHS = np.array([2, 6, 20, 60, 200, 1000])
_ENOUGH = 10


def fit_ridge(features: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, averaged over strengths by how well each predicts a case left out; and those errors."""
    cases, gram = len(target), features.T @ features
    fits, errors = [], []
    for strength in _STRENGTHS * max(_ENOUGH / cases, 1) ** 2:
        solved = np.linalg.solve(gram + strength * np.eye(len(gram)), features.T)
        fits.append(solved @ target)
        errors.append((target - features @ fits[-1]) / (1 - np.einsum("nf,fn->n", features, solved)))
    squares = np.mean(np.square(errors), axis=1) + 1e-12
    weights = (squares.min() / squares) ** (cases / 2)
    # Rounded, so that the last digits of a linear algebra library decide no label.
    return np.average(fits, axis=0, weights=weights).round(8), np.average(errors, axis=0, weights=weights).round(8)
