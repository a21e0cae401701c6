"""What the report shows, as aggregates whose size does not depend on the number of votes."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import mask, numbers, summed_by
from spark_lax.core.hashing import text_keys
from spark_lax.core.shard import Shard
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import keeping_first
from spark_lax.kinds.classes.workers import FLAGS
from spark_lax.methods.selection.panel_detection import Panel
from spark_lax.report.html import LONGEST_TEXT
from spark_lax.report.judges import judge_rows
from spark_lax.votes.summary import VoteSummary, without_workers
from spark_lax.votes.text import as_text

CONFIDENCE_BINS = 20
SHOWN_CLASSES = 12
SHOWN_WORKERS = 300
SHOWN_ROWS = 15
SHOWN_TASKS = 8
UNSURE_BELOW = 0.7

_COUNTED = ("tied", "overruled", "gold", "against_gold")
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Facts:
    summary: dict[str, Any]
    fairness: Any
    trend: Rows
    # Tasks in each of the equal bins of confidence.
    confidence: list[int]
    tasks_by_class: dict[str, int]
    tied: int
    overruled: int
    # The labels that were given as gold, and those of them that most of their votes were against.
    gold: int
    against_gold: int
    overruled_examples: Rows
    least_certain: Rows
    # Votes by [label][answer], for the commonest classes.
    confusion: dict[str, dict[str, int]]
    flag_counts: dict[str, int]
    flagged_workers: int
    flagged_votes: int
    # The busiest flagged workers, and a seeded sample of the others.
    flagged: Rows
    unflagged: Rows
    panel: Panel | None
    judges: Rows
    # Krippendorff's alpha without the votes of the flagged workers.
    alpha_without: float | None

    @property
    def tasks(self) -> int:
        return sum(self.confidence)

    @property
    def unsure(self) -> int:
        return sum(self.confidence[: round(UNSURE_BELOW * CONFIDENCE_BINS)])


def facts_of(
    summary: dict[str, Any],
    labels: Table,
    workers: Table,
    tallies: Table,
    fairness: Any,
    trend: Rows,
    panel: Panel | None,
    shards: Parts[Shard],
) -> Facts:
    """The tables have our own column names. `shards` hold the votes behind the labels."""
    of_workers, flagged = _worker_facts(workers)
    others = (
        shards.map(partial(without_workers, flagged)).total(lambda parts: sum(parts, VoteSummary()))
        if len(flagged)
        else None
    )
    return Facts(
        summary,
        fairness,
        trend,
        **_label_facts(labels),
        confusion=_confusion(summary, tallies),
        **of_workers,
        alpha_without=others.krippendorff_alpha if others else None,
        panel=panel,
        judges=judge_rows(panel, workers),
    )


def _label_facts(labels: Table) -> dict[str, Any]:
    names = ["task", "label", "confidence", "votes", "agreement", "tied", "overruled", "gold"]
    found = labels.parts(names).map(_of_labels).total(_add_labels)
    cells, examples, least_certain = map(_rows, found or [None] * 3)
    confidence, by_class = [0] * CONFIDENCE_BINS, Counter[str]()
    for cell in cells:
        confidence[cell["bin"]] += cell["tasks"]
        by_class[cell["label"]] += cell["tasks"]
    return {
        "confidence": confidence,
        "tasks_by_class": dict(sorted(by_class.items(), key=lambda item: (-item[1], item[0]))),
        **{name: sum(cell[name] for cell in cells) for name in _COUNTED},
        "overruled_examples": examples,
        "least_certain": least_certain,
    }


def _of_labels(labels: pa.Table) -> list[pa.Table]:
    """Tasks by class and confidence, the surest that overrule a majority, and the least sure."""
    shown = _cut(labels, "task", "label")
    position = np.minimum(np.floor(numbers(shown["confidence"]) * CONFIDENCE_BINS + 1e-9), CONFIDENCE_BINS - 1)
    cells = {"label": shown["label"], "bin": position.astype(np.int64), "tasks": np.ones(len(shown), np.int64)}
    cells |= {name: mask(shown[name]).astype(np.int64) for name in ("tied", "overruled", "gold")}
    cells["against_gold"] = cells["gold"] * (numbers(shown["agreement"]) < 0.5)
    return _add_labels([[pa.table(cells), shown.filter(shown["overruled"]), shown]])


def _add_labels(parts: list[list[pa.Table]]) -> list[pa.Table]:
    cells, examples, least_certain = map(list, zip(*parts, strict=True))
    return [
        summed_by(pa.concat_tables(cells), ["label", "bin"], ["tasks", *_COUNTED]),
        keeping_first([("confidence", "descending"), ("task", "ascending")], SHOWN_TASKS)(examples),
        keeping_first([(name, "ascending") for name in ("confidence", "votes", "task")], SHOWN_TASKS)(least_certain),
    ]


def _confusion(summary: dict[str, Any], tallies: Table) -> dict[str, dict[str, int]]:
    votes = summary["votes_by_class"]
    classes = sorted(sorted(votes, key=lambda name: (-votes[name], name))[:SHOWN_CLASSES])
    add = partial(_add_answers, pa.array(classes, pa.string()))
    found = tallies.parts(["label", "answer", "votes"]).map(lambda rows: add([rows])).total(add)
    cells = {(row["label"], row["answer"]): row["votes"] for row in _rows(found)}
    return {label: {answer: cells.get((label, answer), 0) for answer in classes} for label in classes}


def _add_answers(classes: pa.Array, parts: list[pa.Table]) -> pa.Table:
    rows = pa.concat_tables(part.select(["label", "answer", "votes"]) for part in parts)
    among = rows.filter(pc.and_(pc.is_in(rows["label"], classes), pc.is_in(rows["answer"], classes)))
    return summed_by(among, ["label", "answer"], ["votes"])


def _worker_facts(workers: Table) -> tuple[dict[str, Any], pa.Array]:
    """And the flagged workers, unless they are too many to send to the shards."""
    found = workers.parts(workers.names).map(_of_workers).total(_add_workers)
    sums, flagged, unflagged, names = found or (np.zeros(2 + len(FLAGS), int), None, None, pa.array([], pa.string()))
    count, votes, *by_flag = sums.tolist()
    return {
        "flag_counts": dict(zip(FLAGS, by_flag, strict=True)),
        "flagged_workers": count,
        "flagged_votes": votes,
        "flagged": _rows(flagged),
        "unflagged": _rows(unflagged),
    }, names if len(names) == count else names[:0]


def _of_workers(workers: pa.Table) -> list[Any]:
    shown, flags = _cut(workers, "worker", "top_answer"), [mask(workers[name]) for name in FLAGS]
    flagged = np.any(flags, axis=0)
    sums = np.array([flagged.sum(), numbers(shown["votes"])[flagged].sum(), *(flag.sum() for flag in flags)])
    sampled = shown.append_column("lot", pa.array(text_keys(as_text(workers["worker"]))))
    return _add_workers(
        [[sums, shown.filter(flagged), sampled.filter(~flagged), as_text(workers["worker"].filter(flagged))]]
    )


def _add_workers(parts: list[list[Any]]) -> list[Any]:
    sums, flagged, unflagged, names = map(list, zip(*parts, strict=True))
    busiest = keeping_first([("votes", "descending"), ("worker", "ascending")], SHOWN_WORKERS // 3)
    return [
        sum(sums),
        busiest(flagged),
        keeping_first([("lot", "ascending")], SHOWN_WORKERS)(unflagged),
        pa.concat_arrays(names)[: limits.DRIVER_WORKERS],
    ]


def _cut(rows: pa.Table, *names: str) -> pa.Table:
    short = {name: pc.utf8_slice_codeunits(as_text(rows[name]), 0, LONGEST_TEXT) for name in names}
    return pa.table({name: short.get(name, rows[name]) for name in rows.column_names})


def _rows(table: pa.Table | None) -> Rows:
    return [] if table is None else table.to_pylist()
