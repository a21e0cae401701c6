"""Runs a command, and turns what goes wrong into one message and an exit status."""

import re
import sys
import traceback
import warnings
from collections.abc import Sequence
from importlib import import_module

from spark_lax.cli.arguments import Arguments, parse
from spark_lax.errors import ConcurrentWriteError, GateError, InputError, SparkLaxWarning, WriteError

FAILED, BAD_INPUT, GATE_BREACHED, INTERRUPTED = 1, 2, 3, 130
_STORE, _UPKEEP = "store_commands", "upkeep_commands"
# Each command's module, and the options that it cannot do without.
_COMMANDS = {
    "aggregate": ("aggregate_command", ["input"]),
    "update": (_STORE, ["store", "batch_id"]),
    "stream": (_STORE, ["input", "store", "checkpoint"]),
    "history": (_UPKEEP, ["store"]),
    "rollback": (_UPKEEP, ["store", "batch_id"]),
    "cleanup": (_UPKEEP, ["store"]),
    "retract": (_UPKEEP, ["input", "store", "batch_id"]),
    "exclude": (_UPKEEP, ["store", "batch_id", "workers"]),
    "erase": (_UPKEEP, ["store", "batch_id", "workers"]),
    "refresh": (_UPKEEP, ["store", "batch_id"]),
    "changes": (_UPKEEP, ["store"]),
    "audit": ("audit_command", ["input", "group_col", "positive"]),
    "evaluate": ("evaluate_command", ["input"]),
    "rates": ("rates_command", ["input"]),
    "explain": ("explain_command", ["task"]),
    "rank": ("rank_command", ["input"]),
    "agreement": ("agreement_command", ["input"]),
    "demo": ("demo_command", []),
}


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
        return BAD_INPUT if isinstance(error, InputError) else GATE_BREACHED if isinstance(error, GateError) else FAILED
    return 0


def run(argv: Sequence[str] | None = None, required: Sequence[str] = ()) -> None:
    """Exits only on failure, because a Databricks task takes any exit for one."""
    if status := main(argv, required):
        sys.exit(status)


def _execute(arguments: Arguments) -> None:
    command, verbose = arguments["command"], arguments.get("verbose", False)
    module, required = _COMMANDS[command]
    has_other_source = {"update": "gold", "explain": "store"}
    if command in has_other_source and has_other_source[command] not in arguments:
        arguments.require("input")
    arguments.require(*required)
    from spark_lax.cli.engine_choice import chosen_engine
    from spark_lax.cli.progress import showing_progress

    with chosen_engine(arguments) as engine, showing_progress(engine, verbose), warnings.catch_warnings():
        # A command prints its warnings once, with the summary.
        warnings.simplefilter("ignore", SparkLaxWarning)
        getattr(import_module(f"spark_lax.cli.{module}"), f"run_{command}")(engine, arguments)


def _message(error: Exception) -> str:
    if isinstance(error, InputError | GateError | ConcurrentWriteError | WriteError):
        return str(error)
    lines = str(error).strip().splitlines() or [""]
    causes = [line for line in lines if re.match(r"(Caused by: |: )?[\w.]+(Error|Exception)\b", line)]
    return f"failed with {type(error).__name__}: {(causes or lines)[-1 if causes else 0][:500]} (--verbose shows more)"
