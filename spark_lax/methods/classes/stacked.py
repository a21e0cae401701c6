"""A conditional logit, learnt on gold, over the scores of methods that were fitted without it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, positions
from spark_lax.core.counts import AGREED, VOTES, Counts, SummedCounts, WorkerCounts
from spark_lax.core.exact import UNIT, fixed
from spark_lax.core.logit import fit_logit
from spark_lax.core.passes import GoldHidden, Passes
from spark_lax.core.probabilities import UNCALIBRATED
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.vote import AnswerWeights, Decision, WorkerWeights, class_scores, decide, every_class, voted_scores
from spark_lax.methods.base import Fit, setting
from spark_lax.methods.classes.base import Tempering
from spark_lax.methods.classes.la_confusion import LaConfusion
from spark_lax.methods.classes.one_coin import OneCoin
from spark_lax.methods.classes.panel_vote import TIE_BREAK
from spark_lax.methods.selection.panel_detection import answers_of, survey_of
from spark_lax.require import require_number

# A worker's row is that of la-confusion, and then their agreed votes under one-coin and their own term.
_COIN, _OWN = -2, -1
# The ridge on the three methods' coefficients, on a class's bias and on a member's own term.
_RIDGE = (1.0, 6.0, 8.0)
# The gold tasks that reach the driver are at most this many, and fewer where each has many numbers.
_MOST_TASKS, _FEWEST_TASKS, _MOST_NUMBERS = 5_000, 100, 4_000_000


class _Sample(NamedTuple):
    keys: np.ndarray
    gold: np.ndarray
    # [task, class, method] and [task, member]
    scores: np.ndarray
    answers: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Stacked(LaConfusion):
    """A class's logit adds its la-confusion score, its one-coin score and its votes, each tempered and with a
    coefficient; a bias; and a term for each panel member who voted for it. A ridge holds all at the gold-free choice.
    """

    name = "stacked"
    takes_prior = False
    signed_totals = ("bias", "coefficients")
    is_table_of_weights = False
    tempering = Tempering(UNCALIBRATED, UNCALIBRATED)

    ridge: float = setting(1.0, "how firmly it is held at the gold-free fit")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("ridge", self.ridge, 0.001, 1e9)

    def fit(self, passes: Passes, prior: SummedCounts | None) -> Fit:
        survey, base = survey_of(passes), self._gold_free(passes)
        counts, members = base.counts, survey.members
        assert isinstance(counts, Counts)
        classes, overlap = counts.totals["classes"].shape[1], 1.0 if survey.is_panel else 0.3
        start = np.zeros(3 + classes + len(members))
        start[:3] = (TIE_BREAK * survey.has_copies, 0, 2) if survey.has_copies or survey.has_rules else (1, 0, 0)
        most = int(np.clip(_MOST_NUMBERS // (classes * len(start)), _FEWEST_TASKS, _MOST_TASKS))
        sample = passes.gather(partial(self._sample, overlap, members, most), counts, partial(_first, most))
        ridge = self.ridge * np.repeat(_RIDGE, [3, classes, len(members)])
        chose = sample.answers[:, None] == np.arange(classes)[:, None]
        bias = np.broadcast_to(np.eye(classes), (len(chose), classes, classes))
        found = fit_logit(np.concatenate([sample.scores, bias, chose], axis=2), sample.gold, start, ridge)
        rows = counts.rows.copy()
        rows[positions(pa.array(members, pa.string()), counts.workers), _OWN] = found[3 + classes :]
        learnt = {"coefficients": found[:3], "bias": found[3 : 3 + classes], "overlap": np.array(overlap)}
        return replace(base, counts=Counts(counts.workers, rows, counts.totals | learnt))

    def decide(self, shard: Shard, known: WorkerCounts) -> Decision:
        scores = self._scores(float(known.totals["overlap"]), shard, known)
        logits = (
            sum(scores[..., at] * each for at, each in enumerate(known.totals["coefficients"])) + known.totals["bias"]
        )
        own = _by_class(shard, WorkerWeights(known.rows[:, _OWN], 1.0))
        return decide(shard, every_class(shard), fixed(logits + own).ravel(), sharpness=1.0)

    def predict(self, shard: Shard, known: WorkerCounts) -> Decision:
        return self.decide(shard, known)

    def vote_weights(self, shard: Shard, known: WorkerCounts) -> np.ndarray:
        confusion, coin, one = known.totals["coefficients"]
        tempered = confusion * super().vote_weights(shard, known) + coin * _coin(known).per_worker[shard.worker] + one
        return (
            tempered / (1 + known.totals["overlap"] * (shard.voters - 1))[shard.task] + known.rows[shard.worker, _OWN]
        )

    def cells(self, vocabulary: Vocabulary) -> int:
        return super().cells(vocabulary) + 2

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        return super().total_shapes(vocabulary) | {
            "coefficients": (3,),
            "bias": (vocabulary.class_count,),
            "overlap": (),
        }

    def widened(self, counts: Counts, old: Vocabulary, new: Vocabulary) -> Counts:
        wide, bias = super().widened(self.as_prior(counts)[1], old, new), np.zeros(new.class_count)
        bias[[new.classes.index(text) for text in old.classes]] = counts.totals["bias"]
        totals = counts.totals | wide.totals | {"bias": bias, "workers": np.append(wide.totals["workers"], [0, 0])}
        return Counts(counts.workers, np.column_stack([wide.rows, counts.rows[:, _COIN:]]), totals)

    def as_prior(self, counts: Counts) -> tuple[LaConfusion, Counts]:
        totals = {"workers": counts.totals["workers"][:_COIN], "classes": counts.totals["classes"]}
        return self._base, Counts(counts.workers, counts.rows[:, :_COIN], totals)

    @property
    def _base(self) -> LaConfusion:
        return LaConfusion(**{name: value for name, value in self.settings.items() if name != "ridge"})

    def _gold_free(self, passes: Passes) -> Fit:
        """The same whatever gold is hidden, so it is made once."""
        if self._base not in passes.memo:
            fit, coin = (each.fit(GoldHidden(passes, None), None) for each in (self._base, OneCoin()))
            counts = fit.counts
            assert isinstance(counts, Counts)
            assert isinstance(coin.counts, Counts)
            rows = np.column_stack([counts.rows, coin.counts.rows_of(counts.workers)[:, AGREED], np.zeros(counts.size)])
            totals = counts.totals | {"workers": rows.sum(axis=0)}
            passes.memo[self._base] = replace(fit, counts=Counts(counts.workers, rows, totals))
        return passes.memo[self._base]

    def _scores(self, overlap: float, shard: Shard, known: WorkerCounts) -> np.ndarray:
        """[task, class, method]"""
        weights: AnswerWeights = self.learnt_weights(known)
        votes = _by_class(shard, WorkerWeights(np.ones(len(known.rows)), 1.0))
        scores = np.stack([class_scores(shard, weights).T / UNIT, _by_class(shard, _coin(known)), votes], axis=2)
        return (scores - scores.max(axis=1, keepdims=True)) / (1 + overlap * (shard.voters - 1))[:, None, None]

    def _sample(
        self, overlap: float, members: tuple[str, ...], most: int, shard: Shard, known: WorkerCounts
    ) -> _Sample:
        gold = np.flatnonzero(shard.sampled_gold != NONE)
        scores, answers = self._scores(overlap, shard, known)[gold], answers_of(shard, members)[gold]
        return _first(most, [_Sample(shard.keys[gold], shard.gold[gold], scores, answers)])


def _first(most: int, parts: list[_Sample]) -> _Sample:
    joined = [np.concatenate(each) for each in zip(*parts, strict=True)]
    order = np.argsort(joined[0])[:most]
    return _Sample(*(each[order] for each in joined))


def _coin(known: WorkerCounts) -> WorkerWeights:
    return OneCoin().weights(replace(known, rows=known.rows[:, [VOTES, _COIN]]))


def _by_class(shard: Shard, weights: WorkerWeights) -> np.ndarray:
    scores = np.zeros((len(shard.tasks), shard.vocabulary.class_count))
    scores[shard.voted.task, shard.voted.label] = voted_scores(shard, weights) / UNIT
    return scores
