"""spark-lax audit"""

from collections.abc import Mapping
from typing import Any

import pyarrow.compute as pc

from spark_lax.api.auditing import audit
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.destination import destination_of, print_destination
from spark_lax.cli.printing import figure, print_notes, print_table, print_warnings, printable
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.grouping import first_rows
from spark_lax.errors import InputError
from spark_lax.fairness.audit.diagnostics import bounds_in_words
from spark_lax.fairness.reliability import describe_gap, measured_gaps
from spark_lax.fairness.summaries import AuditSummary
from spark_lax.io.classes import count_spellings

_SHOWN_WORKERS = 10
_COSTS = ("flips", "expected_accuracy_cost", "measured_accuracy_cost")


def run_audit(engine: Engine, arguments: Arguments) -> None:
    destination = destination_of(engine, arguments)
    settings = arguments.pick("group_col", "positive", "score_col", "epsilon", "seed", "scratch")
    if "epsilons" in arguments:
        settings["epsilons"] = _parse_epsilons(arguments["epsilons"])
    labels, task_col, label_col = inputs.labels_of(engine, arguments, uses_format="votes" not in arguments)
    truth = inputs.known_labels(arguments, "truth", labels, label_col)
    votes = None
    if "votes" in arguments:
        classes = list(count_spellings(labels, label_col)) if label_col else [arguments["positive"]]
        columns = {"task_col": task_col, "worker_col": "worker", "label_col": label_col or "label"}
        votes = inputs.renamed(inputs.votes_of(engine, arguments, "votes", classes), columns)
    if "tasks" in arguments:
        labels = inputs.with_tasks(arguments, labels, task_col, label_col, arguments.pick("group_col"))

    result = audit(labels, task_col=task_col, label_col=label_col, votes=votes, truth=truth, **settings)
    result.save(destination, report=arguments.get("report", True))
    _print(result.summary, None if result.workers is None else engine.table(result.workers, "workers"))
    print_destination(arguments)


def _parse_epsilons(texts: list[str]) -> list[float]:
    try:
        return [float(text) for text in texts]
    except ValueError:
        raise InputError(f"--epsilons is {','.join(texts)}. Give numbers, such as 0.01,0.05.") from None


def _print(summary: AuditSummary, workers: Table | None) -> None:
    for gap in measured_gaps(summary):
        print(printable(f"Against the truth: {describe_gap(gap)}"))
    print(f"Gap: {figure(summary['gap'])} (95% interval {figure(summary['gap_low'])} to {figure(summary['gap_high'])})")
    group_columns = ["rate", "rate_low", "rate_high"]
    if "overall" in summary:
        group_columns += ["f1", "false_positive_rate", "false_negative_rate"]
    _print_rows("group", summary["groups"], ["tasks", *group_columns])

    if summary["trade_off"] and summary["criteria"]:
        print("What each limit would cost:")
        by_limit = {f"{point['epsilon']:g}": point for point in summary["trade_off"]}
        _print_rows("epsilon", by_limit, ["gap", *_COSTS])
        print(f"Each criterion's gap, and what a limit of {summary['epsilon']:g} would cost:")
        _print_rows("criterion", summary["criteria"], ["measured_gap", "gap", *_COSTS])
    if workers is not None:
        _print_workers(workers)
        bounds = bounds_in_words(summary["diagnostics"])
        print(f"Diagnostics, whose assumptions are in the docs and in summary.json: {bounds}.")
    print_notes(summary["notes"])
    print_warnings(summary["warnings"])


def _print_rows(key: str, rows: Mapping[str, Mapping[str, Any]], wanted: list[str]) -> None:
    """Leaves out the columns that no row has."""
    columns = [name for name in wanted if any(name in row for row in rows.values())]
    header = [name.replace("_", " ") if name.endswith(("cost", "gap")) else name for name in columns]
    cells = [[name, *(_cell(row.get(column)) for column in columns)] for name, row in rows.items()]
    print_table([key, *header], cells)


def _cell(value: int | float | None) -> str:
    return f"{value:,}" if isinstance(value, int) else figure(value)


def _print_workers(workers: Table) -> None:
    print("Workers with the surest gaps:")
    with_gap = workers.parts(workers.names).map(lambda rows: rows.filter(pc.is_valid(rows["gap"])))
    top = first_rows(with_gap, [("gap_low", "descending"), ("worker", "ascending")], _SHOWN_WORKERS)
    cells = [
        [row["worker"], f"{row['votes']:,}", figure(row["gap"]), figure(row["excess_gap"]), row["highest_group"]]
        for row in (top.to_pylist() if top else [])
    ]
    print_table(["worker", "votes", "gap", "beyond the labels", "highest group"], cells)
