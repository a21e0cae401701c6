"""spark-lax rank"""

from spark_lax.api.ranking import Ranking, rank
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import figure, print_notes, print_table, print_warnings
from spark_lax.cli.results import write_result
from spark_lax.engines.base import Engine
from spark_lax.io.exports import EXPORTS
from spark_lax.io.side_tables import SideTables
from spark_lax.io.writing import output_format
from spark_lax.wording import counted

_SHOWN_ITEMS = 20


def run_rank(engine: Engine, arguments: Arguments) -> None:
    output_format(arguments.get("output_format"))
    folder = inputs.output_folder(engine, arguments)
    comparisons = inputs.votes_of(engine, Arguments(arguments, kind="pairwise"))
    options = arguments.pick("left_col", "right_col", "tie_label", "abstain", "exclude", "repeats", "scratch")
    # An export's reader has already found these columns.
    if arguments.get("format") not in EXPORTS:
        options |= arguments.pick("task_col", "worker_col", "label_col", "time_col")
    if "gold" in arguments:
        sides = [arguments.get("left_col", "left"), arguments.get("right_col", "right")]
        options["gold"] = SideTables(engine).read(arguments["gold"], sides)[0]
    ranking = rank(comparisons, **options)
    _print(ranking)
    write_result(folder, arguments, ranking, ranking._tables)


def _print(ranking: Ranking) -> None:
    summary = ranking.summary
    print(f"Ranked {counted(summary['items'], 'item')}, from {counted(summary['votes_counted'], 'comparison')}.")
    rows = [
        [
            row["item"],
            row["rank"],
            f"{row['rank_low']} to {row['rank_high']}",
            *(figure(row[name], 3) for name in ("score", "low", "high")),
        ]
        for row in ranking._fitted.items[:_SHOWN_ITEMS].to_pylist()
    ]
    print_table(["item", "rank", "could be", "score", "low", "high"], rows)
    print_notes(summary["notes"])
    print_warnings(summary["warnings"])
