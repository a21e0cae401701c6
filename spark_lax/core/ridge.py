"""A ridge regression that picks its own strength."""

import numpy as np

_STRENGTHS = np.array([2, 6, 20, 60, 200, 1000])
# With fewer cases than this, every penalty is raised.
_FEW_CASES = 10


def fit_ridge(features: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and the leave-one-out residuals, averaged over penalties by their leave-one-out likelihood."""
    cases = len(target)
    gram = features.T @ features
    fits = []
    residuals = []
    for strength in _STRENGTHS * max(_FEW_CASES / cases, 1) ** 2:
        solved = np.linalg.solve(gram + strength * np.eye(len(gram)), features.T)
        coefficients = solved @ target
        leverage = np.einsum("nf,fn->n", features, solved)
        fits.append(coefficients)
        residuals.append((target - features @ coefficients) / (1 - leverage))
    mean_squares = np.mean(np.square(residuals), axis=1) + 1e-12
    weights = (mean_squares.min() / mean_squares) ** (cases / 2)
    mean_fit = np.average(fits, axis=0, weights=weights)
    mean_residuals = np.average(residuals, axis=0, weights=weights)
    # Rounded, so that the last digits of a linear algebra library decide no label.
    return mean_fit.round(8), mean_residuals.round(8)
