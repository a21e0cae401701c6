"""What parity does to the labels, and what other limits would do."""

from collections.abc import Mapping, Sequence

import numpy as np

from spark_lax.errors import ReliabilityWarning, SparkLaxWarning
from spark_lax.fairness.gaps import POSITIVE_RATE, RateCounts, gap_with_interval
from spark_lax.fairness.parity import band
from spark_lax.fairness.parity.binning import GroupHistograms
from spark_lax.fairness.parity.histogram import Histogram
from spark_lax.fairness.summaries import FairGroup, FairSummary, Gap, Outcome, TradeOffPoint
from spark_lax.formats.rule import FairRule
from spark_lax.wording import counted, listed

TRADE_OFF_EPSILONS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)


def positive_rate_gap(groups: Mapping[str, Histogram]) -> Gap:
    positives = np.array([group.positives for group in groups.values()])
    sizes = np.array([group.size for group in groups.values()])
    return gap_with_interval(list(groups), {POSITIVE_RATE: RateCounts(positives, sizes)})


def trade_off(groups: Sequence[Histogram], epsilons: Sequence[float]) -> list[TradeOffPoint]:
    """Flips and cost are interpolated inside the bin that holds each threshold."""
    return [{"epsilon": float(epsilon), **_outcome(groups, band.fair_counts(groups, epsilon))} for epsilon in epsilons]


def summarise(histograms: GroupHistograms, rule: FairRule, counts: list[int] | None) -> FairSummary:
    """`counts` is None where the rule changes no label."""
    groups = histograms.groups
    tasks = sum(group.size for group in groups)
    outcome = _outcome(groups, counts)
    positives_after = counts or [group.positives for group in groups]
    _, large = band.limit_of_large(rule.epsilon, groups)
    gap_of_large = band.gap_of([positives_after[index] for index in large], [groups[index] for index in large])
    by_group = {
        name: FairGroup(
            tasks=group.size,
            rate_before=group.positives / group.size,
            rate_after=count / group.size,
            threshold=rule.thresholds[name],
            flips=0 if counts is None else group.flips(count),
        )
        for (name, group), count in zip(histograms.by_group.items(), positives_after, strict=True)
    }
    threshold_shift = sum(group["tasks"] * abs(2 * rule.thresholds[name] - 1) for name, group in by_group.items())
    return FairSummary(
        criterion=rule.criterion,
        epsilon=rule.epsilon,
        epsilon_met=float(band.reachable(rule.epsilon, min(group.size for group in groups))),
        positive=rule.positive,
        tasks=tasks,
        tasks_without_group=histograms.tasks.tasks_without_group,
        gap_before=_outcome(groups, None)["gap"],
        gap_after=outcome["gap"],
        small_groups=[name for name, group in histograms.by_group.items() if 1 / group.size > rule.epsilon],
        gap_of_large_groups=float(gap_of_large),
        flips=outcome["flips"],
        expected_accuracy_cost=outcome["expected_accuracy_cost"],
        beta=threshold_shift / (2 * tasks),
        groups=by_group,
        trade_off=trade_off(groups, sorted({*TRADE_OFF_EPSILONS, rule.epsilon})),
        too_small_to_measure=histograms.tasks.too_small,
        warnings=[],
        timings={},
    )


def warn_of_unreachable_limit(groups: Sequence[Histogram], summary: FairSummary) -> list[SparkLaxWarning]:
    epsilon = summary["epsilon"]
    if summary["epsilon_met"] <= epsilon:
        return []
    width, large = band.limit_of_large(epsilon, groups)
    sizes = {name: summary["groups"][name]["tasks"] for name in summary["small_groups"]}
    smallest_first = sorted(sizes, key=lambda name: sizes[name])
    names = listed((f"'{name}' ({counted(sizes[name], 'task')})" for name in smallest_first), most=10)
    return [
        ReliabilityWarning(
            f"epsilon {epsilon:g} is finer than one task of these groups: {names}. The {len(large):,} largest groups "
            f"are within {float(width):.4g}, and all within {summary['epsilon_met']:.4g}. "
            "Merge or respell small groups."
        )
    ]


def _outcome(groups: Sequence[Histogram], counts: list[int] | None) -> Outcome:
    if counts is None:
        gap = band.gap_of([group.positives for group in groups], groups)
        return Outcome(gap=float(gap), flips=0, expected_accuracy_cost=0.0)
    pairs = list(zip(groups, counts, strict=True))
    gain_lost = sum(group.current_gain - group.gain(count) for group, count in pairs)
    return Outcome(
        gap=float(band.gap_of(counts, groups)),
        flips=sum(group.flips(count) for group, count in pairs),
        expected_accuracy_cost=gain_lost / sum(group.size for group in groups),
    )
