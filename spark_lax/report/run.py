"""The report of a run of `aggregate`, for any kind of answer and any number of questions."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import Table
from spark_lax.kinds.base import Fitted
from spark_lax.kinds.charts import Bars, Chart, Histogram, WorkerScatter
from spark_lax.kinds.classes.tallies import fitted_tallies
from spark_lax.pipeline.run import Run
from spark_lax.report import drawing
from spark_lax.report.cells import cell
from spark_lax.report.classes.cards import confused_pairs_card
from spark_lax.report.classes.confusion_facts import gather_confusion_facts
from spark_lax.report.classes.report import report_of
from spark_lax.report.disputes.cards import dispute_cards
from spark_lax.report.findings import alpha_finding, by_importance, rejected_finding
from spark_lax.report.html import Card, Finding, Page, remarks
from spark_lax.report.kept_columns import with_kept_columns
from spark_lax.report.tables import SHOWN_TASKS, SHOWN_WORKERS, Rows, listing, top_rows
from spark_lax.sharding.shuffle import NO_QUESTION
from spark_lax.votes.columns import SOURCE

_SHOWN_QUESTIONS = 12
# A quality has no interval, so workers with fewer votes than this are listed among the worst only after all others.
_FEWEST_VOTES_TO_RANK = 10
_TILES = {
    "Labels": "tasks",
    "Votes counted": "votes_counted",
    "Workers": "workers",
    "Agreement (alpha)": "krippendorff_alpha",
}
_HEADLINE_SCORES = {"mean_absolute_error": "The mean error", "micro_f1": "Micro F1", "accuracy": "Accuracy"}


def report_of_run(run: Run, summary: dict[str, Any], fairness: Any) -> Page:
    """It names the input where the votes came from `read_votes`."""
    source = run.votes.columns.label.notes.get(SOURCE)
    return with_kept_columns(_untitled_report(run, summary, fairness), run.tasks).titled(source=source)


def _untitled_report(run: Run, summary: dict[str, Any], fairness: Any) -> Page:
    if run.has_questions:
        return _questions_report(run, summary)
    fitted = run.fits[NO_QUESTION]
    if run.kind.answers.is_class:
        return report_of(
            summary,
            labels=fitted.labels(),
            workers=run.worker_rows(NO_QUESTION),
            tallies=fitted_tallies(fitted),
            shards=fitted.shards.map_shards(lambda shard, _: shard, None),
            fairness=fairness,
            panel=fitted.solution.panel,
        )
    of_kind = run.kind.finding(summary)
    has_alpha = run.kind.level is not None or summary["krippendorff_alpha"] is not None
    alpha = alpha_finding(summary["krippendorff_alpha"], summary["tasks"]) if has_alpha else None
    findings = _findings(summary, Finding("note", *of_kind) if of_kind else None, alpha)
    label_cards, worker_cards = _cards(fitted, run.worker_rows(NO_QUESTION))
    disputes = dispute_cards(fitted, run.tasks, has_worker_ids=summary["workers"] > 0)
    sections = [("Labels", label_cards), ("Disputed examples", disputes), ("Workers", worker_cards)]
    return Page(f"Kind of answer: {summary['kind']}.", findings, _tiles(summary), sections)


def _questions_report(run: Run, summary: dict[str, Any]) -> Page:
    """The questions with the least agreement come first, and only the first few have a section."""
    rows = [
        {"question": question, **facts, "alpha": facts["krippendorff_alpha"]}
        for question, facts in summary["questions"].items()
    ]
    rows.sort(key=lambda row: 2 if row["alpha"] is None else row["alpha"])
    lowest = alpha_finding(rows[0]["alpha"], rows[0]["tasks"])
    where = f"That is on '{rows[0]['question'][:60]}', the question with the least agreement."
    findings = _findings(summary, lowest._replace(detail=f"{where} {lowest.detail}"))
    columns = ["question", "method", "tasks", "votes_counted", "workers", "alpha"]
    sections = [("Overview", listing("Questions", "The least agreement first.", rows, columns, texts=2))]
    for row in rows[:_SHOWN_QUESTIONS]:
        label_cards, worker_cards = _cards(run.fits[row["question"]], run.worker_rows(row["question"]))
        disputes = dispute_cards(run.fits[row["question"]], run.tasks, has_worker_ids=row["workers"] > 0)
        sections.append((row["question"], label_cards + disputes + worker_cards))
    return Page(f"{len(rows):,} questions.", findings, _tiles(summary), sections)


def _findings(summary: Mapping[str, Any], *others: Finding | None) -> list[Finding]:
    warnings = remarks({"warnings": summary["warnings"], "notes": []})
    notes = remarks({"warnings": [], "notes": summary["notes"]})
    return by_importance([*warnings, _against_truth(summary), rejected_finding(summary), *others, *notes])


def _tiles(summary: Mapping[str, Any]) -> dict[str, Any]:
    tiles = {title: summary[key] for title, key in _TILES.items() if summary[key] is not None}
    if not summary["workers"]:  # The votes have no worker ids.
        del tiles["Workers"]
    return tiles


def _against_truth(summary: Mapping[str, Any]) -> Finding | None:
    scores = summary.get("evaluation", {})
    for key, title in _HEADLINE_SCORES.items():
        if scores.get(key) is not None:
            headline = f"{title} against the truth is {cell(scores[key])}."
            return Finding("note", headline, f"That is on {scores['tasks']:,} tasks.")
    return None


def _cards(fitted: Fitted[Any], workers: Table) -> tuple[list[Card], list[Card]]:
    """Those about the labels, and those about the workers."""
    busiest = top_rows(workers, [("votes", "descending"), ("worker", "ascending")], SHOWN_WORKERS)
    charts = fitted.kind.charts(fitted)
    label_cards = [_card_of(chart, busiest) for chart in charts if not isinstance(chart, WorkerScatter)]
    worker_cards = [_card_of(chart, busiest) for chart in charts if isinstance(chart, WorkerScatter) and busiest]
    if fitted.kind.answers.is_class:
        confusion = gather_confusion_facts(fitted_tallies(fitted), fitted.shards.summary.class_votes)
        label_cards.append(confused_pairs_card(confusion))
    return label_cards + _least_certain(fitted.labels(), fitted.kind.confidence_is), _worst_workers(
        workers
    ) + worker_cards


def _worst_workers(workers: Table) -> list[Card]:
    title = "Worst workers"
    if "accuracy_high" in workers.names:
        rows = top_rows(workers, [("accuracy_high", "ascending"), ("worker", "ascending")], SHOWN_TASKS)
        return listing(title, "Those whose 95% interval ends lowest.", rows, ["worker", "accuracy", "votes"])
    order = [("has_few_votes", "ascending"), ("quality", "ascending"), ("worker", "ascending")]
    rows = top_rows(workers, order, SHOWN_TASKS, _mark_few_votes)
    bounds = {f"{name}_{end}" for name in workers.names for end in ("low", "high")}
    columns = [name for name in workers.names if name not in bounds]
    return listing(title, f"By quality. Those with {_FEWEST_VOTES_TO_RANK} votes or more come first.", rows, columns)


def _mark_few_votes(workers: pa.Table) -> pa.Table:
    workers = workers.filter(pc.is_valid(workers["quality"]))
    return workers.append_column("has_few_votes", pc.less(workers["votes"], _FEWEST_VOTES_TO_RANK))


def _card_of(chart: Chart, workers: Rows) -> Card:
    if isinstance(chart, Bars):
        return Card(chart.title, chart.caption, partial(drawing.bars, chart.tasks_by_name, chart.tasks))
    if isinstance(chart, Histogram):
        return Card(chart.title, chart.caption, partial(drawing.histogram, chart.edges, chart.tasks, "label"))
    assert isinstance(chart, WorkerScatter)
    return Card(chart.title, chart.caption, partial(drawing.scatter, workers, chart.across, chart.up))


def _least_certain(labels: Table, confidence_is: str) -> list[Card]:
    title = "Least certain tasks"
    if "confidence" in labels.names:
        rows = top_rows(labels, [("confidence", "ascending"), ("task", "ascending")], SHOWN_TASKS)
        return listing(title, f"Confidence is {confidence_is}.", rows, ["task", "label", "confidence"], texts=2)
    if "margin" in labels.names:
        rows = top_rows(labels, [("margin", "descending"), ("task", "ascending")], SHOWN_TASKS, _with_margin)
        rows = [row | {"label_low": row["low"], "label_high": row["high"]} for row in rows]
        return listing(title, "The widest 95% intervals.", rows, ["task", "label", "votes"])
    return []


def _with_margin(rows: pa.Table) -> pa.Table:
    return rows.filter(pc.is_valid(rows["margin"]))
