"""How often each answer is given, which is what chance agreement follows from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core import agreement
from spark_lax.core.agreement import Weights
from spark_lax.core.arrays import combine_chunks, index_in, summed_by, to_numpy
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.core.ticks import ticks
from spark_lax.core.value_shard import ValueShard
from spark_lax.errors import InputError
from spark_lax.methods.agreeing.distances import Distance

SET_LEVELS = ("sets", "jaccard")
DISTANCE_LEVELS = ("spans", "boxes", "text", "path")
PAIRS_AT_ONCE = 4_000_000


class TooManyAnswersError(InputError):
    """Too many to compare each with each."""


class Moments(NamedTuple):
    """Of the values that can be paired."""

    size: float = 0
    mean: float = 0
    # The sum of their squared distances from the mean.
    squares: float = 0

    @property
    def deviation(self) -> float:
        return float(np.sqrt(self.squares / max(self.size, 1)))


@dataclass(frozen=True, kw_only=True)
class Margins:
    """Numbers on an interval scale have only their moments."""

    level: str
    # The distinct answers, sorted, and each one's mean share of a task's votes.
    answers: pa.Array | None = None
    frequency: np.ndarray | None = None
    # For classes and sets: each answer's mean distance to all other votes.
    expected: np.ndarray | None = None
    # For ratings: each answer's midrank. The moments are then those of the midranks.
    midrank: np.ndarray | None = None
    moments: Moments = Moments()
    # The number of levels that were declared, used or not. The answers are then positions among them.
    declared_levels: int | None = None
    # Those of Gwet's AC2 and of the weighted kappa, if they are wanted.
    weights: Weights | None = None
    # For the kinds that measure the distance of two answers themselves. They have none of the above.
    distance: Distance | None = None

    @property
    def categories(self) -> int | None:
        return None if self.answers is None else self.declared_levels or len(self.answers)

    def steps(self, shard: ValueShard) -> np.ndarray:
        """The shard's answers as levels, from 0 for the lowest to 1 for the highest."""
        level = to_numpy(shard.answers) if self.declared_levels else index_in(shard.answers, self.answers)
        return level / max((self.categories or 1) - 1, 1)

    def places(self, shard: ValueShard) -> np.ndarray:
        """The shard's answers on a line, scaled so that two values by chance are as far apart as two coin tosses."""
        values = (
            to_numpy(shard.answers) if self.midrank is None else self.midrank[index_in(shard.answers, self.answers)]
        )
        return (values - self.moments.mean) / (2 * self.moments.deviation or 1)


def measure_margins(passes: Passes, level: str, distance: Distance | None = None) -> Margins:
    if level in DISTANCE_LEVELS:
        return Margins(level=level, distance=distance)
    if level == "interval":
        return Margins(level=level, moments=passes.gather(_moments, None, _add_moments))
    by_answer = passes.gather(_frequencies, None, _add_frequencies).sort_by("answer")
    answers = combine_chunks(by_answer["answer"])
    votes = to_numpy(by_answer["paired"])
    frequency = to_numpy(by_answer["share"]) / to_numpy(by_answer["share"]).sum()
    if level == "ordinal":
        midrank = np.cumsum(votes) - votes / 2
        mean = votes @ midrank / max(votes.sum(), 1)
        moments = Moments(votes.sum(), mean, votes @ (midrank - mean) ** 2)
        return Margins(level=level, answers=answers, frequency=frequency, midrank=midrank, moments=moments)
    distances = _set_distances(answers, votes, level) if level in SET_LEVELS else votes.sum() - votes
    return Margins(level=level, answers=answers, frequency=frequency, expected=distances / max(votes.sum() - 1, 1))


def set_members(answers: pa.Array) -> np.ndarray:
    """[answer, class]: whether the set holds the class."""
    answer, label = ticks(answers, np.arange(len(answers)))
    members = np.zeros((len(answers), label.max(initial=0) + 1), bool)
    members[answer, label] = True
    return members


def _set_distances(answers: pa.Array, votes: np.ndarray, level: str) -> np.ndarray:
    """Each answer's summed distance to all votes."""
    members = set_members(answers).astype(np.float32)
    sizes = members.sum(axis=1, dtype=float)
    sums = []
    for block in np.array_split(np.arange(len(members)), -(-(len(members) ** 2) // PAIRS_AT_ONCE)):
        shared = (members[block] @ members.T).astype(float)
        sums.append(agreement.set_distance(shared, sizes[block, None], sizes, is_masi=level == "sets") @ votes)
    return np.concatenate(sums)


def _frequencies(shard: ValueShard, _: WorkerCounts) -> pa.Table:
    shard = shard.with_whole_votes()
    task_votes = shard.sizes[shard.task]
    paired = np.bincount(shard.label, task_votes > 1, len(shard.answers))
    share = np.bincount(shard.label, 1 / task_votes, len(shard.answers))
    return _add_frequencies([pa.table({"answer": shard.answers, "paired": paired, "share": share})])


def _add_frequencies(parts: list[pa.Table]) -> pa.Table:
    total = summed_by(pa.concat_tables(parts), ["answer"], ["paired", "share"])
    if len(total) > limits.MAX_CLASSES:
        raise TooManyAnswersError(
            f"There are more than {limits.MAX_CLASSES:,} different answers, of which only level='interval' "
            "(--level interval) can measure the agreement. Check the label column."
        )
    return total


def _moments(shard: ValueShard, _: WorkerCounts) -> Moments:
    shard = shard.with_whole_votes()
    values = to_numpy(shard.answers)[shard.label[shard.sizes[shard.task] > 1]]
    if not len(values):
        return Moments()
    # Measured from one of the values, so that equal values have exactly their own mean.
    mean = values[0] + (values - values[0]).mean()
    return Moments(len(values), mean, float(((values - mean) ** 2).sum()))


def _add_moments(parts: list[Moments]) -> Moments:
    counts, means, squares = np.array(parts).T
    reference = means[counts.argmax()]
    mean = reference + counts @ (means - reference) / max(counts.sum(), 1)
    return Moments(counts.sum(), mean, squares.sum() + counts @ (means - mean) ** 2)
