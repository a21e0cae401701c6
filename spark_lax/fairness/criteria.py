"""Fit a rule for equal opportunity, equal odds, or parity on all classes."""

from dataclasses import replace
from typing import Any

import numpy as np

from spark_lax.errors import InputError
from spark_lax.fairness.binning import Binning, UnknownPositiveError
from spark_lax.fairness.choices import Choices, require_few_classes
from spark_lax.fairness.rounds import Round, Rounds, Sums, sums_of
from spark_lax.formats.rule import ALL_CLASSES, ODDS, Cuts
from spark_lax.wording import listed

EXPECTED = (
    "The limit holds for the expected error rates, with the probabilities in the truth's place. The true rates follow "
    "only if those are calibrated in each group: use method='bayes', and check the rates on gold."
)
_OTHER_EPSILONS = (0.01, 0.05, 0.1, 0.2)
_MOST_RATES = 2_000


def measure_names(criterion: str, classes: list[str]) -> list[str]:
    if criterion == ALL_CLASSES:
        return [f"rate of {name}" for name in classes]
    return ["true_positive_rate", "false_positive_rate"][: 1 + (criterion == ODDS)]


def rounds_for(binning: Binning, criterion: str) -> Rounds:
    blocks, classes = binning.blocks.map(lambda block: block.choices[criterion == ALL_CLASSES]), tuple[str, ...]()
    if criterion == ALL_CLASSES:
        classes = tuple(sorted(binning.listed_classes))
        require_few_classes(len(classes))
        if len(classes) < 2:
            raise UnknownPositiveError(
                "The table shows one class, and all-classes needs two or more. Check the labels."
            )
        if len(classes) * len(binning.sizes) > _MOST_RATES:
            raise InputError(f"all-classes takes at most {_MOST_RATES:,} groups × classes. Merge some groups.")
    return Rounds(criterion, blocks, sorted(binning.sizes), classes)


def fitted(binning: Binning, blank: Cuts, with_trade_off: bool = True) -> tuple[Cuts, dict[str, Any], Sums]:
    """From a rule that has no offsets yet. Also its summary, and the sums behind that."""
    rounds, epsilon = rounds_for(binning, blank.criterion), blank.epsilon
    first, rule = rounds.at(None), replace(blank, classes=list(rounds.classes))
    sums = first.sums._replace(after=first.sums.before, flips=0 * first.sums.flips, gained=0 * first.sums.gained)
    if gap_of(sums.before, sums.masses) > epsilon:
        offsets, last, option = rounds.settled(epsilon, first)
        sums, changed = _with_options(blank.criterion, last, option), option != last.option
        exceptions = sorted(np.column_stack([last.sample.key, option])[changed].tolist())
        rule = replace(rule, offsets=dict(zip(rounds.groups, offsets.tolist(), strict=True)), exceptions=exceptions)
    summary = _summary(rule, binning, sums)
    own = {
        "epsilon": epsilon,
        "gap": summary["gap_after"],
        **{name: summary[name] for name in ("flips", "expected_accuracy_cost")},
    }
    others = [each for each in _OTHER_EPSILONS if each < summary["gap_before"] and each != epsilon and with_trade_off]
    untouched = {"epsilon": 1.0, "gap": summary["gap_before"], "flips": 0, "expected_accuracy_cost": 0.0}
    points = [own, untouched, *(_estimated(blank.criterion, each, first, summary["tasks"]) for each in others)]
    return rule, summary | {"trade_off": sorted(points, key=lambda point: point["epsilon"])}, sums


def gap_of(counted: np.ndarray, masses: np.ndarray) -> float:
    return float(_gaps(counted, masses).max())


def _gaps(counted: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """For each rate. A group with no mass has no such rate."""
    rates = counted / np.maximum(masses, 1e-300)
    return np.maximum(np.where(masses > 0, rates, 0).max(axis=0) - np.where(masses > 0, rates, 1).min(axis=0), 0)


def _with_options(criterion: str, found: Round, option: np.ndarray) -> Sums:
    old, new = (sums_of(criterion, found.sample, each) for each in (found.option, option))
    return Sums(*(total + (plus - minus) for total, plus, minus in zip(found.sums, new, old, strict=True)))


def _estimated(criterion: str, epsilon: float, first: Round, tasks: int) -> dict[str, Any]:
    """From the sample."""
    from spark_lax.fairness.programme import Programme

    sample: Choices = first.sample
    found = Programme(criterion, epsilon, first.sums.after, first.sums.masses, sample, first.option).solved(
        first.weights
    )
    is_new = np.arange(len(found.moved))[:, None] != sample.current
    flips = first.sums.flips.sum() + (found.moved * (is_new * 1 - (first.option != sample.current))).sum()
    cost = -(found.gain + first.sums.gained.sum()) / tasks
    return {"epsilon": epsilon, "gap": epsilon, "flips": max(round(flips), 0), "expected_accuracy_cost": round(cost, 9)}


def _summary(rule: Cuts, binning: Binning, sums: Sums) -> dict[str, Any]:
    groups, tasks, names = (
        sorted(binning.sizes),
        sum(binning.sizes.values()),
        measure_names(rule.criterion, rule.classes),
    )
    before, after, gap = (
        _gaps(sums.before, sums.masses),
        _gaps(sums.after, sums.masses),
        gap_of(sums.after, sums.masses),
    )
    is_small, widest = (rule.epsilon * sums.masses < 1).any(axis=1), int(before.argmax())
    small, warnings = [name for name, each in zip(groups, is_small, strict=True) if each], []
    if small or gap > rule.epsilon:
        warnings.append(
            f"epsilon {rule.epsilon:g} is finer than one task of these groups: {listed(small or groups, most=10)}. "
            f"The gap is {gap:.4g}. Merge or respell small groups."
        )

    def rates(at: int) -> dict[str, Any]:
        found = {
            f"{name}_{when}": float(counted[at, rate] / sums.masses[at, rate]) if sums.masses[at, rate] else None
            for rate, name in enumerate(names)
            for when, counted in (("before", sums.before), ("after", sums.after))
        }
        return {f"rate_{when}": found[f"{names[widest]}_{when}"] for when in ("before", "after")} | found

    return {
        "epsilon": rule.epsilon,
        "epsilon_met": max(rule.epsilon, gap),
        "positive": rule.positive or None,
        # The one with the widest gap, which a group's `rate_before` and `rate_after` repeat.
        "measure": names[widest],
        "tasks": tasks,
        "tasks_without_group": binning.tasks_without_group,
        "gap_before": float(before.max()),
        "gap_after": gap,
        "gaps": {name: {"before": float(before[at]), "after": float(after[at])} for at, name in enumerate(names)},
        "small_groups": small,
        "gap_of_large_groups": gap_of(sums.after[~is_small], sums.masses[~is_small]) if not is_small.all() else gap,
        "flips": round(sums.flips.sum()),
        "expected_accuracy_cost": float(-sums.gained.sum() / tasks) + 0.0,
        "groups": {
            name: {"tasks": binning.sizes[name], **rates(at), "threshold": None, "flips": round(sums.flips[at])}
            for at, name in enumerate(groups)
        },
        "notes": [EXPECTED] * (rule.criterion != ALL_CLASSES),
        "warnings": warnings,
    }
