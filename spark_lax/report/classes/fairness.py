"""The findings and the section on fair labels."""

from functools import partial

from spark_lax.fairness.registry import criterion_named
from spark_lax.fairness.summaries import FairSummary
from spark_lax.formats.rule import PARITY
from spark_lax.report.audit import measured_cards, measured_gap_finding
from spark_lax.report.cells import cell, percent
from spark_lax.report.classes import plots
from spark_lax.report.html import Card, Finding, Tone
from spark_lax.report.tables import SHOWN_ROWS, listing
from spark_lax.wording import counted


def fairness_findings(fair: FairSummary | None) -> list[Finding]:
    """A gap that was measured on known labels comes before the expected one."""
    if not fair or not fair["groups"]:
        return []
    findings = []
    measured = fair["on_gold"].get("measured_gap") if "on_gold" in fair else None
    if measured and measured["gap"] is not None:
        findings.append(measured_gap_finding(measured, fair["epsilon"] if fair["epsilon"] < 1 else None))
    return [*findings, _outcome(fair)]


def fairness_cards(fair: FairSummary | None) -> list[Card]:
    if not fair or not fair["groups"]:
        return []
    if "measure" in fair:
        rates = f"The {cell(fair['measure'].replace('_', ' '))}, which had the widest gap."
    else:
        rates = f"The share of tasks labelled {cell(fair['positive'])}."
    largest = sorted(fair["groups"].items(), key=lambda item: -item[1]["tasks"])[:SHOWN_ROWS]
    rows = [
        {
            "group": name,
            "tasks": group["tasks"],
            "before": percent(group["rate_before"], 1),
            "after": percent(group["rate_after"], 1),
            "changed": group["flips"],
            "threshold": group["threshold"],
        }
        for name, group in largest
    ]
    # Only parity has thresholds.
    columns = [name for name, value in rows[0].items() if value is not None]
    return [
        Card("Rates by group", rates, partial(plots.group_rates, fair)),
        Card("The trade-off", "The accuracy that each gap is expected to cost.", partial(plots.trade_off, fair)),
        *listing("Groups", f"The criterion is {_criterion_of(fair)}.", rows, columns),
        *measured_cards(fair),
    ]


def _outcome(fair: FairSummary) -> Finding:
    is_expected = bool(criterion_named(_criterion_of(fair)).error_rates)
    gap = "expected gap" if is_expected else "gap"
    if fair["flips"]:
        return Finding(
            "note",
            f"Fairness changed {counted(fair['flips'], 'label')}.",
            f"The {gap} between groups went from {fair['gap_before']:.3f} to {fair['gap_after']:.3f}, "
            f"at an expected cost of {100 * fair['expected_accuracy_cost']:.2f} points of accuracy.",
        )
    headline = f"The {gap} between groups is {fair['gap_after']:.3f}."
    if fair["epsilon"] >= 1:
        return Finding("note", headline, "No limit was set, so no label was changed.")
    tone: Tone = "note" if is_expected else "good"
    return Finding(tone, headline, f"That is within the limit of {fair['epsilon_met']:.3g}, so no label was changed.")


def _criterion_of(fair: FairSummary) -> str:
    """A store of the first release kept summaries that name none."""
    return fair.get("criterion", PARITY)
