"""What gold teaches about the error of the mean, by a ridge regression.

Its features are an offset, a stretch, the distance to the median, and each panel member's own opinion.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, numbers, positions, sort_order
from spark_lax.core.counts import VOTES, Counts, Totals, WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.core.ridge import fit_ridge
from spark_lax.core.value_shard import ValueShard
from spark_lax.methods.numbers.base import FREEDOM, OWN_TERM, SQUARES, TASK_STRENGTH, Average, NumberMethod

# The most gold tasks that reach the driver.
_MOST_GOLD = 5_000
_MOST_MEMBERS = 100
# A panel member votes on at least this share of the tasks.
_COVERAGE = 0.2


class _GoldSample(NamedTuple):
    """A row for each gold task."""

    keys: np.ndarray
    gold: np.ndarray
    mean: np.ndarray
    median: np.ndarray
    variance: np.ndarray
    # [task, member]: how far the member's vote lies from the mean.
    opinions: np.ndarray


def correction_of(average: Average, shard: ValueShard, counts: WorkerCounts) -> np.ndarray:
    """What to add to each task's mean. It is 0 where no gold was fitted."""
    totals = counts.totals
    of_members = shard.per_task(average.residual * shard.portions * counts.rows[shard.worker, OWN_TERM])
    return (_features(average.mean, average.median, totals) @ totals["correction"] + of_members) * totals["unit"]


def fit_correction(passes: Passes, method: NumberMethod, counts: Counts) -> Counts:
    votes = counts.rows[:, VOTES]
    busiest = sort_order(votes=-votes, worker=counts.workers)[:_MOST_MEMBERS]
    members = busiest[votes[busiest] >= _COVERAGE * counts.totals["moments"][0]]
    sample = passes.gather(partial(_gold_sample, method, counts.workers.take(members)), counts, _first_by_key)

    totals = counts.totals | {"pivot": np.array(sample.mean.mean())}
    features = np.column_stack([_features(sample.mean, sample.median, totals), sample.opinions])
    crowd = totals["workers"]
    spread = np.sqrt(max(crowd[SQUARES] / max(crowd[FREEDOM], 1), 0.01))
    # The larger a feature is made, the less the ridge holds it back.
    scales = np.array([3, 2 / max(features[:, 1].std(), spread), 3 / spread, *[0.5 / spread] * len(members)])
    error = (sample.gold - sample.mean) / totals["unit"]
    coefficients, held_out_error = fit_ridge(features * scales, error)
    totals["correction"], own_terms = np.split(coefficients * scales, [3])
    rows = counts.rows.copy()
    rows[members, OWN_TERM] = own_terms

    # The votes' own scatter explains some of the error on gold. The rest is error that all workers share.
    expected = max(sample.variance.mean(), 1e-12)
    observed = (held_out_error @ held_out_error + TASK_STRENGTH * expected) / (len(error) + TASK_STRENGTH)
    trust = min(observed / expected, 1)
    shared_variance = max(observed - expected, 0)
    totals["on_gold"] = np.array([trust, shared_variance, np.abs(held_out_error).mean(), np.abs(error).mean()])
    return Counts(counts.workers, rows, totals)


def _features(mean: np.ndarray, median: np.ndarray, totals: Totals) -> np.ndarray:
    stretch = (mean - totals["pivot"]) / totals["unit"]
    skew = (median - mean) / totals["unit"]
    return np.column_stack([np.ones(len(mean)), stretch, skew])


def _gold_sample(method: NumberMethod, members: pa.Array, shard: ValueShard, counts: WorkerCounts) -> _GoldSample:
    average = method.average(shard, counts)
    gold_tasks = np.flatnonzero(shard.sampled_gold != NONE)
    member = positions(shard.workers, members)[shard.worker]
    is_opinion = (member != NONE) & (shard.sampled_gold[shard.task] != NONE)
    opinions = np.zeros((len(gold_tasks), len(members)))
    cells = np.searchsorted(gold_tasks, shard.task[is_opinion]), member[is_opinion]
    np.add.at(opinions, cells, (average.residual * shard.portions)[is_opinion])
    sample = _GoldSample(
        keys=shard.keys[gold_tasks],
        gold=numbers(shard.answers)[shard.gold[gold_tasks]],
        mean=average.mean[gold_tasks],
        median=average.median[gold_tasks],
        variance=average.variance[gold_tasks],
        opinions=opinions,
    )
    return _first_by_key([sample])


def _first_by_key(parts: list[_GoldSample]) -> _GoldSample:
    """The keys are hashes, so this is a random sample that does not depend on the shards."""
    joined = _GoldSample(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))
    order = np.argsort(joined.keys)[:_MOST_GOLD]
    return _GoldSample(*(column[order] for column in joined))
