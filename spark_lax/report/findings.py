"""The report's opening, in plain words."""

from typing import Any

from spark_lax.core.intervals import share_interval
from spark_lax.report.facts import UNSURE_BELOW, Facts
from spark_lax.report.html import Finding, remarks
from spark_lax.wording import counted, listed

FLAG_WORDS = {
    "no_better_than_chance": "no better than chance",
    "always_same_answer": "always the same answer",
    "systematically_wrong": "systematically wrong",
}


def findings_of(facts: Facts) -> list[Finding]:
    found = [
        _against_truth(facts),
        _held_out(facts),
        _agreement(facts),
        _certainty(facts),
        _panel(facts),
        _workers(facts),
        _drops(facts),
        rejected_finding(facts.summary),
        _fairness(facts),
    ]
    warnings = [*facts.summary["warnings"], *(facts.fairness or {}).get("warnings", [])]
    notes = [*facts.summary["notes"], *(facts.fairness or {}).get("notes", [])]
    return [finding for finding in found if finding] + remarks({"warnings": warnings, "notes": notes})


def _against_truth(facts: Facts) -> Finding | None:
    if not (scores := facts.summary.get("evaluation")):
        return None
    low, high, tasks = scores["accuracy_low"], scores["accuracy_high"], counted(scores["tasks"], "task")
    detail = f"The 95% interval is {low:.0%} to {high:.0%}, from {tasks}."
    return Finding("note", f"Accuracy against the truth is {scores['accuracy']:.1%}.", detail)


def _held_out(facts: Facts) -> Finding | None:
    summary = facts.summary
    if (accuracy := summary.get("held_out_accuracy", {}).get(summary["method"])) is None:
        return None
    low, high = share_interval(accuracy * summary["gold_tasks"], summary["gold_tasks"])
    return Finding(
        "note",
        f"Accuracy on held-out gold is {accuracy:.1%}.",
        f"The 95% interval is {low:.0%} to {high:.0%}, from {counted(summary['gold_tasks'], 'gold task')}, each hidden "
        "from the fit that labelled it. In the output these tasks have their gold label.",
    )


def _agreement(facts: Facts) -> Finding | None:
    alpha = facts.summary["krippendorff_alpha"]
    if not facts.tasks:
        return Finding("note", "This batch changed no label.", "It had no vote that was not already stored.")
    return alpha_finding(alpha)


def alpha_finding(alpha: float | None) -> Finding:
    if alpha is None:
        return Finding(
            "note", "Agreement beyond chance is undefined.", "All votes are for one class, or no task has two."
        )
    detail = f"Krippendorff's alpha is {alpha:.2f}, where 0 is chance and 1 is full agreement."
    if alpha >= 0.667:
        return Finding("good", "Workers agree well.", detail)
    if alpha >= 0.3:
        return Finding("note", "Workers agree in part.", f"{detail} A label needs several votes to be trusted.")
    return Finding("act", "Workers agree little.", f"{detail} Check the instructions, and ask for more votes a task.")


def _certainty(facts: Facts) -> Finding | None:
    if not facts.tasks:
        return None
    share = facts.unsure / facts.tasks
    basis = (
        "Confidence is calibrated on gold tasks."
        if facts.summary.get("calibration")
        else ("Confidence is not calibrated on gold tasks, so it is only a guide.")
    )
    changed = f"{facts.overruled:,} of {counted(facts.tasks, 'label')} differ from the majority, as better workers won."
    if facts.gold:
        changed += f" Gold set {facts.gold:,} more, {facts.against_gold:,} of them against most of their votes."
    if not facts.unsure:
        return Finding("good", f"Every label has a confidence of {UNSURE_BELOW:.0%} or more.", f"{changed} {basis}")
    return Finding(
        "act" if share > 0.25 else "note",
        f"{counted(facts.unsure, 'task')} ({share:.1%}) could use another look.",
        f"Their confidence is below {UNSURE_BELOW:.0%}. {changed} {basis}",
    )


def _panel(facts: Facts) -> Finding | None:
    if not facts.judges or not facts.panel or facts.panel.effective_votes is None:
        return None
    idle = [row["worker"] for row in facts.judges if row["adds_nothing"]]
    basis = (
        "Mistakes are those on gold." if facts.panel.by_gold else "Without gold, mistakes that all share are unseen."
    )
    return Finding(
        "act" if idle else "note",
        f"The panel of {len(facts.judges):,} is worth {facts.panel.effective_votes:.1f} independent votes.",
        f"These add nothing: {listed(idle, most=6)}. " * bool(idle) + basis,
    )


def _workers(facts: Facts) -> Finding:
    if not facts.flagged_workers:
        return Finding(
            "good", "No worker is flagged.", "A flag takes at least 20 votes that can be checked, and clear evidence."
        )
    alphas, without = (facts.summary["krippendorff_alpha"], facts.alpha_without), ""
    if None not in alphas:
        without = " Without them, agreement goes from {:.2f} to {:.2f}.".format(*alphas)
    step = "store.exclude (spark-lax exclude), which can be undone" if facts.trend else "exclude= (--exclude)"
    kinds = ", ".join(f"{count:,} {FLAG_WORDS[flag]}" for flag, count in facts.flag_counts.items() if count)
    return Finding(
        "act",
        f"{facts.flagged_workers:,} of {counted(facts.summary['workers'], 'worker')} should be reviewed.",
        f"They cast {counted(facts.flagged_votes, 'vote')}. Flags: {kinds}.{without} To leave one out, use {step}.",
    )


def _drops(facts: Facts) -> Finding | None:
    dropped = facts.summary.get("agreement_dropped")
    if not dropped:
        return None
    return Finding(
        "act", f"Agreement dropped sharply for {counted(len(dropped), 'worker')}.", "They are listed under Batches."
    )


def rejected_finding(summary: dict[str, Any]) -> Finding | None:
    if not summary["rows_in"] or not summary["rejected_by_reason"]:
        return None
    share = summary["rows_rejected"] / summary["rows_in"]
    reason = max(summary["rejected_by_reason"], key=summary["rejected_by_reason"].get)
    return Finding(
        "act" if share > 0.05 else "note",
        f"{counted(summary['rows_rejected'], 'row')} ({share:.1%}) did not count.",
        f"The commonest reason: {reason}.",
    )


def _fairness(facts: Facts) -> Finding | None:
    fair = facts.fairness
    if not fair or not fair["groups"]:
        return None
    if not fair["flips"]:
        limit = f"That is within the limit of {fair['epsilon_met']:.3g}" if fair["epsilon"] < 1 else "No limit was set"
        tone = "good" if fair["epsilon"] < 1 else "note"
        return Finding(
            tone, f"The gap between groups is {fair['gap_after']:.3f}.", f"{limit}, so no label was changed."
        )
    return Finding(
        "note",
        f"Fairness changed {counted(fair['flips'], 'label')}.",
        f"The gap between groups went from {fair['gap_before']:.3f} to {fair['gap_after']:.3f}, "
        f"at an expected cost of {100 * fair['expected_accuracy_cost']:.2f} points of accuracy.",
    )
