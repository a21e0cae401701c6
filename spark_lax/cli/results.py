"""A few tables, a report and a summary as an output folder."""

from collections.abc import Mapping
from typing import Any

from spark_lax.cli.arguments import Arguments
from spark_lax.engines.base import Table
from spark_lax.io.output import OutputFolder, write_summary
from spark_lax.io.writing import output_format, write_table


def write_result(folder: OutputFolder | None, arguments: Arguments, result: Any, tables: Mapping[str, Table]) -> None:
    if not folder:
        return
    with folder.replacing() as staging:
        for name, table in tables.items():
            write_table(
                table, staging / name, output_format(arguments.get("output_format")), 0, is_sorted=name != "items"
            )
        if hasattr(result, "model"):
            result.model.save((staging / "model").uri)
        if arguments.get("report", True):
            (staging / "report.html").write_text(result.report().titled(source=arguments["input"]).html)
        write_summary(staging, result.summary)
    print(f"Wrote {arguments['output']}")
