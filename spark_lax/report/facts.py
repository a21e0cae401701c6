"""What the report shows, as aggregates whose size does not depend on the number of votes."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_lax.fitting.workers import FLAGS

CONFIDENCE_BINS = 20
SHOWN_CLASSES = 12
SHOWN_WORKERS = 300
SHOWN_ROWS = 15
SHOWN_TASKS = 8
UNSURE_BELOW = 0.7
# A table cell or a chart label is cut to this many characters.
LONGEST_TEXT = 120

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Facts:
    summary: dict[str, Any]
    fairness: dict[str, Any] | None
    trend: Rows
    # Tasks in each of the equal bins of confidence.
    confidence: list[int]
    tasks_by_class: dict[str, int]
    tied: int
    overruled: int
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

    @property
    def tasks(self) -> int:
        return sum(self.confidence)

    @property
    def unsure(self) -> int:
        return sum(self.confidence[: round(UNSURE_BELOW * CONFIDENCE_BINS)])


def facts_of(
    summary: dict[str, Any],
    labels: DataFrame,
    workers: DataFrame,
    tallies: DataFrame,
    fairness: dict[str, Any] | None,
    trend: Rows,
) -> Facts:
    """The tables have the engine's column names."""
    return Facts(
        summary,
        fairness,
        trend,
        **_label_facts(labels),
        confusion=_confusion(summary, tallies),
        **_worker_facts(workers),
    )


def _cut(name: str) -> F.Column:
    return F.substring(F.col(name).cast("string"), 1, LONGEST_TEXT).alias(name)


def _rows(frame: DataFrame, most: int) -> Rows:
    return [row.asDict() for row in frame.take(most)]


def _label_facts(labels: DataFrame) -> dict[str, Any]:
    position = F.least(F.floor(F.col("confidence") * CONFIDENCE_BINS + 1e-9), F.lit(CONFIDENCE_BINS - 1))
    cells = labels.groupBy(_cut("label"), position.alias("bin")).agg(
        F.count("*"), F.count_if("tied"), F.count_if("overruled")
    )
    confidence, by_class, tied, overruled = [0] * CONFIDENCE_BINS, dict[str, int](), 0, 0
    for label, at, tasks, its_tied, its_overruled in cells.collect():  # Classes × bins.
        confidence[at] += tasks
        by_class[label] = by_class.get(label, 0) + tasks
        tied, overruled = tied + its_tied, overruled + its_overruled
    shown = labels.select(_cut("task"), _cut("label"), "confidence", "votes", "agreement", "tied", "overruled")
    examples = shown.where("overruled").orderBy(F.desc("confidence"), "task")
    return {
        "confidence": confidence,
        "tasks_by_class": dict(sorted(by_class.items(), key=lambda item: (-item[1], item[0]))),
        "tied": tied,
        "overruled": overruled,
        "overruled_examples": _rows(examples, SHOWN_TASKS) if overruled else [],
        "least_certain": _rows(shown.orderBy("confidence", "votes", "task"), SHOWN_TASKS),
    }


def _confusion(summary: dict[str, Any], tallies: DataFrame) -> dict[str, dict[str, int]]:
    votes = summary["votes_by_class"]
    classes = sorted(sorted(votes, key=lambda name: (-votes[name], name))[:SHOWN_CLASSES])
    among = tallies.where(F.col("label").isin(classes) & F.col("answer").isin(classes))
    cells = {(label, answer): count for label, answer, count in among.groupBy("label", "answer").sum("votes").collect()}
    return {label: {answer: cells.get((label, answer), 0) for answer in classes} for label in classes}


def _worker_facts(workers: DataFrame) -> dict[str, Any]:
    is_flagged = reduce(lambda one, other: one | other, map(F.col, FLAGS))
    numbers = (
        "votes",
        "quality",
        "quality_low",
        "quality_high",
        "peer_agreement",
        "chance_agreement",
        "top_answer_share",
    )
    shown = workers.select(_cut("worker"), _cut("top_answer"), *numbers, *FLAGS, is_flagged.alias("flagged"))
    flagged_votes = F.sum(F.when(F.col("flagged"), F.col("votes")).otherwise(0))
    flagged, votes, *counts = shown.agg(F.count_if("flagged"), flagged_votes, *map(F.count_if, FLAGS)).take(1)[0]
    return {
        "flag_counts": dict(zip(FLAGS, counts, strict=True)),
        "flagged_workers": flagged,
        "flagged_votes": round(votes or 0),
        "flagged": _rows(shown.where("flagged").orderBy(F.desc("votes"), "worker"), SHOWN_WORKERS // 3)
        if flagged
        else [],
        "unflagged": _rows(shown.where("not flagged").orderBy(F.xxhash64("worker")), SHOWN_WORKERS),
    }
