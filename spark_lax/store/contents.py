"""A snapshot's labels and workers."""

from spark_lax.engines.base import Table
from spark_lax.engines.grouping import grouped
from spark_lax.engines.spark.expressions import presented_frame
from spark_lax.engines.spark.frames import native_frame
from spark_lax.engines.tables import presented
from spark_lax.fairness.flipping import applied
from spark_lax.fairness.scores import ScoreColumns
from spark_lax.formats.rule import Cuts
from spark_lax.store import tally_book
from spark_lax.store.snapshot import Snapshot
from spark_lax.tables.labels import shown_columns
from spark_lax.tables.workers import worker_rows
from spark_lax.votes.columns import Column, VoteColumns


def label_rows(snapshot: Snapshot) -> Table:
    return snapshot.engine.newest(snapshot.read("labels", snapshot.segments), "task", "commit", "label")


def plain_labels(snapshot: Snapshot) -> Table:
    """Under the user's names and types."""
    rows, shown = label_rows(snapshot), shown_columns(columns_shown(snapshot), *["gold"] * snapshot.state["has_gold"])
    if (frame := native_frame(rows)) is None:
        return presented(rows, shown)
    # Without a trip to Python, so that Spark can push a filter down to the files.
    return snapshot.engine.table(presented_frame(frame.fillna(False, "gold"), shown), "labels")


def labels(snapshot: Snapshot) -> Table:
    """As users see them, which is within ε."""
    table, rule, columns = plain_labels(snapshot), snapshot.state["rule"], columns_shown(snapshot)
    if rule is None or not columns.group:
        return table
    cuts = Cuts.from_json(rule, snapshot.root)
    return applied(cuts, table, score_columns(table, columns, cuts.positive))


def score_columns(table: Table, columns: VoteColumns, positive: str) -> ScoreColumns:
    assert columns.group
    return ScoreColumns.of(table, columns.group.name, positive, columns.task.name, columns.label.name)


def workers(snapshot: Snapshot) -> Table:
    """Under our own names."""
    tallies, state = snapshot.tallies(), snapshot.state
    by_worker = grouped("worker", tally_book.shards_of_tallies(state), tallies=tallies.parts(tallies.names))
    counts = by_worker.map(lambda each: tally_book.per_worker(each[1]["tallies"]))
    prior = snapshot.settings.aggregator.beta_prior
    return worker_rows(counts, state["workers"], tallies, state["votes_by_class"], prior)


def columns_shown(snapshot: Snapshot) -> VoteColumns:
    """Text, until a batch has had a vote."""
    names = {role: getattr(snapshot.settings, f"{role}_col") for role in ("task", "worker", "label", "group")}
    return snapshot.columns or VoteColumns(**{role: Column(name) for role, name in names.items() if name})
