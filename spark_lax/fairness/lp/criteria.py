"""Equal opportunity and equal odds (Hardt, Price and Srebro, 2016), and parity on all classes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, index_in
from spark_lax.errors import InputError
from spark_lax.fairness.blocks import Encoder
from spark_lax.fairness.criterion import Flips, RuleFit
from spark_lax.fairness.gaps import TRUE_POSITIVE_RATE, RateCounts, gap_with_interval
from spark_lax.fairness.lp.options import LabelOptions, Rates, any_class, positive_or_not, require_few_classes
from spark_lax.fairness.lp.sampling import Sampler
from spark_lax.fairness.lp.summary import gaps_by_rate, summarise, warn_of_unreachable_limit
from spark_lax.fairness.reliability import EXPECTED_RATES_NOTE
from spark_lax.fairness.scores import SCORE_STEPS, Scores
from spark_lax.fairness.tasks import ScoredTasks, UnknownPositiveError
from spark_lax.formats.rule import ALL_CLASSES, CriterionName, FairRule

_TRADE_OFF_EPSILONS = (0.01, 0.05, 0.1, 0.2)
_MOST_RATES = 2_000


class LinearCriterion(Rates, ABC):
    """A criterion whose rates are linear in the labels. A subclass defines the `Rates`."""

    error_rates: tuple[str, ...]

    @property
    @abstractmethod
    def encoder(self) -> Encoder: ...

    @abstractmethod
    def classes_of(self, tasks: ScoredTasks) -> tuple[str, ...]:
        """See `LabelOptions.classes`."""

    @abstractmethod
    def rate_names(self, classes: tuple[str, ...]) -> list[str]: ...

    def fit(self, tasks: ScoredTasks, blank: FairRule, *, margin: float = 0.0, with_trade_off: bool = True) -> RuleFit:
        # Executors load this module to apply a rule, and need not have SciPy.
        from spark_lax.fairness.lp import solver

        encoder = self.encoder
        groups = sorted(tasks.group_sizes)
        classes = self.classes_of(tasks)
        blocks = tasks.blocks.map(lambda block: block.encoded[encoder])
        sampler = Sampler(rates=self, blocks=blocks, groups=groups, classes=classes)
        first_pass = sampler.run_pass(offsets=None)

        rule = replace(blank, classes=list(classes))
        sums = first_pass.sums
        if gaps_by_rate(sums.before, sums.denominators).max() > rule.epsilon:
            offsets = solver.find_offsets(sampler, rule.epsilon, first_pass)
            offsets_by_group = dict(zip(groups, offsets.values.tolist(), strict=True))
            rule = replace(rule, offsets=offsets_by_group, exceptions=offsets.exceptions)
            sums = offsets.sums
        else:
            sums = sums._replace(after=sums.before, flips=np.zeros(len(groups)), gained=np.zeros(len(groups)))

        rate_names = self.rate_names(classes)
        summary = summarise(tasks, rule, rate_names, sums)
        if self.error_rates:
            summary["notes"] = [EXPECTED_RATES_NOTE]
        if with_trade_off:
            summary["trade_off"] += [
                solver.estimate_trade_off_point(self, epsilon, first_pass, summary["tasks"])
                for epsilon in _TRADE_OFF_EPSILONS
                if epsilon < summary["gap_before"] and epsilon != rule.epsilon
            ]
        summary["trade_off"].sort(key=lambda point: point["epsilon"])
        counts = {
            name: RateCounts(sums.before[:, rate], sums.denominators[:, rate]) for rate, name in enumerate(rate_names)
        }
        return RuleFit(
            rule=rule,
            summary=summary,
            warnings=warn_of_unreachable_limit(summary),
            gap_before=gap_with_interval(groups, counts),
        )

    def flips(self, rule: FairRule, scores: Scores) -> Flips:
        is_flipped = np.zeros(len(scores.rows), bool)
        if not rule.offsets or not len(scores.rows):
            return Flips(is_flipped)
        tasks, is_inside = self.encoder(scores, rule.seed).recode(list(rule.offsets), tuple(rule.classes))
        option = self.adjusted_utility(tasks, np.array(list(rule.offsets.values()))).argmax(axis=0)

        exception_keys, exception_options = np.array(rule.exceptions, np.int64).reshape(-1, 2).T
        exception = index_in(pa.array(tasks.key), pa.array(exception_keys))
        is_exception = exception != NONE
        option[is_exception] = exception_options[exception[is_exception]]

        changes = (option != tasks.current) & (scores.rank[is_inside] != NONE)
        is_flipped[is_inside] = changes
        if not rule.classes:
            return Flips(is_flipped)
        return Flips(is_flipped, new_labels=pa.array(rule.classes).take(option[changes]))


@dataclass(frozen=True)
class EqualErrorRates(LinearCriterion):
    """Limits expected error rates, in which a task counts as a true positive by its probability of being one."""

    name: CriterionName
    error_rates: tuple[str, ...]
    has_positive_class = True

    @property
    def encoder(self) -> Encoder:
        return positive_or_not

    def classes_of(self, tasks: ScoredTasks) -> tuple[str, ...]:
        return ()

    def rate_names(self, classes: tuple[str, ...]) -> list[str]:
        return list(self.error_rates)

    def denominators(self, tasks: LabelOptions) -> np.ndarray:
        positive = tasks.positive_steps / SCORE_STEPS
        return np.array([positive if rate == TRUE_POSITIVE_RATE else 1 - positive for rate in self.error_rates])

    def numerators(self, tasks: LabelOptions, option: np.ndarray) -> np.ndarray:
        return self.denominators(tasks) * option

    def adjusted_utility(self, tasks: LabelOptions, offsets: np.ndarray) -> np.ndarray:
        utility = tasks.utility()
        utility[1] += sum(offsets.T[:, tasks.group] * self.denominators(tasks))
        return utility


class AllClassesParity(LinearCriterion):
    """Limits the share of every class."""

    name: CriterionName = ALL_CLASSES
    has_positive_class = False
    error_rates = ()

    @property
    def encoder(self) -> Encoder:
        return any_class

    def classes_of(self, tasks: ScoredTasks) -> tuple[str, ...]:
        classes = tasks.all_classes
        require_few_classes(len(classes))
        if len(classes) < 2:
            raise UnknownPositiveError(
                "The table shows one class, and all-classes needs two or more. Check the labels."
            )
        if len(classes) * len(tasks.group_sizes) > _MOST_RATES:
            raise InputError(f"all-classes takes at most {_MOST_RATES:,} groups × classes. Merge some groups.")
        return tuple(classes)

    def rate_names(self, classes: tuple[str, ...]) -> list[str]:
        return [f"rate of {name}" for name in classes]

    def denominators(self, tasks: LabelOptions) -> np.ndarray:
        return np.broadcast_to(1.0, tasks.gain.shape)

    def numerators(self, tasks: LabelOptions, option: np.ndarray) -> np.ndarray:
        return (option == np.arange(tasks.option_count)[:, None]).astype(float)

    def adjusted_utility(self, tasks: LabelOptions, offsets: np.ndarray) -> np.ndarray:
        return tasks.utility() + offsets.T[:, tasks.group]
