"""spark-lax agreement"""

from collections.abc import Mapping
from typing import Any

from spark_lax.api.agreement import agreement
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.destination import destination_of, print_destination
from spark_lax.cli.printing import figure, print_notes, print_table, print_warnings
from spark_lax.core.agreement import COEFFICIENTS
from spark_lax.engines.base import Engine
from spark_lax.methods.agreeing.margins import DISTANCE_LEVELS
from spark_lax.reliability.levels import KIND_OF_LEVEL, level_named


def run_agreement(engine: Engine, arguments: Arguments) -> None:
    destination = destination_of(engine, arguments)
    kind = KIND_OF_LEVEL[level_named(arguments.get("level", "nominal"))]
    votes = inputs.votes_of(engine, Arguments(arguments, kind=kind))
    columns = inputs.output_names(arguments)
    # The reader has already found the times and the questions.
    options = arguments.keywords_of(agreement, but=[*columns, "time_col", "question_col"])
    with agreement(inputs.renamed(votes, columns), **columns, **options) as result:
        _print(result.save(destination, report=arguments.get("report", True)))
    print_destination(arguments)


def _print(summary: Mapping[str, Any]) -> None:
    rows = [
        [f"{question} {name}".strip(), *(figure(one[name + end]) for end in ("", "_low", "_high"))]
        for question, one in summary.get("questions", {"": summary}).items()
        for name in COEFFICIENTS
        if name == "alpha" or one.get(name) is not None
    ]
    print_table([f"level {summary['level']}", "value", "95% low", "high"], rows)
    if summary["level"] in DISTANCE_LEVELS:
        print(f"  Mean similarity of two answers on a task: {figure(summary['raw_agreement'])}")
    print_notes(summary["notes"])
    print_warnings(summary["warnings"])
