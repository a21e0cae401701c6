"""The report of true rates or mean scores."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax.evaluation.rates import MOST_COMPARED, QuestionRates
from spark_lax.report import drawing
from spark_lax.report.findings import rejected_finding
from spark_lax.report.html import Card, Finding, Page, remarks
from spark_lax.report.tables import Rows, listing
from spark_lax.wording import listed

_SHOWN_QUESTIONS = 12
_LISTED_ROWS = 60
_DRAWN_ROWS = 24


def rates_report(summary: Mapping[str, Any], questions: Mapping[str, QuestionRates]) -> Page:
    shown = list(questions.items())[:_SHOWN_QUESTIONS]
    findings = [
        *remarks({"warnings": summary["warnings"], "notes": []}),
        *(_finding(name, rates) for name, rates in shown),
        rejected_finding(summary),
        *remarks({"warnings": [], "notes": summary["notes"]}),
    ]
    tiles = {"Tasks": summary["tasks"], "Gold tasks": summary["gold_tasks"], "Votes": summary["votes_counted"]}
    sections = [(name or "Estimates", _cards(rates)) for name, rates in shown]
    lead = "The judges' bias is measured on the gold and taken out. All intervals are at 95%."
    return Page(lead, findings, tiles, sections, "Rates report")


def _finding(question: str, rates: QuestionRates) -> Finding | None:
    """The clearest difference between two groups."""
    differences = [row for row in _differences(rates) if row["difference"] is not None and row["low"] is not None]
    if not differences:
        return None
    # With two classes, the second one's difference only mirrors the first's.
    clearest = max(reversed(differences), key=lambda row: round(max(row["low"], -row["high"]), 9))
    prefix = f"{question}: " if question else ""
    measure = f"share of '{clearest['label'][:60]}'" if rates.is_share else "mean"
    sign = 1 if clearest["difference"] >= 0 else -1
    higher, lower = (listed([name]) for name in [clearest["group"], clearest["other"]][::sign])
    low, high = sorted([sign * clearest["low"], sign * clearest["high"]])
    size = f"{abs(clearest['difference']):.3g} ({low:.3g} to {high:.3g})"
    if low <= 0:
        detail = f"The {measure} of {higher} less that of {lower} is {size}."
        return Finding("note", f"{prefix}No difference between the groups is beyond doubt.", detail)
    detail = f"The difference is {size}."
    if len(rates.groups) > 2:
        detail += " It is the clearest of several, and about one in twenty looks clear by chance."
    return Finding("good", f"{prefix}{higher} has a higher {measure} than {lower}.", detail)


def _cards(rates: QuestionRates) -> list[Card]:
    measure = "rate" if rates.is_share else "mean"
    ids = ["label"] if rates.is_share else []
    counts = ["tasks", "gold_tasks"]
    overall = _rows(rates.overall(), measure)
    by_group = _rows(rates.by_group(), measure)
    drawn = [
        row | {"name": ": ".join(row[key] for key in ("group", "label") if key in row) or "all tasks"}
        for row in (by_group or overall)[:_DRAWN_ROWS]
    ]
    pairing = "Each group's on its own." if rates.products is None else "Paired by prompt."
    differences = _differences(rates)[:_LISTED_ROWS]
    return [
        Card("Estimates", "Lines are 95% intervals.", partial(drawing.intervals, drawn, "name", measure, "")),
        *listing("Overall", "Over all tasks.", overall[:_LISTED_ROWS], [*ids, measure, *counts], len(ids)),
        *listing("By group", "", by_group[:_LISTED_ROWS], ["group", *ids, measure, *counts], 1 + len(ids)),
        *listing("Differences", pairing, differences, ["group", "other", *ids, "difference"], 2 + len(ids)),
    ]


def _differences(rates: QuestionRates) -> Rows:
    return _rows(rates.differences(), "difference") if len(rates.groups) <= MOST_COMPARED else []


def _rows(table: pa.Table, measure: str) -> Rows:
    return [row | {f"{measure}_low": row["low"], f"{measure}_high": row["high"]} for row in table.to_pylist()]
