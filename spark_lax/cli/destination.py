"""Where a command's options say that its result should go."""

from spark_lax.api.saving import Destination
from spark_lax.cli.arguments import Arguments
from spark_lax.engines.base import Engine

_OUTPUTS = ("output", "output_table", "output_file", "export_file")


def has_destination(arguments: Arguments) -> bool:
    return bool(arguments.pick(*_OUTPUTS))


def input_paths(arguments: Arguments) -> list[str]:
    return list(arguments.pick("input", "gold", "truth", "tasks", "votes", "corrections").values())


def destination_of(engine: Engine, arguments: Arguments) -> Destination:
    """Call it before any work, as it refuses a place that cannot be written."""
    return Destination(
        engine,
        arguments.get("output"),
        format=arguments.get("output_format"),
        overwrite=arguments.get("overwrite", False),
        table_prefix=arguments.get("output_table"),
        file=arguments.get("output_file"),
        inputs=input_paths(arguments),
        source=arguments.get("input"),
        # Programs may rely on a wide table's output having a column `task`, whatever the table calls it.
        has_plain_task=arguments["command"] == "aggregate" and arguments.get("format") == "wide",
    )


def print_destination(arguments: Arguments) -> None:
    for option, place in arguments.pick(*_OUTPUTS).items():
        print(f"Wrote {place}_*" if option == "output_table" else f"Wrote {place}")
