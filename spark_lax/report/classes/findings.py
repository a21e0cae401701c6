"""The opening of the report, in plain words. See `report.findings` for how its advice is measured."""

from spark_lax.core.intervals import share_interval
from spark_lax.report.classes.facts import Facts
from spark_lax.report.classes.fairness import fairness_findings
from spark_lax.report.classes.label_facts import UNSURE_BELOW
from spark_lax.report.classes.night import night_findings
from spark_lax.report.classes.worker_facts import FLAG_WORDS
from spark_lax.report.findings import alpha_finding, by_importance, rejected_finding
from spark_lax.report.html import Finding, remarks
from spark_lax.wording import counted, listed

_MANY_UNSURE = 0.25
# Flagged workers who cast a smaller share of the votes than this cannot change much.
_NOTABLE_SHARE_OF_VOTES = 0.01


def findings_of(facts: Facts) -> list[Finding]:
    """Warnings come first, as they can put all the rest in doubt. Then come the measured accuracy and the advice."""
    warnings = list(facts.summary["warnings"])
    notes = list(facts.summary["notes"])
    if facts.fairness:
        warnings += facts.fairness["warnings"]
        notes += facts.fairness.get("notes", [])
    findings = [
        *remarks({"warnings": warnings, "notes": []}),
        _against_truth(facts),
        _held_out(facts),
        *fairness_findings(facts.fairness),
        rejected_finding(facts.summary),
        _flagged_workers(facts) if facts.workers.flagged_workers else None,
        _certainty(facts),
        _agreement(facts),
        _panel(facts),
        _NOBODY_FLAGGED if facts.summary["workers"] and not facts.workers.flagged_workers else None,
        *remarks({"warnings": [], "notes": notes}),
    ]
    return night_findings(facts) + by_importance(findings)


_NOBODY_FLAGGED = Finding(
    "good", "No worker is flagged.", "A flag takes at least 20 votes that can be checked, and clear evidence."
)


def _against_truth(facts: Facts) -> Finding | None:
    scores = facts.summary.get("evaluation")
    if not scores:
        return None
    return Finding(
        "note",
        f"Accuracy against the truth is {scores['accuracy']:.1%}.",
        f"The 95% interval is {scores['accuracy_low']:.0%} to {scores['accuracy_high']:.0%}, "
        f"from {counted(scores['tasks'], 'task')}.",
    )


def _held_out(facts: Facts) -> Finding | None:
    accuracy = facts.summary.get("held_out_accuracy", {}).get(facts.summary["method"])
    if accuracy is None:
        return None
    gold_tasks = facts.summary["gold_tasks"]
    low, high = share_interval(accuracy * gold_tasks, gold_tasks)
    return Finding(
        "note",
        f"Accuracy on held-out gold is {accuracy:.1%}.",
        f"The 95% interval is {low:.0%} to {high:.0%}, from {counted(gold_tasks, 'gold task')}, each hidden "
        "from the fit that labelled it. In the output these tasks have their gold label.",
    )


def _agreement(facts: Facts) -> Finding | None:
    if not facts.labels.tasks:
        return None
    return alpha_finding(facts.summary["krippendorff_alpha"], facts.labels.tasks)


def _certainty(facts: Facts) -> Finding | None:
    labels = facts.labels
    if not labels.tasks:
        return None
    detail = f"{labels.overruled:,} of {counted(labels.tasks, 'label')} differ from the majority."
    if labels.gold:
        detail += f" Gold set {labels.gold:,} more, {labels.against_gold:,} of them against most of their votes."
    is_calibrated = bool(facts.summary.get("calibration"))
    if is_calibrated:
        detail += " Confidence is calibrated on gold tasks."
    else:
        detail += " Confidence is not calibrated on gold tasks, so it is only a guide."
    if not labels.unsure:
        headline = f"Every label has a confidence of {UNSURE_BELOW:.0%} or more."
        return Finding("good" if is_calibrated else "note", headline, detail)
    share = labels.unsure / labels.tasks
    return Finding(
        "act" if share > _MANY_UNSURE else "note",
        f"{counted(labels.unsure, 'task')} ({share:.1%}) could use another look.",
        f"Their confidence is below {UNSURE_BELOW:.0%}. {detail}",
    )


def _panel(facts: Facts) -> Finding | None:
    if not facts.judges or not facts.panel or facts.panel.effective_votes is None:
        return None
    detail = (
        "Mistakes are those on gold." if facts.panel.by_gold else "Without gold, mistakes that all share are unseen."
    )
    redundant = [judge["worker"] for judge in facts.judges if judge["adds_little"]]
    if redundant:
        detail = (
            f"These add little: {listed(redundant, most=6)}. Dropping them saves their cost, and does not improve "
            f"the labels. {detail}"
        )
    headline = f"The panel of {len(facts.judges):,} is worth {facts.panel.effective_votes:.1f} independent votes."
    return Finding("note", headline, detail)


def _flagged_workers(facts: Facts) -> Finding:
    workers = facts.workers
    summary = facts.summary
    flags = ", ".join(f"{count:,} {FLAG_WORDS[flag]}" for flag, count in workers.flag_counts.items() if count)
    detail = (
        f"They cast {counted(workers.flagged_votes, 'vote')}. Flags: {flags}. "
        "Stop asking them, and buy those votes from other workers."
    )
    if summary["method"] == "majority":
        detail += " A majority counts their past votes in full, and the default method would weigh them less."
    else:
        detail += " Their past votes are already weighed by their record, so removing those rarely improves the labels."
    if summary["krippendorff_alpha"] is not None and workers.alpha_without_flagged is not None:
        detail += (
            f" Without them, agreement goes from {summary['krippendorff_alpha']:.2f} "
            f"to {workers.alpha_without_flagged:.2f}."
        )
    all_votes = summary.get("store_votes", summary["votes_counted"])
    return Finding(
        "act" if workers.flagged_votes >= _NOTABLE_SHARE_OF_VOTES * all_votes else "note",
        f"{workers.flagged_workers:,} of {counted(summary['workers'], 'worker')} should be reviewed.",
        detail,
    )
