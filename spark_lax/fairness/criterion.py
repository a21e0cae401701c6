"""What a criterion of fairness provides. Fitting, applying and auditing are written against this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from spark_lax.errors import SparkLaxWarning
from spark_lax.fairness.blocks import Encoder
from spark_lax.fairness.scores import Scores
from spark_lax.fairness.summaries import FairSummary, Gap
from spark_lax.fairness.tasks import ScoredTasks
from spark_lax.formats.rule import CriterionName, FairRule


@dataclass(frozen=True, kw_only=True)
class RuleFit:
    rule: FairRule
    # Its warnings and timings are left for `fit_rule` to fill in.
    summary: FairSummary
    warnings: list[SparkLaxWarning]
    # Of the labels as they came.
    gap_before: Gap
    # Fits the rule for another ε, where that is cheap enough to do for a whole trade-off.
    rule_at: Callable[[float], FairRule] | None = None


class Flips(NamedTuple):
    is_flipped: np.ndarray
    # The new class of each flipped task. None where a task only changes sides, to or from the positive class.
    new_labels: pa.Array | None = None


class Criterion(Protocol):
    """Which rates must be within ε between groups, and how to get them there. It is pickled for the executors."""

    @property
    def name(self) -> CriterionName: ...

    @property
    def has_positive_class(self) -> bool: ...

    @property
    def error_rates(self) -> tuple[str, ...]:
        """The rates that depend on the truth. The limit holds only for their expected values."""

    @property
    def encoder(self) -> Encoder | None:
        """Makes what `fit` needs of each block of tasks, beyond the ranks that every block has."""

    def fit(self, tasks: ScoredTasks, blank: FairRule, *, margin: float = 0.0, with_trade_off: bool = True) -> RuleFit:
        """Completes a rule that changes no label yet. If labels must change, it may aim `margin` inside ε."""

    def flips(self, rule: FairRule, scores: Scores) -> Flips:
        """Which of these tasks the rule changes. Those of a group that it does not know stay as they are."""
