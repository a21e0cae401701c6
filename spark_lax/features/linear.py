"""Cross-fitted linear models: each task is scored by the model that was fitted on the other folds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_lax.core.feature_model import FOLDS, LEAST_PROBABILITY, LinearScores
from spark_lax.features.moments import Covariances, Moments, covariances

# In units of a feature's variance.
_RIDGES = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0)


class _Line(NamedTuple):
    # [feature, target]
    slopes: np.ndarray
    intercepts: np.ndarray


def discriminants(moments: Moments) -> Iterator[LinearScores]:
    """Linear discriminant analysis with shrinkage, on soft labels. The scores are log likelihoods of the classes."""
    return _ridge_family(moments, is_discriminant=True)


def regressions(moments: Moments) -> Iterator[LinearScores]:
    """Ridge regressions. The scores are each target's distance from its mean."""
    return _ridge_family(moments, is_discriminant=False)


def classifier_readings(moments: Moments, sorted_classes: np.ndarray) -> Iterator[LinearScores]:
    """If the features are probabilities: in scikit-learn's order of the classes, and in the order that fits best."""
    from scipy.optimize import linear_sum_assignment  # It is slow to import.

    features = moments.sample.features
    if features.shape[1] != len(sorted_classes) or features.min() < 0 or np.abs(features.sum(axis=1) - 1).max() > 0.02:
        return
    overall = covariances(moments)
    yield _classifier_scores(np.argsort(sorted_classes), overall.feature_mean)
    yield _classifier_scores(linear_sum_assignment(-overall.with_targets.T)[1], overall.feature_mean)


def _classifier_scores(column_of_class: np.ndarray, mean_probability: np.ndarray) -> LinearScores:
    """The classifier's own balance of the classes is divided out."""
    slopes = np.eye(len(column_of_class))[:, column_of_class]
    intercepts = -np.log(mean_probability.clip(LEAST_PROBABILITY))[column_of_class]
    return LinearScores(
        description="a classifier's probabilities",
        slopes=np.array([slopes] * FOLDS),
        intercepts=np.array([intercepts] * FOLDS),
        takes_logarithms=True,
    )


def _ridge_family(moments: Moments, is_discriminant: bool) -> Iterator[LinearScores]:
    training = [covariances(moments, without_fold=fold) for fold in range(FOLDS)]
    # Columns in unlike units need scaling, while the components of an embedding are better left as they are.
    for is_standardised in (True, False):
        lines = [list(_lines(fold, is_standardised, is_discriminant)) for fold in training]
        for ridge, lines_by_fold in zip(_RIDGES, zip(*lines, strict=True), strict=True):
            scaling = "standardised" if is_standardised else "unscaled"
            yield LinearScores(
                description=f"a linear model of the {scaling} features, with ridge {ridge:g}",
                slopes=np.array([line.slopes for line in lines_by_fold]),
                intercepts=np.array([line.intercepts for line in lines_by_fold]),
            )


def _lines(training: Covariances, is_standardised: bool, is_discriminant: bool) -> Iterator[_Line]:
    """One for each ridge, from a single eigendecomposition."""
    variances = np.diag(training.of_features)
    # What rounding leaves of a constant column is no variance.
    varies = variances > 1e-11 * training.feature_mean**2 + 1e-30
    unit = variances if is_standardised else np.full(len(variances), variances[varies].sum() / max(varies.sum(), 1))
    scale = varies / np.sqrt(np.where(varies, unit, 1))
    scatter = training.of_features * np.outer(scale, scale)
    directions = training.with_targets * scale[:, None]
    if is_discriminant:
        # These become the classes' means, and the scatter within the classes.
        directions = directions / training.target_mean.clip(1e-9)
        scatter -= (directions * training.target_mean) @ directions.T
    eigenvalues, eigenvectors = np.linalg.eigh(scatter)
    for ridge in _RIDGES:
        solved = eigenvectors @ (eigenvectors.T @ directions / (eigenvalues.clip(0) + ridge)[:, None])
        slopes = solved * scale[:, None]
        intercepts = -training.feature_mean @ slopes
        if is_discriminant:
            intercepts -= (directions * solved).sum(axis=0) / 2
        yield _Line(slopes, intercepts)
