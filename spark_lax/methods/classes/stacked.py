"""A conditional logit, learnt on gold, over the scores of methods that were fitted without it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, index_in
from spark_lax.core.counts import AGREED, VOTES, Counts, SummedCounts, WorkerCounts
from spark_lax.core.exact import UNIT, to_fixed_point
from spark_lax.core.logit import fit_logit
from spark_lax.core.passes import GoldHidden, Passes
from spark_lax.core.probabilities import UNCALIBRATED
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.vote import Decision, WorkerWeights, class_scores, decide, every_class, voted_scores
from spark_lax.methods.base import Fit, setting
from spark_lax.methods.classes.base import Tempering
from spark_lax.methods.classes.la_confusion import LaConfusion
from spark_lax.methods.classes.one_coin import OneCoin
from spark_lax.methods.classes.panel_vote import TIE_BREAK
from spark_lax.methods.selection.panel_detection import answers_of, detect_panel
from spark_lax.require import require_number

# A worker's row is that of la-confusion, and then their agreed votes under one-coin and their own term.
_ONE_COIN = -2
_MEMBER_TERM = -1
# Whose scores are stacked: la-confusion, one-coin and the majority.
_METHODS = 3
# The ridge on the three methods' coefficients, on a class's bias and on a member's own term.
_RIDGE = (1.0, 6.0, 8.0)
# The gold tasks that reach the driver are at most this many, and fewer where each has many numbers.
_MAX_TASKS = 5_000
_MIN_TASKS = 100
_MAX_NUMBERS = 4_000_000


class _Sample(NamedTuple):
    """The gold tasks that the logit is fitted on."""

    keys: np.ndarray
    gold: np.ndarray
    scores: np.ndarray  # [task, class, method]
    answers: np.ndarray  # [task, member]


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
        pattern = detect_panel(passes)
        members = pattern.members
        base = self._gold_free(passes)
        counts = base.counts
        assert isinstance(counts, Counts)
        classes = counts.totals["classes"].shape[1]
        overlap = 1.0 if pattern.is_panel else 0.3

        # The coefficients are those of the methods, then a bias for each class, then a term for each member.
        # They start at the method that `auto` would choose without gold.
        start = np.zeros(_METHODS + classes + len(members))
        if pattern.has_copies:
            start[:_METHODS] = (TIE_BREAK, 0, 2)
        elif pattern.has_rules:
            start[:_METHODS] = (0, 0, 2)
        else:
            start[:_METHODS] = (1, 0, 0)
        ridge = self.ridge * np.repeat(_RIDGE, [_METHODS, classes, len(members)])

        sample_size = int(np.clip(_MAX_NUMBERS // (classes * len(start)), _MIN_TASKS, _MAX_TASKS))
        sample_of_shard = partial(self._sample, overlap, members, sample_size)
        sample = passes.gather(sample_of_shard, counts, partial(_lowest_hashes, sample_size))
        voted_for_class = sample.answers[:, None] == np.arange(classes)[:, None]
        intercepts = np.broadcast_to(np.eye(classes), (len(sample.gold), classes, classes))
        features = np.concatenate([sample.scores, intercepts, voted_for_class], axis=2)
        fitted = fit_logit(features, sample.gold, start, ridge)
        coefficients, bias, member_terms = np.split(fitted, [_METHODS, _METHODS + classes])

        rows = counts.rows.copy()
        rows[index_in(pa.array(members, pa.string()), counts.workers), _MEMBER_TERM] = member_terms
        learnt = {"coefficients": coefficients, "bias": bias, "overlap": np.array(overlap)}
        return replace(base, counts=Counts(counts.workers, rows, counts.totals | learnt))

    def decide(self, shard: Shard, counts: WorkerCounts) -> Decision:
        totals = counts.totals
        scores = self._scores(float(totals["overlap"]), shard, counts)
        combined = sum(scores[..., method] * totals["coefficients"][method] for method in range(_METHODS))
        member_terms = _by_class(shard, WorkerWeights(counts.rows[:, _MEMBER_TERM], sharpness=1.0))
        logits = combined + totals["bias"] + member_terms
        return decide(shard, every_class(shard), to_fixed_point(logits).ravel(), sharpness=1.0)

    def predict(self, shard: Shard, counts: WorkerCounts) -> Decision:
        return self.decide(shard, counts)

    def vote_weights(self, shard: Shard, counts: WorkerCounts) -> np.ndarray:
        for_confusion, for_one_coin, for_majority = counts.totals["coefficients"]
        confusion = super().vote_weights(shard, counts)
        one_coin = _one_coin_weights(counts).per_worker[shard.worker]
        combined = for_confusion * confusion + for_one_coin * one_coin + for_majority
        design_effect = 1 + counts.totals["overlap"] * (shard.voters - 1)
        return combined / design_effect[shard.task] + counts.rows[shard.worker, _MEMBER_TERM]

    def cells(self, vocabulary: Vocabulary) -> int:
        return super().cells(vocabulary) + 2

    def total_shapes(self, vocabulary: Vocabulary) -> dict[str, tuple[int, ...]]:
        return super().total_shapes(vocabulary) | {
            "coefficients": (_METHODS,),
            "bias": (vocabulary.class_count,),
            "overlap": (),
        }

    def extend_vocabulary(self, counts: Counts, old: Vocabulary, new: Vocabulary) -> Counts:
        wide = super().extend_vocabulary(self.as_prior(counts)[1], old, new)
        bias = np.zeros(new.class_count)
        bias[[new.classes.index(text) for text in old.classes]] = counts.totals["bias"]
        totals = counts.totals | wide.totals | {"bias": bias, "workers": np.append(wide.totals["workers"], [0, 0])}
        return Counts(counts.workers, np.column_stack([wide.rows, counts.rows[:, _ONE_COIN:]]), totals)

    def as_prior(self, counts: Counts) -> tuple[LaConfusion, Counts]:
        totals = {"workers": counts.totals["workers"][:_ONE_COIN], "classes": counts.totals["classes"]}
        return self._base, Counts(counts.workers, counts.rows[:, :_ONE_COIN], totals)

    @property
    def _base(self) -> LaConfusion:
        return LaConfusion(**{name: value for name, value in self.settings.items() if name != "ridge"})

    def _gold_free(self, passes: Passes) -> Fit:
        """The same whatever gold is hidden, so it is made once."""
        if self._base not in passes.memo:
            without_gold = GoldHidden(passes, fold=None)
            fit = self._base.fit(without_gold, prior=None)
            one_coin = OneCoin().fit(without_gold, prior=None)
            counts = fit.counts
            assert isinstance(counts, Counts)
            assert isinstance(one_coin.counts, Counts)
            one_coin_agreed = one_coin.counts.rows_of(counts.workers)[:, AGREED]
            rows = np.column_stack([counts.rows, one_coin_agreed, np.zeros(counts.size)])
            totals = counts.totals | {"workers": rows.sum(axis=0)}
            passes.memo[self._base] = replace(fit, counts=Counts(counts.workers, rows, totals))
        return passes.memo[self._base]

    def _scores(self, overlap: float, shard: Shard, counts: WorkerCounts) -> np.ndarray:
        """[task, class, method]. `overlap` is the correlation that is assumed between a task's votes."""
        confusion = class_scores(shard, self.learnt_weights(counts)).T / UNIT
        one_coin = _by_class(shard, _one_coin_weights(counts))
        majority = _by_class(shard, WorkerWeights(np.ones(len(counts.rows)), sharpness=1.0))
        scores = np.stack([confusion, one_coin, majority], axis=2)
        design_effect = 1 + overlap * (shard.voters - 1)
        return (scores - scores.max(axis=1, keepdims=True)) / design_effect[:, None, None]

    def _sample(
        self, overlap: float, members: tuple[str, ...], sample_size: int, shard: Shard, counts: WorkerCounts
    ) -> _Sample:
        gold = np.flatnonzero(shard.sampled_gold != NONE)
        scores = self._scores(overlap, shard, counts)[gold]
        answers = answers_of(shard, members)[gold]
        return _lowest_hashes(sample_size, [_Sample(shard.keys[gold], shard.gold[gold], scores, answers)])


def _lowest_hashes(sample_size: int, parts: list[_Sample]) -> _Sample:
    """A random sample that does not depend on how the tasks were sharded."""
    joined = _Sample(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
    chosen = np.argsort(joined.keys)[:sample_size]
    return _Sample(*(array[chosen] for array in joined))


def _one_coin_weights(counts: WorkerCounts) -> WorkerWeights:
    return OneCoin().weights(replace(counts, rows=counts.rows[:, [VOTES, _ONE_COIN]]))


def _by_class(shard: Shard, weights: WorkerWeights) -> np.ndarray:
    scores = np.zeros((len(shard.tasks), shard.vocabulary.class_count))
    scores[shard.voted.task, shard.voted.label] = voted_scores(shard, weights) / UNIT
    return scores
