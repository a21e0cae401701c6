"""The option --export-file of `aggregate`, and those that go with it."""

from typing import Any

from spark_lax.api.exporting import export_labels, locate_export
from spark_lax.api.result import Result
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.destination import input_paths
from spark_lax.cli.option import flag_of
from spark_lax.engines.base import Engine
from spark_lax.errors import InputError
from spark_lax.io.output_file import is_an_input
from spark_lax.kinds.registry import SINGLE

_KEYWORDS = ("from_name", "to_name")
_USUAL_FORMAT = "label-studio"


def check_export(engine: Engine, arguments: Arguments) -> None:
    """Refuses an export that cannot be written, before any data is read."""
    if "export_file" not in arguments:
        if given := list(arguments.pick("export_format", *_KEYWORDS)):
            raise InputError(f"{flag_of(given[0])} needs --export-file. Give both, or neither.")
        return
    if arguments.pick("question_col", "label_cols"):
        raise InputError("--export-file holds the labels of one question. Name its column with --label-col.")
    if "epsilon" in arguments:
        raise InputError("--export-file holds the labels as they are before --epsilon. Leave one of the two out.")
    format = arguments.get("export_format", _USUAL_FORMAT)
    kind = arguments.get("kind", SINGLE)
    file = locate_export(engine, arguments["export_file"], format, kind, arguments.get("overwrite", False))
    if is_an_input(engine, file, input_paths(arguments)):
        raise InputError(f"'{file}' is also an input. Give --export-file another name.")


def write_export(result: Result[Any], arguments: Arguments) -> None:
    if "export_file" in arguments:
        format = arguments.get("export_format", _USUAL_FORMAT)
        export_labels(result, arguments["export_file"], format, **arguments.pick(*_KEYWORDS, "overwrite"))
