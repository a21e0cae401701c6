"""Majority vote: every worker weighs the same."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_lax.core.counts import Counts, Known, Table
from spark_lax.core.label_rows import final_labels
from spark_lax.core.passes import Passes, Statistic
from spark_lax.core.shard import NONE, Shard, Space
from spark_lax.core.text import find_class, require_class, text_of
from spark_lax.core.vote import WorkerWeights
from spark_lax.methods.base import Fit, Method, agreement_counts


@dataclass(frozen=True, kw_only=True)
class Majority(Method):
    """`tie_label` wins every tie that it is part of, as the positive class does in Singer et al."""

    name = "majority"
    takes_prior = True

    tie_label: Any = None

    def __post_init__(self) -> None:
        if self.tie_label is not None:
            object.__setattr__(self, "tie_label", text_of(self.tie_label))

    def check(self, space: Space) -> None:
        if self.tie_label is not None and space.class_count > 1:
            require_class("tie_label", self.tie_label, space.classes)

    @property
    def opening(self) -> Statistic | None:
        return self._agreement if self.tie_label is None else None

    def fit(self, passes: Passes, prior: Table | None) -> Fit:
        return Fit(passes.total(self._agreement, plus=prior))

    def weights(self, known: Known) -> WorkerWeights:
        classes = known.space.classes
        favoured = None if self.tie_label is None else find_class(self.tie_label, classes)
        tie_winner = NONE if favoured is None else classes.index(favoured)
        return WorkerWeights(np.ones(len(known.rows)), sharpness=None, tie_winner=tie_winner)

    def _agreement(self, shard: Shard, known: Known) -> Counts:
        return agreement_counts(shard, final_labels(shard, self.decide(shard, known)))
