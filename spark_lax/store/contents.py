"""A snapshot's labels and workers."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_lax.engines.base import Table
from spark_lax.engines.spark.expressions import presented_frame
from spark_lax.fairness.flipping import applied
from spark_lax.fairness.scores import ScoreColumns
from spark_lax.formats.rule import Cuts
from spark_lax.store.snapshot import Snapshot
from spark_lax.tables.labels import shown_columns
from spark_lax.tables.workers import worker_rows
from spark_lax.votes.columns import Column, VoteColumns


def latest_per_task(labels: DataFrame) -> DataFrame:
    newest_first = Window.partitionBy("task").orderBy(F.desc("commit"))
    return labels.withColumn("place", F.row_number().over(newest_first)).where("place = 1").drop("place")


def label_rows(snapshot: Snapshot) -> DataFrame:
    return latest_per_task(snapshot.read("labels", snapshot.segments))


def plain_labels(snapshot: Snapshot) -> Table:
    """Under the user's names and types."""
    return snapshot.engine.table(
        presented_frame(label_rows(snapshot), shown_columns(columns_shown(snapshot))), "labels"
    )


def labels(snapshot: Snapshot) -> Table:
    """As users see them, which is within ε."""
    table, rule = plain_labels(snapshot), snapshot.state["rule"]
    if rule is None:
        return table
    cuts = Cuts.from_json(rule, snapshot.root)
    return applied(cuts, table, score_columns(table, columns_shown(snapshot), cuts.positive))


def score_columns(table: Table, columns: VoteColumns, positive: str) -> ScoreColumns:
    assert columns.group
    return ScoreColumns.of(table, columns.group.name, positive, columns.task.name, columns.label.name)


def tallies(snapshot: Snapshot) -> Table:
    return snapshot.engine.table(snapshot.tallies(), "tallies")


def workers(snapshot: Snapshot) -> Table:
    """Under our own names. `votes` and `agreed` are plain counts; the quality follows the half-life."""
    agrees = (F.col("answer") == F.col("label")).cast("double")
    sums = {
        "votes": F.col("votes"),
        "agreed": F.col("votes") * agrees,
        "weight": F.col("weight"),
        "weight_agreed": F.col("weight") * agrees,
    }
    counts = snapshot.tallies().groupBy("worker").agg(*(F.sum(value).alias(name) for name, value in sums.items()))
    rows, state = snapshot.engine.table(counts, "workers").parts(counts.columns), snapshot.state
    return worker_rows(
        rows, state["workers"], tallies(snapshot), state["votes_by_class"], snapshot.settings.aggregator.beta_prior
    )


def columns_shown(snapshot: Snapshot) -> VoteColumns:
    """Text, until a batch has had a vote."""
    settings = snapshot.settings
    names = {
        "task": settings.task_col,
        "worker": settings.worker_col,
        "label": settings.label_col,
        "group": settings.group_col,
    }
    return snapshot.columns or VoteColumns(**{role: Column(name) for role, name in names.items() if name})
