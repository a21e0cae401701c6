"""What gold teaches about the error of the mean, by a ridge regression.

Its features are an offset, a stretch, the distance to the median, and each panel member's own opinion.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, index_in, sort_order, to_numpy
from spark_lax.core.counts import VOTES, Counts, Totals, WorkerCounts
from spark_lax.core.intervals import Z_95, t_95
from spark_lax.core.passes import Passes
from spark_lax.core.ridge import fit_ridge
from spark_lax.core.value_shard import ValueShard
from spark_lax.methods.numbers.base import (
    FREEDOM,
    OWN_TERM,
    SQUARES,
    TASK_STRENGTH,
    Average,
    MistypedGold,
    NumberFit,
    NumberMethod,
)
from spark_lax.methods.numbers.scale import Scale

# The most gold tasks that reach the driver.
_MOST_GOLD = 5_000
_MOST_MEMBERS = 100
# A panel member votes on at least this share of the tasks.
_COVERAGE = 0.2
# A gold value is taken for a slip if it misses its votes by this many times what four in five of the others do.
_SLIP = 7.0
_FEWEST_FOR_A_SLOPE = 10


class _GoldSample(NamedTuple):
    """A row for each gold task."""

    keys: np.ndarray
    tasks: np.ndarray
    # As it was given, and on the scale.
    given: np.ndarray
    gold: np.ndarray
    mean: np.ndarray
    median: np.ndarray
    variance: np.ndarray
    # [task, member]: how far the member's vote lies from the mean.
    opinions: np.ndarray

    def take(self, rows: np.ndarray) -> "_GoldSample":
        return _GoldSample(*(column[rows] for column in self))


def correction_of(average: Average, shard: ValueShard, counts: WorkerCounts) -> np.ndarray:
    """What to add to each task's mean. It is 0 where no gold was fitted."""
    totals = counts.totals
    of_members = shard.per_task(average.residual * shard.portions * counts.rows[shard.worker, OWN_TERM])
    return (_features(average.mean, average.median, totals) @ totals["correction"] + of_members) * average.unit


def fit_correction(passes: Passes, method: NumberMethod, fit: NumberFit) -> NumberFit:
    counts = fit.counts
    assert isinstance(counts, Counts)
    scale = Scale.of(counts.totals)
    members = _panel_members(counts)
    sample = passes.gather(partial(_gold_sample, method, counts.workers.take(members)), counts, _first_by_key)
    crowd = counts.totals["workers"]
    spread = np.sqrt(max(crowd[SQUARES] / max(crowd[FREEDOM], 1), 0.01))
    is_slip = _find_slips(sample, scale, spread)
    slips = sample.take(is_slip)
    sample = sample.take(~is_slip)

    totals = counts.totals | {"pivot": np.array(np.median(sample.mean) if scale.growth else sample.mean.mean())}
    features = np.column_stack([_features(sample.mean, sample.median, totals), sample.opinions])
    # The larger a feature is made, the less the ridge holds it back.
    sizes = np.array([3, 2 / max(features[:, 1].std(), spread), 3 / spread, *[0.5 / spread] * len(members)])
    units = scale.units_at(sample.median)
    error = (sample.gold - sample.mean) / units
    coefficients, held_out_error = fit_ridge(features * sizes, error)
    mean_errors = [np.abs(errors * units).mean() / scale.unit for errors in (held_out_error, error)]
    is_corrected = bool(mean_errors[0] < mean_errors[1])
    if not is_corrected:
        coefficients = np.zeros(len(sizes))
        held_out_error = error
        mean_errors[0] = mean_errors[1]

    totals["correction"], own_terms = np.split(coefficients * sizes, [3])
    rows = counts.rows.copy()
    rows[members, OWN_TERM] = own_terms
    totals["on_gold"] = np.array([*_explain_error(held_out_error, sample.variance), *mean_errors])
    lowest, highest = totals["range"]
    totals["range"] = np.array([min(lowest, sample.gold.min()), max(highest, sample.gold.max())])
    mistyped = zip(slips.tasks, slips.given.tolist(), scale.ranks.values_of(slips.mean).tolist(), strict=True)
    return replace(
        fit,
        counts=Counts(counts.workers, rows, totals),
        mistyped_gold=sorted(MistypedGold(*row) for row in mistyped),
        is_corrected=is_corrected,
    )


