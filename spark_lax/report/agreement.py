"""The report of agreement statistics."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from spark_lax.core.agreement import COEFFICIENTS
from spark_lax.reliability.tables import Agreed
from spark_lax.report import drawing
from spark_lax.report.facts import SHOWN_ROWS
from spark_lax.report.findings import alpha_finding, rejected_finding
from spark_lax.report.html import remarks
from spark_lax.report.sheet import Card, Sheet, listing, top_rows

_SHOWN_QUESTIONS = 12


def agreement_sheet(summary: dict[str, Any], found: Mapping[str, Agreed], pair_workers: int) -> Sheet:
    overall = [{"question": name, **each} for name, each in summary.get("questions", {"all": summary}).items()]
    measures = ["alpha"] if summary["level"] == "interval" else [*COEFFICIENTS, "raw_agreement"]
    sections = [
        (
            "Overall",
            listing("Coefficients", "With 95% intervals.", overall, ["question", "paired_tasks", "workers", *measures]),
        )
    ]
    sections += [
        (name or "Classes and workers", _cards(each, measures, pair_workers))
        for name, each in list(found.items())[:_SHOWN_QUESTIONS]
    ]
    tiles = {
        "Alpha": summary["alpha"],
        "Tasks": summary["tasks"],
        "Votes": summary["votes_counted"],
        "Workers": summary["workers"],
    }
    lead = f"Level: {summary['level']}." + " The findings are of the question with the least agreement." * (
        "questions" in summary
    )
    findings = [alpha_finding(summary["alpha"]), rejected_finding(summary), *remarks(summary)]
    return Sheet(lead, findings, tiles, sections, "Agreement report")


def _cards(found: Agreed, measures: list[str], pair_workers: int) -> list[Card]:
    classes = top_rows(found.classes(), [("votes", "descending"), ("label", "ascending")], SHOWN_ROWS)
    workers = top_rows(found.workers(), [("votes", "descending"), ("worker", "ascending")], SHOWN_ROWS)
    pairs = top_rows(
        found.pairs(min(pair_workers, SHOWN_ROWS)),
        [("tasks", "descending"), ("worker", "ascending"), ("other", "ascending")],
    )
    kappas = ["weighted_kappa"] if found.margins.level == "interval" else ["kappa", "raw_agreement"]
    charts = [
        Card(f"Alpha by {what}", "Lines are 95% intervals.", partial(drawing.intervals, rows, key, "alpha", "alpha_"))
        for what, key, rows in (("class", "label", classes), ("worker", "worker", workers))
        if rows
    ]
    return [
        *charts,
        *listing("Classes", "The commonest, each against all others.", classes, ["label", "votes", *measures]),
        *listing(
            "Workers",
            "The busiest, each against the others on the same tasks.",
            workers,
            ["worker", "votes", *measures],
        ),
        *listing("Pairs", "Cohen's kappa among those workers.", pairs, ["worker", "other", "tasks", *kappas], 2),
    ]
