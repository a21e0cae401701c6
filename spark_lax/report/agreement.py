"""The report of agreement statistics."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from spark_lax.core.agreement import COEFFICIENTS
from spark_lax.reliability.tables import QuestionAgreement
from spark_lax.report import drawing
from spark_lax.report.findings import alpha_finding, rejected_finding
from spark_lax.report.html import Card, Finding, Page, remarks
from spark_lax.report.tables import SHOWN_ROWS, listing, top_rows

_SHOWN_QUESTIONS = 12


def agreement_report(summary: Mapping[str, Any], questions: Mapping[str, QuestionAgreement], pair_workers: int) -> Page:
    measures = ["alpha"]
    if summary["level"] != "interval":
        measures = [*(name for name in COEFFICIENTS if name in summary), "raw_agreement"]
    overall = [{"question": name, **one} for name, one in summary.get("questions", {"all": summary}).items()]
    columns = ["question", "paired_tasks", "workers", *measures]
    sections = [("Overall", listing("Coefficients", "With 95% intervals.", overall, columns))]
    for name, question in list(questions.items())[:_SHOWN_QUESTIONS]:
        sections.append((name or "Classes and workers", _cards(question, measures, pair_workers)))

    lead = f"Level: {summary['level']}."
    if summary["weights"]:
        lead += f" Weights: {summary['weights']}."
    if "questions" in summary:
        lead += " The findings are of the question with the least agreement."
    tiles = {
        "Alpha": summary["alpha"],
        "Tasks": summary["tasks"],
        "Votes": summary["votes_counted"],
        "Workers": summary["workers"],
    }
    if not summary["workers"]:  # The votes have no worker ids.
        del tiles["Workers"]
    findings = [_alpha_finding(summary), rejected_finding(summary), *remarks(summary)]
    return Page(lead, findings, tiles, sections, "Agreement report")


def _alpha_finding(summary: Mapping[str, Any]) -> Finding:
    """It gives no verdict where the interval reaches from little agreement to good agreement."""
    low = summary["alpha_low"]
    high = summary["alpha_high"]
    if low is None:
        return alpha_finding(summary["alpha"])
    interval = f"The 95% interval of alpha is {low:.2f} to {high:.2f}."
    if low < 0.3 and high >= 0.667:
        detail = f"Krippendorff's alpha is {summary['alpha']:.2f}. {interval} Have more tasks labelled twice."
        return Finding("note", "The votes are too few to say how well workers agree.", detail)
    finding = alpha_finding(summary["alpha"])
    return finding._replace(detail=f"{finding.detail} {interval}")


def _cards(question: QuestionAgreement, measures: list[str], pair_workers: int) -> list[Card]:
    classes = top_rows(question.classes(), [("votes", "descending"), ("label", "ascending")])
    workers = top_rows(question.workers(), [("votes", "descending"), ("worker", "ascending")])
    by_tasks = [("tasks", "descending"), ("worker", "ascending"), ("other", "ascending")]
    pairs = top_rows(question.pairs(min(pair_workers, SHOWN_ROWS)), by_tasks)
    kappas = [] if question.margins.level == "interval" else ["kappa", "raw_agreement"]
    if question.margins.weights:
        kappas.insert(0, "weighted_kappa")

    cards = [
        Card(f"Alpha by {what}", "Lines are 95% intervals.", partial(drawing.intervals, rows, key, "alpha", "alpha_"))
        for what, key, rows in (("class", "label", classes), ("worker", "worker", workers))
        if rows
    ]
    unweighted = [name for name in measures if name != "gwet_ac2"]
    cards += listing("Classes", "The commonest, each against all others.", classes, ["label", "votes", *unweighted])
    if not question.has_worker_ids:
        return cards
    caption = "The busiest, each against the others on the same tasks."
    cards += listing("Workers", caption, workers, ["worker", "votes", *measures])
    cards += listing("Pairs", "Cohen's kappa among those workers.", pairs, ["worker", "other", "tasks", *kappas], 2)
    return cards
