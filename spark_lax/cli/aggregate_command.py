"""spark-lax aggregate"""

from typing import Any

from spark_lax.api.aggregation import aggregate
from spark_lax.api.evaluation import evaluate
from spark_lax.api.fairness import FairResult, Rule
from spark_lax.api.model import load_model
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.options import METHOD_SETTINGS
from spark_lax.cli.printing import print_run
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import Location
from spark_lax.engines.tables import Derived, all_of
from spark_lax.errors import InputError
from spark_lax.fairness.fair_labels import fit_rule
from spark_lax.fairness.flipping import applied
from spark_lax.fairness.scores import ScoreColumns
from spark_lax.formats.rule import ALL_CLASSES
from spark_lax.io.output import TABLES, write_summary
from spark_lax.io.writing import output_format, write_table
from spark_lax.kinds.registry import SINGLE, kind_named, kind_settings
from spark_lax.methods.classes.registry import DEFAULT, METHODS, candidates_named
from spark_lax.pipeline.review import review_tasks
from spark_lax.require import require_number
from spark_lax.steps import Steps
from spark_lax.votes.columns import TASK_NAME
from spark_lax.votes.names import matching


def run_aggregate(engine: Engine, arguments: Arguments) -> None:
    _check(arguments)
    format, overwrite = output_format(arguments.get("output_format")), arguments.get("overwrite", False)
    gates = inputs.gates_of(arguments)
    folder = inputs.output_folder(engine, arguments)
    catalog = _catalog(engine, arguments, overwrite) if "output_table" in arguments else None

    with aggregated(engine, arguments) as result:
        own = result._run.votes.columns
        truth = inputs.known_labels(arguments, "truth", result._run.votes.table, own.label.name)
        fair = _fair(result, arguments, truth) if _has_groups(arguments) else None
        gates.check(result.summary, fair.summary if fair else None)
        is_limited, made = fair is not None and "epsilon" in arguments, result._run
        tables = {
            "labels": fair.labels if fair and is_limited else made.labels(),
            "workers": made.workers(),
            "rejected": made.rejected(),
        }
        if truth:
            settings = arguments.pick("kind", *inputs.KIND_OPTIONS)
            result.summary["evaluation"] = evaluate(
                tables["labels"], truth, task_col=own.task.name, label_col=own.label.name, **settings
            )
        if result.kind == SINGLE and not result.questions:
            tables |= _of_classes(result, arguments, bool(catalog))
        kept = result.threshold(arguments["accuracy"]) if "accuracy" in arguments else None
        if kept:
            result.summary["threshold"] = {"confidence": kept.confidence if kept.share else None, "share": kept.share}
        if arguments.get("format") == "wide":
            tables = {name: _with_plain_task(table, made.votes.columns.task.name) for name, table in tables.items()}

        steps = Steps()
        if catalog:
            with steps.step("tables", f"Writing the tables {arguments['output_table']}_*"):
                catalog.write({name: engine.frame(table) for name, table in tables.items()})
        if folder:
            with folder.replacing() as staging:
                with steps.step("write", f"Writing to {arguments['output']}"):
                    _write(staging, {} if catalog else tables, format, result, fair if is_limited else None)
                if arguments.get("report", True):
                    with steps.step("report", "Making the report"):
                        (staging / "report.html").write_text((result.report(fair) if fair else result.report()).html)
                timings = result.summary["timings"] | steps.seconds
                write_summary(staging, result.summary | {"fairness": fair and fair.summary, "timings": timings})
    print_run(result.summary, fair.summary if fair else None)
    if kept:
        found = (
            f"{kept.share:.1%} of labels, from a confidence of {kept.confidence:.4f} on" if kept.share else "no label"
        )
        print(f"  Accuracy {arguments['accuracy']:g} is reached by {found}")
    for name in ("output", "output_table"):
        if name in arguments:
            print(f"Wrote {arguments[name]}{'_*' if name == 'output_table' else ''}")


