"""The one shuffle of the votes: each task's rows are brought together, and packed question by question."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from spark_lax import limits
from spark_lax.core.counts import Counts, add_within
from spark_lax.core.hashing import task_keys
from spark_lax.core.passes import Statistic, counts_of_workers
from spark_lax.core.placement import by_address
from spark_lax.core.shard import Shard
from spark_lax.engines.base import Parts, RunCache, Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.errors import InputError
from spark_lax.votes.coding import coded, encode
from spark_lax.votes.hints import too_many_classes
from spark_lax.votes.packing import pack
from spark_lax.votes.rows import VoteRows
from spark_lax.votes.summary import VoteSummary
from spark_lax.wording import listed

# Stands for the one question of a table that names none, and for a blank one.
NO_QUESTION = ""
_FEW_QUESTIONS = 8
_PEEK_ROWS = 5 * limits.MAX_CLASSES


class Shuffled(NamedTuple):
    """The votes on one question."""

    # Each shard that has votes, with its address.
    shards: Parts[tuple[int, Shard]]
    shard_count: int
    summary: VoteSummary
    # The statistic that was summed on the way, and its sum.
    first_pass: tuple[Statistic, Counts] | None


class _PackedShard(NamedTuple):
    question: str
    address: int
    shard: Shard


class _Sums(NamedTuple):
    summary: VoteSummary
    # The sum of the first pass. None without one, or with too many workers for the driver.
    counts: Counts | None = None


def shuffle_votes(
    votes: Table,
    rows: VoteRows,
    *,
    shard_count: int | None,
    seed: int,
    cache: RunCache,
    gold: Parts[pa.Table] | None = None,
    first_pass: Statistic | None = None,
) -> dict[str, Shuffled]:
    """The shards of each question, held in the cache. NO_QUESTION is always among the questions.

    By default `shard_count` follows from the number of rows alone, so that the same votes give one answer anywhere.
    """
    parts = votes.parts(rows.columns.inputs).map(rows)
    if rows.answers.is_class:
        parts = parts.map(_refuse_free_text)
    packer = _Packer(rows, int(seed), first_pass, most_workers=votes.engine.driver_workers)
    with votes.engine.cache() as until_shuffled:
        if shard_count is None:
            parts, row_count = _count_rows(votes, parts, until_shuffled)
            shard_count = shards_for(row_count * rows.answers.size)
        if shard_count > 1:
            parts = parts.map(partial(coded, shard_count))
        # The shuffle itself. A task's votes and its gold land in the same shard.
        by_task = cogroup("task", shard_count, int(seed), limits.MAX_SHARD_ROWS, votes=parts, gold=gold)
        packed, sums = cache.persist_and_reduce(by_task.flat_map(packer.pack), packer.add_sums)
    # NumPy cannot use the memory that Arrow keeps from the shuffled pieces.
    pa.default_memory_pool().release_unused()

    sums = {NO_QUESTION: _Sums(VoteSummary())} | (sums or {})
    shards = _shards_by_question(packed, list(sums), cache)
    return {
        question: Shuffled(
            shards=shards[question],
            shard_count=shard_count,
            summary=summary,
            first_pass=(first_pass, counts) if first_pass and counts else None,
        )
        for question, (summary, counts) in sorted(sums.items())
    }


def _count_rows(votes: Table, parts: Parts[pa.Table], cache: RunCache) -> tuple[Parts[pa.Table], int]:
    """Where a count would run Spark's query a second time, the rows are counted as they are read, and kept."""
    if votes.engine.name == "memory" or not votes.is_costly_to_count:
        return parts, votes.count()
    kept, row_count = cache.persist_and_reduce(parts.map(lambda rows: (coded(1, rows), len(rows))), sum)
    return kept, row_count or 0


def by_question(rows: pa.Table | None) -> dict[str, pa.Table]:
    if rows is None:
        return {}
    if "question" not in rows.column_names:
        return {NO_QUESTION: rows}
    questions, question = encode(rows["question"])
    require_few_questions(questions[: limits.MAX_QUESTIONS + 2].to_pylist())
    names = [NO_QUESTION, *questions.to_pylist()]
    rows = rows.drop_columns("question")
    row_positions = by_address(question + 1, len(names))
    return {name: rows.take(at) for name, at in zip(names, row_positions, strict=True) if len(at)}


@dataclass(frozen=True)
class _Packer:
    """The work of the executors after the shuffle."""

    rows: VoteRows
    seed: int
    first_pass: Statistic | None
    most_workers: int

    def pack(self, group: tuple[int, Sides]) -> Iterator[tuple[_PackedShard, dict[str, _Sums]]]:
        address, sides = group
        no_votes = pa.table(dict.fromkeys(("task", "worker", "label"), pa.array([], pa.string())))
        # Popped, so that a question's rows are freed as soon as they are packed.
        votes = by_question(sides.pop("votes", None))
        gold = by_question(sides.pop("gold", None))
        for question in sorted({*votes, *gold}):
            shard, summary = pack(
                votes.pop(question, no_votes),
                hash_tasks=partial(task_keys, seed=self.seed),
                known=gold.get(question),
                counting=self.rows.counting,
                is_open=not self.rows.answers.is_class,
            )
            counts = None
            if self.first_pass and 0 < len(shard.workers) <= self.most_workers:
                # On a copy, so that the arrays that the statistic caches are not held with the shard.
                counts = self.first_pass(shard.with_vocabulary(shard.vocabulary), counts_of_workers(shard, None))
            yield _PackedShard(question, address, shard), {question: _Sums(summary, counts)}

    def add_sums(self, parts: list[dict[str, _Sums]]) -> dict[str, _Sums]:
        questions = sorted(set().union(*parts))
        require_few_questions(questions)
        return {question: self._add([part[question] for part in parts if question in part]) for question in questions}

    def _add(self, parts: list[_Sums]) -> _Sums:
        counts = [part.counts for part in parts if part.summary.tasks]
        summary = sum((part.summary for part in parts), VoteSummary())
        return _Sums(summary, add_within(self.most_workers, counts) if counts else None)


def require_few_questions(questions: list[str]) -> None:
    if len([name for name in questions if name]) > limits.MAX_QUESTIONS:
        raise InputError(
            f"There are more than {limits.MAX_QUESTIONS} questions ({listed(questions[:3])}, ...). If these are the "
            "things that were labelled, name their column with task_col= (--task-col)."
        )


def _shards_by_question(
    packed: Parts[_PackedShard], questions: list[str], cache: RunCache
) -> dict[str, Parts[tuple[int, Shard]]]:
    packed = packed.flat_map(lambda part: [part] if len(part.shard.tasks) else [])
    if len(questions) <= _FEW_QUESTIONS:
        return {question: packed.flat_map(partial(_shard_of_question, question)) for question in questions}
    # Otherwise each pass of each question would sift through the shards of all the others.
    slots = {question: slot for slot, question in enumerate(questions)}
    by_slot = packed.map(lambda part: (slots[part.question], (part.address, part.shard)))
    return dict(zip(questions, cache.persist_apart(by_slot, len(questions)), strict=True))


def _shard_of_question(question: str, packed: _PackedShard) -> list[tuple[int, Shard]]:
    return [(packed.address, packed.shard)] if packed.question == question else []


def _refuse_free_text(rows: pa.Table) -> pa.Table:
    """Catches a column of ids or free text before a large table is shuffled."""
    if len(rows) > _PEEK_ROWS:
        labels = rows["label"][:_PEEK_ROWS].unique()
        if len(labels) > 2 * limits.MAX_CLASSES:
            raise too_many_classes(labels[:3].drop_null().to_pylist())
    return rows
