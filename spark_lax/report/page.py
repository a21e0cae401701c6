"""The report of a run whose answers are classes, or of a store."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from spark_lax.core.shard import Shard
from spark_lax.engines.base import Parts, Table
from spark_lax.methods.selection.panel_detection import Panel
from spark_lax.report import charts
from spark_lax.report.audit import measured_cards
from spark_lax.report.facts import SHOWN_ROWS, Facts, Rows, facts_of
from spark_lax.report.findings import FLAG_WORDS, findings_of
from spark_lax.report.html import Finding, Page, svg_of


@dataclass(frozen=True, repr=False)
class Report(Page):
    _facts: Facts

    def _findings(self) -> list[Finding]:
        return findings_of(self._facts)

    def _contents(self) -> tuple[str, dict[str, Any]]:
        facts = self._facts
        return "page.html", {
            "facts": facts,
            "summary": facts.summary,
            "fair": facts.fairness if facts.fairness and facts.fairness["groups"] else None,
            "cards": measured_cards(facts.fairness) if facts.fairness and facts.fairness["groups"] else [],
            "flag_words": FLAG_WORDS,
            "shown_rows": SHOWN_ROWS,
            "chart": lambda name, title: svg_of(partial(getattr(charts, name), self), title),
        }


def report_of(
    summary: dict[str, Any],
    labels: Table,
    workers: Table,
    tallies: Table,
    shards: Parts[Shard],
    fairness: Any,
    trend: Rows | None = None,
    panel: Panel | None = None,
) -> Report:
    return Report(facts_of(summary, labels, workers, tallies, fairness, trend or [], panel, shards))
