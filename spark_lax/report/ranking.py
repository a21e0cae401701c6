"""The report of a ranking."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from spark_lax.ranking.fitting import Ranked
from spark_lax.report import drawing
from spark_lax.report.facts import SHOWN_ROWS, SHOWN_WORKERS
from spark_lax.report.findings import rejected_finding
from spark_lax.report.html import Finding, remarks
from spark_lax.report.sheet import Card, Sheet, listing
from spark_lax.wording import counted

_SHOWN_ITEMS = 100


def ranking_sheet(summary: dict[str, Any], found: Ranked) -> Sheet:
    items = [
        row | {"score_low": row["low"], "score_high": row["high"]} for row in found.items[:_SHOWN_ITEMS].to_pylist()
    ]
    best, workers = items[0], found.workers
    rivals = int(np.sum(found.items["high"].to_numpy() >= best["low"])) - 1
    lead = (
        f"The intervals of {counted(rivals, 'other item')} reach its own."
        if rivals
        else "No other interval reaches its own."
    )
    sided = pc.sum(pc.greater(pc.multiply(workers["position_bias_low"], workers["position_bias_high"]), 0)).as_py()
    findings = [
        Finding("note" if rivals else "good", f"{best['item'][:60]} ranks first.", lead),
        Finding(
            "act",
            f"{counted(sided, 'worker')} favour one side.",
            "The scores allow for it. Show each pair in both orders.",
        )
        if sided
        else None,
        rejected_finding(summary),
    ]
    busiest = workers.sort_by([("votes", "descending"), ("worker", "ascending")])[:SHOWN_WORKERS].to_pylist()
    weakest = sorted(busiest, key=lambda row: row["reliability_high"])[:SHOWN_ROWS]
    charts = [
        Card("The best items", "Lines are 95% intervals.", partial(drawing.intervals, items[:20], "item", "score", "")),
        Card(
            "Workers",
            "A reliability of 0 is guessing; a positive bias favours the left.",
            partial(drawing.scatter, busiest, "position_bias", "reliability"),
        ),
    ]
    sections = [
        (
            "Items",
            [
                *charts,
                *listing(
                    "Ranking",
                    "A lead of 1 wins 73% of comparisons.",
                    items,
                    ["item", "rank", "score", "wins", "ties", "losses"],
                ),
            ],
        ),
        (
            "Workers",
            listing(
                "Least reliable",
                f"Among the {len(busiest):,} busiest.",
                weakest,
                ["worker", "votes", "reliability", "position_bias"],
            ),
        ),
    ]
    tiles = {
        "Items": summary["items"],
        "Comparisons": summary["votes_counted"],
        "Ties": summary["ties"],
        "Workers": summary["workers"],
    }
    return Sheet("From pairwise comparisons.", [*findings, *remarks(summary)], tiles, sections, "Ranking report")
