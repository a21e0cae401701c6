"""Size the votes up, have them packed, and check them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from spark_lax import limits
from spark_lax.answers.choices import SEVERAL
from spark_lax.core.counts import CELLS
from spark_lax.core.shard import Vocabulary
from spark_lax.engines.base import Engine, Parts, RunCache, Table
from spark_lax.engines.grouping import shards_for
from spark_lax.errors import InputError
from spark_lax.fitting import checks, method_limits
from spark_lax.fitting.known_numbers import with_decimal_points
from spark_lax.fitting.packing import NO_QUESTION, Packed, Packing
from spark_lax.fitting.shards import VoteShards
from spark_lax.methods.base import Learner
from spark_lax.methods.kinds.base import Kind
from spark_lax.methods.kinds.numeric import Numeric
from spark_lax.methods.kinds.ordinal import categories_of
from spark_lax.require import require_seed, require_whole_number
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.counting import Counting
from spark_lax.votes.rows import KnownLabels, Spelling, VoteRows
from spark_lax.votes.summary import VoteSummary

_NO_CLASSES = Vocabulary(())


def vote_rows(votes: Table, columns: VoteColumns, positive: object = None, like: VoteColumns | None = None) -> VoteRows:
    is_on_a_clock = columns.time and (columns.time.is_text or pa.types.is_temporal(columns.time.type))
    return VoteRows(columns, votes.engine.time_zone if is_on_a_clock else "UTC", positive, like)


def kind_rows(
    votes: Table, columns: VoteColumns, kind: Kind | None, counting: Counting, positive: object = None
) -> VoteRows:
    rows = replace(vote_rows(votes, columns, positive), counting=counting)
    return replace(rows, spelling=kind.texts, waived=SEVERAL if kind.takes_lists else None) if kind else rows


def known_rows(table: Table, what: str, columns: VoteColumns, spelling: Spelling | None = None) -> Parts[pa.Table]:
    known = KnownLabels.of(table, what, columns.task, columns.label, spelling, columns.question)
    return table.parts(known.inputs).map(known)


class Sharded(NamedTuple):
    # Those that have votes. A table that names no questions has the one NO_QUESTION.
    questions: dict[str, VoteShards]
    # What was found for the others.
    unanswered: dict[str, VoteSummary]


@dataclass(frozen=True)
class Sharding:
    # Every method that will run over the shards.
    methods: Sequence[Learner]
    shards: int | None
    seed: int

    def __post_init__(self) -> None:
        require_seed(self.seed)
        if self.shards is not None:
            require_whole_number("shards", self.shards, 1, limits.MAX_SHARDS)

    def run(
        self, votes: Table, rows: VoteRows, gold: Table | None, cache: RunCache, known: Vocabulary = _NO_CLASSES
    ) -> VoteShards:
        """For one question. `known` holds the classes of an earlier model."""
        if rows.columns.question:
            raise InputError(
                f"This takes one question. Filter the votes by '{rows.columns.question.name}', and drop it."
            )
        return self.by_question(votes, rows, gold, cache, {NO_QUESTION: known}).questions[NO_QUESTION]

    def by_question(
        self, votes: Table, rows: VoteRows, gold: Table | None, cache: RunCache, known: Mapping[str, Vocabulary]
    ) -> Sharded:
        columns = rows.columns
        gold_rows = known_rows(gold, "gold", columns, rows.spelling) if gold else None
        kind = self.methods[0]
        if (
            gold_rows
            and isinstance(kind, Numeric)
            and not (getattr(kind, "order", None) or categories_of(columns.label))
        ):
            gold_rows = with_decimal_points(gold_rows, kind.decimal, is_marked=True)
        if not (size := votes.count()):
            raise InputError("The table of votes has no rows. Check the source and any filter on it.")
        is_fresh = gold is None and not any(each.classes for each in known.values()) and len(self.methods) == 1
        packing = Packing(
            self.seed, rows.counting, self.methods[0].first_pass if is_fresh else None, bool(rows.spelling)
        )
        # The count follows the table alone, so that the same votes give the same answer anywhere.
        count = self.shards or shards_for(size)
        packed = packing.run(votes.engine, votes.parts(columns.inputs).map(rows), gold_rows, count, cache)
        summaries = {question: found.summary for question, (_, found) in packed.items()}
        everything = sum(summaries.values(), VoteSummary())
        checks.require_votes(everything)
        if gold is not None:
            checks.check_gold(everything)
        questions = {
            question: self._checked(
                votes.engine, columns, packing, each, count, cache, known.get(question, _NO_CLASSES)
            )
            for question, each in packed.items()
            if summaries[question].votes
        }
        return Sharded(questions, {question: each for question, each in summaries.items() if not each.votes})

    def _checked(
        self,
        engine: Engine,
        columns: VoteColumns,
        packing: Packing,
        packed: Packed,
        count: int,
        cache: RunCache,
        known: Vocabulary,
    ) -> VoteShards:
        parts, (summary, counts) = packed
        checks.check_votes(summary, columns, known.classes)
        by_group = columns.group and any(method.by_group for method in self.methods)
        if columns.group and by_group and len(summary.groups) > limits.MAX_GROUPS:
            raise checks.too_many_groups(columns.group.name)
        vocabulary = known.including([*summary.class_votes, *summary.gold_classes], summary.groups if by_group else ())
        width = CELLS + max(method.cells(vocabulary) for method in self.methods)
        limit, refusal = method_limits.tightest(self.methods, vocabulary) or (engine.driver_workers, None)
        if refusal and summary.shard_workers > limit * count:
            raise refusal
        is_cut = count > 1 and not self.shards and any(method.has_confusion for method in self.methods)
        most_votes = (
            limits.SCORES_PER_SHARD // max(each.scores_a_task(vocabulary) for each in self.methods) if is_cut else None
        )
        first = (packing.first_pass, counts) if packing.first_pass and counts else None
        return VoteShards(engine, parts, count, summary, vocabulary, cache, limit, width, refusal, first, most_votes)
