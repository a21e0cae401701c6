"""The sums behind the coefficients of agreement: overall, by class and by worker."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core import agreement
from spark_lax.core.agreement import FEATURES, ONE, PAIRED, VALUES
from spark_lax.core.arrays import numbers, positions, summed_by, whole
from spark_lax.core.counts import Counts, WorkerCounts, tally
from spark_lax.core.ticks import ticks
from spark_lax.core.value_shard import ValueShard, pairs_within
from spark_lax.errors import InputError

LEVELS = ("nominal", "ordinal", "interval", "sets", "jaccard")
SET_LEVELS = LEVELS[3:]
_PAIRS_AT_ONCE = 4_000_000


class TooManyAnswersError(InputError):
    """Too many to compare each with each."""


@dataclass(frozen=True)
class Margins:
    """How often each answer is given. Numbers on an interval scale have only a mean and a standard deviation."""

    level: str
    answers: pa.Array | None = None
    # Of each answer: its mean share of a task's votes, its mean distance to the others, and its place on a line.
    frequency: np.ndarray | None = None
    expected: np.ndarray | None = None
    place: np.ndarray | None = None
    # The number of values that can be paired, their mean, and their standard deviation.
    moments: tuple[float, float, float] = (0, 0, 1)

    @property
    def categories(self) -> int | None:
        return None if self.answers is None else len(self.answers)

    def places(self, shard: ValueShard) -> np.ndarray:
        """Of the shard's answers, scaled so that two values by chance are as far apart as two coin tosses."""
        own = numbers(shard.answers) if self.place is None else self.place[positions(shard.answers, self.answers)]
        return (own - self.moments[1]) / (2 * self.moments[2] or 1)


