"""How a run of `aggregate` ends: with its first few labels, and the next thing worth doing."""

from collections.abc import Mapping
from typing import Any

from spark_lax import limits
from spark_lax.api.result import Result
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import records_of
from spark_lax.engines.base import Engine
from spark_lax.engines.grouping import first_rows
from spark_lax.engines.tables import of_rows
from spark_lax.methods.selection.cross_validation import FEWEST_GOLD_TASKS

_SHOWN_LABELS = 5
_DETAILS = ("confidence", "low", "high", "votes")


def first_labels(engine: Engine, result: Result[Any], labels: Any) -> list[dict[str, Any]]:
    """Of `labels`, which has the columns of the result's. None are shown where that would cost a long pass."""
    if result.summary["tasks"] > limits.SORTED_ROWS:
        return []
    table = engine.table(labels, "labels")
    task = result.columns.task
    question = result.columns.question
    keys = [*([task] if isinstance(task, str) else task), *([question] if question else [])]
    names = list(dict.fromkeys([*keys, result.columns.label, *(name for name in _DETAILS if name in table.names)]))
    rows = first_rows(table.parts(names), [(key, "ascending") for key in keys], _SHOWN_LABELS)
    return records_of(of_rows(engine, [table.column(name) for name in names], rows))


def next_step(summary: Mapping[str, Any], arguments: Arguments) -> str:
    if summary["warnings"]:
        return "read the warnings above before you use these labels."
    if summary["gold_tasks"] < FEWEST_GOLD_TASKS and "truth" not in arguments:
        return "to learn how accurate these labels are, label about 100 random tasks yourself and pass them as --gold."
    if "output" in arguments and arguments.get("report", True):
        return (
            f"open {arguments['output'].rstrip('/')}/report.html for the weakest workers and the least certain tasks."
        )
    return "send the likeliest mistakes to an expert with spark-lax review, or buy more votes with spark-lax plan."
