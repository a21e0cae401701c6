"""The chart and the page of a replay."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pyarrow as pa
from matplotlib.axes import Axes

from spark_lax.planning.replay import describe_saving
from spark_lax.report.drawing import BLUE, GREY, INK, ORANGE, legend, styled
from spark_lax.report.html import Card, Finding, Page, remarks
from spark_lax.report.tables import listing

_LINES = {"even": (INK, "o"), "planned": (BLUE, "s"), "routed": (ORANGE, "D")}


def replay_chart(rows: pa.Table, summary: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    ax = styled(ax)
    spent = rows["votes_per_task"].to_pylist()
    for strategy, (colour, marker) in _LINES.items():
        if strategy in rows.column_names:
            ax.plot(spent, rows[strategy].to_pylist(), color=colour, marker=marker, markersize=4, label=strategy)
    ax.axhline(summary["majority_of_all_votes"], color=GREY, linestyle="--", label="majority of all votes")
    against = "" if summary["truth"] == "given" else ", against all votes"
    ax.set(xlabel="votes a task", ylabel=summary["metric"].replace("_", " ") + against)
    legend(ax)
    return ax


def replay_report(rows: pa.Table, summary: Mapping[str, Any]) -> Page:
    title = f"{summary['metric'].replace('_', ' ').capitalize()} against votes spent"
    cards = [Card(title, "All start from one vote on each task.", partial(replay_chart, rows, summary))]
    cards += listing("The figures", "By the share of all votes that was bought.", rows.to_pylist(), rows.column_names)
    tiles = {"Tasks": summary["tasks"], "Votes": summary["votes"], "Scored tasks": summary["scored_tasks"]}
    findings = [
        Finding("note", describe_saving(summary), f"The labels are those of {summary['method']}."),
        *remarks(summary),
    ]
    return Page("Past votes, bought again.", findings, tiles, [("Replay", cards)], "Replay report")
