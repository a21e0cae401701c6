"""Why one stored task has its label."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax.answers.single import pack
from spark_lax.core.counts import Counts
from spark_lax.core.hashing import text_keys
from spark_lax.core.passes import counts_of_workers
from spark_lax.core.shard import Vocabulary
from spark_lax.engines.base import Table
from spark_lax.engines.distributed_counts import count_parts
from spark_lax.engines.grouping import grouped
from spark_lax.engines.tables import of_rows, presented
from spark_lax.errors import InputError
from spark_lax.formats.store import numbers_in
from spark_lax.store import contents
from spark_lax.store import tallies as tally_book
from spark_lax.store.exclusions import Roster
from spark_lax.store.question_keys import MARK, of_question
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.update.merge import current_rows
from spark_lax.store.update.relabel import questions_of
from spark_lax.tables.explanation import votes_on
from spark_lax.votes.columns import Column
from spark_lax.votes.counting import texts_in
from spark_lax.votes.names import own_name
from spark_lax.votes.rows import spelled_like
from spark_lax.wording import listed


@dataclass(frozen=True)
class Explanation:
    # worker, label, `weight` by today's qualities, and whether the worker is `excluded`.
    votes: Any
    # A row for each batch that decided the task: batch_id, label, confidence, votes and gold, before any fairness.
    history: Any


def explained(now: Snapshot, task: Any, question: Any) -> tuple[Table, Table]:
    columns, asked = contents.columns_shown(now), "" if question is None else texts_in(question, "question")[0]
    if asked not in (questions := questions_of(now.state)):
        raise InputError(
            f"Name one of the store's questions with question= (--question): {listed(questions) or 'it has none'}."
        )
    key = (asked and asked + MARK) + spelled_like(pa.array(texts_in(task, "task")), columns.task)[0].as_py()
    # Each batch's own files are there until a clean-up, also where a later segment took them in.
    first = now.base["through"] if now.base else 0
    own = [each for each in numbers_in(now.state["batches"]) if each > first and (now.folder(each) / "labels").exists()]
    labels = _rows(now.read("labels", [*now.segments[: bool(now.base)], *own], task=(key, key)))
    if labels is None or not len(labels):
        raise InputError(f"The store has no task '{task}'. Check its spelling.")
    decided = sorted({row["commit"]: row for row in labels.to_pylist()}.items())
    history = pa.table(
        {
            "batch_id": [now.at(commit).manifest["batch_id"] for commit, _ in decided],
            **{
                name: pa.array([row[name] for _, row in decided], labels[name].type)
                for name in ("label", "confidence", "votes", "gold")
            },
        }
    )
    stored = (
        _rows(now.read("votes", [now.segment_holding(decided[-1][0])], task=(key, key)))
        if now.settings.keep_votes
        else None
    )
    votes = _weighed(now, asked, Vocabulary(tuple(questions[asked]["classes"])), current_rows(labels, stored)[1])
    return _shown(now, votes, {"worker": columns.worker, "label": columns.label}), _shown(
        now, history, {"label": columns.label}
    )


def _rows(table: Table) -> pa.Table | None:
    return table.parts(table.names).total(pa.concat_tables)


def _weighed(now: Snapshot, question: str, vocabulary: Vocabulary, votes: pa.Table) -> pa.Table:
    roster, method, tallies = Roster.of(now.manifest), now.settings.aggregator, now.tallies()
    is_barred = roster.bars(votes["worker"])
    rows = [
        {**row, "weight": 0.0, "excluded": True}
        for row in votes.select(["worker", "label"]).filter(is_barred).to_pylist()
    ]
    if not is_barred.all():
        shard = pack(votes.select(["task", "worker", "label"]).filter(~is_barred), text_keys)[0].within(vocabulary)
        own = tallies.parts(tallies.names).map(partial(of_question, question, "worker"))
        by_worker = grouped("worker", tally_book.shards_of_tallies(now.state), tallies=own).map(
            lambda each: each[1]["tallies"]
        )
        counts = tally_book.counts_from(by_worker, method, vocabulary, now.state, now.engine.driver_workers, None)
        workers = shard.workers
        theirs = count_parts(now.engine, counts).map(lambda part: part.rows_of(workers)).total(sum)  # type: ignore[arg-type]
        known = counts_of_workers(shard, Counts(workers, theirs, counts.totals))  # type: ignore[arg-type]
        rows += [
            row | {"excluded": False} for row in votes_on(shard.tasks[0].as_py(), method, shard, known).to_pylist()
        ]
    schema = pa.schema({"worker": pa.string(), "label": pa.string(), "weight": pa.float64(), "excluded": pa.bool_()})
    found = pa.Table.from_pylist(rows, schema).sort_by([("weight", "descending"), ("worker", "ascending")])
    return found.set_column(0, "worker", roster.ids(found["worker"]))


def _shown(now: Snapshot, rows: pa.Table, theirs: dict[str, Column]) -> Table:
    table, taken = (
        of_rows(now.engine, [Column(each.name, each.type) for each in rows.schema], rows),
        [each.name for each in theirs.values()],
    )
    return presented(table, {name: theirs.get(name) or own_name(name, taken) for name in table.names}, is_sorted=False)
