"""spark-lax rates"""

from spark_lax.api.rates import estimate_rates
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.destination import destination_of, print_destination
from spark_lax.cli.printing import print_notes, print_records, print_warnings
from spark_lax.engines.base import Engine
from spark_lax.errors import InputError
from spark_lax.votes.columns import BY

# The reader finds these, and gives them fixed names.
_READ_ALREADY = ("task_col", "worker_col", "label_col", "time_col", "question_col")


def run_rates(engine: Engine, arguments: Arguments) -> None:
    destination = destination_of(engine, arguments)
    by = arguments.get("by")
    prompt = arguments.get("pair_col")
    if by:
        arguments = Arguments(arguments, group_col=by)
    if by and prompt and arguments.get("task_col") == prompt:
        arguments["task_col"] = BY.join([prompt, by])
    try:
        votes = inputs.votes_of(engine, arguments)
    except InputError:
        if not by or not prompt or "task_col" in arguments:
            raise
        # Without a column of tasks, a prompt and a system name one. Any other fault comes up again.
        arguments["task_col"] = BY.join([prompt, by])
        votes = inputs.votes_of(engine, arguments)
    gold = inputs.known_labels(arguments, "gold", votes, "label")
    rates = estimate_rates(votes, gold, full=True, **arguments.keywords_of(estimate_rates, but=_READ_ALREADY))
    summary = rates.save(destination, report=arguments.get("report", True))

    titles = {
        "rates": f"True {'shares' if summary['kind'] == 'single' else 'means'}, with 95% intervals:",
        "by": f"By {by}:",
        "differences": f"Differences, paired by {prompt}:" if prompt else "Differences:",
    }
    for name, title in titles.items():
        if summary.get(name):
            print(title)
            print_records(summary[name])
    print_notes(summary["notes"])
    print_warnings(summary["warnings"])
    print_destination(arguments)