def _panel_members(counts: Counts) -> np.ndarray:
    votes = counts.rows[:, VOTES]
    busiest = sort_order(votes=-votes, worker=counts.workers)[:_MOST_MEMBERS]
    return busiest[votes[busiest] >= _COVERAGE * counts.totals["moments"][0]]


def _find_slips(sample: _GoldSample, scale: Scale, spread: float) -> np.ndarray:
    """The workers may all be off, or use another unit, so gold is measured from a robust line through all of it."""
    if len(sample.gold) < 3:
        return np.zeros(len(sample.gold), bool)
    residual = scale.distance(sample.gold, sample.mean)
    if len(residual) >= _FEWEST_FOR_A_SLOPE:
        position = scale.distance(sample.mean, scale.centre)
        residual = residual - _robust_slope(position, residual) * position
    distance = np.abs(residual - np.median(residual))
    return distance > _SLIP * max(np.quantile(distance, 0.8, method="lower"), spread)


def _robust_slope(x: np.ndarray, y: np.ndarray) -> float:
    """Theil's short method: the median slope between each point of the lower half and its partner in the upper."""
    order = np.argsort(x, kind="stable")
    lower = order[: len(x) // 2]
    upper = order[-len(lower) :]
    run = x[upper] - x[lower]
    return float(np.median((y[upper] - y[lower])[run > 0] / run[run > 0])) if np.any(run > 0) else 0.0


def _explain_error(held_out_error: np.ndarray, variance: np.ndarray) -> tuple[float, float]:
    """How far the votes' own scatter is to be trusted, and the variance of the further error that all workers share."""
    expected = max(variance.mean(), 1e-12)
    freedom = len(variance) + TASK_STRENGTH
    observed = (held_out_error @ held_out_error + TASK_STRENGTH * expected) / freedom
    # A variance from few tasks may be too low, as in Student's interval.
    observed *= (t_95(freedom) / Z_95) ** 2
    return min(observed / expected, 1), max(observed - expected, 0)


def _features(mean: np.ndarray, median: np.ndarray, totals: Totals) -> np.ndarray:
    scale = Scale.of(totals)
    stretch = scale.distance(mean, totals["pivot"])
    skew = (median - mean) / scale.units_at(median)
    return np.column_stack([np.ones(len(mean)), stretch, skew])


def _gold_sample(method: NumberMethod, members: pa.Array, shard: ValueShard, counts: WorkerCounts) -> _GoldSample:
    average = method.average(shard, counts)
    is_gold = shard.sampled_gold != NONE
    gold_tasks = np.flatnonzero(is_gold)
    member = index_in(shard.workers, members)[shard.worker]
    is_opinion = (member != NONE) & is_gold[shard.task]
    opinions = np.zeros((len(gold_tasks), len(members)))
    cells = np.searchsorted(gold_tasks, shard.task[is_opinion]), member[is_opinion]
    np.add.at(opinions, cells, (average.residual * shard.portions)[is_opinion])
    given = to_numpy(shard.answers)[shard.gold[gold_tasks]]
    sample = _GoldSample(
        keys=shard.keys[gold_tasks],
        tasks=to_numpy(shard.tasks.take(gold_tasks)),
        given=given,
        gold=Scale.of(counts.totals).ranks.of_values(given),
        mean=average.mean[gold_tasks],
        median=average.median[gold_tasks],
        variance=average.variance[gold_tasks],
        opinions=opinions,
    )
    return _first_by_key([sample])


def _first_by_key(parts: list[_GoldSample]) -> _GoldSample:
    """The keys are hashes, so this is a random sample that does not depend on the shards."""
    joined = _GoldSample(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))
    return joined.take(np.argsort(joined.keys)[:_MOST_GOLD])
