"""A snapshot's labels and workers."""

from collections.abc import Mapping
from functools import partial
from operator import itemgetter

import pyarrow as pa

from spark_lax.core.arrays import Array
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import cogroup
from spark_lax.engines.tables import Computed, all_of, of_parts, with_columns, with_user_names
from spark_lax.fairness.apply import apply_rule
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.formats.store_state import ONLY_QUESTION
from spark_lax.kinds.classes.labels import shown_columns
from spark_lax.kinds.classes.workers import worker_rows, workers_table
from spark_lax.sharding.naming import under_user_names
from spark_lax.sharding.questions import all_questions, with_overall_quality
from spark_lax.store import segments, tallies
from spark_lax.store.other_kinds import label_rows as kind_rows
from spark_lax.store.other_kinds.reading import workers_by_question
from spark_lax.store.question_keys import id_in, of_question, question_in, with_column
from spark_lax.store.snapshot import Snapshot
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.names import unused_name


def columns_shown(snapshot: Snapshot) -> VoteColumns:
    """The user's names and types. All are text until a batch has had a vote."""
    if snapshot.columns:
        return snapshot.columns
    settings = snapshot.settings
    return VoteColumns(
        task=Column(settings.task_col),
        worker=Column(settings.worker_col),
        label=Column(settings.label_col),
        group=Column(settings.group_col) if settings.group_col else None,
        question=Column(settings.question_col) if settings.question_col else None,
    )


def label_rows(snapshot: Snapshot, tasks: Table | None = None) -> Table:
    """The current stored row of each task that has a label: of all tasks, or of these."""
    rows = snapshot.read("labels", snapshot.segments)
    if tasks:
        rows = snapshot.engine.semi_join(rows, tasks)
    return snapshot.engine.latest_per_key(rows, "task", "commit", "label")


def current_votes(snapshot: Snapshot) -> Parts[pa.Table]:
    """The stored rows of all votes that stand, with those of excluded workers."""
    return segments.compact(snapshot, snapshot.segments).map(itemgetter("votes"))


def plain_labels(snapshot: Snapshot, rows: Table | None = None, extra: Mapping[str, str] | None = None) -> Table:
    """Before any fairness rule, and with the task as one column. `extra` gives names to more of the stored columns."""
    columns = columns_shown(snapshot)
    rows = rows or label_rows(snapshot)
    is_present = {"gold": snapshot.state.has_gold, "corrected": snapshot.state.has_corrections}
    if snapshot.settings.has_classes:
        shown = shown_columns(columns, *(name for name in is_present if is_present[name]))
    else:
        kind_columns = kind_rows.label_columns(snapshot.settings, columns)
        rows = kind_rows.from_stored(rows, kind_columns)
        user_columns = {"task": columns.task, "label": label_column(snapshot), "group": columns.group}
        user_names = [column.name for column in user_columns.values() if column]
        shown = {
            column.name: user_columns.get(column.name) or unused_name(column.name, user_names)
            for column in kind_columns
            if is_present.get(column.name, True) and column.name not in snapshot.settings.answer_kind.hidden_columns
        }
    return as_shown(snapshot, rows, shown | dict(extra or {}))


def labels(snapshot: Snapshot, rows: Table | None = None, extra: Mapping[str, str] | None = None) -> Table:
    """As users see them, which is after the fairness rule."""
    table = plain_labels(snapshot, rows, extra)
    rule = snapshot.rule
    columns = columns_shown(snapshot)
    if rule and columns.group:
        table = apply_rule(rule, table, score_columns(table, columns, rule.positive, rule.criterion))
    return with_task_split(snapshot, table)


def label_column(snapshot: Snapshot) -> Column:
    """The user's name, with the type of a label. That of a set or a number differs from the type of the answers."""
    answers = columns_shown(snapshot).label
    return snapshot.settings.answer_kind.label_columns(answers)[0].named(answers.name)


def with_task_split(snapshot: Snapshot, table: Table) -> Table:
    """If several of the user's columns name a task, they take the place of the one text."""
    columns = columns_shown(snapshot)
    if not columns.task.parts:
        return table
    return under_user_names(table, {column.name: column for column in (columns.task, columns.group) if column})


def score_columns(table: Table, columns: VoteColumns, positive: str | None, criterion: str) -> ScoreColumns:
    assert columns.group
    return ScoreColumns.of(
        table, columns.group.name, positive, columns.task.name, columns.label.name, criterion=criterion
    )


def as_shown(snapshot: Snapshot, rows: Table, shown: Mapping[str, Column | str]) -> Table:
    """Stored rows under the user's names and types. A stored `task` is split into the task and any question."""
    question = columns_shown(snapshot).question
    if question:
        shown = {"task": shown["task"], "question": question, **shown}
    if snapshot.engine.name == "spark":
        from spark_lax.store.spark.pushdown import shown_natively

        if (native := shown_natively(rows, shown)) is not None:
            return native
    if question:
        layout = all_of(rows) | {"task": Column("task"), "question": Column("question")}
        rows = with_columns(rows, layout, ["task"], _task_and_question)
    if flags := [name for name in ("gold", "corrected") if name in shown]:
        # Rows that an earlier version wrote lack these.
        layout = all_of(rows) | {name: Column(name, pa.bool_()) for name in flags}
        rows = with_columns(rows, layout, flags, lambda part: {name: part[name].fill_null(False) for name in flags})
    return with_user_names(rows, shown)


def _task_and_question(rows: pa.Table) -> dict[str, Array]:
    return {"task": id_in(rows["task"]), "question": question_in(rows["task"])}


def workers(snapshot: Snapshot, question: str = ONLY_QUESTION) -> Table:
    """Under our own names. The workers of one question have the user's ids, and otherwise the stored ones."""
    state = snapshot.state
    cells = snapshot.tallies()
    votes_by_class = state.votes_by_class
    if question:
        parts = cells.parts(cells.names).map(partial(_tallies_of, question))
        cells = of_parts(cells.engine, cells.columns, parts)
        votes_by_class = state.questions[question].votes_by_class
    by_worker = cogroup("worker", tallies.shard_count(state), tallies=cells.parts(cells.names))
    counts = by_worker.map(lambda shard: tallies.per_worker(shard[1]["tallies"]))
    rows = worker_rows(counts, state.workers, cells, votes_by_class, snapshot.settings.aggregator.beta_prior)
    # The state counts the workers of all questions together, so the size of one question's table is unknown.
    return Computed(rows.engine, rows.columns, rows.parts) if question else rows


def _tallies_of(question: str, rows: pa.Table) -> pa.Table:
    rows = of_question(question, "worker", rows)
    return with_column(rows, "worker", id_in(rows["worker"]))


def shown_workers(snapshot: Snapshot) -> Table:
    columns = columns_shown(snapshot)
    if snapshot.settings.has_classes:
        by_question = {
            question: workers_table(workers(snapshot, question), columns.worker, columns.label)
            for question in snapshot.state.questions or [ONLY_QUESTION]
        }
    else:
        by_question = {
            question: under_user_names(table, {"worker": columns.worker})
            for question, table in workers_by_question(snapshot).items()
        }
    if columns.question is None:
        return by_question[ONLY_QUESTION]
    return with_overall_quality(all_questions(by_question, columns.question), snapshot.state.workers)
