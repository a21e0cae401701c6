"""Prediction-powered intervals for a share (Angelopoulos et al. 2023), with the power tuning of PPI++."""

from collections.abc import Mapping

import numpy as np

from spark_lax.core.exact import on_grid
from spark_lax.core.intervals import Z_95, wilson

# Over all tasks: their number, Σf and Σf², for the prediction f. Over the gold ones: the same, Σy and Σyf.
SUMS = ("tasks", "f", "ff", "gold", "gold_f", "gold_ff", "y", "yf")


def terms(predicted: np.ndarray, is_gold: np.ndarray, is_true: np.ndarray) -> list[np.ndarray]:
    """What each task adds to SUMS."""
    of_all = [np.ones_like(predicted), on_grid(predicted), on_grid(predicted**2)]
    return [*of_all, *(each * is_gold for each in of_all), is_true * 1.0, of_all[1] * is_true]


def estimates(sums: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rate and its 95% interval: mean(y) + λ·(mean of f on all tasks − on gold), with λ the slope of y on f.

    The interval is Wilson's, for the number of gold tasks that would give the same variance. Without gold the rate is
    NaN, and the interval 0 to 1.
    """
    tasks, gold = sums["tasks"], np.maximum(sums["gold"], 1)
    plain, predicted, on_gold = sums["y"] / gold, sums["f"] / tasks, sums["gold_f"] / gold
    of_y, of_both = sums["y"] * (1 - plain), sums["yf"] - sums["y"] * on_gold
    of_f, variance_f = (
        np.maximum(sums["gold_ff"] - sums["gold_f"] * on_gold, 0),
        np.maximum(sums["ff"] / tasks - predicted**2, 0),
    )
    # With very few gold tasks, or a prediction that hardly varies among them, the slope is noise.
    slope = np.where(gold >= 10, np.maximum(of_both, 0) / np.maximum(np.maximum(of_f, gold * variance_f / 2), 1e-3), 0)
    rate = np.clip(plain + slope * (predicted - on_gold), 0, 1)
    residual = np.maximum(of_y - 2 * slope * of_both + slope**2 * of_f, 0)
    # One more mistake than was seen, so that gold on which the judges were never wrong leaves some doubt.
    left = np.minimum((residual + 1) / (of_y + 1), 1) * np.where(slope > 0, gold / np.maximum(gold - 2, 1), 1)
    low, high = wilson(rate * gold / left, gold / left, Z_95)
    has_gold = sums["gold"] > 0
    return (
        np.where(has_gold, rate, np.nan),
        np.where(has_gold, np.clip(low, 0, rate), 0),
        np.where(has_gold, np.clip(high, rate, 1), 1),
    )
