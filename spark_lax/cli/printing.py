"""Summaries as a few readable lines."""

from collections.abc import Mapping, Sequence
from typing import Any

from spark_lax.wording import counted, listed


def figure(number: float | None, digits: int = 4) -> str:
    return "-" if number is None else f"{number:.{digits}f}"


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[printable(cell)[:40] for cell in row] for row in [header, *rows]]
    widths = [max(map(len, each)) for each in zip(*cells, strict=True)]
    for first, *rest in cells:
        print("  " + "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]))


def print_rows(rows: Any) -> None:
    """Of a small Arrow table."""
    cells = [
        [figure(cell) if cell is None or isinstance(cell, float) else cell for cell in row.values()]
        for row in rows.to_pylist()
    ]
    print_table(rows.column_names, cells)


def print_run(summary: dict[str, Any], fairness: Mapping[str, Any] | None) -> None:
    print(
        f"Labelled {counted(summary['tasks'], 'task')} with {summary['method']}, from "
        f"{counted(summary['votes_counted'], 'vote')}; {counted(summary['workers'], 'worker')}."
    )
    print(f"  Engine: {summary['engine']}")
    if "questions" in summary:
        print(f"  Questions: {printable(listed(summary['questions'], most=8))}; the agreement is the lowest of theirs")
    elif summary.get("kind") != "numeric":
        print(f"  Classes: {printable(listed(summary['classes'], most=8)) or 'none yet'}")
    alpha = summary["krippendorff_alpha"]
    print(f"  Agreement beyond chance: {'undefined' if alpha is None else figure(alpha, 3)}")
    if (accuracy := summary.get("held_out_accuracy", {}).get(summary["method"])) is not None:
        print(f"  Accuracy on held-out gold: {figure(accuracy, 3)}, of {counted(summary['gold_tasks'], 'task')}")
    if (accuracy := summary.get("evaluation", {}).get("accuracy")) is not None:
        print(f"  Accuracy against the truth: {figure(accuracy, 3)}")
    if summary.get("effective_votes") is not None:
        print(f"  The panel is worth {summary['effective_votes']:.1f} independent votes a task")
    if summary["rows_rejected"]:
        reasons = listed(f"{reason}: {rows:,}" for reason, rows in summary["rejected_by_reason"].items())
        print(f"  Rejected {counted(summary['rows_rejected'], 'row')} ({printable(reasons)})")
    if fairness:
        changed = (
            f", from {figure(fairness['gap_before'])} by {counted(fairness['flips'], 'flip')}"
            if fairness["flips"]
            else ""
        )
        print(f"  Gap between groups: {figure(fairness['gap_after'])}{changed}")
    print_notes([*summary["notes"], *(fairness or {}).get("notes", [])])
    print_warnings([*summary["warnings"], *(fairness["warnings"] if fairness else [])])


def print_notes(notes: Sequence[str]) -> None:
    for note in notes:
        print(f"  Note: {printable(note)}")


def print_warnings(warnings: Sequence[str]) -> None:
    for warning in dict.fromkeys(warnings):
        print(f"  Warning: {printable(warning)}")


def printable(value: object) -> str:
    """Users' text must not move the terminal's cursor."""
    return "".join(letter if letter.isprintable() else " " for letter in str(value))
