"""Enhanced Bayesian classifier combination (Li, Rubinstein and Cohn 2019), by variational inference."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.arrays import NONE
from spark_lax.core.counts import CELLS, Counts, WorkerCounts, tally
from spark_lax.core.exact import UNIT, quantise, to_fixed_point
from spark_lax.core.hashing import hash_longs
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.special import expected_log
from spark_lax.core.vote import Decision, answer_cells, decide, every_class
from spark_lax.methods.base import setting
from spark_lax.methods.classes.confusion import ConfusionMethod, confusion_counts, normalised, worker_cells
from spark_lax.methods.classes.iteration import vote_shares
from spark_lax.require import require_whole_number

# The paper's Dirichlet priors: on a subtype's share of its class, on a right answer, and on each wrong one.
_SUBTYPE_PRIOR = 0.1
_RIGHT_PRIOR = 4.0
_WRONG_PRIOR = 1.0


@dataclass(frozen=True, kw_only=True)
class Ebcc(ConfusionMethod):
    """Each class has subtypes, and a worker has a row of answers for each, which lets workers err together.

    After the usual cells, a worker has expected counts by [truth, subtype, answer].
    """

    name = "ebcc"
    stops_early = True
    is_table_of_weights = False

    subtypes: int = setting(10, "the number of subtypes of each class")
    max_iterations: int = 60

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole_number("subtypes", self.subtypes, 1, 100)

    def confusion(self, counts: WorkerCounts) -> np.ndarray:
        return normalised(worker_cells(counts) + _answer_prior(counts.vocabulary.class_count))

    def first_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        """Splits each task among the subtypes by a flat Dirichlet draw, which the task's hash seeds."""
        belief = _shares(shard)
        seeds = [np.full(1, subtype + 1, np.uint64) for subtype in range(self.subtypes)]
        random_bits = np.array([hash_longs(shard.keys, seed) >> np.uint64(11) for seed in seeds])
        exponential = -np.log((random_bits + 0.5) / 2.0**53)
        return self._counts(shard, belief[:, None] * (exponential / sum(exponential)))

    def next_counts(self, shard: Shard, counts: WorkerCounts) -> Counts:
        odds = self._odds(shard, counts)
        return self._counts(shard, odds / sum(odds.reshape(-1, len(shard.tasks))))

    def decide(self, shard: Shard, counts: WorkerCounts) -> Decision:
        of_class = sum(self._odds(shard, counts).transpose(1, 0, 2))
        scores = to_fixed_point(np.log(np.maximum(of_class, 1e-200)))
        return decide(shard, every_class(shard), scores.T.ravel(), sharpness=1.0)

    def predict(self, shard: Shard, counts: WorkerCounts) -> Decision:
        return self.decide(shard, counts)

    def cells(self, vocabulary: Vocabulary) -> int:
        return (1 + self.subtypes) * vocabulary.class_count**2

    def scores_per_task(self, vocabulary: Vocabulary) -> int:
        return self.subtypes * vocabulary.class_count // 3 + 1

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        classes = vocabulary.class_count
        return super().total_shapes(vocabulary) | {"subtypes": (classes, self.subtypes), "shares": (classes,)}

    def extend_vocabulary(self, counts: Counts, old: Vocabulary, new: Vocabulary) -> Counts:
        width = CELLS + old.class_count**2
        confusion_totals = counts.totals | {"workers": counts.totals["workers"][:width]}
        confusion = super().extend_vocabulary(
            Counts(counts.workers, counts.rows[:, :width], confusion_totals), old, new
        )

        old_classes = [new.classes.index(text) for text in old.classes]
        subtype_cells = np.zeros((counts.size, new.class_count, self.subtypes, new.class_count))
        old_cells = np.ix_(range(counts.size), old_classes, range(self.subtypes), old_classes)
        subtype_cells[old_cells] = self._subtype_cells(counts.rows, old)

        totals = {"classes": confusion.totals["classes"]}
        for name in ("subtypes", "shares"):
            totals[name] = np.zeros(self.total_shapes(new)[name])
            totals[name][old_classes] = counts.totals[name]
        return tally(counts.workers, [confusion.rows, subtype_cells.reshape(counts.size, -1)], **totals)

    def _subtype_cells(self, rows: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
        classes = vocabulary.class_count
        return rows[:, -self.subtypes * classes**2 :].reshape(len(rows), classes, self.subtypes, classes)

    def _odds(self, shard: Shard, counts: WorkerCounts) -> np.ndarray:
        """The posterior as [truth, subtype, task], up to a factor for each task."""
        totals = counts.totals
        # The prior of the classes is their sum of vote shares, as in the authors' code.
        class_size = totals["classes"][0] + totals["shares"]
        log_prior = expected_log(totals["subtypes"] + _SUBTYPE_PRIOR) + expected_log(class_size + 1)[:, None]
        # A class that is new since the fit is taken to be as likely as the rarest.
        is_new = class_size == 0
        log_prior[is_new] = log_prior[np.where(is_new, np.inf, class_size).argmin()]

        answer_prior = _answer_prior(counts.vocabulary.class_count)[:, None]
        log_answer = to_fixed_point(expected_log(self._subtype_cells(counts.rows, counts.vocabulary) + answer_prior))
        # For each truth and subtype, a flattened [worker, answer] table.
        tables = log_answer.transpose(1, 2, 0, 3).reshape(log_prior.size, -1)
        cells = answer_cells(shard)
        scores = np.array([np.add.reduceat(shard.times_share(table[cells]), shard.starts[:-1]) for table in tables])
        scores += to_fixed_point(log_prior).reshape(-1, 1)
        return np.exp((scores - scores.max(axis=0)) / UNIT).reshape(*log_prior.shape, -1)

    def _counts(self, shard: Shard, belief: np.ndarray) -> Counts:
        """`belief` is the posterior as [truth, subtype, task]."""
        classes = shard.vocabulary.class_count
        workers = len(shard.workers)
        # Gold fixes a task's class, and leaves its subtype open.
        gold = np.flatnonzero(shard.gold != NONE)
        within_class = belief[shard.gold[gold], :, gold] + 1e-12
        belief[:, :, gold] = 0
        belief[shard.gold[gold], :, gold] = normalised(within_class)
        belief = quantise(belief)

        confusion = confusion_counts(shard, belief.sum(axis=1))
        cells = answer_cells(shard)
        by_subtype = [
            np.bincount(cells, shard.times_share(np.repeat(of_subtype, shard.sizes)), workers * classes)
            for of_subtype in belief.reshape(-1, len(shard.tasks))
        ]
        subtype_cells = np.array(by_subtype).reshape(-1, workers, classes).transpose(1, 0, 2).reshape(workers, -1)
        return tally(
            shard.workers,
            [confusion.rows, subtype_cells],
            classes=confusion.totals["classes"],
            subtypes=belief.sum(axis=2),
            shares=quantise(_shares(shard)).sum(axis=1),
        )


def _answer_prior(classes: int) -> np.ndarray:
    return _WRONG_PRIOR + (_RIGHT_PRIOR - _WRONG_PRIOR) * np.eye(classes)


def _shares(shard: Shard) -> np.ndarray:
    belief = np.zeros((shard.vocabulary.class_count, len(shard.tasks)))
    belief[shard.voted.label, shard.voted.task] = vote_shares(shard)
    return belief
