"""spark-lax audit"""

from typing import Any

import pyarrow.compute as pc

from spark_lax.api.auditing import audit
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import figure, print_table, print_warnings
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.grouping import first_rows
from spark_lax.errors import InputError
from spark_lax.fairness.diagnostics import bounds_in_words
from spark_lax.io.classes import count_spellings
from spark_lax.io.output import write_summary
from spark_lax.io.writing import output_format, write_table
from spark_lax.tables.crossing import crossed
from spark_lax.votes import names

_SHOWN = 10


def run_audit(engine: Engine, arguments: Arguments) -> None:
    format = output_format(arguments.get("output_format"))
    folder = inputs.output_folder(engine, arguments)
    settings = arguments.pick("positive", "epsilon", "seed", "scratch")
    if "epsilons" in arguments:
        try:
            settings["epsilons"] = [float(text) for text in arguments["epsilons"]]
        except ValueError:
            raise InputError(
                f"--epsilons is {','.join(arguments['epsilons'])}. Give numbers, such as 0.01,0.05."
            ) from None
    labels, task, label = inputs.labels_of(engine, arguments, uses_format="votes" not in arguments)
    truth, votes = inputs.known_labels(arguments, "truth", labels, label), None
    if "votes" in arguments:
        classes = list(count_spellings(labels, label)) if label else [arguments["positive"]]
        columns = {"task_col": task, "worker_col": "worker", "label_col": label or "label"}
        votes = inputs.renamed(inputs.votes_of(engine, arguments, "votes", classes), columns)
    if "tasks" in arguments:
        labels = inputs.with_tasks(arguments, labels, task, label, arguments.pick("group_col"))
    labels = crossed(labels, arguments["group_col"])
    for name in arguments.pick("group_col", "score_col"):
        settings[name] = names.named(labels.names, arguments[name], name)
    found = audit(labels, task_col=task, label_col=label, votes=votes, truth=truth, **settings)
    if folder:
        with folder.replacing() as staging:
            if found.workers is not None:
                write_table(found.workers, staging / "workers", format, 0)
            if arguments.get("report", True):
                (staging / "report.html").write_text(found.report().html)
            write_summary(staging, found.summary)
    _print(found.summary, found.workers)


def _print(summary: dict[str, Any], workers: Table | None) -> None:
    print(f"Gap: {figure(summary['gap'])} (95% interval {figure(summary['gap_low'])} to {figure(summary['gap_high'])})")
    shown = [
        "rate",
        "rate_low",
        "rate_high",
        *(["f1", "false_positive_rate", "false_negative_rate"] if "overall" in summary else []),
    ]
    rows = [
        [name, f"{group['tasks']:,}", *(figure(group.get(key)) for key in shown)]
        for name, group in summary["groups"].items()
    ]
    print_table(["group", "tasks", *shown], rows)
    if summary["trade_off"]:
        costs = ["expected_accuracy_cost", *["measured_accuracy_cost"] * ("groups" in summary["trade_off"][0])]
        header = ["gap", "flips", *(name.replace("_", " ") for name in costs)]

        def cells(row: dict[str, Any]) -> list[str]:
            return [figure(row["gap"]), f"{row['flips']:,}", *(figure(row[name]) for name in costs)]

        print("What each limit would cost:")
        print_table(["epsilon", *header], [[f"{point['epsilon']:g}", *cells(point)] for point in summary["trade_off"]])
        print(f"Each criterion's gap, and what a limit of {summary['epsilon']:g} would cost:")
        print_table(["criterion", *header], [[name, *cells(row)] for name, row in summary["criteria"].items()])
    if workers is not None:
        print("Workers with the surest gaps:")
        compared = workers.parts(workers.names).map(lambda rows: rows.filter(pc.is_valid(rows["gap"])))
        top = first_rows(compared, [("gap_low", "descending"), ("worker", "ascending")], _SHOWN)
        rows = [
            [row["worker"], f"{row['votes']:,}", figure(row["gap"]), figure(row["excess_gap"]), row["highest_group"]]
            for row in (top.to_pylist() if top else [])
        ]
        print_table(["worker", "votes", "gap", "beyond the labels", "highest group"], rows)
        print(
            f"Diagnostics, whose assumptions are in the docs and in summary.json: "
            f"{bounds_in_words(summary['diagnostics'])}."
        )
    print(*summary["notes"])
    print_warnings(summary["warnings"])
