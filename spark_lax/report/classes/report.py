"""Putting the report together."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from spark_lax.core.shard import Shard
from spark_lax.engines.base import Parts, Table
from spark_lax.methods.selection.panel_detection import Panel
from spark_lax.report.classes.cards import class_cards, label_cards, panel_cards, worker_cards
from spark_lax.report.classes.confusion_facts import gather_confusion_facts
from spark_lax.report.classes.facts import Facts
from spark_lax.report.classes.fairness import fairness_cards
from spark_lax.report.classes.findings import findings_of
from spark_lax.report.classes.judges import gather_judges
from spark_lax.report.classes.label_facts import gather_label_facts
from spark_lax.report.classes.night import night_cards, night_lead
from spark_lax.report.classes.worker_facts import gather_worker_facts
from spark_lax.report.html import Page
from spark_lax.report.tables import Rows


@dataclass(frozen=True, repr=False, kw_only=True)
class Report(Page):
    """A page that keeps its facts, so that `spark_lax.charts` can draw them again."""

    _facts: Facts


def report_of(
    summary: Mapping[str, Any],
    labels: Table,
    workers: Table,
    tallies: Table,
    shards: Parts[Shard],
    fairness: Any,
    trend: Rows | None = None,
    panel: Panel | None = None,
) -> Report:
    """The tables have our own column names, and `shards` hold the votes behind the labels. See `Facts` for the rest."""
    facts = Facts(
        summary=summary,
        labels=gather_label_facts(labels),
        workers=gather_worker_facts(workers, shards),
        confusion=gather_confusion_facts(tallies, summary["votes_by_class"]),
        panel=panel,
        judges=gather_judges(panel, workers),
        fairness=fairness,
        trend=trend or [],
    )
    lead = f"Method: {summary['method']}."
    if facts.trend:
        lead += f" {night_lead(summary)}"
    tiles = {
        "Tasks labelled": facts.labels.tasks,
        "Votes counted": summary["votes_counted"],
        "Workers": summary["workers"],
        "Agreement (alpha)": summary["krippendorff_alpha"],
    }
    if not summary["workers"]:  # The votes have no worker ids.
        del tiles["Workers"]
    sections = [
        ("Votes and labels", label_cards(facts)),
        ("Classes", class_cards(facts)),
        ("Panel", panel_cards(facts)),
        ("Workers", worker_cards(facts)),
        ("Fairness", fairness_cards(facts.fairness)),
        ("Batches", night_cards(facts)),
    ]
    return Report(lead=lead, opening=findings_of(facts), tiles=tiles, sections=sections, _facts=facts)
