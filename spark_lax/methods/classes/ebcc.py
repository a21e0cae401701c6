"""Enhanced Bayesian classifier combination (Li, Rubinstein and Cohn 2019), by variational inference."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.arrays import NONE
from spark_lax.core.counts import Counts, WorkerCounts, tally
from spark_lax.core.exact import UNIT, fixed, on_grid
from spark_lax.core.hashing import hash_longs
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.special import expected_log
from spark_lax.core.vote import Decision, answer_cells, decide, every_class
from spark_lax.methods.base import setting
from spark_lax.methods.classes.confusion import ConfusionMethod, confusion_counts, normalised, worker_cells
from spark_lax.methods.classes.iteration import vote_shares
from spark_lax.require import require_whole_number

# The paper's priors: on a subtype's share of its class, on a right answer, and on each wrong one.
_SUBTYPE, _RIGHT, _WRONG = 0.1, 4.0, 1.0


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

    def confusion(self, known: WorkerCounts) -> np.ndarray:
        return normalised(worker_cells(known) + _prior(known.vocabulary.class_count))

    def first_counts(self, shard: Shard, known: WorkerCounts) -> Counts:
        """A task's votes are dealt among the subtypes by its hash."""
        belief = _shares(shard)
        lots = [hash_longs(shard.keys, np.full(1, at + 1, np.uint64)) >> np.uint64(11) for at in range(self.subtypes)]
        draws = -np.log((np.array(lots) + 0.5) / 2.0**53)
        return self._counts(shard, belief[:, None] * (draws / sum(draws)))

    def next_counts(self, shard: Shard, known: WorkerCounts) -> Counts:
        odds = self._odds(shard, known)
        return self._counts(shard, odds / sum(odds.reshape(-1, len(shard.tasks))))

    def decide(self, shard: Shard, known: WorkerCounts) -> Decision:
        of_class = sum(self._odds(shard, known).transpose(1, 0, 2))
        return decide(shard, every_class(shard), fixed(np.log(np.maximum(of_class, 1e-200))).T.ravel(), sharpness=1.0)

    def predict(self, shard: Shard, known: WorkerCounts) -> Decision:
        return self.decide(shard, known)

    def cells(self, vocabulary: Vocabulary) -> int:
        return (1 + self.subtypes) * vocabulary.class_count**2

    def scores_per_task(self, vocabulary: Vocabulary) -> int:
        return self.subtypes * vocabulary.class_count // 3 + 1

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        classes = vocabulary.class_count
        return super().total_shapes(vocabulary) | {"subtypes": (classes, self.subtypes), "shares": (classes,)}

    def widened(self, counts: Counts, old: Vocabulary, new: Vocabulary) -> Counts:
        at, usual = [new.classes.index(text) for text in old.classes], 2 + old.class_count**2
        base = super().widened(
            Counts(
                counts.workers, counts.rows[:, :usual], counts.totals | {"workers": counts.totals["workers"][:usual]}
            ),
            old,
            new,
        )
        own = np.zeros((counts.size, new.class_count, self.subtypes, new.class_count))
        own[np.ix_(range(counts.size), at, range(self.subtypes), at)] = self._own(counts.rows, old)
        totals = {
            "classes": base.totals["classes"],
            **{name: np.zeros(self.total_shapes(new)[name]) for name in ("subtypes", "shares")},
        }
        for name in ("subtypes", "shares"):
            totals[name][at] = counts.totals[name]
        return tally(counts.workers, [base.rows, own.reshape(counts.size, -1)], **totals)

    def _own(self, rows: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
        classes = vocabulary.class_count
        return rows[:, -self.subtypes * classes**2 :].reshape(len(rows), classes, self.subtypes, classes)

    def _odds(self, shard: Shard, known: WorkerCounts) -> np.ndarray:
        """[truth, subtype, task], up to a factor for each task."""
        totals, cells = known.totals, answer_cells(shard)
        answers = fixed(
            expected_log(self._own(known.rows, known.vocabulary) + _prior(known.vocabulary.class_count)[:, None])
        )
        # The prior of the classes is their sum of vote shares, as in the authors' code.
        base = (
            expected_log(totals["subtypes"] + _SUBTYPE)
            + expected_log(totals["classes"][0] + totals["shares"] + 1)[:, None]
        )
        # A class that is new since the fit is taken to be as likely as the rarest.
        size = totals["classes"][0] + totals["shares"]
        base[size == 0] = base[np.where(size == 0, np.inf, size).argmin()]
        tables = answers.transpose(1, 2, 0, 3).reshape(base.size, -1)
        scores = np.array([np.add.reduceat(shard.shared(table[cells]), shard.starts[:-1]) for table in tables]) + fixed(
            base
        ).reshape(-1, 1)
        return np.exp((scores - scores.max(axis=0)) / UNIT).reshape(*base.shape, -1)

    def _counts(self, shard: Shard, belief: np.ndarray) -> Counts:
        classes, workers, gold = shard.vocabulary.class_count, len(shard.workers), np.flatnonzero(shard.gold != NONE)
        within = belief[shard.gold[gold], :, gold] + 1e-12
        belief[:, :, gold] = 0
        belief[shard.gold[gold], :, gold] = normalised(within)
        belief, cells = on_grid(belief), answer_cells(shard)
        usual = confusion_counts(shard, belief.sum(axis=1))
        own = [
            np.bincount(cells, shard.shared(np.repeat(each, shard.sizes)), workers * classes)
            for each in belief.reshape(-1, len(shard.tasks))
        ]
        rows = np.array(own).reshape(-1, workers, classes).transpose(1, 0, 2).reshape(workers, -1)
        totals = {
            "classes": usual.totals["classes"],
            "subtypes": belief.sum(axis=2),
            "shares": on_grid(_shares(shard)).sum(axis=1),
        }
        return tally(shard.workers, [usual.rows, rows], **totals)


def _prior(classes: int) -> np.ndarray:
    return _WRONG + (_RIGHT - _WRONG) * np.eye(classes)


def _shares(shard: Shard) -> np.ndarray:
    belief = np.zeros((shard.vocabulary.class_count, len(shard.tasks)))
    belief[shard.voted.label, shard.voted.task] = vote_shares(shard)
    return belief
