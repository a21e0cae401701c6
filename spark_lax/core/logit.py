"""A conditional logit with a ridge, by Newton's method."""

import numpy as np

_MOST_STEPS, _SETTLED = 50, 1e-7


def fit_logit(features: np.ndarray, chosen: np.ndarray, start: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """`features` is [case, choice, feature]. The ridge pulls toward `start`, which is the answer without cases."""
    cases, coefficients = np.arange(len(chosen)), start

    def loss_and_chances(at: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ at
        logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)
        return float(ridge @ (at - start) ** 2 / 2 - logits[cases, chosen].sum()), np.exp(logits)

    for _ in range(_MOST_STEPS):
        loss, chances = loss_and_chances(coefficients)
        centred = features - np.einsum("nk,nkf->nf", chances, features)[:, None]
        spread = (centred * np.sqrt(chances)[..., None]).reshape(-1, len(start))
        slope = ridge * (coefficients - start) - centred[cases, chosen].sum(axis=0)
        step = np.linalg.solve(spread.T @ spread + np.diag(ridge), slope)
        while np.abs(step).max() > _SETTLED and loss_and_chances(coefficients - step)[0] > loss:
            step /= 2
        if np.abs(step).max() <= _SETTLED:
            break
        coefficients = coefficients - step
    # Rounded, so that the last digits of a linear algebra library decide no label.
    return coefficients.round(5)