def _of_classes(result: Any, arguments: Arguments, is_for_catalog: bool) -> dict[str, Table]:
    made, tables = result._run, {}
    if METHODS[result.model.method].has_confusion:
        tables["confusion"] = made.confusion()
    if result.summary["effective_votes"] is not None and not is_for_catalog:
        tables["panel"] = made.panel()
    if arguments.pick("review", "budget"):
        tables["review"] = review_tasks(made, arguments.get("review"), arguments.get("budget"))
    return tables


def _has_groups(arguments: Arguments) -> bool:
    return "group_col" in arguments and ("positive" in arguments or arguments.get("criterion") == ALL_CLASSES)


def _check(arguments: Arguments) -> None:
    """Refuses a wrong call before any data is read."""
    if "output_table" not in arguments:
        arguments.require("output")
    if kind_named(arguments.get("kind", SINGLE), arguments.pick(*kind_settings())).name == SINGLE:
        candidates_named(arguments.get("method", DEFAULT), arguments.pick(*METHOD_SETTINGS))
    if arguments.get("kind", SINGLE) != SINGLE or arguments.pick("question_col", "label_cols"):
        for name in arguments.pick("positive", "epsilon", "criterion", "max_gap", "review", "budget", "accuracy"):
            raise InputError(f"--{name.replace('_', '-')} is for one question whose answer is one class. Leave it out.")
    if "epsilon" in arguments:
        require_number("epsilon", arguments["epsilon"], 0, 1)
    for name in arguments.pick("epsilon", "max_gap", "criterion"):
        if not _has_groups(arguments):
            raise InputError(f"--{name.replace('_', '-')} needs --group-col and --positive. Give both.")


def _catalog(engine: Any, arguments: Arguments, overwrite: bool) -> Any:
    from spark_lax.engines.spark.output_tables import OutputTables

    return OutputTables(engine.session, arguments["output_table"], TABLES, arguments.get("output_format"), overwrite)


def aggregated(engine: Engine, arguments: Arguments) -> Any:
    prior = load_model(engine, arguments["prior"]) if "prior" in arguments else None
    votes, columns = (
        inputs.votes_of(engine, arguments, classes=prior.classes if prior else ()),
        inputs.output_names(arguments),
    )
    gold = inputs.known_labels(arguments, "gold", votes, "label")
    own_name = votes.column("label").notes.get(TASK_NAME)
    if own_name and not matching(votes.names, [own_name]):
        columns["task_col"] = own_name
    passed: tuple[str, ...] = ("method", "group_col", "shards", "seed", "calibrate", "prior_col", "scratch")
    passed += ("positive",) if "prior_col" in arguments or arguments.get("method") == "bayes" else ()
    return aggregate(
        inputs.renamed(votes, columns),
        gold=gold,
        prior=prior,
        **columns,
        **arguments.pick(*passed, "kind", *kind_settings(), *inputs.COUNTING, *METHOD_SETTINGS),
    )


def _fair(result: Any, arguments: Arguments, truth: Table | None) -> FairResult:
    """Its labels are a table, and no frame. With no limit, a limit of 1 measures the gap and changes nothing."""
    labels, own = result._run.labels(), result._run.votes.columns
    names, options = (own.task.name, own.label.name), arguments.pick("criterion")
    columns = ScoreColumns.of(labels, arguments["group_col"], arguments.get("positive"), *names, **options)
    cuts, summary = fit_rule(
        labels, columns, arguments.get("epsilon", 1.0), truth=truth, **options, **arguments.pick("seed", "scratch")
    )
    return FairResult(applied(cuts, labels, columns), Rule(labels.engine, cuts), summary)


def _with_plain_task(table: Table, task: str) -> Table:
    """Programs may rely on a wide table's output having a column `task`, whatever the table calls it."""
    is_needed = table.names[0] == task and not matching(table.names, ["task"])
    return Derived(table, all_of(table) | {"task": task}) if is_needed else table


def _write(staging: Location, tables: dict[str, Table], format: str, result: Any, fair: FairResult | None) -> None:
    summary = result.summary
    rows = {"labels": summary["tasks"], "workers": summary["workers"], "rejected": summary["rows_rejected"]}
    for name, table in tables.items():
        write_table(table, staging / name, format, rows.get(name, 0))
    result.model.save((staging / "model").uri)
    if fair:
        fair.rule.save((staging / "rule.json").uri)
