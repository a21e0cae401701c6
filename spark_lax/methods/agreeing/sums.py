"""The sums of products of `core.agreement`'s features: overall, by class and by worker."""

from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core import agreement
from spark_lax.core.agreement import FEATURES, ONE, PAIRED, VALUES
from spark_lax.core.arrays import index_in, to_numpy
from spark_lax.core.counts import Counts, WorkerCounts, tally
from spark_lax.core.passes import Passes
from spark_lax.core.ticks import ticks
from spark_lax.core.value_shard import ValueShard, pairs_within
from spark_lax.methods.agreeing.distances import Distance, observed_and_expected
from spark_lax.methods.agreeing.margins import PAIRS_AT_ONCE, SET_LEVELS, Margins, measure_margins, set_members


def alpha_of(passes: Passes, level: str, distance: Distance | None = None) -> float | None:
    """Krippendorff's alpha alone, or None where it is undefined."""
    margins = measure_margins(passes, level, distance)
    sums = passes.gather(partial(_overall_sums, margins), None, partial(np.sum, axis=0))
    (alpha,) = agreement.alpha(sums).value
    return None if np.isnan(alpha) else round(float(alpha), 12)


def agreement_counts(margins: Margins, shard: ValueShard, _: WorkerCounts) -> Counts:
    """Each worker's cells are their sums. The totals `overall` and `classes` are the others."""
    shard = shard.with_whole_votes()
    features = _features(margins, shard)
    of_votes = [np.repeat(feature, shard.option_votes) for feature in features]
    of_workers = agreement.products(of_votes, shard.worker, len(shard.workers)).reshape(len(shard.workers), -1)
    overall = _sums_over_tasks(shard, features)
    votes = shard.per_worker()
    classes = _sums_by_class(margins, shard, overall[0])
    return tally(shard.workers, [votes, votes, of_workers], overall=overall, classes=classes)


def _overall_sums(margins: Margins, shard: ValueShard, _: WorkerCounts) -> np.ndarray:
    shard = shard.with_whole_votes()
    return _sums_over_tasks(shard, _features(margins, shard))


def _features(margins: Margins, shard: ValueShard) -> list[np.ndarray]:
    """Those of one vote, for each answer that a task got."""
    task = shard.voted.task
    answer = shard.voted.label
    votes = shard.option_votes
    task_votes = shard.sizes[task].astype(float)
    paired = (task_votes > 1).astype(float)
    others = np.maximum(task_votes - 1, 1)
    unlike = (task_votes - votes) / others

    frequency = distance = np.zeros(len(task))
    if margins.frequency is not None:
        frequency = margins.frequency[index_in(shard.answers, margins.answers)][answer]
    if margins.weights and margins.level == "ordinal":
        distance = agreement.distance_sums(task, margins.steps(shard)[answer], votes, margins.weights) / others

    if margins.distance:
        observed, expected = observed_and_expected(margins.distance, shard)
        unlike = observed
    elif margins.expected is None:
        place = margins.places(shard)[answer]
        observed = agreement.distance_sums(task, place, votes, "quadratic") / others
        moments = margins.moments
        # The places have a variance of a quarter, unless all are the same.
        expected = np.where(moments.deviation > 0, (place**2 + 0.25) * moments.size / max(moments.size - 1, 1), 0)
    else:
        observed = _set_distances(shard, margins.level) / others if margins.level in SET_LEVELS else unlike
        expected = margins.expected[index_in(shard.answers, margins.answers)][answer]
    return [observed * paired, expected * paired, paired, unlike, distance, paired, frequency, np.ones(len(task))]


def _sums_over_tasks(shard: ValueShard, features: list[np.ndarray]) -> np.ndarray:
    """A task's features are sums over its votes for alpha, and means for the other coefficients."""
    of_tasks = np.array(
        [np.add.reduceat(feature * shard.option_votes, shard.voted.starts[:-1]) for feature in features]
    )
    of_tasks[VALUES + 1 :] /= shard.sizes
    return (of_tasks @ of_tasks.T)[None]


def _sums_by_class(margins: Margins, shard: ValueShard, overall: np.ndarray) -> np.ndarray:
    """In the form that `agreement.against_the_rest` takes."""
    if margins.answers is None:
        return np.zeros((0, FEATURES, FEATURES))
    if margins.level in SET_LEVELS:
        classes = shard.vocabulary.class_count
        vote, label = ticks(shard.answers, shard.label)
        cells, votes = np.unique(shard.task[vote] * classes + label, return_counts=True)
        task, label = np.divmod(cells, classes)
    else:
        classes = len(margins.answers)
        task = shard.voted.task
        votes = shard.option_votes
        label = index_in(shard.answers, margins.answers)[shard.voted.label]
    task_votes = shard.sizes[task].astype(float)
    paired = (task_votes > 1).astype(float)
    observed = 2 * votes * (task_votes - votes) / np.maximum(task_votes - 1, 1)
    unlike = observed / task_votes
    share = votes / task_votes
    features = [observed, votes * paired, task_votes * paired, unlike, unlike, paired, share, np.ones(len(task))]
    sums = agreement.products(features, label, classes)
    # A task without the class adds only to the features that all classes share.
    one, other = np.ix_([VALUES, PAIRED, ONE], [VALUES, PAIRED, ONE])
    sums[:, one, other] = overall[one, other]
    return sums


def _set_distances(shard: ValueShard, level: str) -> np.ndarray:
    """For each answer that a task got, its summed distance to the task's votes."""
    members = set_members(shard.answers)
    sizes = members.sum(axis=1)
    answer = shard.voted.label
    votes = shard.option_votes
    sums = np.zeros(len(answer))
    for one, other in pairs_within(shard.voted.task, max(PAIRS_AT_ONCE // members.shape[1], 10_000)):
        # The same two answers meet on many tasks, so each distinct pair is measured once.
        pairs = pa.array(answer[one].astype(np.int64) * len(members) + answer[other]).dictionary_encode()
        left, right = np.divmod(to_numpy(pairs.dictionary), len(members))
        shared = (members[left] & members[right]).sum(axis=1)
        distance = agreement.set_distance(shared, sizes[left], sizes[right], is_masi=level == "sets")
        distance = distance[to_numpy(pairs.indices)]
        sums += np.bincount(one, distance * votes[other], len(sums))
        sums += np.bincount(other, distance * votes[one], len(sums))
    return sums
