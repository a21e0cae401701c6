"""spark-lax plan, review and replay"""

from typing import Any

from spark_lax.api.aggregation import aggregate
from spark_lax.api.planning import Plan
from spark_lax.api.replaying import replay
from spark_lax.cli import inputs
from spark_lax.cli.aggregate_command import read_inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.destination import destination_of, has_destination, print_destination
from spark_lax.cli.printing import print_notes, print_records, print_warnings, records_of
from spark_lax.cli.task_inputs import read_side_table, task_keywords
from spark_lax.engines.base import Engine
from spark_lax.errors import InputError
from spark_lax.io.review_files import locate_review_file
from spark_lax.planning.replay import describe_saving
from spark_lax.wording import counted

_SHOWN_ROWS = 10
_REVIEWED_TASKS = 100


def run_plan(engine: Engine, arguments: Arguments) -> None:
    destination = destination_of(engine, arguments)
    keywords = arguments.pick("budget", "confidence", "min_gain")
    if "available" in arguments:
        keywords["available"] = read_side_table(engine, arguments, "available", ["capacity"])
    if "store" in arguments:
        plan = _plan_of_store(engine, arguments, keywords)
        warnings = []
    else:
        votes, run_keywords = read_inputs(engine, arguments)
        with aggregate(votes, **run_keywords) as result:
            plan = result.plan(**keywords)
        warnings = result.summary["warnings"]

    summary = plan.summary
    print(f"Planned {counted(summary['votes_planned'], 'vote')} on {counted(summary['tasks_planned'], 'task')}.")
    print(f"  Expected gain: {summary['expected_gain']:,.1f} in all, or {summary['expected_gain_per_task']:.4f} a task")
    print_warnings([*warnings, *summary["warnings"]])
    print_records(records_of(engine.table(plan.votes, "plan")), _SHOWN_ROWS)
    if has_destination(arguments):
        plan.save(destination)
        print_destination(arguments)


def _plan_of_store(engine: Engine, arguments: Arguments, keywords: dict[str, Any]) -> Plan:
    from spark_lax.store.store import LabelStore

    if unused := arguments.pick("input", "gold", "corrections", "features"):
        name = next(iter(unused))
        raise InputError(f"A store plans from what it holds. Leave out {'INPUT' if name == 'input' else '--' + name}.")
    store = LabelStore(engine, arguments["store"])
    return store.plan(**keywords, **task_keywords(engine, arguments, None))


def run_review(engine: Engine, arguments: Arguments) -> None:
    path = arguments.get("output_file")
    overwrite = arguments.get("overwrite", False)
    if path:
        if path in arguments.pick("input", "gold", "tasks", "corrections").values():
            raise InputError(f"The review file '{path}' is also an input. Choose another name.")
        locate_review_file(engine, path, overwrite)
    count = arguments.get("top", _REVIEWED_TASKS)
    votes, keywords = read_inputs(engine, arguments)
    with aggregate(votes, **keywords) as result:
        rows = records_of(engine.table(result.doubtful(count), "doubtful"))
        written = result.save_review(path, count, overwrite=overwrite) if path else []
    print(f"The {len(rows):,} most doubtful of {counted(result.summary['tasks'], 'label')}:")
    print_records(rows, _SHOWN_ROWS if path else count)
    print_warnings(result.summary["warnings"])
    for file in written:
        print(f"Wrote {file}")
    if path:
        print("Next: have the column correction filled in, and pass the file to aggregate as --corrections.")


def run_replay(engine: Engine, arguments: Arguments) -> None:
    destination = destination_of(engine, arguments)
    votes = inputs.votes_of(engine, arguments)
    keywords = arguments.keywords_of(replay, but=("task_col", "worker_col", "label_col", "time_col"))
    if "shares" in keywords:
        keywords["shares"] = [_share(text) for text in keywords["shares"]]
    replayed = replay(votes, inputs.known_labels(arguments, "truth", votes, "label"), **keywords)
    summary = replayed.summary
    print(
        f"Replayed {counted(summary['votes'], 'vote')} on {counted(summary['tasks'], 'task')} with "
        f"{summary['method']}. The figures are the {summary['metric'].replace('_', ' ')}."
    )
    print_records(records_of(engine.table(replayed.table, "replay")))
    print(f"  {describe_saving(summary)}")
    print_notes(summary["notes"])
    print_warnings(summary["warnings"])
    if has_destination(arguments):
        replayed.save(destination, **arguments.pick("report"))
        print_destination(arguments)


def _share(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--shares holds '{text}'. Give numbers from 0 to 1, such as 0.3,0.5,1.") from None
