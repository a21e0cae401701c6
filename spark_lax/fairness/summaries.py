"""The summaries of `fair_crowd` and `audit`: plain dicts that can be written as JSON. They name groups as text."""

from typing import NotRequired, TypedDict

from spark_lax.formats.rule import CriterionName


class Gap(TypedDict):
    """The largest difference in a rate between two groups. All is None if fewer than two groups have the rate."""

    gap: float | None
    # A 95% interval that holds for all pairs of groups and all rates at once.
    gap_low: float | None
    gap_high: float | None
    # The rate that differs most, and the groups at its two ends.
    measure: str | None
    highest_group: str | None
    lowest_group: str | None


class ErrorRates(TypedDict):
    """One group's error rates on the tasks whose truth is known, with 95% intervals."""

    tasks: int
    positives: int
    true_positive_rate: float | None
    true_positive_rate_low: float | None
    true_positive_rate_high: float | None
    false_positive_rate: float | None
    false_positive_rate_low: float | None
    false_positive_rate_high: float | None


class Measurement(TypedDict):
    """What a rule does to the tasks whose truth is known."""

    tasks: int
    # The fall in accuracy, of the positive class against the rest.
    accuracy_cost: float | None
    groups: dict[str, ErrorRates]
    # The true gap of the fair labels, under the criteria that limit error rates.
    measured_gap: NotRequired[Gap]


class Outcome(TypedDict):
    """The gap that a limit leaves, and its price."""

    gap: float
    flips: int
    expected_accuracy_cost: float


class TradeOffPoint(Outcome):
    epsilon: float
    # Given a truth.
    measured_accuracy_cost: NotRequired[float | None]
    groups: NotRequired[dict[str, ErrorRates]]


class FairGroup(TypedDict):
    """Beyond parity, each of the criterion's rates also has the keys `NAME_before` and `NAME_after`."""

    tasks: int
    rate_before: float | None
    rate_after: float | None
    threshold: float | None
    flips: int


class GapChange(TypedDict):
    before: float
    after: float


class FairSummary(TypedDict):
    """`FairResult.summary`. Under "opportunity" and "odds" the gaps are expected ones; `on_gold` has the true gap."""

    criterion: CriterionName
    epsilon: float
    # More than epsilon where a group is so small that one of its tasks exceeds it.
    epsilon_met: float
    positive: str | None
    tasks: int
    tasks_without_group: int
    gap_before: float
    gap_after: float
    small_groups: list[str]
    gap_of_large_groups: float
    too_small_to_measure: list[str]
    flips: int
    expected_accuracy_cost: float
    groups: dict[str, FairGroup]
    trade_off: list[TradeOffPoint]
    warnings: list[str]
    timings: dict[str, float]
    # Under parity: the multiplier of Singer et al.
    beta: NotRequired[float]
    # Beyond parity: each rate's gap, and the name of the widest, which `rate_before` and `rate_after` repeat.
    gaps: NotRequired[dict[str, GapChange]]
    measure: NotRequired[str]
    notes: NotRequired[list[str]]
    # Given a truth, or labels that were aggregated with gold.
    on_gold: NotRequired[Measurement]


class LabelErrors(TypedDict, total=False):
    """Labels against the truth, the positive class against the rest."""

    tasks_with_truth: int
    true_rate: float
    accuracy: float
    f1: float | None
    false_positive_rate: float | None
    false_negative_rate: float | None


class AuditGroup(LabelErrors):
    tasks: int
    rate: float
    rate_low: float
    rate_high: float


class CriterionAudit(Gap):
    """A criterion's gap, which for error rates is the expected one, and the price of bringing it within epsilon."""

    flips: int
    expected_accuracy_cost: float
    # Given a truth.
    measured_accuracy_cost: NotRequired[float | None]
    measured_gap: NotRequired[float | None]
    measured_gap_low: NotRequired[float | None]
    measured_gap_high: NotRequired[float | None]


class Condition(TypedDict):
    value: float
    holds: bool


class Diagnostics(TypedDict):
    """The bounds and conditions of Singer et al., for the two groups that are furthest apart."""

    groups: list[str]
    large_crowd_bound: dict[str, float]
    small_crowd_bound: float | None
    skill_margin: float
    majority_condition: dict[str, Condition]
    bayes_condition: dict[str, Condition]
    assumptions: dict[str, str]
    uninformative: list[str]
    accuracy_against: NotRequired[str]


class AuditSummary(TypedDict):
    """`Audit.summary`. Its own `gap` is that of the positive rates."""

    gap: float
    gap_low: float
    gap_high: float
    lowest_group: str
    highest_group: str
    groups: dict[str, AuditGroup]
    positive: str
    engine: str
    epsilon: float
    too_small_to_measure: list[str]
    notes: list[str]
    warnings: list[str]
    # None for labels that have no scores.
    trade_off: list[TradeOffPoint] | None
    criteria: dict[str, CriterionAudit] | None
    # Given a truth. `true_gap` is that of the truth's own positive rates.
    overall: NotRequired[LabelErrors]
    true_gap: NotRequired[float]
    # Given a truth: the gaps in the true error rates, for "opportunity" and "odds".
    measured_gaps: NotRequired[dict[str, Gap]]
    # Given votes.
    diagnostics: NotRequired[Diagnostics]
