"""spark-lax aggregate"""

from pyspark.sql import DataFrame, SparkSession

from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import print_run
from spark_lax.engine.columns import column
from spark_lax.engine.files import Location
from spark_lax.engine.steps import Steps
from spark_lax.errors import InputError, require_number
from spark_lax.fairness.fair_labels import FairResult, fair_crowd
from spark_lax.fitting.aggregation import aggregate
from spark_lax.fitting.model import load_model
from spark_lax.fitting.result import Result
from spark_lax.io.output import SUMMARY, OutputFolder, OutputTables
from spark_lax.io.writing import output_format, write_table
from spark_lax.methods import METHODS, candidates_named


def run_aggregate(spark: SparkSession, arguments: Arguments) -> None:
    _check(arguments)
    format, overwrite, gates = (
        output_format(arguments.get("output_format")),
        arguments.get("overwrite", False),
        inputs.gates_of(arguments),
    )
    folder = OutputFolder(spark, arguments["output"], overwrite) if "output" in arguments else None
    catalog = OutputTables(spark, arguments["output_table"], format, overwrite) if "output_table" in arguments else None

    with _aggregate(spark, arguments) as result:
        fair = None
        if {"group_col", "positive"} <= arguments.keys():
            # With no limit, a limit of 1 measures the gap and changes nothing.
            settings = arguments.pick("group_col", "positive", "seed", "scratch")
            fair = fair_crowd(result.labels, epsilon=arguments.get("epsilon", 1.0), **settings)
        gates.check(result.summary, fair.summary if fair else None)
        is_limited = fair is not None and "epsilon" in arguments
        tables = {
            "labels": fair.labels if fair and is_limited else result.labels,
            "workers": result.workers,
            "rejected": result.rejected,
        }
        if METHODS[result.model.method].has_confusion:
            tables["confusion"] = result.confusion
        if "review" in arguments:
            tables["review"] = result.review(arguments["review"])

        steps = Steps()
        if catalog:
            with steps.step("tables", f"Writing the tables {arguments['output_table']}_*"):
                catalog.write(tables)
        if folder:
            with folder.replacing() as staging:
                with steps.step("write", f"Writing to {arguments['output']}"):
                    _write(staging, {} if catalog else tables, format, result, fair if is_limited else None)
                if arguments.get("report", True):
                    with steps.step("report", "Making the report"):
                        (staging / "report.html").write_text(result.report(fair).html)
                timings = result.summary["timings"] | steps.seconds
                (staging / SUMMARY).write_json(result.summary | {"fairness": fair and fair.summary, "timings": timings})
    print_run(result.summary, fair.summary if fair else None)
    for name in ("output", "output_table"):
        if name in arguments:
            print(f"Wrote {arguments[name]}{'_*' if name == 'output_table' else ''}")


def _check(arguments: Arguments) -> None:
    """Refuses a wrong call before any data is read."""
    if "output_table" not in arguments:
        arguments.require("output")
    candidates_named(arguments.get("method", "la-twopass"), arguments.pick(*inputs.METHOD_SETTINGS))
    if "epsilon" in arguments:
        require_number("epsilon", arguments["epsilon"], 0, 1)
    for name in arguments.pick("epsilon", "max_gap"):
        if not {"group_col", "positive"} <= arguments.keys():
            raise InputError(f"--{name.replace('_', '-')} needs --group-col and --positive. Give both.")


def _aggregate(spark: SparkSession, arguments: Arguments) -> Result:
    prior = load_model(spark, arguments["prior"]) if "prior" in arguments else None
    columns = inputs.output_names(arguments)
    votes = inputs.renamed(inputs.votes_of(spark, arguments, classes=prior.classes if prior else ()), columns)
    gold = inputs.known_labels(spark, arguments, "gold", votes.select(column(columns["label_col"])))
    passed = ("method", "group_col", "shards", "seed", "calibrate", "prior_col", "positive", "scratch")
    return aggregate(votes, gold=gold, prior=prior, **columns, **arguments.pick(*passed, *inputs.METHOD_SETTINGS))


def _write(
    staging: Location, tables: dict[str, DataFrame], format: str, result: Result, fair: FairResult | None
) -> None:
    summary = result.summary
    rows = {"labels": summary["tasks"], "workers": summary["workers"], "rejected": summary["rows_rejected"]}
    for name, table in tables.items():
        write_table(table, staging / name, format, rows.get(name, 0))
    result.model.save((staging / "model").uri)
    if fair:
        fair.rule.save((staging / "rule.json").uri)
