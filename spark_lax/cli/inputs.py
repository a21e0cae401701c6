"""The tables that a command's options name."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.cli.arguments import Arguments
from spark_lax.engine.columns import column
from spark_lax.engine.files import locate
from spark_lax.engine.steps import log
from spark_lax.errors import InputError
from spark_lax.gates import Gates
from spark_lax.io import names
from spark_lax.io.output import SUMMARY
from spark_lax.io.side_tables import SideTables, numbers
from spark_lax.io.source import CONTAINERS, Source
from spark_lax.io.tables import TEXT_CONTAINERS, TextOptions, read_table
from spark_lax.io.votes import read_votes
from spark_lax.io.writing import unguarded

ROLES = ("task", "worker", "label")
READING = ("format", "task_col", "worker_col", "label_col", "time_col", "worker_cols", "exact_labels", "day_first")
TEXT_OPTIONS = ("encoding", "separator", "sheet")
METHOD_SETTINGS = (
    *("alpha", "beta", "tie_label", "confusion_strength", "accuracy_strength", "group_strength", "smoothing"),
    *("prior_strength", "max_iterations", "tolerance"),
)


def side_tables(spark: SparkSession, arguments: Arguments) -> SideTables:
    return SideTables(spark, **arguments.pick("task_col", "label_col", "exact_labels"))


def output_names(arguments: Arguments) -> dict[str, Any]:
    """A plain table's columns keep the names that the user gave; the rest are task, worker and label."""
    is_plain = arguments.get("format", "csv") in CONTAINERS
    return {f"{role}_col": arguments.get(f"{role}_col", role) if is_plain else role for role in ROLES}


def renamed(votes: DataFrame, columns: dict[str, str]) -> DataFrame:
    """From the names that `read_votes` gives."""
    new = {role: columns[f"{role}_col"] for role in ROLES}
    displaced = {name.lower() for name in new.values()}
    return votes.toDF(
        *(new.get(name, f"source_{name}" if name.lower() in displaced else name) for name in votes.columns)
    )


def votes_of(spark: SparkSession, arguments: Arguments, key: str = "input", classes: Sequence[str] = ()) -> DataFrame:
    """With the columns `task`, `worker` and `label`, and those that the options want from --tasks."""
    log.info(f"Reading {arguments[key]}", extra={"step": "read"})
    wanted = arguments.pick("group_col", "prior_col") if key == "input" else {}
    if key == "input" and "tasks" in arguments and not wanted:
        raise InputError("--tasks is given, but no column of it is used. Name one with --group-col or --prior-col.")
    reading = arguments.pick(*READING, *TEXT_OPTIONS)
    if wanted and "tasks" in arguments:
        votes = read_votes(spark, arguments[key], classes=classes, **reading)
        return side_tables(spark, arguments).joined(votes, "task", arguments["tasks"], wanted)
    votes = read_votes(spark, arguments[key], classes=classes, group_col=wanted.get("group_col"), **reading)
    if name := wanted.get("prior_col"):
        found = names.named(votes.columns, name, "prior_col")
        votes = votes.withColumn(found, numbers(votes, votes.schema[found])).withColumnRenamed(found, name)
    return votes


def known_labels(spark: SparkSession, arguments: Arguments, what: str, like: DataFrame) -> DataFrame | None:
    return side_tables(spark, arguments).known_labels(arguments[what], what, like) if what in arguments else None


def labels_of(spark: SparkSession, arguments: Arguments, uses_format: bool) -> tuple[DataFrame, str, str | None]:
    """A table of labels, or the output folder of a run; and the names of its task and label columns."""
    log.info(f"Reading {arguments['input']}", extra={"step": "read"})
    path, place = arguments["input"], locate(spark, arguments["input"])
    given: dict[str, Any] = {}
    if is_ours := place.is_folder() and (place / SUMMARY).exists() and (place / "labels").exists():
        path, given = (place / "labels").uri, (place / SUMMARY).read_json().get("settings", {})
    given = given or arguments.pick("task_col", "label_col")
    container = arguments.get("format") if uses_format and not is_ours else None
    if container not in (None, *CONTAINERS):
        raise InputError(f"--format {container} is for votes, and INPUT should be labels. Leave it out.")
    source = Source.of(spark, path, container)
    table = read_table(
        source, list(map(str, given.values())), TextOptions(**arguments.pick(*TEXT_OPTIONS) if uses_format else {})
    )
    task = names.for_role(table.columns, "task", given.get("task_col"))
    has_label = "score_col" not in arguments or names.matching(table.columns, [given.get("label_col", "label")])
    label = names.for_role(table.columns, "label", given.get("label_col")) if has_label else None
    if source.container in TEXT_CONTAINERS:
        table = _typed(table, task, label, arguments.get("score_col"), is_ours and source.container == "csv")
    return table, task, label


def gates_of(arguments: Arguments) -> Gates:
    return Gates(**arguments.pick("max_rejected_share", "min_agreement", "max_gap"))


def _typed(table: DataFrame, task: str, label: str | None, score: str | None, is_our_csv: bool) -> DataFrame:
    columns = {name: column(name) for name in table.columns}
    for name in [task, label] if is_our_csv else []:
        columns[str(name)] = unguarded(column(str(name)))
    for name in names.matching(table.columns, [score or "score"]):
        columns[name] = numbers(table, table.schema[name])
    for field in table.schema:
        if field.name.endswith("probabilities") and label:
            text = column(field.name) if isinstance(field.dataType, T.StringType) else F.to_json(column(field.name))
            columns[field.name] = F.from_json(text, "map<string,double>")
            columns[label] = columns[label].cast("string")
    return table.select(*(value.alias(name) for name, value in columns.items()))
