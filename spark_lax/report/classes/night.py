"""What a store's report adds: the findings of its last batch, and the trend over its batches."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from spark_lax.report.cells import cell, percent
from spark_lax.report.classes import plots
from spark_lax.report.classes.facts import Facts
from spark_lax.report.html import Card, Finding
from spark_lax.report.tables import SHOWN_ROWS, Rows
from spark_lax.wording import counted

_SHOWN_BATCHES = 8


def night_lead(summary: Mapping[str, Any]) -> str:
    return (
        f"Batch {cell(summary['batch_id'])}. The store has {counted(summary['store_tasks'], 'task')} and "
        f"{counted(summary['store_votes'], 'vote')}. Votes and labels below are this batch's; workers and groups are "
        "the whole store's."
    )


def night_findings(facts: Facts) -> list[Finding]:
    """These open a store's report, in this order. A run has none."""
    if not facts.trend:
        return []
    findings = [change_finding(facts.summary)]
    if dropped := facts.summary["agreement_dropped"]:
        headline = f"Agreement dropped sharply for {counted(len(dropped), 'worker')}."
        findings.append(Finding("act", headline, "They are listed under Batches."))
    return findings


def change_finding(summary: Mapping[str, Any]) -> Finding:
    """A label that changes or goes may already be in use, so that leads the report."""
    changed = summary.get("labels_changed", 0)
    removed = summary.get("labels_removed", 0)
    new_tasks = summary.get("new_tasks", 0)
    if not summary["tasks"] and not changed and not removed:
        return Finding("note", "This batch changed no label.", "It changed no vote that counts.")
    detail = f"It labelled {counted(new_tasks, 'new task')}, and decided {summary['tasks'] - new_tasks:,} again."
    if not changed and not removed:
        return Finding("good", "No stored label changed.", detail)
    headline = f"{counted(changed, 'stored label')} changed"
    if removed:
        headline = f"{counted(removed, 'label')} went" if not changed else f"{headline}, and {removed:,} went"
    return Finding("act", f"{headline}.", f"{detail} store.changes() (spark-lax changes) lists them.")


def batch_cards(trend: Rows) -> list[Card]:
    batches = [
        [
            batch["batch_id"],
            batch["votes_counted"],
            batch["tasks"],
            batch.get("labels_changed"),
            batch["krippendorff_alpha"],
        ]
        for batch in reversed(trend[-_SHOWN_BATCHES:])
    ]
    header = ["batch", "votes", "tasks", "changed", "agreement"]
    return [
        Card("Trend", "Agreement on the tasks that each batch decided.", partial(plots.trend, trend)),
        Card("Latest batches", "The newest first.", header=header, rows=batches, wide=False),
    ]


def night_cards(facts: Facts) -> list[Card]:
    if not facts.trend:
        return []
    cards = batch_cards(facts.trend)
    drops = [
        [row["worker"], percent(row["agreement_before"]), percent(row["agreement_now"]), row["votes"]]
        for row in (facts.summary.get("agreement_dropped") or [])[:SHOWN_ROWS]
    ]
    if drops:
        caption = "Agreement with the labels, in this batch and before it."
        cards.append(Card("Sharp drops", caption, header=["worker", "before", "now", "votes now"], rows=drops))
    return cards
