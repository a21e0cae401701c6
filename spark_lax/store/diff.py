"""Which labels differ between two states of a store."""

from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import combine_chunks, index_in, take_or_null
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.engines.tables import Derived, of_parts
from spark_lax.fairness.apply import fair_label
from spark_lax.formats.rule import FairRule
from spark_lax.kinds.base import Kind
from spark_lax.store import contents, fair_sums
from spark_lax.store.other_kinds.label_rows import with_typed_labels
from spark_lax.store.snapshot import Snapshot
from spark_lax.votes.columns import Column
from spark_lax.votes.names import unused_name

COLUMNS = [Column("task"), Column("old_label"), Column("new_label")]
_NO_LABELS = pa.table({"task": pa.array([], pa.string()), "label": pa.array([], pa.string())})


def rows_decided_since(old: Snapshot, new: Snapshot) -> Table | None:
    """The newest row of each task that was decided since `old`; None if other tasks may read differently too."""
    last_batch = old.state.batches[-1][1]
    is_ancestor = new.state.includes_batch(last_batch) and new.can_read(old)
    if not is_ancestor or old.state.rule != new.state.rule or old.state.columns != new.state.columns:
        return None
    segments = [number for number in new.recent_segments if number > last_batch]
    return new.engine.latest_per_key(new.read("labels", segments, commit=(last_batch + 1, None)), "task", "commit")


def changes_between(old: Snapshot | None, new: Snapshot) -> Table:
    """`task`, `old_label` and `new_label`, as text. `old` is None for an empty store."""
    old_labels = None
    if old is None:
        new_rows = contents.label_rows(new)
    elif (decided := rows_decided_since(old, new)) is not None:
        new_rows = decided
        old_labels = labels_shown(old, contents.label_rows(old, tasks=Derived(decided, {"task": "task"})))
    else:
        new_rows = contents.label_rows(new)
        old_labels = labels_shown(old, contents.label_rows(old))
    new_labels = labels_shown(new, new_rows)
    changes = compare_labels(new.settings.answer_kind, old_labels, new_labels, shards_for(2 * new.state.tasks))
    return of_parts(new.engine, COLUMNS, changes)


def shown_changes(snapshot: Snapshot, changes: Table) -> Table:
    """Under the user's names and types."""
    columns = contents.columns_shown(snapshot)
    label = contents.label_column(snapshot)
    label_names = ["old_label", "new_label"]
    if not snapshot.settings.has_classes:
        changes = with_typed_labels(changes, label_names, label)
    shown = {name: label.named(unused_name(name, [columns.task.name])) for name in label_names}
    return contents.with_task_split(snapshot, contents.as_shown(snapshot, changes, {"task": columns.task, **shown}))


def compare_labels(kind: Kind[Any], old: Parts[pa.Table] | None, new: Parts[pa.Table], shards: int) -> Parts[pa.Table]:
    """A task that is missing from either side has a null label there."""
    return cogroup("task", shards, old=old, new=new).map(partial(_differences, kind))


def count_flips(changes: Parts[pa.Table]) -> int:
    """The changes from one label to another, without the labels that are new or removed."""
    return changes.map(lambda rows: len(rows.drop_null())).reduce(sum) or 0


def label_after_rule(rule: FairRule | None, rows: pa.Table) -> pa.Table:
    """The `task` and `label` that users see."""
    rows = rows.filter(rows["label"].is_valid())
    if rule is None or not len(rows):
        return rows.select(["task", "label"])
    return pa.table({"task": rows["task"], "label": fair_label(rule, fair_sums.score_columns(rule.positive), rows)})


def labels_shown(snapshot: Snapshot, rows: Table) -> Parts[pa.Table]:
    rule = snapshot.rule
    return rows.parts(fair_sums.INPUTS if rule else ["task", "label"]).map(partial(label_after_rule, rule))


def _differences(kind: Kind[Any], shard: tuple[int, Sides]) -> pa.Table:
    _, sides = shard
    old = sides.get("old", _NO_LABELS)
    new = sides.get("new", _NO_LABELS)
    tasks = pa.concat_arrays([combine_chunks(old["task"]), combine_chunks(new["task"])]).unique()
    old_label = take_or_null(old["label"], index_in(tasks, old["task"]))
    new_label = take_or_null(new["label"], index_in(tasks, new["task"]))
    changes = pa.table({"task": tasks, "old_label": old_label, "new_label": new_label})
    differs = pc.not_equal(kind.without_beliefs(old_label), kind.without_beliefs(new_label))
    return changes.filter(differs.fill_null(True))
