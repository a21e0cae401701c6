"""Bayesian weighted average (Li, Rubinstein and Cohn 2019)."""

from dataclasses import dataclass, replace

import numpy as np

from spark_lax.core.counts import CELLS, Counts, WorkerCounts, tally
from spark_lax.core.exact import quantise
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import NONE, Shard, Vocabulary
from spark_lax.core.vote import WorkerWeights, vote
from spark_lax.methods.base import setting
from spark_lax.methods.classes.base import Tempering
from spark_lax.methods.classes.iteration import Iterative, belief_with_gold, sum_by_worker, vote_shares
from spark_lax.require import require_number


@dataclass(frozen=True, kw_only=True)
class Bwa(Iterative):
    """A task's belief z is the weighted mean of its votes, drawn a little toward the classes' mean.

    A vote weighs v = (a + votes) / (b + Σ |z − vote|² / K), where a is `prior_strength` and b / a is
    4·(1 − 1/K) times the mean squared error around the vote shares. A worker has one v for all classes.
    """

    name = "bwa"
    tempering = Tempering(Calibration(2.5, 0.1), Calibration(1.0, 0.2))

    prior_strength: float = setting(15.0, "the prior's weight, in votes")
    max_iterations: int = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("prior_strength", self.prior_strength, 0.001, 1e9)

    def weights(self, counts: WorkerCounts) -> WorkerWeights:
        classes = max(counts.vocabulary.class_count, 2)
        crowd_votes = counts.totals["workers"][0]
        # A unanimous crowd has no error to measure.
        usual_error = max(float(counts.totals["first_error"]) / crowd_votes, 1e-3) / classes
        prior_error = self.prior_strength * 4 * (1 - 1 / classes) * usual_error
        precision = (self.prior_strength + counts.votes) / (prior_error + counts.rows[:, CELLS] / classes)
        class_mean = counts.totals["classes"] / max(counts.totals["classes"].sum(), 1)
        # Scaled so that a usual worker weighs about 1, which keeps sums far from overflow.
        return WorkerWeights(precision * usual_error, sharpness=None, per_class=class_mean * usual_error)

    def first_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        first = _counts(shard, vote_shares(shard))
        return replace(first, totals={**first.totals, "first_error": first.totals["workers"][CELLS]})

    def next_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        shares = vote(shard, self.weights(counts)).shares
        assert shares is not None
        first_error = self.first_counts(shard, counts).totals["first_error"]
        return _counts(shard, shares, first_error=first_error)

    def cells(self, vocabulary: Vocabulary) -> int:
        return 1

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        return {"classes": (vocabulary.class_count,), "first_error": ()}

    def extend_vocabulary(self, counts: Counts, old: Vocabulary, new: Vocabulary) -> Counts:
        if "classes" not in counts.totals:
            return counts
        classes = np.zeros(new.class_count)
        classes[[new.classes.index(text) for text in old.classes]] = counts.totals["classes"]
        return replace(counts, totals={**counts.totals, "classes": classes})


def _counts(shard: Shard, of_option: np.ndarray, **totals: np.ndarray) -> Counts:
    belief = belief_with_gold(shard, of_option)
    options = shard.voted
    squared_norm = np.where(shard.gold == NONE, np.add.reduceat(belief**2, options.starts[:-1]), 1.0)
    # |z − vote|², where a vote is a one-hot vector.
    squared_error = quantise(squared_norm[options.task] - 2 * belief + 1)
    columns = [shard.per_worker(), sum_by_worker(shard, belief), sum_by_worker(shard, squared_error)]
    classes = np.bincount(options.label, belief, shard.vocabulary.class_count)
    return tally(shard.workers, columns, classes=classes, **totals)
