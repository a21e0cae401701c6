"""An audit as one page."""

from functools import partial
from typing import Any

from spark_lax.fairness.criteria import EXPECTED
from spark_lax.fairness.diagnostics import bounds_in_words
from spark_lax.report import drawing
from spark_lax.report.html import Finding, cell, remarks
from spark_lax.report.sheet import Card, Sheet, listing
from spark_lax.wording import counted

_SHOWN_GROUPS = 50
_MEANINGS = {
    "parity": "positive rates",
    "opportunity": "expected true positive rates",
    "odds": "expected true or false positive rates",
    "all-classes": "rates of any class",
}
_ERRORS = ("true_positive_rate", "false_positive_rate")


def audit_sheet(summary: dict[str, Any]) -> Sheet:
    groups = sorted(
        ({"group": name, **each} for name, each in summary["groups"].items()), key=lambda row: -row["tasks"]
    )
    criteria = [{"criterion": name, **each} for name, each in (summary["criteria"] or {"parity": summary}).items()]
    findings = [_finding(row, summary["epsilon"]) for row in criteria if row["gap"] is not None]
    findings += [Finding("note", "Error rates are expected ones.", EXPECTED)] * (len(criteria) > 1)
    if "diagnostics" in summary:
        findings.append(
            Finding(
                "note",
                "The crowd's bounds are diagnostics, not guarantees.",
                bounds_in_words(summary["diagnostics"]) + ".",
            )
        )
    costs = ("gap", "measured_gap", "flips", "expected_accuracy_cost", "measured_accuracy_cost")
    errors = ("tasks", "rate", "true_rate", "accuracy", "false_positive_rate", "false_negative_rate")
    has_truth = any(row.get("accuracy") is not None for row in groups)
    chart = Card(
        "Positive rates", "Lines are 95% intervals.", partial(drawing.intervals, groups[:20], "group", "rate", "rate_")
    )
    sections = [
        (
            "Criteria",
            _table(
                "Gaps",
                f"With 95% intervals, and the cost of a gap of {summary['epsilon']:g}.",
                criteria,
                "criterion",
                costs,
            ),
        ),
        (
            "Groups",
            [
                chart,
                *_table(
                    "Groups",
                    "The largest first." + " Errors are against the truth." * has_truth,
                    groups[:_SHOWN_GROUPS],
                    "group",
                    errors,
                ),
            ],
        ),
        ("What parity costs", trade_off_cards(summary["trade_off"] or [])),
    ]
    tiles = {
        "Tasks": sum(row["tasks"] for row in groups),
        "Groups": len(groups),
        "Gap in positive rates": summary["gap"],
    }
    return Sheet(
        f"The positive class is {summary['positive'][:60]}.",
        [*findings, *remarks(summary)],
        tiles,
        sections,
        "Fairness audit",
    )


def trade_off_cards(points: list[dict[str, Any]]) -> list[Card]:
    rows: list[dict[str, Any]] = [point | {"limit": f"{point['epsilon']:g}"} for point in points]
    errors = [
        {"limit": row["limit"], "group": name, **each}
        for row in rows
        for name, each in list(row.get("groups", {}).items())[:8]
    ]
    return [
        *_table(
            "Each limit",
            "Costs are shares of the tasks.",
            rows,
            "limit",
            ("gap", "flips", "expected_accuracy_cost", "measured_accuracy_cost"),
        ),
        *listing(
            "Error rates under each limit",
            "On the tasks with a truth, with 95% intervals.",
            errors,
            ["limit", "group", *_ERRORS],
            2,
        ),
    ]


def measured_cards(fairness: dict[str, Any]) -> list[Card]:
    """For a run's report."""
    groups = [{"group": name, **each} for name, each in fairness.get("on_gold", {}).get("groups", {}).items()]
    cards = listing(
        "Error rates on known labels",
        "After fairness, with 95% intervals.",
        groups[:_SHOWN_GROUPS],
        ["group", "tasks", *_ERRORS],
    )
    return cards + (trade_off_cards(fairness["trade_off"]) if "groups" in fairness["trade_off"][0] else [])


def _table(title: str, caption: str, rows: list[dict[str, Any]], key: str, wanted: tuple[str, ...]) -> list[Card]:
    names = [name for name in wanted if any(row.get(name) is not None for row in rows)]
    return listing(title, caption, [dict.fromkeys(names) | row for row in rows], [key, *names])


def _finding(row: dict[str, Any], epsilon: float) -> Finding:
    tone = "good" if row["gap_high"] <= epsilon else "act" if row["gap_low"] > epsilon else "note"
    detail = f"The 95% interval is {cell(row['gap_low'])} to {cell(row['gap_high'])}."
    if row.get("flips"):
        flips, points = counted(row["flips"], "label"), 100 * row["expected_accuracy_cost"]
        detail += f" A gap of {epsilon:g} would change {flips}, and cost about {points:.2f} points of accuracy."
    return Finding(tone, f"The groups' {_MEANINGS[row['criterion']]} differ by up to {cell(row['gap'])}.", detail)
