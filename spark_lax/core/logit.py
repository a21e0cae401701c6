"""A conditional logit with a ridge, by Newton's method."""

import numpy as np

_MAX_STEPS = 50
_TOLERANCE = 1e-7


def fit_logit(features: np.ndarray, chosen: np.ndarray, start: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """`features` is [case, choice, feature]. The ridge pulls toward `start`, which is the answer without cases."""
    cases = np.arange(len(chosen))
    coefficients = start

    def loss_and_probabilities(candidate: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ candidate
        logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)
        penalty = ridge @ (candidate - start) ** 2 / 2
        log_likelihood = logits[cases, chosen].sum()
        return float(penalty - log_likelihood), np.exp(logits)

    for _ in range(_MAX_STEPS):
        loss, probabilities = loss_and_probabilities(coefficients)
        centred = features - np.einsum("nk,nkf->nf", probabilities, features)[:, None]
        weighted = (centred * np.sqrt(probabilities)[..., None]).reshape(-1, len(start))
        gradient = ridge * (coefficients - start) - centred[cases, chosen].sum(axis=0)
        hessian = weighted.T @ weighted + np.diag(ridge)
        step = np.linalg.solve(hessian, gradient)
        # Backtracking line search.
        while np.abs(step).max() > _TOLERANCE and loss_and_probabilities(coefficients - step)[0] > loss:
            step /= 2
        if np.abs(step).max() <= _TOLERANCE:
            break
        coefficients = coefficients - step
    # Rounded, so that the last digits of a linear algebra library decide no label.
    return coefficients.round(5)
