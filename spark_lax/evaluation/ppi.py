"""Prediction-powered inference (Angelopoulos et al. 2023), with the power tuning of PPI++.

The estimate of a mean is that of the gold y, plus λ times how far the prediction f is higher on all tasks than on the
gold ones. λ is the slope of y on f, so a useless prediction leaves the gold's own mean.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spark_lax.core.intervals import t_95, wilson

# With fewer gold tasks than this, the slope is noise.
FEWEST_FOR_SLOPE = 10


class Sums(NamedTuple):
    """Arrays of one shape, with an entry for each mean that is wanted."""

    # Over all tasks.
    tasks: np.ndarray
    f: np.ndarray
    ff: np.ndarray
    # Over those with gold.
    gold: np.ndarray
    gold_f: np.ndarray
    gold_ff: np.ndarray
    y: np.ndarray
    yy: np.ndarray
    yf: np.ndarray

    @staticmethod
    def terms(predicted: np.ndarray, is_gold: np.ndarray, gold: np.ndarray) -> "Sums":
        """What each task adds. `gold` is 0 where there is none."""
        return Sums(
            tasks=np.ones_like(predicted),
            f=predicted,
            ff=predicted**2,
            gold=np.ones_like(predicted) * is_gold,
            gold_f=predicted * is_gold,
            gold_ff=predicted**2 * is_gold,
            y=gold * 1.0,
            yy=gold**2 * 1.0,
            yf=gold * predicted,
        )

    @property
    def gold_mean(self) -> np.ndarray:
        return self.y / np.maximum(self.gold, 1)

    @property
    def predicted_on_gold(self) -> np.ndarray:
        return self.gold_f / np.maximum(self.gold, 1)

    @property
    def shift(self) -> np.ndarray:
        """How far the prediction is higher on all tasks than on the gold ones."""
        return self.f / np.maximum(self.tasks, 1) - self.predicted_on_gold

    @property
    def predicted_variance(self) -> np.ndarray:
        tasks = np.maximum(self.tasks, 1)
        return np.maximum(self.ff / tasks - (self.f / tasks) ** 2, 0)

    def scatter(self) -> "Scatter":
        return Scatter(
            yy=np.maximum(self.yy - self.y * self.gold_mean, 0),
            yf=self.yf - self.y * self.predicted_on_gold,
            ff=np.maximum(self.gold_ff - self.gold_f * self.predicted_on_gold, 0),
        )


@dataclass(frozen=True)
class Scatter:
    """Sums of products of the gold and the prediction, each measured from its mean."""

    yy: np.ndarray
    yf: np.ndarray
    ff: np.ndarray

    def residual(self, slope: np.ndarray) -> np.ndarray:
        return np.maximum(self.yy - 2 * slope * self.yf + slope**2 * self.ff, 0)


class Interval(NamedTuple):
    """An estimate with its 95% interval."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def slope_of(sums: Sums, *, is_share: bool) -> np.ndarray:
    scatter = sums.scatter()
    # A prediction that happens to vary little among the gold tasks would give a wild slope.
    spread = np.maximum(np.maximum(scatter.ff, sums.gold * sums.predicted_variance / 2), 1e-3 if is_share else 1e-300)
    return np.where(sums.gold >= FEWEST_FOR_SLOPE, np.maximum(scatter.yf, 0) / spread, 0)


def shares(sums: Sums, design_effect: np.ndarray | float = 1.0) -> Interval:
    """The interval is Wilson's, for the number of gold tasks that would give the same variance on their own.

    Without gold the share is NaN, and the interval 0 to 1.
    """
    gold = np.maximum(sums.gold, 1)
    scatter = sums.scatter()
    slope = slope_of(sums, is_share=True)
    rate = np.clip(sums.gold_mean + slope * sums.shift, 0, 1)
    # One more mistake than was seen, so that gold on which the judges were never wrong leaves some doubt.
    unexplained = np.minimum((scatter.residual(slope) + 1) / (scatter.yy + 1), 1)
    effective = np.where(slope > 0, gold - 2, gold) / (unexplained * design_effect)
    low, high = wilson(rate * effective, effective)
    has_gold = sums.gold > 0
    return Interval(
        value=np.where(has_gold, rate, np.nan),
        low=np.where(has_gold, np.clip(low, 0, rate), 0),
        high=np.where(has_gold, np.clip(high, rate, 1), 1),
    )


def means(sums: Sums, design_effect: np.ndarray | float = 1.0) -> Interval:
    """The interval is that of a regression line at the mean prediction. It is NaN with fewer than two gold tasks."""
    gold = np.maximum(sums.gold, 1)
    scatter = sums.scatter()
    slope = slope_of(sums, is_share=False)
    mean = np.where(sums.gold > 0, sums.gold_mean + slope * sums.shift, np.nan)
    degrees = np.where(sums.gold > 1, gold - 1 - (slope > 0), np.nan)
    leverage = 1 / gold + (slope > 0) * sums.shift**2 / np.where(slope > 0, scatter.ff, 1)
    margin = t_95(degrees) * np.sqrt(scatter.residual(slope) / degrees * leverage * design_effect)
    return Interval(mean, mean - margin, mean + margin)


def unpaired_differences(one: Interval, other: Interval) -> Interval:
    """Newcombe's method, which joins the two intervals as independent errors."""
    difference = one.value - other.value
    below = np.hypot(one.value - one.low, other.high - other.value)
    above = np.hypot(one.high - one.value, other.value - other.low)
    return Interval(difference, difference - below, difference + above)
