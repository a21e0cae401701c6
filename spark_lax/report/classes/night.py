"""What a store's report adds: the findings of its last batch, and the trend over its batches."""

from functools import partial

from spark_lax.report.cells import cell, percent
from spark_lax.report.classes import plots
from spark_lax.report.classes.facts import Facts
from spark_lax.report.html import Card, Finding
from spark_lax.report.tables import SHOWN_ROWS
from spark_lax.wording import counted

_SHOWN_BATCHES = 8


def night_lead(facts: Facts) -> str:
    summary = facts.summary
    return (
        f"Batch {cell(summary['batch_id'])}. The store has {counted(summary['store_tasks'], 'task')} and "
        f"{counted(summary['store_votes'], 'vote')}. Votes and labels below are this batch's; workers and groups are "
        "the whole store's."
    )


def night_findings(facts: Facts) -> list[Finding]:
    """These open a store's report, in this order. A run has none."""
    findings = []
    if facts.trend and not facts.labels.tasks:
        findings.append(Finding("note", "This batch changed no label.", "It had no vote that was not already stored."))
    dropped = facts.summary.get("agreement_dropped")
    if dropped:
        headline = f"Agreement dropped sharply for {counted(len(dropped), 'worker')}."
        findings.append(Finding("act", headline, "They are listed under Batches."))
    return findings


def night_cards(facts: Facts) -> list[Card]:
    if not facts.trend:
        return []
    batches = [
        [batch["batch_id"], batch["votes_counted"], batch["tasks"], batch["krippendorff_alpha"]]
        for batch in reversed(facts.trend[-_SHOWN_BATCHES:])
    ]
    cards = [
        Card("Trend", "Agreement on the tasks that each batch decided.", partial(plots.trend, facts.trend)),
        Card(
            "Latest batches",
            "The newest first.",
            header=["batch", "votes", "tasks", "agreement"],
            rows=batches,
            wide=False,
        ),
    ]
    drops = [
        [row["worker"], percent(row["agreement_before"]), percent(row["agreement_now"]), row["votes"]]
        for row in (facts.summary.get("agreement_dropped") or [])[:SHOWN_ROWS]
    ]
    if drops:
        caption = "Agreement with the labels, in this batch and before it."
        cards.append(Card("Sharp drops", caption, header=["worker", "before", "now", "votes now"], rows=drops))
    return cards
