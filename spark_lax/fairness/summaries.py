"""The summaries of `fair_crowd` and `audit`: plain dicts that can be written as JSON. They name groups as text."""

from typing import NotRequired, TypedDict

from spark_lax.formats.rule import CriterionName


class Gap(TypedDict):
    """The largest difference in a rate between two groups. All is None if fewer than two groups have the rate."""

    # The difference.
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

    # The tasks with a truth, and those of them that are truly positive.
    tasks: int
    positives: int
    # The share of the true positives that are labelled positive.
    true_positive_rate: float | None
    true_positive_rate_low: float | None
    true_positive_rate_high: float | None
    # The share of the true negatives that are labelled positive.
    false_positive_rate: float | None
    false_positive_rate_low: float | None
    false_positive_rate_high: float | None


class Measurement(TypedDict):
    """What a rule does to the tasks whose truth is known."""

    # The tasks with a truth.
    tasks: int
    # The fall in accuracy, of the positive class against the rest.
    accuracy_cost: float | None
    # The error rates of the fair labels, by group.
    groups: dict[str, ErrorRates]
    # The true gap of the fair labels, under the criteria that limit error rates.
    measured_gap: NotRequired[Gap]


class Outcome(TypedDict):
    """The gap that a limit leaves, and its price."""

    # The gap that is left, the labels that were changed, and the expected fall in accuracy.
    gap: float
    flips: int
    expected_accuracy_cost: float


class TradeOffPoint(Outcome):
    # The limit.
    epsilon: float
    # Given a truth: the real fall in accuracy, and each group's error rates.
    measured_accuracy_cost: NotRequired[float | None]
    groups: NotRequired[dict[str, ErrorRates]]


class FairGroup(TypedDict):
    """Beyond parity, each of the criterion's rates also has the keys `NAME_before` and `NAME_after`."""

    # The group's tasks.
    tasks: int
    # Its rate in the original labels and in the fair ones.
    rate_before: float | None
    rate_after: float | None
    # The score from which its tasks are positive.
    threshold: float | None
    # Its labels that were changed.
    flips: int


class GapChange(TypedDict):
    # A gap in the original labels and in the fair ones.
    before: float
    after: float


class FairSummary(TypedDict):
    """`FairResult.summary`. Under "opportunity" and "odds" the gaps are expected ones; `on_gold` has the true gap."""

    # The criterion and the limit that were asked for.
    criterion: CriterionName
    epsilon: float
    # The limit that was met: more than epsilon where a group is so small that one of its tasks exceeds it.
    epsilon_met: float
    # The favourable class.
    positive: str | None
    # The tasks with a group, and those without, which keep their labels.
    tasks: int
    tasks_without_group: int
    # The gap in the original labels and in the fair ones.
    gap_before: float
    gap_after: float
    # The groups that are too small for epsilon, and the gap among the others.
    small_groups: list[str]
    gap_of_large_groups: float
    # The groups with too few tasks for their rate to say much.
    too_small_to_measure: list[str]
    # The labels that were changed, and the expected fall in accuracy.
    flips: int
    expected_accuracy_cost: float
    # Each group's rates.
    groups: dict[str, FairGroup]
    # What other limits would have given.
    trade_off: list[TradeOffPoint]
    # The text of each warning.
    warnings: list[str]
    # Seconds, by step.
    timings: dict[str, float]
    # Under parity: the multiplier of Singer et al.
    beta: NotRequired[float]
    # Beyond parity: each rate's gap, and the name of the widest, which `rate_before` and `rate_after` repeat.
    gaps: NotRequired[dict[str, GapChange]]
    measure: NotRequired[str]
    # What the run decided or inferred.
    notes: NotRequired[list[str]]
    # Given a truth, or labels that were aggregated with gold: what the rule does to those tasks.
    on_gold: NotRequired[Measurement]


class LabelErrors(TypedDict, total=False):
    """Labels against the truth, the positive class against the rest."""

    # The tasks with a truth, and the share of them that are truly positive.
    tasks_with_truth: int
    true_rate: float
    # The scores of their labels.
    accuracy: float
    f1: float | None
    false_positive_rate: float | None
    false_negative_rate: float | None


class AuditGroup(LabelErrors):
    # The group's tasks, and the share that is labelled positive, with its 95% interval.
    tasks: int
    rate: float
    rate_low: float
    rate_high: float


class CriterionAudit(Gap):
    """A criterion's gap, which for error rates is the expected one, and the price of bringing it within epsilon."""

    # The labels that would change, and the expected fall in accuracy.
    flips: int
    expected_accuracy_cost: float
    # Given a truth: the real fall in accuracy, and the real gap with its 95% interval.
    measured_accuracy_cost: NotRequired[float | None]
    measured_gap: NotRequired[float | None]
    measured_gap_low: NotRequired[float | None]
    measured_gap_high: NotRequired[float | None]


class Condition(TypedDict):
    # The quantity that the condition is about, and whether it is met.
    value: float
    holds: bool


class Diagnostics(TypedDict):
    """The bounds and conditions of Singer et al., for the two groups that are furthest apart."""

    # The two groups.
    groups: list[str]
    # The paper's bounds on the gap of the labels, for a large crowd and for a small one.
    large_crowd_bound: dict[str, float]
    small_crowd_bound: float | None
    # The conditions under which the gap of the labels tends to that of the truth, with the workers' margin over chance.
    skill_margin: float
    majority_condition: dict[str, Condition]
    bayes_condition: dict[str, Condition]
    # What each of these figures assumes, and those that say nothing on this data.
    assumptions: dict[str, str]
    uninformative: list[str]
    # What the workers' accuracy was measured against.
    accuracy_against: NotRequired[str]


class AuditSummary(TypedDict):
    """`Audit.summary`. Its own `gap` is that of the positive rates."""

    # The largest difference between two groups, its 95% interval, and those groups.
    gap: float
    gap_low: float
    gap_high: float
    lowest_group: str
    highest_group: str
    # Each group's rate and errors.
    groups: dict[str, AuditGroup]
    # The favourable class, "memory" or "spark", and the limit that `criteria` are priced at.
    positive: str
    engine: str
    epsilon: float
    # The groups with too few tasks for their rate to say much.
    too_small_to_measure: list[str]
    # What the run decided or inferred, and the text of each warning.
    notes: list[str]
    warnings: list[str]
    # The price of each limit, and of each criterion. None for labels that have no scores.
    trade_off: list[TradeOffPoint] | None
    criteria: dict[str, CriterionAudit] | None
    # Given a truth: the errors of all labels, and the gap of the truth's own positive rates.
    overall: NotRequired[LabelErrors]
    true_gap: NotRequired[float]
    # Given a truth: the gaps in the true error rates, for "opportunity" and "odds".
    measured_gaps: NotRequired[dict[str, Gap]]
    # Given votes: the paper's bounds and conditions.
    diagnostics: NotRequired[Diagnostics]