def margins_of(passes: Any, level: str) -> Margins:
    if level == "interval":
        return Margins(level, moments=_deviation(passes.gather(_moments, None, _add_moments)))
    found = passes.gather(_frequencies, None, _add_frequencies).sort_by("answer")
    answers, votes, shares = whole(found["answer"]), numbers(found["paired"]), numbers(found["share"])
    size, frequency = votes.sum(), shares / shares.sum()
    if level == "ordinal":
        place = np.cumsum(votes) - votes / 2
        mean = votes @ place / max(size, 1)
        return Margins(level, answers, frequency, None, place, _deviation((size, mean, votes @ (place - mean) ** 2)))
    apart = size - votes
    if level in SET_LEVELS:
        members = _members(answers).astype(np.float32)
        sizes = members.sum(axis=1, dtype=float)
        blocks = np.array_split(np.arange(len(members)), -(-(len(members) ** 2) // _PAIRS_AT_ONCE))
        apart = np.concatenate(
            [
                agreement.set_distance((members[at] @ members.T).astype(float), sizes[at, None], sizes, level == "sets")
                @ votes
                for at in blocks
            ]
        )
    return Margins(level, answers, frequency, apart / max(size - 1, 1))


def alpha_of(passes: Any, level: str) -> float | None:
    sums = passes.gather(partial(_overall, margins_of(passes, level)), None, sum)
    (alpha,) = agreement.coefficients(sums, None)["alpha"]
    return None if np.isnan(alpha) else round(float(alpha), 12)


def agreement_counts(margins: Margins, shard: ValueShard, _: WorkerCounts) -> Counts:
    """Each worker's cells are their sums; the totals `overall` and `classes` are the others."""
    features = _of_options(margins, shard)
    of_votes = [np.repeat(each, shard.option_votes) for each in features]
    own = agreement.products(of_votes, shard.worker, len(shard.workers)).reshape(len(shard.workers), -1)
    overall, votes = _of_tasks(shard, features), shard.per_worker()
    return tally(shard.workers, [votes, votes, own], overall=overall, classes=_of_classes(margins, shard, overall[0]))


def _overall(margins: Margins, shard: ValueShard, _: WorkerCounts) -> np.ndarray:
    shard = shard.with_whole_votes()
    return _of_tasks(shard, _of_options(margins, shard))


def _of_options(margins: Margins, shard: ValueShard) -> list[np.ndarray]:
    """The features of one vote for each task's each answer."""
    task, answer, votes = shard.voted.task, shard.voted.label, shard.option_votes
    size = shard.sizes[task].astype(float)
    paired, others = (size > 1) * 1.0, np.maximum(size - 1, 1)
    unlike, at = (size - votes) / others, None if margins.answers is None else positions(shard.answers, margins.answers)
    if margins.expected is None:
        place, (values, _, deviation) = margins.places(shard)[answer], margins.moments
        apart = (place - (np.bincount(task, place * votes) / shard.sizes)[task]) ** 2
        observed = (size * apart + np.bincount(task, apart * votes)[task]) / others
        expected = (place**2 + 0.25) * values / max(values - 1, 1) * (deviation > 0)
    else:
        expected = margins.expected[at][answer]
        observed = _set_distances(shard, margins.level == "sets") / others if margins.level in SET_LEVELS else unlike
    frequency = np.zeros(len(task)) if margins.frequency is None else margins.frequency[at][answer]
    return [observed * paired, expected * paired, paired, unlike, paired, frequency, np.ones(len(task))]


def _of_tasks(shard: ValueShard, options: list[np.ndarray]) -> np.ndarray:
    sums = np.array([np.add.reduceat(each * shard.option_votes, shard.voted.starts[:-1]) for each in options])
    sums[VALUES + 1 :] /= shard.sizes
    return (sums @ sums.T)[None]


def _of_classes(margins: Margins, shard: ValueShard, overall: np.ndarray) -> np.ndarray:
    """See `agreement.against_the_rest`. A task without the class adds only to the features that all classes share."""
    if margins.answers is None:
        return np.zeros((0, FEATURES, FEATURES))
    if margins.level in SET_LEVELS:
        classes, (vote, label) = shard.vocabulary.class_count, ticks(shard.answers, shard.label)
        cells, votes = np.unique(shard.task[vote] * classes + label, return_counts=True)
        task, label = np.divmod(cells, classes)
    else:
        classes, task, votes = len(margins.answers), shard.voted.task, shard.option_votes
        label = positions(shard.answers, margins.answers)[shard.voted.label]
    size = shard.sizes[task].astype(float)
    paired, observed = (size > 1) * 1.0, 2 * votes * (size - votes) / np.maximum(size - 1, 1)
    features = [observed, votes * paired, size * paired, observed / size, paired, votes / size, np.ones(len(task))]
    sums, (one, other) = agreement.products(features, label, classes), np.ix_(*[[VALUES, PAIRED, ONE]] * 2)
    sums[:, one, other] = overall[one, other]
    return sums


def _set_distances(shard: ValueShard, is_masi: bool) -> np.ndarray:
    members, answer, votes = _members(shard.answers), shard.voted.label, shard.option_votes
    sizes, sums = members.sum(axis=1), np.zeros(len(answer))
    for one, other in pairs_within(shard.voted.task, max(_PAIRS_AT_ONCE // members.shape[1], 10_000)):
        encoded = pa.array(answer[one].astype(np.int64) * len(members) + answer[other]).dictionary_encode()
        left, right = np.divmod(numbers(encoded.dictionary), len(members))
        shared = (members[left] & members[right]).sum(axis=1)
        distance = agreement.set_distance(shared, sizes[left], sizes[right], is_masi)[numbers(encoded.indices)]
        sums += np.bincount(one, distance * votes[other], len(sums)) + np.bincount(
            other, distance * votes[one], len(sums)
        )
    return sums


def _members(answers: pa.Array) -> np.ndarray:
    answer, label = ticks(answers, np.arange(len(answers)))
    members = np.zeros((len(answers), label.max(initial=0) + 1), bool)
    members[answer, label] = True
    return members


def _frequencies(shard: ValueShard, _: WorkerCounts) -> pa.Table:
    shard = shard.with_whole_votes()
    size = shard.sizes[shard.task]
    paired, share = (np.bincount(shard.label, each, len(shard.answers)) for each in (size > 1, 1 / size))
    return _add_frequencies([pa.table({"answer": shard.answers, "paired": paired, "share": share})])


def _add_frequencies(parts: list[pa.Table]) -> pa.Table:
    if len(total := summed_by(pa.concat_tables(parts), ["answer"], ["paired", "share"])) > limits.MAX_CLASSES:
        raise TooManyAnswersError(
            f"There are more than {limits.MAX_CLASSES:,} different answers, of which only level='interval' "
            "(--level interval) can measure the agreement. Check the label column."
        )
    return total


Moments = tuple[float, float, float]


def _moments(shard: ValueShard, _: WorkerCounts) -> Moments:
    shard = shard.with_whole_votes()
    values = numbers(shard.answers)[shard.label[shard.sizes[shard.task] > 1]]
    mean = values[0] + (values - values[0]).mean() if len(values) else 0.0
    return len(values), mean, float(((values - mean) ** 2).sum())


def _add_moments(parts: list[Moments]) -> Moments:
    sizes, means, squares = np.array(parts).T
    first = means[sizes.argmax()]
    mean = first + sizes @ (means - first) / max(sizes.sum(), 1)
    return sizes.sum(), mean, squares.sum() + sizes @ (means - mean) ** 2


def _deviation(moments: Moments) -> Moments:
    return moments[0], moments[1], float(np.sqrt(moments[2] / max(moments[0], 1)))
