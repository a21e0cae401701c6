"""The report's charts. Each takes a report, a result or a store, draws on `ax`, and returns it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter

from spark_lax.errors import InputError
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
from spark_lax.report.facts import CONFIDENCE_BINS, SHOWN_CLASSES, UNSURE_BELOW, Facts

__all__ = ["class_balance", "confidence", "confusion", "group_rates", "panel", "trade_off", "trend", "worker_quality"]

_SHOWN_MEMBERS = 24


def class_balance(source: Any, ax: Axes | None = None) -> Axes:
    """Tasks by label, for the commonest classes."""
    facts, ax = _start(source, ax)
    counts = list(facts.tasks_by_class.items())
    if len(counts) > SHOWN_CLASSES:
        rest = counts[SHOWN_CLASSES - 1 :]
        counts[SHOWN_CLASSES - 1 :] = [(f"({len(rest):,} others)", sum(tasks for _, tasks in rest))]
    return bars(dict(counts), facts.tasks, ax)


def confidence(source: Any, ax: Axes | None = None) -> Axes:
    """Tasks by the confidence of their label."""
    facts, ax = _start(source, ax)
    edges = np.arange(CONFIDENCE_BINS) / CONFIDENCE_BINS
    colours = [ORANGE if edge < UNSURE_BELOW - 1e-9 else BLUE for edge in edges]
    ax.bar(edges, facts.confidence, 0.9 / CONFIDENCE_BINS, align="edge", color=colours)
    ax.set(xlim=(0, 1), xlabel="confidence", ylabel="tasks")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    count_ticks(ax.yaxis)
    return ax


def worker_quality(source: Any, ax: Axes | None = None) -> Axes:
    """Quality with its 95% interval, against votes."""
    facts, ax = _start(source, ax)
    for rows, colour, marker, name in (
        (facts.unflagged, BLUE, "o", "not flagged"),
        (facts.flagged, ORANGE, "D", "flagged"),
    ):
        if rows:
            votes, quality, low, high = (
                [row[key] for row in rows] for key in ("votes", "quality", "quality_low", "quality_high")
            )
            ax.vlines(votes, low, high, color=colour, alpha=0.25, linewidth=1)
            ax.plot(votes, quality, marker, color=colour, markersize=3.5, alpha=0.85, label=name)
    ax.set(xscale="log", ylim=(0, 1.02), xlabel="votes", ylabel="quality")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.xaxis.set_minor_formatter(NullFormatter())
    low, high = np.log10(ax.get_xlim())
    ax.set_xlim(0.8 * 10 ** np.floor(max(low, 0)), max(10**high, 12 * 10 ** np.floor(max(low, 0))))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    if facts.flagged:
        legend(ax)
    return ax


def confusion(source: Any, ax: Axes | None = None) -> Axes:
    """For each label, the share of its votes that each answer got."""
    facts, ax = _start(source, ax)
    votes = np.array([list(row.values()) for row in facts.confusion.values()], dtype=float).reshape(
        len(facts.confusion), -1
    )
    shares = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)
    edges = np.arange(len(shares) + 1) - 0.5
    ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(shares) if len(shares) <= 7 else []:
        ax.text(column, row, f"{share:.0%}", ha="center", va="center", color="white" if share > 0.55 else INK)
    is_crowded = sum(len(name[:LONGEST_LABEL]) + 2 for name in facts.confusion) > 36
    name_ticks(ax.xaxis, list(facts.confusion), **({"rotation": 45, "ha": "right"} if is_crowded else {}))
    name_ticks(ax.yaxis, list(facts.confusion))
    ax.invert_yaxis()
    ax.set(xlabel="answer", ylabel="label")
    return ax


def panel(source: Any, ax: Axes | None = None) -> Axes:
    """How alike each two members' mistakes are, with each family of near copies side by side."""
    facts, ax = _start(source, ax)
    if not facts.panel or not facts.judges:
        raise InputError("These votes are no panel, in which most workers vote on most tasks. See result.panel.")
    survey = facts.panel.survey
    order = list(dict.fromkeys([*(at for family in survey.families for at in family), *range(len(survey.members))]))
    order, edges = order[:_SHOWN_MEMBERS], np.arange(min(len(order), _SHOWN_MEMBERS) + 1) - 0.5
    alike = np.ma.masked_invalid(facts.panel.error_correlation[np.ix_(order, order)])
    drawn = ax.pcolormesh(edges, edges, alike, cmap="Oranges", vmin=0, vmax=1)
    ax.figure.colorbar(drawn, ax=ax, label="correlation of mistakes", boundaries=np.linspace(0, 1, 6))
    for axis, style in ((ax.xaxis, {"rotation": 90}), (ax.yaxis, {})):
        name_ticks(axis, [survey.members[at] for at in order], fontsize=min(10, 130 / len(order)), **style)
    ax.invert_yaxis()
    return ax


