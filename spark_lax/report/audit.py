"""An audit as one page, and the cards on fairness that a run's report shares with it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from spark_lax.fairness.audit.diagnostics import bounds_in_words
from spark_lax.fairness.gaps import FALSE_POSITIVE_RATE, TRUE_POSITIVE_RATE
from spark_lax.fairness.registry import criterion_named
from spark_lax.fairness.reliability import measured_gaps
from spark_lax.fairness.summaries import AuditSummary, CriterionAudit, Gap, TradeOffPoint
from spark_lax.formats.rule import ALL_CLASSES, ODDS, OPPORTUNITY, PARITY
from spark_lax.report import drawing
from spark_lax.report.cells import cell
from spark_lax.report.html import Card, Finding, Page, Tone, remarks
from spark_lax.report.tables import listing
from spark_lax.wording import counted

_SHOWN_GROUPS = 50
_DRAWN_GROUPS = 20
_GROUPS_PER_LIMIT = 8
_RATES_OF_CRITERION = {
    PARITY: "positive rates",
    OPPORTUNITY: "expected true positive rates",
    ODDS: "expected true or false positive rates",
    ALL_CLASSES: "rates of any class",
}
_ERROR_RATES = (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE)
_COSTS = ("flips", "measured_accuracy_cost", "expected_accuracy_cost")


def audit_report(summary: AuditSummary) -> Page:
    groups: list[dict[str, Any]] = [{"group": name, **group} for name, group in summary["groups"].items()]
    groups.sort(key=lambda row: -row["tasks"])
    tiles: dict[str, Any] = {"Tasks": sum(row["tasks"] for row in groups), "Groups": len(groups)}
    for gap in measured_gaps(summary):
        tiles[f"Measured gap in {_rate_name(gap)}s"] = gap["gap"]
    tiles["Gap in positive rates"] = summary["gap"]
    sections = [
        ("Criteria", _criteria_cards(summary)),
        ("Groups", _group_cards(groups, has_truth="overall" in summary)),
        ("What parity costs", trade_off_cards(summary["trade_off"] or [])),
    ]
    return Page(
        lead=f"The positive class is {summary['positive'][:60]}.",
        opening=_findings(summary),
        tiles=tiles,
        sections=sections,
        title="Fairness audit",
    )


def trade_off_cards(points: Sequence[TradeOffPoint]) -> list[Card]:
    limits: list[dict[str, Any]] = [{**point, "limit": f"{point['epsilon']:g}"} for point in points]
    error_rates = [
        {"limit": row["limit"], "group": name, **rates}
        for row in limits
        for name, rates in list(row.get("groups", {}).items())[:_GROUPS_PER_LIMIT]
    ]
    return [
        *_table("Each limit", "Costs are shares of the tasks.", limits, ["limit", "gap", *_COSTS]),
        *listing(
            "Error rates under each limit",
            "On the tasks with a truth, with 95% intervals.",
            error_rates,
            ["limit", "group", *_ERROR_RATES],
            texts=2,
        ),
    ]


def measured_cards(fairness: Mapping[str, Any]) -> list[Card]:
    """For a run's report: what known labels show of its fair labels."""
    groups = [{"group": name, **rates} for name, rates in fairness.get("on_gold", {}).get("groups", {}).items()]
    cards = listing(
        "Error rates on known labels",
        "After fairness, with 95% intervals.",
        groups[:_SHOWN_GROUPS],
        ["group", "tasks", *_ERROR_RATES],
    )
    if "groups" in fairness["trade_off"][0]:
        cards += trade_off_cards(fairness["trade_off"])
    return cards


def measured_gap_finding(gap: Gap, epsilon: float | None) -> Finding:
    headline = (
        f"Against the truth, the {_rate_name(gap)} is {cell(gap['gap'])} higher in group "
        f"'{cell(gap['highest_group'])}' than in '{cell(gap['lowest_group'])}'."
    )
    return Finding(_tone(gap["gap_low"], gap["gap_high"], epsilon), headline, _interval(gap))


