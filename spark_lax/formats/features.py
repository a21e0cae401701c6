"""The entry `features` of a model's manifest."""

from typing import Any

import numpy as np

from spark_lax.core.feature_model import FOLDS, FeatureModel, LinearScores, Predictor
from spark_lax.formats.shapes import count, damaged, number, require_shape, text

_SHAPE = {
    "columns": [text],
    "length": count,
    "means": [number],
    "description": text,
    "slopes": [number],
    "intercepts": [number],
    "takes_logarithms": bool,
    "baseline": [number],
    "weight": number,
    "variance": number,
}


def features_as_json(model: FeatureModel) -> dict[str, Any]:
    predictor = model.predictor
    return {
        "columns": list(model.columns),
        "length": model.length,
        "means": model.means.tolist(),
        "description": predictor.scores.description,
        "slopes": predictor.scores.slopes.ravel().tolist(),
        "intercepts": predictor.scores.intercepts.ravel().tolist(),
        "takes_logarithms": predictor.scores.takes_logarithms,
        "baseline": predictor.baseline.tolist(),
        "weight": predictor.weight,
        "variance": predictor.variance,
    }


def features_from_json(stored: Any, target_count: int, file: object) -> FeatureModel:
    require_shape({"features": stored}, {"features": _SHAPE}, file)
    try:
        slopes = np.array(stored["slopes"], float).reshape(FOLDS, len(stored["means"]), target_count)
        intercepts = np.array(stored["intercepts"], float).reshape(FOLDS, target_count)
        baseline = np.array(stored["baseline"], float).reshape(target_count)
    except ValueError:
        raise damaged(file, "its model of the features does not fit its classes") from None
    scores = LinearScores(
        description=stored["description"],
        slopes=slopes,
        intercepts=intercepts,
        takes_logarithms=stored["takes_logarithms"],
    )
    return FeatureModel(
        predictor=Predictor(scores=scores, baseline=baseline, weight=stored["weight"], variance=stored["variance"]),
        columns=tuple(stored["columns"]),
        length=stored["length"],
        means=np.array(stored["means"], float),
    )
