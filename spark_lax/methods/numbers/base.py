"""What the methods for numbers share: a mean of each task's votes, and each worker's residuals from it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core.arrays import NONE
from spark_lax.core.counts import CELLS, Counts, SummedCounts, WorkerCounts, add, tally
from spark_lax.core.exact import quantise
from spark_lax.core.intervals import t_95
from spark_lax.core.passes import Passes
from spark_lax.core.shard import Vocabulary
from spark_lax.core.value_shard import ValueShard
from spark_lax.errors import InputError
from spark_lax.methods.base import Fit, Method
from spark_lax.methods.numbers.ranks import Ranks
from spark_lax.methods.numbers.scale import Scale, find_scale

# A worker's cells: their votes that were compared with others, the sums of their residuals and of the squares, the
# degrees of freedom in those, their outliers, and their own term from gold. Residuals are in the units of their task.
COMPARED, RESIDUALS, SQUARES, FREEDOM, OUTLIERS, OWN_TERM = range(CELLS, CELLS + 6)
_WIDTH = OWN_TERM + 1
_LARGEST_RESIDUAL = 24.0
# In votes: how firmly a bias is held at 0, a worker's variance at the crowd's, and a task's at its workers'.
_BIAS_STRENGTH = 15.0
_SPREAD_STRENGTH = 20.0
TASK_STRENGTH = 4.0
# A vote weighs by its worker's precision to this power. It is below 1, as workers who agree are often wrong together.
_TRUST = 0.7


class Traits(NamedTuple):
    """Of each worker, in units."""

    bias: np.ndarray
    variance: np.ndarray


class Average(NamedTuple):
    """The weighted mean of each task's votes, and how it came about."""

    # For each task. The variance is that of the mean, in units.
    mean: np.ndarray
    median: np.ndarray
    variance: np.ndarray
    unit: np.ndarray
    # For each vote: its value, its share of its task's weight, and how far it lies from the mean, in units.
    values: np.ndarray
    weight: np.ndarray
    residual: np.ndarray
    is_outlier: np.ndarray


class Estimate(NamedTuple):
    """Each task's value, and half the width of its 95% interval, which is NaN where none can be given."""

    value: np.ndarray
    margin: np.ndarray


class MistypedGold(NamedTuple):
    task: str
    gold: float
    # What the task's votes give.
    mean: float


@dataclass(frozen=True)
class NumberFit(Fit):
    # The gold values that were taken for slips, and taught nothing.
    mistyped_gold: Sequence[MistypedGold] = ()
    # Whether gold gave a correction that did better on held-out gold than none.
    is_corrected: bool = False


@dataclass(frozen=True, kw_only=True)
class NumberMethod(Method, ABC):
    iterates = True
    signed_totals = ("centre", "unit", "pivot", "range", "moments", "correction", "growth", "levels")
    totals_before_version_3 = MappingProxyType({"growth": (0.0, 1.0, 1.0), "levels": ()})
    pass_count: ClassVar[int] = 1

    @abstractmethod
    def average(self, shard: ValueShard, counts: WorkerCounts) -> Average: ...

    @abstractmethod
    def estimate(self, average: Average, shard: ValueShard, counts: WorkerCounts) -> Estimate: ...

    def levels(
        self, average: Average, estimate: Estimate, shard: ValueShard, counts: WorkerCounts, scale: np.ndarray
    ) -> np.ndarray:
        """For ratings: each task's position on the scale, which holds the values of the levels in rising order."""
        return nearest_level(estimate.value, scale)

    def fit(self, passes: Passes, prior: SummedCounts | None) -> NumberFit:
        return self.fit_values(passes, ranks=None)

    def fit_values(self, passes: Passes, ranks: Ranks | None) -> NumberFit:
        """Ratings give their `ranks`. All values, in and out, are then ranks."""
        fixed = find_scale(passes, ranks).totals
        counts = Counts(pa.array([], pa.string()), np.zeros((0, _WIDTH)), {"workers": np.zeros(_WIDTH)} | fixed)
        for _ in range(self.pass_count):
            counts, value_range = passes.gather(self._residual_counts, counts, _add_counts)
            counts.totals.update(fixed, range=value_range)
        counts.totals.update(correction=np.zeros(3), pivot=np.array(0.0), on_gold=np.array([1.0, 0.0, 0.0, 0.0]))
        return NumberFit(counts, iterations=self.pass_count)

    def vote_weights(self, shard: ValueShard, counts: WorkerCounts) -> np.ndarray:
        return self.average(shard, counts).weight / shard.portions

    def cells(self, vocabulary: Vocabulary) -> int:
        return _WIDTH - CELLS

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        scalars: dict[str, tuple[int, ...]] = dict.fromkeys(("centre", "unit", "pivot", "gold_tasks"), ())
        lengths = {"range": 2, "moments": 3, "correction": 3, "on_gold": 4, "growth": 3, "levels": -1}
        return scalars | {name: (length,) for name, length in lengths.items()}

    def _residual_counts(self, shard: ValueShard, counts: WorkerCounts) -> tuple[Counts, np.ndarray]:
        """The workers' cells, and the range of the votes."""
        scale = Scale.of(counts.totals)
        average = self.average(shard, counts)
        bias = traits_of(counts).bias[shard.worker]
        freedom = np.maximum(1 - average.weight / shard.portions, 0) * ~average.is_outlier
        if shard.corrected is not None:
            # A vote on a corrected task is compared with the expert's value, of which it is no part.
            is_checked = shard.corrected[shard.task] & ~average.is_outlier
            error = (average.values - scale.answer_values(shard)[shard.gold][shard.task]) / average.unit[shard.task]
            average = average._replace(residual=np.where(is_checked, error - bias, average.residual))
            freedom = np.where(is_checked, 1.0, freedom)
        is_compared = freedom > 1e-9
        residual = np.clip(average.residual, -_LARGEST_RESIDUAL, _LARGEST_RESIDUAL) * is_compared
        of_votes = [is_compared, (residual + bias) * is_compared, residual**2, freedom, average.is_outlier]
        cells = [quantise(shard.per_worker(values.astype(float))) for values in of_votes]
        votes = shard.per_worker()
        in_units = np.clip(scale.distance(average.mean, scale.centre), -1e4, 1e4)
        new_counts = tally(
            shard.workers,
            [votes, votes - cells[-1], *cells, np.zeros(len(votes))],
            moments=quantise(np.array([len(in_units), in_units.sum(), in_units @ in_units])),
            gold_tasks=np.sum(shard.sampled_gold != NONE),
        )
        seen = average.values[~average.is_outlier]
        return new_counts, np.array([seen.min(), seen.max()])


