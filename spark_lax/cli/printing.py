"""Summaries as a few readable lines."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from spark_lax.engines.base import Table
from spark_lax.votes.text import as_text, json_text
from spark_lax.wording import counted, listed

_SHOWN_ROWS = 200


def figure(number: float | None, digits: int = 4) -> str:
    return "-" if number is None else f"{number:.{digits}f}"


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[printable(cell)[:40] for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print("  " + "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]))


def records_of(table: Table) -> list[dict[str, Any]]:
    """The rows of a small table, without its maps. What is neither a number nor a boolean is text."""
    names = [column.name for column in table.columns if not pa.types.is_map(column.type)]
    rows = table.parts(names).reduce(pa.concat_tables)
    if rows is None:
        return []
    return list(pa.table([_as_printed(column) for column in rows.columns], names).to_pylist())


def print_records(records: Sequence[Mapping[str, Any]], most: int = _SHOWN_ROWS) -> None:
    rows = [
        [figure(cell) if cell is None or isinstance(cell, float) else cell for cell in record.values()]
        for record in records[:most]
    ]
    if rows:
        print_table(list(records[0]), rows)
    if len(records) > most:
        print(f"  and {len(records) - most:,} more rows")


def print_rows(rows: pa.Table) -> None:
    print_records(rows.to_pylist(), most=len(rows))


def print_run(summary: Mapping[str, Any], fairness: Mapping[str, Any] | None) -> None:
    print(
        f"Labelled {counted(summary['tasks'], 'task')} with {summary['method']}, from "
        f"{counted(summary['votes_counted'], 'vote')}; {counted(summary['workers'], 'worker')}."
    )
    print(f"  Engine: {summary['engine']}")
    if "questions" in summary:
        print(f"  Questions: {printable(listed(summary['questions'], most=8))}; the agreement is the lowest of theirs")
    elif summary["classes"] or summary.get("kind", "single") == "single":
        print(f"  Classes: {printable(listed(summary['classes'], most=8)) or 'none yet'}")
    alpha = summary["krippendorff_alpha"]
    print(f"  Agreement beyond chance: {'undefined' if alpha is None else figure(alpha, 3)}")
    accuracy = summary.get("held_out_accuracy", {}).get(summary["method"])
    if accuracy is not None:
        print(f"  Accuracy on held-out gold: {figure(accuracy, 3)}, of {counted(summary['gold_tasks'], 'task')}")
    for score, title in (("word_error", "Word error"), ("f1", "F1"), ("accuracy", "Accuracy")):
        value = summary.get("evaluation", {}).get(score)
        if value is not None:
            print(f"  {title} against the truth: {figure(value, 3)}")
            break
    if summary.get("effective_votes") is not None:
        print(f"  The panel is worth {summary['effective_votes']:.1f} independent votes a task")
    if summary["rows_rejected"]:
        reasons = listed(f"{reason}: {rows:,}" for reason, rows in summary["rejected_by_reason"].items())
        print(f"  Rejected {counted(summary['rows_rejected'], 'row')} ({printable(reasons)})")
    notes = list(summary["notes"])
    warnings = list(summary["warnings"])
    if fairness:
        line = f"  Gap between groups: {figure(fairness['gap_after'])}"
        if fairness["flips"]:
            line += f", from {figure(fairness['gap_before'])} by {counted(fairness['flips'], 'flip')}"
        print(line)
        notes += fairness.get("notes", [])
        warnings += fairness["warnings"]
    print_notes(notes)
    print_warnings(warnings)


def print_notes(notes: Sequence[str]) -> None:
    for note in notes:
        print(f"  Note: {printable(note)}")


def print_warnings(warnings: Sequence[str]) -> None:
    for warning in dict.fromkeys(warnings):
        print(f"  Warning: {printable(warning)}")


def printable(value: object) -> str:
    """Users' text must not move the terminal's cursor."""
    return "".join(letter if letter.isprintable() else " " for letter in str(value))


def _as_printed(values: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_nested(values.type):
        return pa.array([json_text(value) for value in values.to_pylist()], pa.string())
    is_number = pa.types.is_floating(values.type) or pa.types.is_integer(values.type)
    return values if is_number or pa.types.is_boolean(values.type) else as_text(values)
