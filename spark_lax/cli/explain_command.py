"""spark-lax explain"""

from typing import Any

import pyarrow.compute as pc

from spark_lax.api.aggregation import aggregate
from spark_lax.api.result import Result
from spark_lax.cli.aggregate_command import read_inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import print_records, print_warnings, records_of
from spark_lax.engines.base import Engine
from spark_lax.engines.tables import rows_where
from spark_lax.votes.columns import find_task
from spark_lax.votes.keys import key_texts, text_of_task


def run_explain(engine: Engine, arguments: Arguments) -> None:
    if "store" in arguments:
        from spark_lax.cli.upkeep_commands import explain_stored

        return explain_stored(engine, arguments)
    votes, keywords = read_inputs(engine, arguments)
    with aggregate(votes, **keywords) as result:
        weighed_votes = records_of(engine.table(result.explain(arguments["task"]), "votes"))
        print_records([_decision(result, row) for row in _label_rows(engine, result, arguments["task"])])
        print()
        print_records(weighed_votes)
    print_warnings(result.summary["warnings"])


def _label_rows(engine: Engine, result: Result[Any], task: str) -> list[dict[str, Any]]:
    """The task's row of `labels`, or one for each of its questions."""
    labels = engine.table(result.labels, "labels")
    task_column = find_task(labels, result.columns.task)
    text = text_of_task(task, task_column)
    return records_of(
        rows_where(labels, task_column.source_names, lambda rows: pc.equal(key_texts(rows, task_column), text))
    )


def _decision(result: Result[Any], row: dict[str, Any]) -> dict[str, Any]:
    columns = result.columns
    task_names = [columns.task] if isinstance(columns.task, str) else columns.task
    names = [*task_names, columns.question, columns.label, "confidence", "low", "high"]
    if row.get("gold"):
        how = "given as gold"
    elif row.get("tied"):
        how = f"by {result.model.method}, among equals"
    else:
        how = f"by {result.model.method}"
    return {name: row[name] for name in names if name in row} | {"decided": how}
