"""Fit the FairCrowd rule to a table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax.engines.base import Parts, Table
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.fairness import band, criteria, soft_labels
from spark_lax.fairness.binning import Binning
from spark_lax.fairness.histogram import HASH_BITS, HIGHEST_RANK, LOWEST_HASH, SCORE_STEPS, Histogram
from spark_lax.fairness.measuring import known_tasks, measured
from spark_lax.fairness.scores import ScoreColumns
from spark_lax.formats.rule import ALL_CLASSES, PARITY, Cuts
from spark_lax.require import require_number, require_seed
from spark_lax.steps import Steps, log
from spark_lax.tables.crossing import BY
from spark_lax.votes.spelling import text_of
from spark_lax.wording import counted, listed

TRADE_OFF_EPSILONS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
# After this many refinements the counts stand, and further passes only find their cuts.
_SOLVING_ROUNDS = 8


def fit_rule(
    labels: Table,
    columns: ScoreColumns,
    epsilon: float,
    negative: Any = None,
    seed: int = 0,
    scratch: PathLike | None = None,
    margin: float = 0.0,
    criterion: str = PARITY,
    truth: Table | None = None,
) -> tuple[Cuts, dict[str, Any]]:
    """The rule, and a summary of what it does to these labels. If parity must change any, aims `margin` inside ε."""
    require_number("epsilon", epsilon, 0, 1)
    require_seed(seed)
    steps = Steps()
    with (
        labels.engine.cache(scratch) as cache,
        steps.step("fairness", f"Fitting thresholds for a gap of at most {epsilon:g}"),
    ):
        binning = Binning(labels, columns, seed, cache, [criterion])
        blank = blank_rule(binning, columns, epsilon, negative, seed, criterion)
        cuts, summary = parity(binning, blank, margin) if criterion == PARITY else criteria.fitted(binning, blank)[:2]
        is_needed = criterion != ALL_CLASSES and (cuts.cuts or cuts.offsets or not columns.label)
        if cuts.negative == columns.positive or (cuts.negative is None and is_needed):
            raise InputError(f"The table shows no class besides '{columns.positive}'. Name another with negative=.")
        summary = {
            "criterion": criterion,
            **summary,
            "too_small_to_measure": binning.too_small,
            "timings": steps.seconds,
        }
        if criterion != ALL_CLASSES and (known := known_tasks(labels, columns, truth, binning.size, cache)):
            summary["on_gold"] = measured(known, columns, [cuts])[0]
            if truth and criterion == PARITY:
                measure_trade_off(summary["trade_off"], binning, blank, columns, known)
    summary["warnings"] += binning.warnings if BY in columns.group.name else []
    if binning.tasks_without_group:
        summary["warnings"].append(
            f"{counted(binning.tasks_without_group, 'task')} had no group. Such tasks keep their label and are "
            "outside the limit."
        )
    for warning in summary["warnings"]:
        log.warning(warning)
    return cuts, summary


def blank_rule(
    binning: Binning, columns: ScoreColumns, epsilon: float, negative: Any, seed: int, criterion: str
) -> Cuts:
    """It changes no label."""
    other = columns.default_negative(binning.classes) if negative is None else text_of(negative)
    return Cuts(columns.positive, other, float(epsilon), int(seed), columns.column_names, {}, {}, criterion=criterion)


def measure_trade_off(
    points: list[dict[str, Any]], binning: Binning, blank: Cuts, columns: ScoreColumns, known: Parts[pa.Table]
) -> None:
    """Gives each point of parity's trade-off its cost and its error rates on the tasks with a truth."""
    rules = [_with_cuts(binning, blank, _exact_counts(binning, point["epsilon"])) for point in points]
    for point, found in zip(points, measured(known, columns, rules), strict=True):
        point |= {"measured_accuracy_cost": found["accuracy_cost"], "groups": found["groups"]}


def parity(binning: Binning, blank: Cuts, margin: float = 0.0) -> tuple[Cuts, dict[str, Any]]:
    groups = list(binning.groups.values())
    is_needed = (
        all(group.size * margin >= 1 for group in groups) and band.fair_counts(groups, blank.epsilon) is not None
    )
    cuts = _with_cuts(binning, blank, taken := _exact_counts(binning, blank.epsilon - margin * is_needed))
    doubts = binning.blocks.map(partial(soft_labels.doubts, cuts.cuts)).total(soft_labels.add_doubts)
    cuts = replace(cuts, softness=soft_labels.softness_of(doubts or {}))
    return cuts, _summary(binning, cuts, taken)