def has_spread(counts: WorkerCounts) -> bool:
    """Whether any task had two votes, from which the workers' scatter could be learnt."""
    return bool(counts.totals["workers"][FREEDOM] > 0)


def crowd_variance(counts: WorkerCounts) -> float:
    crowd = counts.totals["workers"]
    return max(crowd[SQUARES] / crowd[FREEDOM], 1e-6) if has_spread(counts) else 1.0


def traits_of(counts: WorkerCounts) -> Traits:
    rows = counts.rows
    return Traits(
        bias=rows[:, RESIDUALS] / (rows[:, COMPARED] + _BIAS_STRENGTH),
        variance=(rows[:, SQUARES] + _SPREAD_STRENGTH * crowd_variance(counts)) / (rows[:, FREEDOM] + _SPREAD_STRENGTH),
    )


def weighted_average(
    shard: ValueShard, scale: Scale, traits: Traits, is_outlier: np.ndarray, median: np.ndarray
) -> Average:
    """Each vote counts less its worker's bias, and by their precision. An outlier does not count."""
    values = scale.vote_values(shard)
    unit = scale.units_at(median)
    portion = shard.portions * ~is_outlier
    weight = portion * (traits.variance**-_TRUST)[shard.worker]
    weight /= shard.per_task(weight)[shard.task]
    # Taken from the median, so that equal votes give exactly their value.
    offset = (values - median[shard.task]) / unit[shard.task] * ~is_outlier - traits.bias[shard.worker]
    shift = shard.per_task(weight * offset)
    residual = (offset - shift[shard.task]) * ~is_outlier

    # The variance that the workers' records lead one to expect is scaled by how far this task's votes scatter.
    vote_variance = traits.variance[shard.worker]
    expected_variance = shard.per_task(weight**2 * vote_variance / shard.portions)
    scatter = shard.per_task(portion * residual**2 / vote_variance) + TASK_STRENGTH
    freedom = TASK_STRENGTH + np.maximum(shard.per_task(portion) - 1, 0)
    return Average(
        mean=median + shift * unit,
        median=median,
        variance=expected_variance * scatter / freedom,
        unit=unit,
        values=values,
        weight=weight,
        residual=residual,
        is_outlier=is_outlier,
    )


def margin_of(average: Average, shard: ValueShard, counts: WorkerCounts) -> np.ndarray:
    """Half the width of the mean's 95% interval. Gold shows how far to trust the scatter, and what error all share."""
    trust, shared_variance = counts.totals["on_gold"][:2]
    if not has_spread(counts) and not shared_variance:
        return np.full(len(shard.tasks), np.nan)
    quantile = t_95(TASK_STRENGTH + shard.voters - 1)
    return np.sqrt(quantile**2 * average.variance * trust + 4 * shared_variance) * average.unit


def nearest_level(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """A value halfway between two levels goes to the lower."""
    rounding_error = 1e-9 * np.diff(scale).min(initial=1)
    return np.searchsorted((scale[1:] + scale[:-1]) / 2, values - rounding_error)


def close_pairs(method: NumberMethod, shard: ValueShard, counts: WorkerCounts) -> np.ndarray:
    """The share of each task's pairs of votes that are less than a unit apart."""
    average = method.average(shard, counts)
    offset = (average.values - average.median[shard.task]) / average.unit[shard.task]
    # One rising sequence, in which the tasks lie too far apart for their votes to be close.
    position = 4 * _LARGEST_RESIDUAL * shard.task + quantise(np.clip(offset, -_LARGEST_RESIDUAL, _LARGEST_RESIDUAL))
    close_votes_above = np.searchsorted(position, position + 1) - np.arange(len(position)) - 1
    return 2 * shard.per_task(close_votes_above) / np.maximum(shard.sizes * (shard.sizes - 1.0), 1)


def _add_counts(parts: list[tuple[Counts, np.ndarray]]) -> tuple[Counts, np.ndarray]:
    total = add([counts for counts, _ in parts])
    if total.size > limits.MAX_ITERATED_WORKERS:
        raise InputError(f"Numbers take at most {limits.MAX_ITERATED_WORKERS:,} workers. Check the worker column.")
    ranges = np.array([value_range for _, value_range in parts])
    return total, np.array([ranges.min(), ranges.max()])
