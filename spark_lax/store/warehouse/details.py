"""What `publish` adds for readers who write only SQL: each label's batch, and tables of batches and of changes."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial

import pyarrow as pa

from spark_lax.core.arrays import Array, index_in
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.grouping import shards_for
from spark_lax.engines.tables import all_of, of_parts, of_rows, rows_where, with_columns
from spark_lax.store import contents, diff
from spark_lax.store.other_kinds.label_rows import to_json
from spark_lax.store.question_keys import keyed
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.summaries import HistoryEntry
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.keys import key_texts
from spark_lax.votes.names import unused_name
from spark_lax.votes.text import text_like

_TIME = pa.timestamp("us", "UTC")
_COUNTS = (
    "rows_in",
    "votes_counted",
    "rows_rejected",
    "votes_withdrawn",
    "tasks",
    "new_tasks",
    "labels_changed",
    "labels_removed",
    "store_tasks",
    "store_votes",
)
_BATCHES = pa.schema(
    {
        "commit": pa.int64(),
        "batch_id": pa.string(),
        "kind": pa.string(),
        "committed_at": _TIME,
        "rolled_back": pa.bool_(),
        **dict.fromkeys(_COUNTS, pa.int64()),
        "krippendorff_alpha": pa.float64(),
        "gap": pa.float64(),
        "warnings": pa.string(),
    }
)


def batches(engine: Engine, history: list[HistoryEntry]) -> Table:
    return of_rows(engine, [Column(field.name, field.type) for field in _BATCHES], _batch_rows(history))


def _batch_rows(history: list[HistoryEntry]) -> pa.Table:
    rows = []
    for entry in history:
        summary = entry["summary"]
        row = {**summary, **entry}
        row["committed_at"] = datetime.fromisoformat(entry["committed_at"])
        row["rolled_back"] = not entry["current"]
        row["gap"] = (summary.get("fairness") or {}).get("gap_after")
        row["warnings"] = "\n".join(summary.get("warnings", [])) or None
        rows.append(row)
    return pa.Table.from_pylist(rows, _BATCHES)


def commit_column(latest: Snapshot) -> str:
    return _our_name(latest, "commit")


def labels_with_batches(latest: Snapshot, rows: Table | None, history: list[HistoryEntry]) -> Table:
    commit = commit_column(latest)
    labels = contents.labels(latest, rows, extra={"commit": commit})
    batch_id = Column(_our_name(latest, "batch_id"))
    decided_at = Column(_our_name(latest, "decided_at"), _TIME)
    commits = _batch_rows(history).select(["commit", "batch_id", "committed_at"])

    def look_up(part: pa.Table) -> dict[str, Array]:
        deciding = commits.take(index_in(part[commit], commits["commit"]))
        return {batch_id.name: deciding["batch_id"], decided_at.name: deciding["committed_at"]}

    layout = all_of(labels) | {batch_id.name: batch_id, decided_at.name: decided_at}
    del layout[commit]
    return with_columns(labels, layout, [commit], look_up)


def label_changes(published: Snapshot | Table | None, latest: Snapshot) -> Table:
    """The labels that change or go, from the state that was published or else from the table as it is."""
    if published is None or isinstance(published, Snapshot):
        changes = diff.changes_between(published, latest)
    else:
        columns = contents.columns_shown(latest)
        names = [
            name for column in (columns.task, columns.label, columns.question) if column for name in column.source_names
        ]
        old = published.parts(names).map(partial(_in_stored_form, columns, latest.settings.has_classes))
        new = diff.labels_shown(latest, contents.label_rows(latest))
        parts = diff.compare_labels(latest.settings.answer_kind, old, new, shards_for(2 * latest.state.tasks))
        changes = of_parts(latest.engine, diff.COLUMNS, parts)
    changes = diff.shown_changes(latest, rows_where(changes, ["old_label"], lambda rows: rows["old_label"].is_valid()))

    manifest = latest.manifest
    constants = {
        commit_column(latest): pa.scalar(latest.number, pa.int64()),
        _our_name(latest, "batch_id"): pa.scalar(manifest.batch_id, pa.string()),
        _our_name(latest, "changed_at"): pa.scalar(datetime.fromisoformat(manifest.committed_at), _TIME),
    }
    layout = all_of(changes) | {name: Column(name, value.type) for name, value in constants.items()}
    return with_columns(changes, layout, changes.names[:1], partial(_repeated, constants))


def _in_stored_form(columns: VoteColumns, has_classes: bool, rows: pa.Table) -> pa.Table:
    task = key_texts(rows, columns.task)
    if columns.question:
        task = keyed(text_like(rows[columns.question.name], columns.question.type), task)
    labels = rows[columns.label.name]
    return pa.table({"task": task, "label": text_like(labels, columns.label.type) if has_classes else to_json(labels)})


def _repeated(constants: Mapping[str, pa.Scalar], rows: pa.Table) -> dict[str, Array]:
    return {name: pa.repeat(value, len(rows)) for name, value in constants.items()}


def _our_name(latest: Snapshot, name: str) -> str:
    """With a prefix, if one of the user's columns has this name."""
    return unused_name(name, contents.columns_shown(latest).inputs)
