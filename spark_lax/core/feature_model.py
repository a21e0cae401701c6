"""What is learnt from features: a linear model for each fold of the tasks, fitted on the other folds."""

from dataclasses import dataclass

import numpy as np

FOLDS = 5
LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True, kw_only=True)
class LinearScores:
    description: str
    # [fold, feature, target]
    slopes: np.ndarray
    # [fold, target]
    intercepts: np.ndarray
    # Whether the features are probabilities, whose logarithms are what is weighed.
    takes_logarithms: bool = False

    def __call__(self, features: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """[task, target]"""
        if self.takes_logarithms:
            features = np.log(features.clip(LEAST_PROBABILITY))
        scores = np.empty((len(features), self.intercepts.shape[1]))
        for fold in range(FOLDS):
            is_in_fold = folds == fold
            scores[is_in_fold] = features[is_in_fold] @ self.slopes[fold] + self.intercepts[fold]
        return scores


@dataclass(frozen=True, kw_only=True)
class Predictor:
    """All that turns a task's features into its prior."""

    scores: LinearScores
    # By target, what is expected of a task without looking at it: a class's share, or the mean answer.
    baseline: np.ndarray
    # For classes and sets, the factor on the scores.
    weight: float = 1.0
    # For numbers, the mean squared error of a prediction.
    variance: float = 0.0


@dataclass(frozen=True, kw_only=True)
class FeatureModel:
    predictor: Predictor
    # The user's columns, and how many numbers they hold for a task.
    columns: tuple[str, ...]
    length: int
    # What stands for a missing number.
    means: np.ndarray
