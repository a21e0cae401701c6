"""When an expected gap in error rates may be far from the true one.

The criteria on error rates put the probabilities in the truth's place. A method that pools the groups gets those wrong
where the groups differ, and no method sees a mistake that all workers share. Only known labels can vouch for the gap.
"""

from collections.abc import Collection

from spark_lax.errors import ReliabilityWarning, SparkLaxWarning
from spark_lax.fairness.gaps import FALSE_POSITIVE_RATE
from spark_lax.fairness.summaries import AuditSummary, ErrorRates, Gap, Measurement
from spark_lax.wording import counted, listed

EXPECTED_RATES_NOTE = (
    "The limit holds for the expected error rates, with the probabilities in the truth's place. The true rates follow "
    "only if those are calibrated in each group."
)
# Known labels vouch for a limit if their interval puts the true gap at most this far above it.
TOLERANCE = 0.1
_GIVE_TRUTH = "Measure it on known labels from every group, with truth= (--truth) or as gold."


def warn_of_true_gap(
    measurement: Measurement | None,
    *,
    error_rates: Collection[str],
    groups: Collection[str],
    epsilon: float,
    learnt_by_group: bool | None,
    remedy: str | None = None,
) -> list[SparkLaxWarning]:
    """For fair labels. `learnt_by_group` is None where it is not known which method gave the probabilities.

    `remedy` replaces the advice for labels that have no known ones, where the caller takes no truth.
    """
    advice = _method_advice(learnt_by_group)
    if measurement is None or not measurement["tasks"]:
        return [
            ReliabilityWarning(
                "The gap in error rates is an expected one, and the true gap can be several times larger. "
                f"{remedy or advice + _GIVE_TRUTH}"
            )
        ]
    gap = measurement["measured_gap"]
    known = counted(measurement["tasks"], "known label")
    if gap["gap_low"] is not None and gap["gap_low"] > epsilon:
        return [
            ReliabilityWarning(
                f"On {known}, the true gap of the fair labels is above the limit of {epsilon:g}. {describe_gap(gap)} "
                f"{advice}The limit holds only for the expected rates; criterion='parity' needs no truth."
            )
        ]
    unmeasured = sorted(name for name in groups if not _has_rates(measurement["groups"].get(name), error_rates))
    if unmeasured:
        return [
            ReliabilityWarning(
                "The true gap in error rates is not known, because these groups lack known labels of a class: "
                f"{listed(unmeasured, most=10)}. {advice}{_GIVE_TRUTH}"
            )
        ]
    if gap["gap_high"] is not None and gap["gap_high"] > epsilon + TOLERANCE:
        return [
            ReliabilityWarning(
                f"On {known}, the true gap of the fair labels may be as large as {gap['gap_high']:.3f}. "
                f"{describe_gap(gap)} {advice}More known labels would narrow the interval."
            )
        ]
    return []


def warn_of_unmeasured_audit(learnt_by_group: bool | None) -> SparkLaxWarning:
    return ReliabilityWarning(
        "The gaps of opportunity and odds are expected ones, and the true gap can be several times larger. "
        f"{_method_advice(learnt_by_group)}Measure it on known labels from every group, with truth= (--truth)."
    )


def measured_gaps(summary: AuditSummary) -> list[Gap]:
    """An audit's true gaps in error rates, the widest first, with no rate twice."""
    by_rate: dict[str | None, Gap] = {}
    for gap in summary.get("measured_gaps", {}).values():
        if gap["gap"] is not None:
            by_rate.setdefault(gap["measure"], gap)
    return sorted(by_rate.values(), key=lambda gap: gap["gap"] or 0, reverse=True)


def describe_gap(gap: Gap) -> str:
    """One sentence that names the rate and the higher group."""
    rate = str(gap["measure"]).replace("_", " ")
    return (
        f"The {rate} is {gap['gap']:.3f} higher in group '{gap['highest_group']}' than in '{gap['lowest_group']}' "
        f"(95% interval {gap['gap_low']:.3f} to {gap['gap_high']:.3f})."
    )


def _method_advice(learnt_by_group: bool | None) -> str:
    remedy = "aggregate with method='bayes' and group_col (--method bayes), which learns them for each group. "
    if learnt_by_group is None:
        return f"If the probabilities come from a method that pools the groups, {remedy}"
    if not learnt_by_group:
        return f"These probabilities assume that workers err alike in all groups: {remedy}"
    return ""


def _has_rates(rates: ErrorRates | None, error_rates: Collection[str]) -> bool:
    if rates is None or rates["true_positive_rate"] is None:
        return False
    return FALSE_POSITIVE_RATE not in error_rates or rates["false_positive_rate"] is not None
