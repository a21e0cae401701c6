"""The report of a ranking."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import ndtri

from spark_lax.core.arrays import to_numpy
from spark_lax.core.intervals import Z_95
from spark_lax.ranking.fitting import FittedRanking
from spark_lax.report import drawing
from spark_lax.report.findings import rejected_finding
from spark_lax.report.html import Card, Finding, Page, remarks
from spark_lax.report.tables import SHOWN_ROWS, SHOWN_WORKERS, Rows, listing
from spark_lax.wording import counted, listed

_LISTED_ITEMS = 100
_DRAWN_ITEMS = 20
# Head-to-head results are shown among this many of the best items.
_RIVALS = 8
# A worker who contradicts themselves more often than this is named.
_MOST_CONTRADICTIONS = 0.25


def ranking_report(summary: Mapping[str, Any], fitted: FittedRanking) -> Page:
    findings = [
        _leader(fitted),
        _correction(fitted),
        *remarks({"warnings": summary["warnings"], "notes": []}),
        _contradictions(fitted.workers),
        _side_bias(fitted.workers),
        rejected_finding(summary),
        *remarks({"warnings": [], "notes": summary["notes"]}),
    ]
    tiles = {"Items": summary["items"], "Comparisons": summary["votes_counted"]}
    if summary["tasks"] is not None:
        tiles["Tasks"] = summary["tasks"]
    tiles |= {"Ties": summary["ties"], "Workers": summary["workers"]}
    sections = [
        ("Items", _item_cards(fitted)),
        ("Head to head", _pair_cards(fitted)),
        ("Workers", _worker_cards(fitted.workers)),
    ]
    return Page("From pairwise comparisons. All intervals are at 95%.", findings, tiles, sections, "Ranking report")


def _leader(fitted: FittedRanking) -> Finding:
    contenders = fitted.items.filter(pc.equal(fitted.items["rank_low"], 1))["item"].to_pylist()
    best = listed(contenders[:1])
    if len(contenders) == 1:
        return Finding("good", f"{best} ranks first.", "Every other item is surely behind another.")
    detail = f"{best} has the highest score, but any of these may be the best: {listed(contenders, 6)}."
    return Finding("note", "No item is clearly first.", detail)


def _correction(fitted: FittedRanking) -> Finding | None:
    if not fitted.is_corrected_by_gold:
        return None
    headline = f"The scores are corrected by {counted(fitted.census.gold, 'gold outcome')}."
    items = fitted.items
    overrated = items.filter(pc.greater(items["uncorrected_score"], items["high"]))["item"].to_pylist()
    if not overrated:
        return Finding("note", headline, "The gold shows no item that the workers overrate.")
    return Finding("act", headline, f"The workers seem to overrate {listed(overrated, 5)}.")


def _contradictions(workers: pa.Table) -> Finding | None:
    if "contradiction_rate" not in workers.column_names:
        return None
    fickle = workers.filter(pc.greater(workers["contradiction_rate_low"], _MOST_CONTRADICTIONS))
    if not len(fickle):
        return None
    worst = fickle.sort_by([("contradiction_rate", "descending"), ("worker", "ascending")])[:5].to_pylist()
    rates = listed(f"{row['worker'][:40]} ({row['contradiction_rate']:.0%})" for row in worst)
    headline = f"Swapping the sides often changes the verdict of {counted(len(fickle), 'worker')}."
    return Finding("act", headline, f"Most often: {rates}. Keep asking in both orders.")


def _side_bias(workers: pa.Table) -> Finding | None:
    bias = to_numpy(workers["position_bias"])
    standard_error = (to_numpy(workers["position_bias_high"]) - bias) / Z_95
    # With Bonferroni's correction, or one unbiased worker in twenty would be named.
    sided = int((abs(bias) > -ndtri(0.025 / len(workers)) * standard_error).sum())
    if not sided:
        return None
    headline = f"{counted(sided, 'worker')} {'favours' if sided == 1 else 'favour'} one side."
    return Finding("act", headline, "The scores allow for it. Show each pair in both orders.")


def _item_cards(fitted: FittedRanking) -> list[Card]:
    items = _with_interval(fitted.items[:_LISTED_ITEMS].to_pylist(), "score")
    chart = partial(drawing.intervals, items[:_DRAWN_ITEMS], "item", "score", "")
    columns = ["item", "rank", "score", "wins", "ties", "losses"]
    if fitted.is_corrected_by_gold:
        columns.insert(3, "uncorrected_score")
    return [
        Card("The best items", "Lines are 95% intervals.", chart),
        *listing("Ranking", "A lead of 1 wins 73% of comparisons.", items, columns),
    ]


def _pair_cards(fitted: FittedRanking) -> list[Card]:
    best = fitted.items["item"][:_RIVALS].combine_chunks()
    pairs = fitted.pairs
    is_better_first = pc.less(pc.index_in(pairs["item"], best), pc.index_in(pairs["other"], best))
    rows = _with_interval(pairs.filter(is_better_first).to_pylist(), "win_rate")
    columns = ["item", "other", "win_rate", "wins", "ties", "losses"]
    return listing("Win rates", "Among the best items. A tie is half a win.", rows, columns, texts=2)


def _worker_cards(workers: pa.Table) -> list[Card]:
    busiest = workers.sort_by([("votes", "descending"), ("worker", "ascending")])[:SHOWN_WORKERS].to_pylist()
    weakest = workers.sort_by([("reliability_high", "ascending"), ("worker", "ascending")])[:SHOWN_ROWS].to_pylist()
    measures = [name for name in ("reliability", "position_bias", "contradiction_rate") if name in workers.column_names]
    measures = [name for name in measures if workers[name].null_count < len(workers)]
    cards = listing("Least reliable", "Those whose 95% interval ends lowest.", weakest, ["worker", "votes", *measures])
    if "position_bias" not in measures or len(busiest) == 1:
        return cards
    caption = "A reliability of 0 is guessing; a positive bias favours the left."
    return [Card("Workers", caption, partial(drawing.scatter, busiest, "position_bias", "reliability")), *cards]


def _with_interval(rows: Rows, name: str) -> Rows:
    return [row | {f"{name}_low": row["low"], f"{name}_high": row["high"]} for row in rows]
