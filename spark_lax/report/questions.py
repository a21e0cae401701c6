"""The report of a run on several questions."""

from typing import Any

from spark_lax.fitting.question_tables import QuestionTables
from spark_lax.fitting.result_tables import KindTables, ResultTables, Tables
from spark_lax.report import kinds
from spark_lax.report.facts import SHOWN_TASKS
from spark_lax.report.findings import alpha_finding, rejected_finding
from spark_lax.report.html import remarks
from spark_lax.report.sheet import Card, Sheet, listing, top_rows

_SHOWN_QUESTIONS = 12


def questions_sheet(summary: dict[str, Any], tables: QuestionTables) -> Sheet:
    """Those with the least agreement come first, and only the first few have a section."""
    rows = [
        {"question": name, **each, "alpha": each["krippendorff_alpha"]} for name, each in summary["questions"].items()
    ]
    rows.sort(key=lambda row: 2 if row["alpha"] is None else row["alpha"])
    lowest = alpha_finding(rows[0]["alpha"])
    lowest = lowest._replace(
        detail=f"That is on '{rows[0]['question'][:60]}', the question with the least agreement. {lowest.detail}"
    )
    overview = listing(
        "Questions",
        "The least agreement first.",
        rows,
        ["question", "method", "tasks", "votes_counted", "workers", "alpha"],
        2,
    )
    sections = [(row["question"], _cards(tables.each[row["question"]])) for row in rows[:_SHOWN_QUESTIONS]]
    found = [lowest, rejected_finding(summary), *remarks(summary)]
    return Sheet(f"{len(rows):,} questions.", found, kinds.run_tiles(summary), [("Overview", overview), *sections])


def _cards(tables: Tables) -> list[Card]:
    if isinstance(tables, KindTables):
        return [*kinds.label_cards(tables.fitted), *kinds.worker_cards(tables.fitted)]
    assert isinstance(tables, ResultTables)
    weakest = top_rows(tables.worker_rows, [("quality_high", "ascending"), ("worker", "ascending")], SHOWN_TASKS)
    cards = listing(
        "Weakest workers", "Quality on this question, with its 95% interval.", weakest, ["worker", "votes", "quality"]
    )
    return [kinds.balance(tables.fitted.labels()), *cards]
