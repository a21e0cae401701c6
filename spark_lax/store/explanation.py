"""Why one stored task has its label."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax.core.counts import Counts
from spark_lax.core.hashing import text_keys
from spark_lax.core.passes import counts_of_workers
from spark_lax.core.shard import Vocabulary
from spark_lax.engines.base import Table
from spark_lax.engines.distributed_counts import count_parts
from spark_lax.engines.grouping import cogroup
from spark_lax.engines.tables import of_rows, with_user_names
from spark_lax.errors import InputError
from spark_lax.formats.store_state import ONLY_QUESTION
from spark_lax.kinds.classes.kind import Classes
from spark_lax.pipeline.explanation import text_of_task, votes_on
from spark_lax.store import contents, tallies
from spark_lax.store.other_kinds import reading
from spark_lax.store.other_kinds.label_rows import with_typed_labels
from spark_lax.store.question_keys import MARK, of_question
from spark_lax.store.schema import stored_ids
from spark_lax.store.segments import current_rows
from spark_lax.store.snapshot import Snapshot
from spark_lax.votes.columns import Column
from spark_lax.votes.counting import texts_in
from spark_lax.votes.names import unused_name
from spark_lax.votes.packing import pack
from spark_lax.wording import listed


@dataclass(frozen=True)
class Explanation:
    """What `LabelStore.explain` returns.

    Attributes:
        votes: The task's votes: worker, label, `weight` by today's qualities, and whether the worker is `excluded`.
        history: A row for each batch that decided the task: `batch_id`, label, `confidence`, `votes` and `gold`.
            The labels are those before any fairness rule.
    """

    votes: Any
    history: Any


def explain_task(snapshot: Snapshot, task: Any, question: Any) -> Explanation:
    columns = contents.columns_shown(snapshot)
    questions = snapshot.state.by_question()
    question = ONLY_QUESTION if question is None else texts_in(question, "question")[0]
    if question not in questions:
        raise InputError(
            f"Name one of the store's questions with question= (--question): {listed(questions) or 'it has none'}."
        )
    key = text_of_task(task, columns.task) if columns.task.parts else stored_ids(task, "task", columns.task)[0]
    if question:
        key = question + MARK + key

    labels = _collect(snapshot.read("labels", _commits_with_labels(snapshot), task=(key, key)))
    if labels is None or not len(labels):
        raise InputError(f"The store has no task '{task}'. Check its spelling.")
    stored_votes = None
    if snapshot.settings.keep_votes:
        segment = snapshot.segment_holding(max(labels["commit"].to_pylist()))
        stored_votes = _collect(snapshot.read("votes", [segment], task=(key, key)))
    _, votes = current_rows(labels, stored_votes)
    label = contents.label_column(snapshot)
    history = _as_table(snapshot, _history(snapshot, labels))
    if not snapshot.settings.has_classes:
        history = with_typed_labels(history, ["label"], label)
    weighed = _as_table(snapshot, _weigh_votes(snapshot, question, votes))
    return Explanation(
        votes=_as_frame(snapshot, weighed, {"worker": columns.worker, "label": label}),
        history=_as_frame(snapshot, history, {"label": label}),
    )


def _commits_with_labels(snapshot: Snapshot) -> list[int]:
    """Each batch's own files are there until a clean-up, also where a later segment has merged them."""
    recent = [number for number in snapshot.state.batch_numbers if number > snapshot.compacted_through]
    commits = [number for number in recent if (snapshot.folder(number) / "labels").exists()]
    return [snapshot.base.commit, *commits] if snapshot.base else commits


def _collect(table: Table) -> pa.Table | None:
    return table.parts(table.names).reduce(pa.concat_tables)


def _history(snapshot: Snapshot, labels: pa.Table) -> pa.Table:
    row_of_commit = {commit: row for row, commit in enumerate(labels["commit"].to_pylist())}
    commits = sorted(row_of_commit)
    rows = labels.select(["label", "confidence", "votes", "gold"]).take([row_of_commit[commit] for commit in commits])
    return rows.add_column(0, "batch_id", pa.array([snapshot.at(commit).manifest.batch_id for commit in commits]))


def _weigh_votes(snapshot: Snapshot, question: str, votes: pa.Table) -> pa.Table:
    exclusions = snapshot.exclusions
    is_barred = exclusions.is_barred(votes["worker"])
    is_counted = ~is_barred & ((~is_barred).sum() >= snapshot.settings.min_votes)
    label_type = pa.string() if snapshot.settings.has_classes else contents.label_column(snapshot).type
    rows = []
    if is_counted.any():
        rows += _with_weights(snapshot, question, votes.filter(is_counted)).to_pylist()
    if not is_counted.all():
        rows += [row | {"weight": 0.0} for row in _with_answers(snapshot, question, votes.filter(~is_counted))]
    schema = pa.schema({"worker": pa.string(), "label": label_type, "weight": pa.float64()})
    weighed = pa.Table.from_pylist(rows, schema).sort_by([("weight", "descending"), ("worker", "ascending")])
    weighed = weighed.append_column("excluded", pa.array(exclusions.is_barred(weighed["worker"])))
    return weighed.set_column(0, "worker", exclusions.ids(weighed["worker"]))


def _with_answers(snapshot: Snapshot, question: str, votes: pa.Table) -> list[dict[str, Any]]:
    """Only its kind can read an answer that is not one class."""
    return list((votes if snapshot.settings.has_classes else _with_weights(snapshot, question, votes)).to_pylist())


def _with_weights(snapshot: Snapshot, question: str, votes: pa.Table) -> pa.Table:
    if not snapshot.settings.has_classes:
        return reading.weigh_votes(snapshot, contents.columns_shown(snapshot), question, votes)
    state = snapshot.state
    method = snapshot.settings.aggregator
    vocabulary = Vocabulary(tuple(state.by_question()[question].classes))
    shard, _ = pack(votes.select(["task", "worker", "label"]), text_keys)
    shard = shard.with_vocabulary(vocabulary)

    stored = snapshot.tallies()
    cells = stored.parts(stored.names).map(partial(of_question, question, "worker"))
    by_worker = cogroup("worker", tallies.shard_count(state), tallies=cells).map(lambda shard: shard[1]["tallies"])
    counts = tallies.worker_counts(by_worker, method, vocabulary, state, snapshot.engine.driver_workers, None)
    voters = shard.workers
    rows: Any = count_parts(snapshot.engine, counts).map(lambda part: part.rows_of(voters)).reduce(sum)  # type: ignore[arg-type]
    voter_counts = counts_of_workers(shard, Counts(voters, rows, counts.totals))
    return votes_on(shard.tasks[0].as_py(), Classes(), method, Column("label"), shard, voter_counts)


def _as_table(snapshot: Snapshot, rows: pa.Table) -> Table:
    return of_rows(snapshot.engine, [Column(field.name, field.type) for field in rows.schema], rows)


def _as_frame(snapshot: Snapshot, table: Table, user_columns: dict[str, Column]) -> Any:
    user_names = [column.name for column in user_columns.values()]
    shown = {name: user_columns.get(name) or unused_name(name, user_names) for name in table.names}
    return snapshot.engine.frame(with_user_names(table, shown, is_sorted=False))
