"""The labels' errors against the truth, by group."""

from collections.abc import Mapping

import pyarrow as pa

from spark_lax.errors import InputWarning, ReliabilityWarning, SparkLaxWarning
from spark_lax.evaluation.labels import no_truth_matches
from spark_lax.fairness.audit.criteria import ERROR_RATE_CRITERIA
from spark_lax.fairness.measuring import CONFUSION_COUNTS, error_rate_gap
from spark_lax.fairness.summaries import AuditSummary, LabelErrors
from spark_lax.kinds.classes.scoring import class_scores
from spark_lax.wording import counted, listed


def add_errors(summary: AuditSummary, errors: pa.Table) -> list[SparkLaxWarning]:
    """Adds each group's errors and the measured gaps to the summary. See `evidence.Evidence` for the table."""
    warnings: list[SparkLaxWarning] = []
    gold_tasks = sum(errors["gold"].to_pylist())
    if gold_tasks:
        warnings.append(
            InputWarning(f"{counted(gold_tasks, 'task')} got the truth as gold, so the errors leave them out.")
        )
    counts_by_group = {row["group"]: row for row in errors.sort_by("group").to_pylist() if row["tasks"]}
    if not counts_by_group:
        if not gold_tasks:
            raise no_truth_matches()
        return warnings

    for name, counts in counts_by_group.items():
        summary["groups"][name].update(_label_errors(counts))
    totals = {name: sum(counts[name] for counts in counts_by_group.values()) for name in CONFUSION_COUNTS}
    summary["overall"] = _label_errors(totals)
    true_rates = [summary["groups"][name]["true_rate"] for name in counts_by_group]
    summary["true_gap"] = max(true_rates) - min(true_rates)

    summary["measured_gaps"] = {}
    for criterion in ERROR_RATE_CRITERIA:
        gap = error_rate_gap(counts_by_group, criterion.error_rates)
        summary["measured_gaps"][criterion.name] = gap
        if summary["criteria"] and criterion.name in summary["criteria"]:
            row = summary["criteria"][criterion.name]
            row["measured_gap"] = gap["gap"]
            row["measured_gap_low"] = gap["gap_low"]
            row["measured_gap_high"] = gap["gap_high"]

    unmeasured = [name for name, group in summary["groups"].items() if group.get("true_rate") in (None, 0, 1)]
    if unmeasured:
        warnings.append(
            ReliabilityWarning(
                "The true gap in error rates may be larger than the measured one, because these groups lack known "
                f"labels of a class: {listed(unmeasured, most=10)}. Give a truth for more of their tasks."
            )
        )
    return warnings


def _label_errors(counts: Mapping[str, int]) -> LabelErrors:
    tasks = counts["tasks"]
    positives = counts["positives"]
    negatives = tasks - positives
    true_positives = counts["true_positives"]
    false_positives = counts["false_positives"]
    return LabelErrors(
        tasks_with_truth=tasks,
        true_rate=positives / tasks,
        accuracy=(true_positives + negatives - false_positives) / tasks,
        f1=class_scores(true_positives, true_positives + false_positives, positives)["f1"],
        false_positive_rate=false_positives / negatives if negatives else None,
        false_negative_rate=(positives - true_positives) / positives if positives else None,
    )
