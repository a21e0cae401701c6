"""What the votes alone say about each task, beside its gold. The fit never sees the gold, which would flatter it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spark_lax.core.arrays import NONE, to_numpy
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.exact import quantise
from spark_lax.core.passes import GoldHidden, Passes
from spark_lax.core.probabilities import probabilities
from spark_lax.core.shard import Shard
from spark_lax.core.value_shard import ValueShard
from spark_lax.kinds.base import Kind, Labeller, parse_answers
from spark_lax.methods.base import Method
from spark_lax.methods.selection.selection import FitOptions, Solution
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.columns import Column


class Outcome(NamedTuple):
    """One class as 0 or 1, or the number, for each task of a shard. `gold` is 0 where there is none."""

    predicted: np.ndarray
    gold: np.ndarray


class Predictions(NamedTuple):
    # Made one at a time, since the classes may be many.
    outcomes: Iterator[Outcome]
    # How far each task's votes are from deciding it. Gold that was picked for being hard stands out by this.
    doubt: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Predictor:
    labeller: Labeller[Any]
    # Numbers are measured from this one, so that their squares keep their precision.
    origin: float = 0.0

    @property
    def is_share(self) -> bool:
        return self.labeller.kind.answers.is_class

    def predict(self, shard: Any, counts: WorkerCounts) -> Predictions:
        return self._classes(shard, counts) if self.is_share else self._numbers(shard, counts)

    def _classes(self, shard: Shard, counts: WorkerCounts) -> Predictions:
        classes = shard.vocabulary.class_count
        decision = self.labeller.method.decide(shard.without_gold(None), counts)
        options = decision.options
        of_option, of_other = probabilities(decision, classes, self.labeller.calibration)

        def outcome(label: int) -> Outcome:
            predicted = of_other.copy()
            is_this_class = options.label == label
            predicted[options.task[is_this_class]] = of_option[is_this_class]
            return Outcome(quantise(predicted), (shard.gold == label).astype(float))

        return Predictions(map(outcome, range(classes)), 1 - np.maximum.reduceat(of_option, options.starts[:-1]))

    def _numbers(self, shard: ValueShard, counts: WorkerCounts) -> Predictions:
        labels = self.labeller.kind.labels(self.labeller, shard.without_gold(None), counts, ["label"])
        predicted = np.asarray(labels["label"], float)
        values = to_numpy(shard.answers)
        gold = np.where(shard.gold != NONE, values[shard.gold] - self.origin, 0)
        doubt = shard.per_task(np.abs(values[shard.label] - predicted[shard.task])) / shard.sizes
        return Predictions(iter([Outcome(predicted - self.origin, gold)]), doubt)


def fit_without_gold(
    shards: VoteShards, kind: Kind[Any], candidates: Sequence[Method], label: Column
) -> tuple[VoteShards, Solution[Any], Predictor]:
    """Returns the shards with their answers parsed, the fit, and what predicts from it."""
    shards, parser = parse_answers(kind, shards, label)
    kind = replace(kind, **parser.settings)
    options = FitOptions(candidates, may_be_dense=shards.may_be_dense)
    solution = shards.solve(partial(_solve, kind, options), None)
    labeller = Labeller(
        kind=kind, method=solution.method, calibration=solution.calibration, label=label, has_groups=False
    )
    origin = 0.0 if kind.answers.is_class else shards.summarise(_nearest_to_zero, partial(min, key=abs))
    return shards, solution, Predictor(labeller=labeller, origin=origin)


def _solve(kind: Kind[Any], options: FitOptions[Any], passes: Passes) -> Solution[Any]:
    return kind.solve(options, GoldHidden(passes, None))


def _nearest_to_zero(shard: ValueShard) -> float:
    """As an origin it makes no answer larger than twice its size, whatever outliers there are."""
    values = to_numpy(shard.answers)
    return float(values[np.abs(values).argmin()])
