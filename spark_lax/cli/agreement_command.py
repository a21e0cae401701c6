"""spark-lax agreement"""

from spark_lax.api.agreement import KIND_OF_LEVEL, agreement, level_named
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import figure, print_notes, print_table, print_warnings
from spark_lax.cli.results import write_result
from spark_lax.core.agreement import COEFFICIENTS
from spark_lax.engines.base import Engine
from spark_lax.io.writing import output_format


def run_agreement(engine: Engine, arguments: Arguments) -> None:
    output_format(arguments.get("output_format"))
    folder, kind = (
        inputs.output_folder(engine, arguments),
        KIND_OF_LEVEL.get(level_named(arguments.get("level", "")), "single"),
    )
    votes, columns = inputs.votes_of(engine, Arguments(arguments, kind=kind)), inputs.output_names(arguments)
    options = arguments.pick("level", "pair_workers", "abstain", "shards", "seed", "scratch", *inputs.KIND_OPTIONS)
    with agreement(inputs.renamed(votes, columns), **columns, **options) as result:
        summary = result.summary
        rows = [
            [f"{question} {name}".strip(), *(figure(each[name + end]) for end in ("", "_low", "_high"))]
            for question, each in summary.get("questions", {"": summary}).items()
            for name in COEFFICIENTS
            if name == "alpha" or each[name] is not None
        ]
        print_table([f"level {summary['level']}", "value", "95% low", "high"], rows)
        print_notes(summary["notes"])
        print_warnings(summary["warnings"])
        write_result(folder, arguments, result, {name: result._table(name) for name in ("classes", "workers", "pairs")})
