"""spark-lax rates and explain"""

from typing import Any

import pyarrow as pa

from spark_lax.api.rates import fit_rates
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import figure, print_table
from spark_lax.engines.base import Engine, Table
from spark_lax.evaluation.rates import RANDOM_GOLD
from spark_lax.io.output import write_summary
from spark_lax.votes.counting import Counting
from spark_lax.votes.text import as_text

_SHOWN = 200


def run_rates(engine: Engine, arguments: Arguments) -> None:
    folder = inputs.output_folder(engine, arguments)
    by = arguments.get("by")
    votes = inputs.votes_of(engine, Arguments(arguments | ({"group_col": by} if by else {})))
    gold, counting = (
        inputs.known_labels(arguments, "gold", votes, "label"),
        Counting.of(**arguments.pick(*inputs.COUNTING)),
    )
    options = arguments.pick("method", "shards", "seed", "scratch")
    rates = fit_rates(votes, gold, by, ("task", "worker", "label", None), counting, **options)
    tables = {"rates": rates.overall()} | ({"by": rates.by_group(), "differences": rates.differences()} if by else {})
    summary = {name: _records(table) for name, table in tables.items()}
    if folder:
        with folder.replacing() as staging:
            write_summary(staging, {**summary, "engine": engine.name, "notes": [RANDOM_GOLD]})
    titles = {"rates": "True shares, with 95% intervals:", "by": f"By {by}:", "differences": "Differences:"}
    for name, rows in summary.items():
        print(titles[name])
        _print(tables[name].names, rows)
    print(RANDOM_GOLD)


def _records(table: Table, names: list[str] | None = None) -> list[dict[str, Any]]:
    """Of a small table. What is no number or switch is text."""
    rows = table.parts(names or table.names).total(pa.concat_tables)
    assert rows is not None
    is_plain = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)
    columns = [each if any(test(each.type) for test in is_plain) else as_text(each) for each in rows.columns]
    return list(pa.table(columns, rows.column_names).to_pylist())


def _print(names: list[str], rows: list[dict[str, Any]]) -> None:
    cells = [
        [figure(cell) if cell is None or isinstance(cell, float) else cell for cell in row.values()] for row in rows
    ]
    print_table(names, cells[:_SHOWN])
    if len(rows) > _SHOWN:
        print(f"  and {len(rows) - _SHOWN:,} more rows")
