"""spark-lax rank"""

from spark_lax.api.ranking import rank
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.destination import destination_of, print_destination
from spark_lax.cli.printing import figure, print_notes, print_table, print_warnings
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.grouping import first_rows
from spark_lax.io.exports import EXPORTS
from spark_lax.io.side_tables import SideTables
from spark_lax.wording import counted

_SHOWN_ITEMS = 20


def run_rank(engine: Engine, arguments: Arguments) -> None:
    destination = destination_of(engine, arguments)
    comparisons = inputs.votes_of(engine, Arguments(arguments, kind="pairwise"))
    # An export's reader has already found these columns.
    is_export = arguments.get("format") in EXPORTS
    options = arguments.keywords_of(rank, but=["task_col", "worker_col", "label_col", "time_col"] if is_export else [])
    if "gold" in arguments:
        sides = [arguments.get("left_col", "left"), arguments.get("right_col", "right")]
        options["gold"] = SideTables(engine).read(arguments["gold"], sides)[0]
    ranking = rank(comparisons, **options)
    summary = ranking.save(destination, report=arguments.get("report", True))

    print(f"Ranked {counted(summary['items'], 'item')}, from {counted(summary['votes_counted'], 'comparison')}.")
    _print_best(engine.table(ranking.items, "items"))
    print_notes(summary["notes"])
    print_warnings(summary["warnings"])
    print_destination(arguments)


def _print_best(items: Table) -> None:
    best = first_rows(items.parts(items.names), [("rank", "ascending"), ("item", "ascending")], _SHOWN_ITEMS)
    assert best is not None
    rows = [
        [
            row["item"],
            row["rank"],
            f"{row['rank_low']} to {row['rank_high']}",
            *(figure(row[name], 3) for name in ("score", "low", "high")),
        ]
        for row in best.to_pylist()
    ]
    print_table(["item", "rank", "could be", "score", "low", "high"], rows)