def _with_cuts(binning: Binning, blank: Cuts, taken: list[int] | None) -> Cuts:
    groups = binning.groups
    thresholds = [0.5] * len(groups) if taken is None else band.thresholds(list(groups.values()), taken)
    at = {} if taken is None else dict(zip(groups, map(_cut, groups.values(), taken, thresholds), strict=True))
    return replace(blank, thresholds=dict(zip(groups, thresholds, strict=True)), cuts=at)


def trade_off(groups: Sequence[Histogram], epsilons: Sequence[float]) -> list[dict[str, Any]]:
    """Flips and cost are interpolated inside the bin that holds each cut."""
    return [{"epsilon": float(epsilon), **_outcome(groups, band.fair_counts(groups, epsilon))} for epsilon in epsilons]


def _exact_counts(binning: Binning, epsilon: float) -> list[int] | None:
    """Refines the histograms until every count ends on the edge of a bin."""
    rounds, taken = 0, None
    while True:
        if rounds <= _SOLVING_ROUNDS:
            taken = band.fair_counts(list(binning.groups.values()), epsilon)
        if taken is None:
            return None
        inside = {
            name: count for (name, g), count in zip(binning.groups.items(), taken, strict=True) if not g.is_edge(count)
        }
        if not inside:
            return taken
        binning.refine(inside)
        rounds += 1


def _cut(group: Histogram, taken: int, threshold: float) -> list[int]:
    last = group.bins[group.bin_at(taken - 1)] if taken else None
    last_rank = last.low_key >> HASH_BITS if last else HIGHEST_RANK + 1
    next_rank = group.bins[group.bin_at(taken)].high_key >> HASH_BITS if taken < group.size else -1
    if last and last_rank == next_rank:
        return [last_rank, last.low_hash]
    return [min(max(2 * round(threshold * SCORE_STEPS) + 1, next_rank + 1), last_rank), LOWEST_HASH]


def _outcome(groups: Sequence[Histogram], taken: list[int] | None) -> dict[str, Any]:
    if taken is None:
        gap = band.gap_of([group.positives for group in groups], groups)
        return {"gap": float(gap), "flips": 0, "expected_accuracy_cost": 0.0}
    pairs = list(zip(groups, taken, strict=True))
    lost = sum(group.gain_now - group.gain(count) for group, count in pairs)
    return {
        "gap": float(band.gap_of(taken, groups)),
        "flips": sum(group.flips(count) for group, count in pairs),
        "expected_accuracy_cost": lost / sum(group.size for group in groups),
    }


def _summary(binning: Binning, cuts: Cuts, taken: list[int] | None) -> dict[str, Any]:
    groups = list(binning.groups.values())
    total, outcome = sum(group.size for group in groups), _outcome(groups, taken)
    met = float(band.reachable(cuts.epsilon, min(group.size for group in groups)))
    after, (width, large) = taken or [group.positives for group in groups], band.limit_of_large(cuts.epsilon, groups)
    small = {name: g.size for name, g in binning.groups.items() if 1 / g.size > cuts.epsilon}
    gap_of_large, warnings = float(band.gap_of([after[at] for at in large], [groups[at] for at in large])), []
    if met > cuts.epsilon:
        named = listed(
            (f"'{name}' ({counted(size, 'task')})" for name, size in sorted(small.items(), key=lambda item: item[1])),
            most=10,
        )
        warnings.append(
            f"epsilon {cuts.epsilon:g} is finer than one task of these groups: {named}. The {len(large):,} largest "
            f"groups are within {float(width):.4g}, and all within {met:.4g}. Merge or respell small groups."
        )
    return {
        "epsilon": cuts.epsilon,
        "epsilon_met": met,
        "positive": cuts.positive,
        "tasks": total,
        "tasks_without_group": binning.tasks_without_group,
        "gap_before": _outcome(groups, None)["gap"],
        "gap_after": outcome["gap"],
        "small_groups": list(small),
        "gap_of_large_groups": gap_of_large,
        "flips": outcome["flips"],
        "expected_accuracy_cost": outcome["expected_accuracy_cost"],
        "beta": sum(g.size * abs(2 * cuts.thresholds[name] - 1) for name, g in binning.groups.items()) / (2 * total),
        "groups": {
            name: {
                "tasks": group.size,
                "rate_before": group.positives / group.size,
                "rate_after": count / group.size,
                "threshold": cuts.thresholds[name],
                "flips": 0 if taken is None else group.flips(count),
            }
            for (name, group), count in zip(binning.groups.items(), after, strict=True)
        },
        "trade_off": trade_off(groups, sorted({*TRADE_OFF_EPSILONS, cuts.epsilon})),
        "warnings": warnings,
    }
