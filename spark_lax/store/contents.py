"""A snapshot's labels and workers."""

from collections.abc import Mapping
from functools import partial

from pyspark.sql import functions as F

from spark_lax.engines.base import Table
from spark_lax.engines.grouping import grouped
from spark_lax.engines.spark.expressions import presented_frame
from spark_lax.engines.spark.frames import native_frame
from spark_lax.engines.tables import Computed, all_of, presented, with_columns
from spark_lax.fairness.flipping import applied
from spark_lax.fairness.scores import ScoreColumns
from spark_lax.store import tallies as tally_book
from spark_lax.store.question_keys import MARK, id_in, of_question, question_in, with_column
from spark_lax.store.snapshot import Snapshot
from spark_lax.tables.labels import shown_columns
from spark_lax.tables.questions import all_questions, with_overall_quality
from spark_lax.tables.workers import worker_rows, workers_table
from spark_lax.votes.columns import Column, VoteColumns


def label_rows(snapshot: Snapshot, tasks: Table | None = None) -> Table:
    """Of all tasks, or of these."""
    rows = snapshot.read("labels", snapshot.segments)
    return snapshot.engine.newest(snapshot.engine.among(rows, tasks) if tasks else rows, "task", "commit", "label")


def plain_labels(snapshot: Snapshot, rows: Table | None = None) -> Table:
    """Under the user's names and types."""
    shown = shown_columns(columns_shown(snapshot), *["gold"] * snapshot.state["has_gold"])
    return as_shown(snapshot, rows or label_rows(snapshot), shown)


def as_shown(snapshot: Snapshot, rows: Table, shown: Mapping[str, Column | str]) -> Table:
    """Rows that begin with a stored `task`, which holds any question too."""
    if question := columns_shown(snapshot).question:
        shown = {"task": shown["task"], "question": question, **{name: shown[name] for name in list(shown)[1:]}}
    if (frame := native_frame(rows)) is None:
        return presented(_split(rows) if question else rows, shown)
    # Without a trip to Python, so that Spark can push a filter down to the files.
    if question:
        pieces = F.split("task", MARK, 2)
        frame = frame.withColumns({"question": pieces[0], "task": pieces[1]})
    return snapshot.engine.table(
        presented_frame(frame.fillna(False, "gold") if "gold" in shown else frame, shown), "labels"
    )


def _split(rows: Table) -> Table:
    layout = all_of(rows) | {name: Column(name) for name in ("task", "question")}
    return with_columns(
        rows, layout, ["task"], lambda part: {"task": id_in(part["task"]), "question": question_in(part["task"])}
    )


def labels(snapshot: Snapshot, rows: Table | None = None) -> Table:
    """As users see them, which is within ε."""
    table, rule, columns = plain_labels(snapshot, rows), snapshot.rule, columns_shown(snapshot)
    return (
        applied(rule, table, score_columns(table, columns, rule.positive, rule.criterion))
        if rule and columns.group
        else table
    )


def score_columns(table: Table, columns: VoteColumns, positive: str | None, criterion: str) -> ScoreColumns:
    assert columns.group
    return ScoreColumns.of(
        table, columns.group.name, positive, columns.task.name, columns.label.name, criterion=criterion
    )


def workers(snapshot: Snapshot, question: str = "") -> Table:
    """Under our own names. Those of one question have their own ids, and otherwise the stored ones."""
    tallies, state = snapshot.tallies(), snapshot.state
    if question:
        own = tallies.parts(tallies.names).map(partial(of_question, question, "worker"))
        own = own.map(lambda rows: with_column(rows, "worker", id_in(rows["worker"])))
        tallies = Computed(tallies.engine, tallies.columns, lambda _: own)
    by_worker = grouped("worker", tally_book.shards_of_tallies(state), tallies=tallies.parts(tallies.names))
    counts = by_worker.map(lambda each: tally_book.per_worker(each[1]["tallies"]))
    votes = (state["questions"][question] if question else state)["votes_by_class"]
    rows = worker_rows(counts, state["workers"], tallies, votes, snapshot.settings.aggregator.beta_prior)
    return Computed(rows.engine, rows.columns, rows.parts) if question else rows


def shown_workers(snapshot: Snapshot) -> Table:
    columns = columns_shown(snapshot)
    each = {
        name: workers_table(workers(snapshot, name), columns.worker, columns.label)
        for name in snapshot.state["questions"] or [""]
    }
    return (
        with_overall_quality(all_questions(each, columns.question), snapshot.state["workers"])
        if columns.question
        else each[""]
    )


def columns_shown(snapshot: Snapshot) -> VoteColumns:
    """Text, until a batch has had a vote."""
    names = {
        role: getattr(snapshot.settings, f"{role}_col") for role in ("task", "worker", "label", "group", "question")
    }
    return snapshot.columns or VoteColumns(**{role: Column(name) for role, name in names.items() if name})
