"""The one shuffle of the votes: each task's rows are brought together, and packed question by question."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from spark_lax import limits
from spark_lax.answers.single import encode, pack, too_many_classes
from spark_lax.core.counts import Counts, add_within
from spark_lax.core.hashing import task_keys
from spark_lax.core.passes import Statistic, counts_of_workers
from spark_lax.core.placement import by_address
from spark_lax.core.shard import Shard
from spark_lax.engines.base import Engine, Parts, RunCache
from spark_lax.engines.grouping import Sides, grouped
from spark_lax.errors import InputError
from spark_lax.votes.coding import coded
from spark_lax.votes.counting import PLAIN, Counting
from spark_lax.votes.summary import VoteSummary
from spark_lax.wording import listed

# Stands for the one question of a table that names none, and for a blank one.
NO_QUESTION = ""
_PEEK_ROWS = 5 * limits.MAX_CLASSES


class Found(NamedTuple):
    summary: VoteSummary
    # The sum of the first pass. None without one, or with too many workers for the driver.
    counts: Counts | None = None


# Each shard that has votes, with its address; and what was found in them.
Packed = tuple[Parts[tuple[int, Shard]], Found]
# A question, an address, and that shard.
_Held = tuple[str, int, Shard]


@dataclass(frozen=True)
class Packing:
    seed: int
    counting: Counting = PLAIN
    first_pass: Statistic | None = None
    is_open: bool = False

    def run(
        self, engine: Engine, rows: Parts[pa.Table], gold: Parts[pa.Table] | None, count: int, cache: RunCache
    ) -> dict[str, Packed]:
        """By question, always with NO_QUESTION."""
        most_workers, votes = engine.driver_workers, rows if self.is_open else rows.map(_peeked)
        votes = votes.map(partial(coded, count)) if count > 1 else votes
        sides = grouped("task", count, int(self.seed), limits.MAX_SHARD_ROWS, votes=votes, gold=gold)
        held, found = cache.hold_and_total(
            sides.flat_map(partial(self._packed, most_workers)), partial(_add, most_workers)
        )
        found = found or {}
        pa.default_memory_pool().release_unused()  # NumPy cannot use what Arrow keeps of the pieces.
        found.setdefault(NO_QUESTION, Found(VoteSummary()))
        return {
            question: (held.flat_map(partial(_of_question, question)), found[question]) for question in sorted(found)
        }

    def _packed(self, most_workers: int, group: tuple[int, Sides]) -> Iterator[tuple[_Held, dict[str, Found]]]:
        address, sides = group
        nothing = pa.table(dict.fromkeys(("task", "worker", "label"), pa.array([], pa.string())))
        votes, gold = (by_question(sides.pop(name, None)) for name in ("votes", "gold"))
        for question in sorted({*votes, *gold}):
            keys = partial(task_keys, seed=int(self.seed))
            shard, summary = pack(votes.pop(question, nothing), keys, gold.get(question), self.counting, self.is_open)
            counts = None
            if self.first_pass and 0 < len(shard.workers) <= most_workers:
                # A copy, so that what the statistic works out on the way is not kept with the shard.
                counts = self.first_pass(shard.within(shard.vocabulary), counts_of_workers(shard, None))
            yield (question, address, shard), {question: Found(summary, counts)}


def by_question(rows: pa.Table | None) -> dict[str, pa.Table]:
    if rows is None or "question" not in rows.column_names:
        return {} if rows is None else {NO_QUESTION: rows}
    questions, question = encode(rows["question"])
    _require_few(questions[: limits.MAX_QUESTIONS + 2].to_pylist())
    names, rows = [NO_QUESTION, *questions.to_pylist()], rows.drop_columns("question")
    return {
        name: rows.take(at) for name, at in zip(names, by_address(question + 1, len(names)), strict=True) if len(at)
    }


def _require_few(questions: list[str]) -> None:
    if len([each for each in questions if each]) > limits.MAX_QUESTIONS:
        raise InputError(
            f"There are more than {limits.MAX_QUESTIONS} questions ({listed(questions[:3])}, ...). If these are the "
            "things that were labelled, name their column with task_col= (--task-col)."
        )


def _of_question(question: str, held: _Held) -> list[tuple[int, Shard]]:
    return [held[1:3]] if held[0] == question and len(held[2].tasks) else []


def _peeked(rows: pa.Table) -> pa.Table:
    """Catches a column of ids or free text before a large table is shuffled."""
    if len(rows) > _PEEK_ROWS and len(labels := rows["label"][:_PEEK_ROWS].unique()) > 2 * limits.MAX_CLASSES:
        raise too_many_classes(labels[:3].drop_null().to_pylist())
    return rows


def _add(most_workers: int, parts: list[dict[str, Found]]) -> dict[str, Found]:
    def total(found: list[Found]) -> Found:
        counts = [each.counts for each in found if each.summary.tasks]
        summary = sum((each.summary for each in found), VoteSummary())
        return Found(summary, add_within(most_workers, counts) if counts else None)

    _require_few(questions := sorted(set().union(*parts)))
    return {question: total([part[question] for part in parts if question in part]) for question in questions}
