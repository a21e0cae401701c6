"""Measure a gap, without changing any label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.core.intervals import share_interval
from spark_lax.engine.columns import text_column, text_like
from spark_lax.engine.files import PathLike
from spark_lax.engine.hold import Holder
from spark_lax.engine.layout import Layout
from spark_lax.engine.rejects import counted_rows
from spark_lax.engine.rows import engine_columns
from spark_lax.engine.steps import Steps
from spark_lax.errors import counted, require_number, require_seed
from spark_lax.fairness import worker_gaps
from spark_lax.fairness.binning import Binning
from spark_lax.fairness.fair_labels import TRADE_OFF_EPSILONS, trade_off
from spark_lax.fairness.histogram import Histogram
from spark_lax.fairness.scores import Scored
from spark_lax.fitting.scoring import class_scores, no_truth_matches, one_truth_per_task


@dataclass(frozen=True)
class Audit:
    summary: dict[str, Any]
    # One row per worker; None without votes.
    workers: DataFrame | None


def audit(
    labels: DataFrame,
    *,
    group_col: str,
    positive: Any,
    votes: DataFrame | None = None,
    truth: DataFrame | None = None,
    task_col: str | None = None,
    worker_col: str = "worker",
    label_col: str | None = None,
    score_col: str | None = None,
    time_col: str | None = None,
    epsilons: Sequence[float] = TRADE_OFF_EPSILONS,
    skill_margin: float = 0.1,
    seed: int = 0,
    scratch: PathLike | None = None,
) -> Audit:
    """Each group's positive rate, the gap with its 95% interval, and what each ε would cost.

    With `votes`, also each worker's own gap and the poster's diagnostics; with `truth`, errors by group.
    """
    for epsilon in epsilons:
        require_number("epsilon", epsilon, 0, 1)
    require_number("skill_margin", skill_margin, 0.001, 0.5)
    require_seed(seed)
    scored = Scored.of(labels, group_col, positive, task_col, label_col, score_col, needs_score=False)
    label = scored.label or T.StructField("label", scored.label_type)
    steps, holder = Steps(), Holder(labels.sparkSession, scratch)
    try:
        with steps.step("rates", "Measuring each group's positive rate"):
            binning = Binning(labels, scored, seed, holder)
        summary: dict[str, Any] = _rates(binning.groups) | {"positive": scored.positive, "warnings": []}
        if binning.tasks_without_group:
            summary["warnings"].append(f"{counted(binning.tasks_without_group, 'task')} had no group.")
        has_scores = scored.score or scored.probabilities
        summary["trade_off"] = trade_off(list(binning.groups.values()), epsilons) if has_scores else None

        tasks = labels.select(
            text_column(scored.task).alias("task"),
            scored.group_text.alias("group"),
            scored.was_positive.alias("labelled"),
        ).where("group is not null")
        reference = F.col("labelled")
        if truth is not None:
            with steps.step("errors", "Comparing each group's labels with the truth"):
                tasks = tasks.join(one_truth_per_task(truth, scored.task, label), "task", "left")
                reference = F.col("truth") == scored.positive
                _add_errors(summary, tasks.withColumn("reference", reference))
        if votes is None:
            return Audit(summary, None)

        with steps.step("workers", "Measuring each worker's gap"):
            layout = Layout.of(votes, scored.task.name, worker_col, label.name, time_col)
            columns = engine_columns(votes, layout)
            columns |= {
                "task": text_like(layout.task, scored.task.dataType),
                "label": text_like(layout.label, label.dataType),
            }
            rows = counted_rows(votes.select(*(value.alias(name) for name, value in columns.items())), seed)
            says = rows.select("task", "worker", (F.col("label") == scored.positive).alias("says"))
            joined = says.join(tasks.withColumn("reference", reference), "task", "inner")
            counts = worker_gaps.by_worker_and_group(joined)
            pair = [summary["lowest_group"], summary["highest_group"]]
            summary["diagnostics"] = worker_gaps.crowd_diagnostics(joined, holder.hold(counts), pair, skill_margin)
            summary["diagnostics"]["accuracy_against"] = "labels" if truth is None else "truth"
        return Audit(summary, worker_gaps.gaps_table(counts, layout.worker, scored.group.dataType))
    finally:
        holder.release()


def _rates(groups: Mapping[str, Histogram]) -> dict[str, Any]:
    """The gap's interval is Newcombe's, widened by Bonferroni to hold for all pairs of groups at once."""
    z = NormalDist().inv_cdf(1 - 0.05 / (len(groups) * (len(groups) - 1)))
    rate = np.array([group.positives / group.size for group in groups.values()])
    low, high = np.array([share_interval(group.positives, group.size, z) for group in groups.values()]).T
    difference = rate[:, None] - rate
    others = ~np.eye(len(groups), dtype=bool)
    ranked = [name for _, name in sorted(zip(rate, groups, strict=True))]
    per_group = {}
    for name, group in groups.items():
        rate_low, rate_high = share_interval(group.positives, group.size)
        per_group[name] = {
            "tasks": group.size,
            "rate": group.positives / group.size,
            "rate_low": rate_low,
            "rate_high": rate_high,
        }
    return {
        "gap": float(difference.max()),
        "gap_low": max(float((difference - np.hypot((rate - low)[:, None], high - rate))[others].max()), 0.0),
        "gap_high": min(float((difference + np.hypot((high - rate)[:, None], rate - low))[others].max()), 1.0),
        "lowest_group": ranked[0],
        "highest_group": ranked[-1],
        "groups": per_group,
    }


def _add_errors(summary: dict[str, Any], tasks: DataFrame) -> None:
    labelled, true = F.col("labelled"), F.col("reference")
    cells = [F.count("*"), F.count_if(labelled & true), F.count_if(labelled), F.count_if(true)]
    rows = tasks.where(true.isNotNull()).groupBy("group").agg(*cells).collect()  # One row a group.
    if not rows:
        raise no_truth_matches()
    for name, *counts in rows:
        summary["groups"][name] |= _errors(*counts)
    summary["overall"] = _errors(*(sum(row[at] for row in rows) for at in range(1, 5)))
    true_rates = [summary["groups"][row[0]]["true_rate"] for row in rows]
    summary["true_gap"] = max(true_rates) - min(true_rates)


def _errors(tasks: int, right: int, labelled: int, true: int) -> dict[str, Any]:
    return {
        "tasks_with_truth": tasks,
        "true_rate": true / tasks,
        "accuracy": (tasks - labelled - true + 2 * right) / tasks,
        "f1": class_scores(right, labelled, true)["f1"],
        "false_positive_rate": (labelled - right) / (tasks - true) if tasks > true else None,
        "false_negative_rate": (true - right) / true if true else None,
    }
