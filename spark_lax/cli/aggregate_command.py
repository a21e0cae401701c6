"""spark-lax aggregate"""

from typing import Any

from spark_lax.api.aggregation import aggregate
from spark_lax.api.fairness import FairResult, fair_crowd
from spark_lax.api.model import load_model
from spark_lax.api.result import Result
from spark_lax.api.summaries import Summary
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.closing import first_labels, next_step
from spark_lax.cli.destination import destination_of, has_destination, print_destination
from spark_lax.cli.export_options import check_export, write_export
from spark_lax.cli.option import flag_of
from spark_lax.cli.options import METHOD_SETTINGS
from spark_lax.cli.printing import print_records, print_run
from spark_lax.cli.task_inputs import for_reading_votes, task_keywords
from spark_lax.engines.base import Engine, Table
from spark_lax.errors import InputError
from spark_lax.formats.rule import ALL_CLASSES
from spark_lax.kinds.registry import SINGLE, kind_settings, split_settings
from spark_lax.methods.classes.registry import DEFAULT
from spark_lax.require import require_number
from spark_lax.votes.columns import TASK_NAME
from spark_lax.votes.names import matching

# Reading the input turns these options into tables, or into columns with other names.
_READ_FIRST = ("task_col", "worker_col", "label_col", "time_col", "question_col", "gold", "prior", "tasks", "positive")


def run_aggregate(engine: Engine, arguments: Arguments) -> None:
    _check(arguments)
    gates = inputs.gates_of(arguments)
    destination = destination_of(engine, arguments)
    check_export(engine, arguments)
    votes, keywords = read_inputs(engine, arguments)
    with aggregate(votes, **keywords) as result:
        truth = inputs.known_labels(arguments, "truth", votes, result.columns.label)
        fair = _fair_crowd(result, arguments, truth) if _has_groups(arguments) else None
        gates.check(result.summary, fair.summary if fair else None)
        write_export(result, arguments)
        summary = result.save(
            destination,
            fair=fair,
            fair_labels="epsilon" in arguments,
            truth=truth,
            **arguments.pick("report", "review", "budget", "accuracy"),
        )
        shown = first_labels(engine, result, fair.labels if fair else result.labels)
    print_run(summary, summary["fairness"])
    if "accuracy" in arguments:
        _print_threshold(summary, arguments["accuracy"])
    if shown:
        print()
        print_records(shown)
        print()
    print_destination(arguments)
    print(f"Next: {next_step(summary, arguments)}")


def read_inputs(engine: Engine, arguments: Arguments) -> tuple[Table, dict[str, Any]]:
    """The votes, and the keywords with which `aggregate` does what the options ask."""
    prior = load_model(engine, arguments["prior"]) if "prior" in arguments else None
    votes = inputs.votes_of(engine, for_reading_votes(arguments), classes=prior.classes if prior else ())
    columns = inputs.output_names(arguments)
    task_name = votes.column("label").notes.get(TASK_NAME)
    if task_name and not matching(votes.names, [task_name]):
        columns["task_col"] = task_name

    keywords = arguments.keywords_of(aggregate, but=_READ_FIRST)
    keywords |= arguments.pick(*METHOD_SETTINGS, *kind_settings())
    keywords |= {**columns, "gold": inputs.known_labels(arguments, "gold", votes, "label"), "prior": prior}
    if "gold" in arguments:
        # Its column was picked when the file was read.
        keywords.pop("gold_col", None)
    # Otherwise --positive is for fairness.
    if "prior_col" in arguments or arguments.get("method") == "bayes" or not _has_groups(arguments):
        keywords |= arguments.pick("positive")
    votes = inputs.renamed(votes, columns)
    return votes, keywords | task_keywords(engine, arguments, votes)


def _check(arguments: Arguments) -> None:
    """Refuses a wrong call before any data is read."""
    if not has_destination(arguments):
        arguments.require("output")
    settings = arguments.pick(*METHOD_SETTINGS, *kind_settings())
    kind, method_settings = split_settings(arguments.get("kind", SINGLE), settings)
    method = arguments.get("method")
    kind.candidates(None if method == DEFAULT else method, method_settings, has_gold="gold" in arguments)

    fairness_options = [flag_of(name) for name in arguments.pick("epsilon", "criterion", "max_gap", "positive")]
    if fairness_options and (kind.name != SINGLE or arguments.pick("question_col", "label_cols")):
        raise InputError(f"{fairness_options[0]} is for one question whose answer is one class. Leave it out.")
    if "epsilon" in arguments:
        require_number("epsilon", arguments["epsilon"], 0, 1)
    if arguments.pick("epsilon", "criterion", "max_gap") and not _has_groups(arguments):
        raise InputError(f"{fairness_options[0]} needs --group-col and --positive. Give both.")


def _has_groups(arguments: Arguments) -> bool:
    return "group_col" in arguments and ("positive" in arguments or arguments.get("criterion") == ALL_CLASSES)


def _fair_crowd(result: Result[Any], arguments: Arguments, truth: Table | None) -> FairResult:
    # Without --epsilon, a limit of 1 measures the gap and changes no label.
    keywords = arguments.pick("epsilon", "group_col", "positive", "criterion", "seed", "scratch")
    keywords.setdefault("epsilon", 1.0)
    has_positive_class = arguments.get("criterion") != ALL_CLASSES
    return fair_crowd(result, truth=truth if has_positive_class else None, **keywords)


def _print_threshold(summary: Summary, accuracy: float) -> None:
    threshold = summary["threshold"]
    kept = "no label"
    if threshold["share"]:
        kept = f"{threshold['share']:.1%} of labels, from a confidence of {threshold['confidence']:.4f} on"
    print(f"  Accuracy {accuracy:g} is reached by {kept}")
    if threshold["share"]:
        print(f"  The accuracy of those is {threshold['accuracy_low']:.3f} to {threshold['accuracy_high']:.3f} (95%)")