def group_rates(source: Any, ax: Axes | None = None) -> Axes:
    """The positive rate before and after FairCrowd, for the largest groups."""
    facts, ax = _start(source, ax)
    groups = sorted(_fairness(facts)["groups"].items(), key=lambda item: -item[1]["tasks"])[:SHOWN_CLASSES]
    at = np.arange(len(groups))
    ax.barh(at - 0.19, [group["rate_before"] or 0 for _, group in groups], 0.36, color=GREY, label="before")
    ax.barh(at + 0.19, [group["rate_after"] or 0 for _, group in groups], 0.36, color=BLUE, label="after")
    name_ticks(ax.yaxis, [name for name, _ in groups])
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel(_fairness(facts).get("measure", "positive rate").replace("_", " ")[:40], parse_math=False)
    legend(ax)
    return ax


def trade_off(source: Any, ax: Axes | None = None) -> Axes:
    """The expected cost in accuracy of each gap."""
    facts, ax = _start(source, ax)
    fair = _fairness(facts)
    points = sorted({(point["gap"], 100 * point["expected_accuracy_cost"]) for point in fair["trade_off"]})
    ax.plot(*zip(*points, strict=True), "o-", color=BLUE, markersize=4, label="other limits")
    ax.plot(
        fair["gap_after"], 100 * fair["expected_accuracy_cost"], "D", color=ORANGE, markersize=7, label="these labels"
    )
    ax.set(xlabel="gap between groups", ylabel="expected cost (points)")
    legend(ax)
    return ax


def trend(source: Any, ax: Axes | None = None) -> Axes:
    """A store's agreement and share of rejected rows, by batch."""
    facts, ax = _start(source, ax)
    if not facts.trend:
        raise InputError("Only a label store has a trend. Pass a store, or its report.")
    at = np.arange(len(facts.trend))
    agreement = np.array([batch["krippendorff_alpha"] for batch in facts.trend], dtype=float)
    rejected = [batch["rows_rejected"] / max(batch["rows_in"], 1) for batch in facts.trend]
    ax.plot(at, agreement, "o-", color=BLUE, markersize=4, label="agreement (alpha)")
    ax.plot(at, rejected, "D-", color=ORANGE, markersize=3, label="share rejected")
    shown = at[:: -max(len(at) // 5, 1)][::-1]
    name_ticks(ax.xaxis, [facts.trend[each]["batch_id"] for each in shown], shown, rotation=30, ha="right")
    legend(ax)
    return ax


def _start(source: Any, ax: Axes | None) -> tuple[Facts, Axes]:
    report = source.report() if hasattr(source, "report") else source
    if not hasattr(report, "_facts"):
        raise InputError(
            "These charts are for one question whose answers are classes. See report(), or one of questions."
        )
    return report._facts, styled(ax)


def _fairness(facts: Facts) -> dict[str, Any]:
    if not facts.fairness or not facts.fairness["groups"]:
        raise InputError("This report has no groups. Pass result.report(fair).")
    return facts.fairness
