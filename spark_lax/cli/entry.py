"""Runs a command, and turns what goes wrong into one message and an exit status."""

import atexit
import gc
import re
import sys
import traceback
import warnings
from collections.abc import Sequence
from importlib import import_module

from spark_lax.cli.arguments import Arguments
from spark_lax.cli.commands import COMMANDS
from spark_lax.cli.parser import parse
from spark_lax.errors import ConcurrentWriteError, GateError, InputError, SparkLaxWarning, WriteError

# The exit statuses.
FAILED = 1
BAD_INPUT = 2
GATE_BREACHED = 3
INTERRUPTED = 130

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main(argv: Sequence[str] | None = None, required: Sequence[str] = ()) -> int:
    """Returns the exit status: 2 for a wrong call or bad input, 3 for a breached gate, 1 for other failures."""
    arguments = Arguments()
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
        arguments.require(*required)
        _execute(arguments)
    except KeyboardInterrupt:
        print("spark-lax: interrupted. Earlier output is whole.", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if arguments.get("verbose"):
            traceback.print_exc()
        print(f"spark-lax: {_message(error)}", file=sys.stderr)
        return _status_of(error)
    return 0


def run(argv: Sequence[str] | None = None, required: Sequence[str] = ()) -> None:
    """Exits only on failure, because a Databricks task takes any exit for one."""
    _collect_garbage_seldom()
    if status := main(argv, required):
        sys.exit(status)


def _collect_garbage_seldom() -> None:
    """On a small file, a fifth of the time went to collections that visit the imported modules and free nothing."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # The collections at exit skip what is frozen.
    atexit.register(gc.freeze)


def _execute(arguments: Arguments) -> None:
    name = arguments["command"]
    command = COMMANDS[name]
    verbose = arguments.get("verbose", False)
    needs_no_input = bool(arguments.pick(*command.instead_of_input))
    arguments.require(*(option for option in command.required if option != "input" or not needs_no_input))
    # These take long to import, which a wrong call and --help are spared.
    from spark_lax.cli.engine_choice import chosen_engine
    from spark_lax.cli.progress import showing_progress

    with chosen_engine(arguments) as engine, showing_progress(engine, verbose), warnings.catch_warnings():
        # A command prints its warnings once, with the summary.
        warnings.simplefilter("ignore", SparkLaxWarning)
        getattr(import_module(f"spark_lax.cli.{command.module}"), f"run_{name}")(engine, arguments)


def _status_of(error: Exception) -> int:
    if isinstance(error, InputError):
        return BAD_INPUT
    return GATE_BREACHED if isinstance(error, GateError) else FAILED


def _message(error: Exception) -> str:
    if isinstance(error, InputError | GateError | ConcurrentWriteError | WriteError):
        return str(error)
    lines = str(error).strip().splitlines() or [""]
    causes = [line for line in lines if re.match(r"(Caused by: |: )?[\w.]+(Error|Exception)\b", line)]
    return f"failed with {type(error).__name__}: {(causes or lines)[-1 if causes else 0][:500]} (--verbose shows more)"
