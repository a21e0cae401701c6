"""The report's charts, each drawn from its part of the facts."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter

from spark_lax.fairness.summaries import FairSummary
from spark_lax.methods.selection.panel_detection import Panel
from spark_lax.report.classes.confusion_facts import SHOWN_CLASSES, ConfusionFacts
from spark_lax.report.classes.label_facts import CONFIDENCE_BINS, UNSURE_BELOW, LabelFacts
from spark_lax.report.classes.worker_facts import WorkerFacts
from spark_lax.report.drawing import (
    BLUE,
    GREY,
    INK,
    LONGEST_LABEL,
    ORANGE,
    bars,
    count_ticks,
    legend,
    name_ticks,
    styled,
)
from spark_lax.report.tables import Rows

_SHOWN_MEMBERS = 24
_MOST_CLASSES_WITH_FIGURES = 7
# How many letters of names fit side by side below a chart.
_LETTERS_ACROSS = 36


def class_balance(labels: LabelFacts, ax: Axes | None = None) -> Axes:
    counts = list(labels.tasks_by_class.items())
    if len(counts) > SHOWN_CLASSES:
        rest = counts[SHOWN_CLASSES - 1 :]
        counts[SHOWN_CLASSES - 1 :] = [(f"({len(rest):,} others)", sum(tasks for _, tasks in rest))]
    return bars(dict(counts), labels.tasks, ax)


def confidence(labels: LabelFacts, ax: Axes | None = None) -> Axes:
    ax = styled(ax)
    edges = np.arange(CONFIDENCE_BINS) / CONFIDENCE_BINS
    colours = [ORANGE if edge < UNSURE_BELOW - 1e-9 else BLUE for edge in edges]
    ax.bar(edges, labels.confidence, 0.9 / CONFIDENCE_BINS, align="edge", color=colours)
    ax.set(xlim=(0, 1), xlabel="confidence", ylabel="tasks")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    count_ticks(ax.yaxis)
    return ax


def workers(facts: WorkerFacts, measure: str, ax: Axes | None = None) -> Axes:
    """`measure` is a column of the workers that has an interval."""
    ax = styled(ax)
    _plot_workers(ax, facts.unflagged, measure, label="not flagged", colour=BLUE, marker="o")
    _plot_workers(ax, facts.flagged, measure, label="flagged", colour=ORANGE, marker="D")
    ax.set(xscale="log", ylim=(0, 1.02), xlabel="votes", ylabel=measure)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.xaxis.set_minor_formatter(NullFormatter())
    # At least two powers of ten are in view, as only those get a tick.
    left, right = ax.get_xlim()
    first_tick = 10 ** np.floor(np.log10(max(left, 1)))
    ax.set_xlim(0.8 * first_tick, max(right, 12 * first_tick))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    if facts.flagged:
        legend(ax)
    return ax


def confusion(facts: ConfusionFacts, ax: Axes | None = None) -> Axes:
    ax = styled(ax)
    edges = np.arange(len(facts.classes) + 1) - 0.5
    ax.pcolormesh(edges, edges, facts.shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    if len(facts.classes) <= _MOST_CLASSES_WITH_FIGURES:
        for (row, column), share in np.ndenumerate(facts.shares):
            ax.text(column, row, f"{share:.0%}", ha="center", va="center", color="white" if share > 0.55 else INK)
    is_crowded = sum(len(name[:LONGEST_LABEL]) + 2 for name in facts.classes) > _LETTERS_ACROSS
    style: dict[str, Any] = {"rotation": 45, "ha": "right"} if is_crowded else {}
    name_ticks(ax.xaxis, facts.classes, **style)
    name_ticks(ax.yaxis, facts.classes)
    ax.invert_yaxis()
    ax.set(xlabel="answer", ylabel="label")
    return ax


def panel(judges: Panel, ax: Axes | None = None) -> Axes:
    ax = styled(ax)
    members = judges.pattern.members
    in_families = [member for family in judges.pattern.families for member in family]
    order = list(dict.fromkeys([*in_families, *range(len(members))]))[:_SHOWN_MEMBERS]
    edges = np.arange(len(order) + 1) - 0.5
    correlation = np.ma.masked_invalid(judges.error_correlation[np.ix_(order, order)])
    mesh = ax.pcolormesh(edges, edges, correlation, cmap="Oranges", vmin=0, vmax=1)
    ax.figure.colorbar(mesh, ax=ax, label="correlation of mistakes", boundaries=np.linspace(0, 1, 6))
    names = [members[member] for member in order]
    fontsize = min(10, 130 / len(order))
    name_ticks(ax.xaxis, names, fontsize=fontsize, rotation=90)
    name_ticks(ax.yaxis, names, fontsize=fontsize)
    ax.invert_yaxis()
    return ax


def group_rates(fair: FairSummary, ax: Axes | None = None) -> Axes:
    ax = styled(ax)
    groups = sorted(fair["groups"].items(), key=lambda item: -item[1]["tasks"])[:SHOWN_CLASSES]
    rows = np.arange(len(groups))
    ax.barh(rows - 0.19, [group["rate_before"] or 0 for _, group in groups], 0.36, color=GREY, label="before")
    ax.barh(rows + 0.19, [group["rate_after"] or 0 for _, group in groups], 0.36, color=BLUE, label="after")
    name_ticks(ax.yaxis, [name for name, _ in groups])
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel(fair.get("measure", "positive rate").replace("_", " ")[:40], parse_math=False)
    legend(ax)
    return ax


def trade_off(fair: FairSummary, ax: Axes | None = None) -> Axes:
    ax = styled(ax)
    points = sorted({(point["gap"], 100 * point["expected_accuracy_cost"]) for point in fair["trade_off"]})
    gaps, costs = zip(*points, strict=True)
    ax.plot(gaps, costs, "o-", color=BLUE, markersize=4, label="other limits")
    cost = 100 * fair["expected_accuracy_cost"]
    ax.plot(fair["gap_after"], cost, "D", color=ORANGE, markersize=7, label="these labels")
    ax.set(xlabel="gap between groups", ylabel="expected cost (points)")
    legend(ax)
    return ax


def trend(batches: Rows, ax: Axes | None = None) -> Axes:
    ax = styled(ax)
    positions = np.arange(len(batches))
    agreement = np.array([batch["krippendorff_alpha"] for batch in batches], dtype=float)
    rejected = [batch["rows_rejected"] / max(batch["rows_in"], 1) for batch in batches]
    ax.plot(positions, agreement, "o-", color=BLUE, markersize=4, label="agreement (alpha)")
    ax.plot(positions, rejected, "D-", color=ORANGE, markersize=3, label="share rejected")
    # About five batches are named, counted back from the last.
    step = max(len(batches) // 5, 1)
    named = sorted(range(len(batches) - 1, -1, -step))
    name_ticks(ax.xaxis, [batches[index]["batch_id"] for index in named], named, rotation=30, ha="right")
    legend(ax)
    return ax


def _plot_workers(ax: Axes, rows: Rows, measure: str, *, label: str, colour: str, marker: str) -> None:
    if not rows:
        return

    def column(name: str) -> np.ndarray:
        return np.array([row[name] for row in rows], float)

    ax.vlines(column("votes"), column(f"{measure}_low"), column(f"{measure}_high"), colour, alpha=0.25, linewidth=1)
    ax.plot(column("votes"), column(measure), marker, color=colour, markersize=3.5, alpha=0.85, label=label)
