"""The scale on which votes are compared: where they lie, how far they scatter, and whether that grows with size."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from spark_lax.core import outliers
from spark_lax.core.arrays import to_numpy
from spark_lax.core.counts import Counts, Totals, WorkerCounts, only_totals
from spark_lax.core.exact import quantise
from spark_lax.core.passes import Passes
from spark_lax.core.value_shard import ValueShard
from spark_lax.methods.numbers.ranks import Ranks

# Scatter is taken to grow with size if the power is this many standard errors above 0, and either steep, or mild over
# so wide a range of sizes that one standard deviation of their logarithms doubles the scatter.
_STEEP = 0.6
_MILD = 0.3
_STANDARD_ERRORS = 3.0
_FEWEST_TASKS = 3
# The unit stops shrinking at this quantile of the votes' sizes, so that a value near 0 has some room too.
_SMALLEST_QUANTILE = 0.005


@dataclass(frozen=True, kw_only=True)
class Scale:
    """A task whose votes are of some size has the unit `unit` · (size / `usual_size`) ^ `growth`."""

    centre: float
    unit: float
    growth: float = 0.0
    usual_size: float = 1.0
    smallest_size: float = 1.0
    ranks: Ranks

    @classmethod
    def of(cls, totals: Totals) -> Self:
        growth, usual_size, smallest_size = totals["growth"]
        return cls(
            centre=float(totals["centre"]),
            unit=float(totals["unit"]),
            growth=growth,
            usual_size=usual_size,
            smallest_size=smallest_size,
            ranks=Ranks(totals["levels"]),
        )

    @property
    def totals(self) -> Totals:
        return {
            "centre": np.array(self.centre),
            "unit": np.array(self.unit),
            "growth": np.array([self.growth, self.usual_size, self.smallest_size]),
            "levels": self.ranks.levels,
        }

    def answer_values(self, shard: ValueShard) -> np.ndarray:
        return self.ranks.of_values(to_numpy(shard.answers))

    def vote_values(self, shard: ValueShard) -> np.ndarray:
        return self.answer_values(shard)[shard.label]

    def units_at(self, values: np.ndarray) -> np.ndarray:
        if not self.growth:
            return np.full(len(values), self.unit)
        return self.unit * (np.maximum(np.abs(values), self.smallest_size) / self.usual_size) ** self.growth

    def distance(self, values: np.ndarray, origin: np.ndarray | float) -> np.ndarray:
        """In units, and negative below the origin. Where scatter grows with size, logarithms are compared."""
        if not self.growth:
            return (values - origin) / self.unit
        logarithms = np.arcsinh(values / self.smallest_size) - np.arcsinh(origin / self.smallest_size)
        return logarithms * self.usual_size / self.unit


def find_scale(passes: Passes, ranks: Ranks | None) -> Scale:
    """Ratings give their `ranks`. All steps of a rating count alike, so only for numbers can the unit grow."""
    scale = Scale(centre=0.0, unit=1.0, ranks=ranks or Ranks())
    totals = passes.total(partial(_magnitudes, scale)).totals
    centre, unit = outliers.centre_and_unit(totals)
    growth = _growth(totals["products"]) if ranks is None else 0.0
    if not growth:
        return replace(scale, centre=centre, unit=unit)
    sizes = totals["above"] + totals["below"]
    scale = replace(
        scale,
        centre=centre,
        growth=growth,
        usual_size=outliers.quantile_of(sizes, 0.5),
        smallest_size=outliers.quantile_of(sizes, _SMALLEST_QUANTILE),
    )
    relative_deviations = passes.total(partial(_magnitudes, scale)).totals["deviations"]
    return replace(scale, unit=outliers.quantile_of(relative_deviations, 0.5))


def _magnitudes(scale: Scale, shard: ValueShard, _: WorkerCounts) -> Counts:
    """Histograms of the values and of their deviations, and the sums for a regression of the one on the other."""
    values = scale.vote_values(shard)
    middle = values[shard.starts[:-1] + (shard.sizes - 1) // 2]
    deviations = np.abs(values - middle[shard.task])
    relative = deviations / scale.units_at(middle)[shard.task] if scale.growth else deviations

    # The gap between the quartiles ignores an outlier from four votes on.
    quarter = shard.sizes // 4
    scatter = values[shard.starts[1:] - 1 - quarter] - values[shard.starts[:-1] + quarter]
    is_usable = (scatter > 0) & (middle != 0)
    terms = [np.ones(is_usable.sum()), np.log2(np.abs(middle[is_usable])), np.log2(scatter[is_usable])]
    products = np.array([[quantise(one * other).sum() for one in terms] for other in terms])
    return only_totals(**outliers.magnitudes(values, relative), products=products)


def _growth(products: np.ndarray) -> float:
    """The slope of the logarithm of a task's scatter on that of its size, or 0 unless it is clearly steep."""
    tasks = products[0, 0]
    if tasks < _FEWEST_TASKS:
        return 0.0
    means = products[0, 1:] / tasks
    (size_variance, covariance), (_, scatter_variance) = products[1:, 1:] / tasks - np.outer(means, means)
    # Where all sizes are alike, the slope means nothing and would change nothing.
    if size_variance < 0.25:
        return 0.0
    slope = covariance / size_variance
    error = np.sqrt(max(scatter_variance - slope * covariance, 0) / size_variance / (tasks - 2))
    matters = slope >= np.clip(size_variance**-0.5, _MILD, _STEEP)
    return round(min(float(slope), 1.0), 1) if matters and slope >= _STANDARD_ERRORS * error else 0.0
