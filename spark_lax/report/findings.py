"""The findings that several reports share, and the order in which findings are shown.

`python -m benchmarks.advice` measures each piece of advice on real sets, and docs/accuracy.md has its figures.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from spark_lax.report.html import Finding
from spark_lax.wording import counted

# Krippendorff's lowest alpha for drawing conclusions.
_GOOD_ALPHA = 0.667
_LOW_ALPHA = 0.3
# Real crowds above this gave useful labels, so only an alpha below it is an alarm.
_ALPHA_OF_CHANCE = 0.1
_FEWEST_TASKS_TO_JUDGE = 30
_MOST_REJECTED = 0.05


def by_importance(findings: Iterable[Finding | None]) -> list[Finding]:
    """What asks for action comes first, and otherwise the given order stays."""
    present = [finding for finding in findings if finding]
    return sorted(present, key=lambda finding: finding.tone != "act")


def alpha_finding(alpha: float | None, tasks: int | None = None) -> Finding:
    if alpha is None:
        return Finding(
            "note", "Agreement beyond chance is undefined.", "All votes are for one class, or no task has two."
        )
    detail = f"Krippendorff's alpha is {alpha:.2f}, where 0 is chance and 1 is full agreement."
    if tasks is not None and tasks < _FEWEST_TASKS_TO_JUDGE:
        return Finding("note", f"Agreement cannot be judged from {counted(tasks, 'task')}.", detail)
    if alpha >= _GOOD_ALPHA:
        return Finding("good", "Workers agree well.", detail)
    if alpha >= _LOW_ALPHA:
        return Finding("note", "Workers agree in part.", f"{detail} More votes a task usually improve such labels.")
    if alpha >= _ALPHA_OF_CHANCE:
        advice = "Labels from several such votes can still be good, and more votes a task usually improve them."
        return Finding("note", "Workers agree little.", f"{detail} {advice}")
    advice = "That is hardly above chance. Check the instructions, and that the columns were read as you meant."
    return Finding("act", "Workers agree little.", f"{detail} {advice}")


def rejected_finding(summary: Mapping[str, Any]) -> Finding | None:
    rows_by_reason = summary["rejected_by_reason"]
    if not summary["rows_in"] or not rows_by_reason:
        return None
    share = summary["rows_rejected"] / summary["rows_in"]
    return Finding(
        "act" if share > _MOST_REJECTED else "note",
        f"{counted(summary['rows_rejected'], 'row')} ({share:.1%}) did not count.",
        f"The commonest reason: {max(rows_by_reason, key=rows_by_reason.get)}.",
    )
