"""What a rule with offsets does to the labels."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from spark_lax.errors import ReliabilityWarning, SparkLaxWarning
from spark_lax.fairness.lp.sampling import GroupSums
from spark_lax.fairness.summaries import FairGroup, FairSummary, GapChange, TradeOffPoint
from spark_lax.fairness.tasks import ScoredTasks
from spark_lax.formats.rule import FairRule
from spark_lax.wording import listed


def gaps_by_rate(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """From [group, rate]. A group whose denominator is zero has no such rate."""
    has_rate = denominators > 0
    rates = numerators / np.maximum(denominators, 1e-300)
    highest = np.where(has_rate, rates, 0).max(axis=0)
    lowest = np.where(has_rate, rates, 1).min(axis=0)
    return np.maximum(highest - lowest, 0)


def summarise(tasks: ScoredTasks, rule: FairRule, rate_names: Sequence[str], sums: GroupSums) -> FairSummary:
    """Its trade-off has two points so far: this rule, and no rule."""
    groups = sorted(tasks.group_sizes)
    task_count = sum(tasks.group_sizes.values())
    gaps_before = gaps_by_rate(sums.before, sums.denominators)
    gaps_after = gaps_by_rate(sums.after, sums.denominators)
    gap_before = float(gaps_before.max())
    gap_after = float(gaps_after.max())
    widest = rate_names[int(gaps_before.argmax())]
    flips = round(sums.flips.sum())
    cost = float(-sums.gained.sum() / task_count) + 0.0  # Adding zero turns -0.0 into 0.0.

    is_small = (rule.epsilon * sums.denominators < 1).any(axis=1)
    gap_of_large = gap_after
    if not is_small.all():
        gap_of_large = float(gaps_by_rate(sums.after[~is_small], sums.denominators[~is_small]).max())

    by_group = {}
    for index, name in enumerate(groups):
        rates = _rates_of_group(sums, index, rate_names)
        group = FairGroup(
            tasks=tasks.group_sizes[name],
            rate_before=rates[f"{widest}_before"],
            rate_after=rates[f"{widest}_after"],
            threshold=None,
            flips=round(sums.flips[index]),
        )
        by_group[name] = cast(FairGroup, {**group, **rates})

    return FairSummary(
        criterion=rule.criterion,
        epsilon=rule.epsilon,
        epsilon_met=max(rule.epsilon, gap_after),
        positive=rule.positive or None,
        measure=widest,
        tasks=task_count,
        tasks_without_group=tasks.tasks_without_group,
        gap_before=gap_before,
        gap_after=gap_after,
        gaps={
            name: GapChange(before=float(before), after=float(after))
            for name, before, after in zip(rate_names, gaps_before, gaps_after, strict=True)
        },
        small_groups=[groups[index] for index in np.flatnonzero(is_small)],
        gap_of_large_groups=gap_of_large,
        flips=flips,
        expected_accuracy_cost=cost,
        groups=by_group,
        trade_off=[
            TradeOffPoint(epsilon=rule.epsilon, gap=gap_after, flips=flips, expected_accuracy_cost=cost),
            TradeOffPoint(epsilon=1.0, gap=gap_before, flips=0, expected_accuracy_cost=0.0),
        ],
        too_small_to_measure=tasks.too_small,
        notes=[],
        warnings=[],
        timings={},
    )


def warn_of_unreachable_limit(summary: FairSummary) -> list[SparkLaxWarning]:
    if not summary["small_groups"] and summary["gap_after"] <= summary["epsilon"]:
        return []
    names = listed(summary["small_groups"] or summary["groups"], most=10)
    return [
        ReliabilityWarning(
            f"epsilon {summary['epsilon']:g} is finer than one task of these groups: {names}. "
            f"The gap is {summary['gap_after']:.4g}. Merge or respell small groups."
        )
    ]


def _rates_of_group(sums: GroupSums, group: int, rate_names: Sequence[str]) -> dict[str, float | None]:
    rates = {}
    for rate, name in enumerate(rate_names):
        denominator = sums.denominators[group, rate]
        rates[f"{name}_before"] = float(sums.before[group, rate] / denominator) if denominator else None
        rates[f"{name}_after"] = float(sums.after[group, rate] / denominator) if denominator else None
    return rates
