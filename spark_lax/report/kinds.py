"""The report of a run whose answers are sets, ratings or numbers."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import numbers, whole
from spark_lax.engines.base import Table
from spark_lax.fitting.fitted_kind import FittedKind
from spark_lax.report import drawing
from spark_lax.report.facts import SHOWN_CLASSES, SHOWN_TASKS, SHOWN_WORKERS
from spark_lax.report.findings import alpha_finding, rejected_finding
from spark_lax.report.html import Finding, cell, remarks
from spark_lax.report.sheet import Card, Sheet, listing, top_rows
from spark_lax.votes.text import as_text

_BINS = 24


def kind_sheet(summary: dict[str, Any], fitted: FittedKind) -> Sheet:
    found = [alpha_finding(summary["krippendorff_alpha"]), _own_finding(summary), rejected_finding(summary)]
    sections = [("Labels", label_cards(fitted)), ("Workers", worker_cards(fitted))]
    return Sheet(f"Kind of answer: {summary['kind']}.", [*found, *remarks(summary)], run_tiles(summary), sections)


def run_tiles(summary: dict[str, Any]) -> dict[str, Any]:
    keys = {
        "Labels": "tasks",
        "Votes counted": "votes_counted",
        "Workers": "workers",
        "Agreement (alpha)": "krippendorff_alpha",
    }
    return {name: summary[key] for name, key in keys.items()}


def label_cards(fitted: FittedKind) -> list[Card]:
    labels, kind = fitted.labels(), fitted.kind.name
    if kind == "multi":
        unsure = top_rows(labels, [("confidence", "ascending"), ("task", "ascending")], SHOWN_TASKS)
        return [
            balance(labels),
            *listing(
                "Least certain tasks",
                "Confidence is that the whole set is right.",
                unsure,
                ["task", "label", "confidence"],
                2,
            ),
        ]
    if kind == "ordinal":
        scale = fitted.kind.scale(fitted.shards.vocabulary)[0]  # type: ignore[attr-defined]
        return [balance(labels, scale)]
    low, high = fitted.counts.totals["range"]
    edges = np.linspace(low, high if high > low else low + max(abs(low), 1), _BINS + 1)
    counts = labels.parts(["label"]).map(lambda rows: np.histogram(numbers(rows["label"]), edges)[0]).total(sum)  # type: ignore[arg-type]
    widest = top_rows(labels, [("width", "descending"), ("task", "ascending")], SHOWN_TASKS, _with_width)
    rows = [row | {"label_low": row["low"], "label_high": row["high"]} for row in widest]
    chart = Card("Labels", "Tasks by their value.", partial(drawing.histogram, edges, np.asarray(counts), "label"))
    return [chart, *listing("Least certain tasks", "The widest 95% intervals.", rows, ["task", "label", "votes"])]


def worker_cards(fitted: FittedKind) -> list[Card]:
    workers = fitted.workers()
    axes = ("specificity", "sensitivity") if fitted.kind.takes_lists else ("bias", "spread")
    meaning = (
        "How seldom each ticks a wrong class, and how often a right one."
        if fitted.kind.takes_lists
        else "How far each answers above the others, and how widely they scatter."
    )
    busiest = top_rows(workers, [("votes", "descending"), ("worker", "ascending")], SHOWN_WORKERS)
    weakest = sorted((row for row in busiest if row["quality"] is not None), key=lambda row: row["quality"])
    chart = Card(f"{axes[1].capitalize()} against {axes[0]}", meaning, partial(drawing.scatter, busiest, *axes))
    return [
        chart,
        *listing("Weakest workers", f"Among the {len(busiest):,} busiest.", weakest[:SHOWN_TASKS], workers.names),
    ]


def balance(labels: Table, order: list[str] | None = None) -> Card:
    counts = labels.parts(["label"]).map(_by_class).total(lambda parts: sum(parts, Counter())) or Counter()
    commonest = sorted(counts, key=lambda name: (-counts[name], name))[:SHOWN_CLASSES]
    shown = {name: counts[name] for name in dict.fromkeys([*(order or []), *commonest]) if name in commonest}
    return Card("Class balance", "Tasks by their label.", partial(drawing.bars, shown, labels.count()))


def _by_class(rows: pa.Table) -> Counter[str]:
    labels = whole(rows["label"])
    names, counts = pc.value_counts(as_text(labels.flatten() if pa.types.is_list(labels.type) else labels)).flatten()
    return Counter(dict(zip(names.to_pylist(), counts.to_pylist(), strict=True)))


def _with_width(rows: pa.Table) -> pa.Table:
    return rows.append_column("width", pc.subtract(rows["high"], rows["low"]).fill_null(0))


def _own_finding(summary: dict[str, Any]) -> Finding:
    if summary["kind"] == "multi":
        return Finding(
            "note",
            f"A task has {summary['classes_per_task']:.1f} classes on average.",
            "An empty choice is an answer too.",
        )
    if error := summary["held_out_error"]:
        detail = f"Without the correction that gold gave, it is {cell(error['without_gold'])}."
        return Finding("note", f"The mean error on held-out gold is {cell(error['corrected'])}.", detail)
    return Finding(
        "note", "There is no gold.", "A bias that all workers share cannot be seen, and is not in the intervals."
    )