def _findings(summary: AuditSummary) -> list[Finding]:
    """A measured gap takes the place of the expected one, which the table of criteria still has."""
    epsilon = summary["epsilon"]
    findings = [measured_gap_finding(gap, epsilon) for gap in measured_gaps(summary)]
    is_measured = bool(findings)
    for name, row in _gaps_by_criterion(summary).items():
        if row["gap"] is not None and not (is_measured and criterion_named(name).error_rates):
            findings.append(_criterion_finding(name, row, epsilon))
    if "diagnostics" in summary:
        bounds = bounds_in_words(summary["diagnostics"])
        findings.append(Finding("note", "The crowd's bounds are diagnostics, not guarantees.", f"{bounds}."))
    return findings + remarks(summary)


def _gaps_by_criterion(summary: AuditSummary) -> Mapping[str, CriterionAudit | AuditSummary]:
    """Labels without scores have only the gap of parity, which is the summary's own."""
    if summary["criteria"]:
        return summary["criteria"]
    return {PARITY: summary}


def _criterion_finding(name: str, row: CriterionAudit | AuditSummary, epsilon: float) -> Finding:
    tone = _tone(row["gap_low"], row["gap_high"], epsilon)
    if tone == "good" and criterion_named(name).error_rates:
        tone = "note"  # A small expected gap does not show that the true one is small.
    detail = _interval(row)
    if row["gap"]:
        detail += f" Group '{cell(row['highest_group'])}' is the highest, and '{cell(row['lowest_group'])}' the lowest."
    detail += _cost_in_words(row, epsilon)
    return Finding(tone, f"The groups' {_RATES_OF_CRITERION[name]} differ by up to {cell(row['gap'])}.", detail)


def _cost_in_words(row: Mapping[str, Any], epsilon: float) -> str:
    if not row.get("flips"):
        return ""
    change = f" A gap of {epsilon:g} would change {counted(row['flips'], 'label')}"
    measured = row.get("measured_accuracy_cost")
    if measured is None:
        return f"{change}, and cost about {100 * row['expected_accuracy_cost']:.2f} points of accuracy."
    verb = "cost" if measured >= 0 else "gain"
    return f"{change}, and {verb} {100 * abs(measured):.2f} points of accuracy against the truth."


def _tone(low: float | None, high: float | None, epsilon: float | None) -> Tone:
    if epsilon is None:
        return "note"
    if low is not None and low > epsilon:
        return "act"
    return "good" if high is not None and high <= epsilon else "note"


def _interval(gap: Gap | AuditSummary) -> str:
    interval = f"The 95% interval is {cell(gap['gap_low'])} to {cell(gap['gap_high'])}"
    return f"{interval}, so this may be chance." if gap["gap_low"] == 0 and gap["gap"] else f"{interval}."


def _rate_name(gap: Gap) -> str:
    return str(gap["measure"]).replace("_", " ")


def _criteria_cards(summary: AuditSummary) -> list[Card]:
    rows = [{"criterion": name, **row} for name, row in _gaps_by_criterion(summary).items()]
    caption = f"With 95% intervals, and the cost of a gap of {summary['epsilon']:g}."
    if len(rows) > 1:
        caption += " The gap of opportunity and odds is the expected one, with probabilities in the truth's place."
    return _table("Gaps", caption, rows, ["criterion", "measured_gap", "gap", *_COSTS])


def _group_cards(groups: list[dict[str, Any]], has_truth: bool) -> list[Card]:
    draw = partial(drawing.intervals, groups[:_DRAWN_GROUPS], "group", "rate", "rate_")
    shown = groups[:_SHOWN_GROUPS]
    cards = [
        Card("Positive rates", "Lines are 95% intervals.", draw),
        *_table("Groups", "The largest first.", shown, ["group", "tasks", "rate"]),
    ]
    if has_truth:
        names = ["group", "tasks_with_truth", "true_rate", "accuracy", "false_positive_rate", "false_negative_rate"]
        cards += _table("Errors", "The labels against the truth.", shown, names)
    return cards


def _table(title: str, caption: str, rows: list[dict[str, Any]], wanted: Sequence[str]) -> list[Card]:
    """Leaves out the columns that no row has."""
    names = [name for name in wanted if any(row.get(name) is not None for row in rows)]
    return listing(title, caption, [dict.fromkeys(names) | row for row in rows], names)
