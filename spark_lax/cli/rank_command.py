"""spark-lax rank"""

from spark_lax.api.ranking import rank
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import figure, print_table, print_warnings
from spark_lax.cli.results import write_result
from spark_lax.engines.base import Engine
from spark_lax.io.exports import EXPORTS
from spark_lax.io.side_tables import SideTables
from spark_lax.io.writing import output_format
from spark_lax.wording import counted

_SHOWN = 20


def run_rank(engine: Engine, arguments: Arguments) -> None:
    output_format(arguments.get("output_format"))
    folder, votes = (
        inputs.output_folder(engine, arguments),
        inputs.votes_of(engine, Arguments(arguments, kind="pairwise")),
    )
    gold = SideTables(engine).read(arguments["gold"], ["left", "right"])[0] if "gold" in arguments else None
    # An export's reader has already found the worker and the label.
    roles = {} if arguments.get("format") in EXPORTS else arguments.pick("worker_col", "label_col")
    result = rank(votes, gold=gold, **roles, **arguments.pick("left_col", "right_col", "abstain", "scratch"))
    summary = result.summary
    print(f"Ranked {counted(summary['items'], 'item')}, from {counted(summary['votes_counted'], 'comparison')}.")
    rows = [
        [row["item"], row["rank"], *(figure(row[name], 3) for name in ("score", "low", "high"))]
        for row in result._found.items[:_SHOWN].to_pylist()
    ]
    print_table(["item", "rank", "score", "low", "high"], rows)
    print_warnings(summary["warnings"])
    write_result(folder, arguments, result, result._tables)
