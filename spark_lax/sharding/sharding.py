"""Decides how many shards the votes need, has them shuffled, and checks what the shuffle found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from spark_lax import limits
from spark_lax.core.counts import CELLS
from spark_lax.core.shard import Vocabulary
from spark_lax.engines.base import Engine, Parts, RunCache, Table
from spark_lax.errors import InputError
from spark_lax.methods import method_limits
from spark_lax.methods.base import Method
from spark_lax.sharding import checks
from spark_lax.sharding.shards import VoteShards
from spark_lax.sharding.shuffle import Shuffled, shuffle_votes
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.rows import VoteRows
from spark_lax.votes.summary import VoteSummary

_NO_CLASSES = Vocabulary(())


class Sharded(NamedTuple):
    # The questions that have votes. A table that names no questions has only NO_QUESTION.
    questions: dict[str, VoteShards]
    # What was found in the rows of the other questions.
    unanswered: dict[str, VoteSummary]


@dataclass(frozen=True)
class Sharding:
    # Every method that will run over the shards.
    methods: Sequence[Method]
    shards: int | None
    seed: int

    def by_question(
        self,
        votes: Table,
        rows: VoteRows,
        gold: Parts[pa.Table] | None,
        cache: RunCache,
        vocabularies: Mapping[str, Vocabulary],
    ) -> Sharded:
        """`vocabularies` hold the classes of an earlier model, by question."""
        continues_model = any(vocabulary.classes for vocabulary in vocabularies.values())
        is_fresh_fit = len(self.methods) == 1 and gold is None and not continues_model
        shuffled = shuffle_votes(
            votes,
            rows,
            gold=gold,
            shard_count=self.shards,
            seed=self.seed,
            cache=cache,
            first_pass=self.methods[0].first_pass if is_fresh_fit else None,
        )
        total = sum((question.summary for question in shuffled.values()), VoteSummary())
        if not total.votes and not total.rejected:
            raise InputError("The table of votes has no rows. Check the source and any filter on it.")
        checks.require_votes(total)
        if gold is not None:
            checks.check_gold(total)
        sharded = Sharded({}, {})
        for name, question in shuffled.items():
            if question.summary.votes:
                earlier = vocabularies.get(name, _NO_CLASSES)
                sharded.questions[name] = self._check(votes.engine, rows.columns, question, cache, earlier)
            else:
                sharded.unanswered[name] = question.summary
        return sharded

    def _check(
        self, engine: Engine, columns: VoteColumns, shuffled: Shuffled, cache: RunCache, earlier: Vocabulary
    ) -> VoteShards:
        """Refuses one question's votes if they are no classes, or too many for the methods."""
        summary = shuffled.summary
        checks.check_votes(summary, columns, earlier.classes)
        groups: Sequence[str] = ()
        if columns.group and any(method.by_group for method in self.methods):
            groups = list(summary.groups)
            if len(groups) > limits.MAX_GROUPS:
                raise checks.too_many_groups(columns.group.name)
        vocabulary = earlier.including([*summary.class_votes, *summary.gold_classes], groups)
        worker_limit, refusal = method_limits.tightest(self.methods, vocabulary) or (engine.driver_workers, None)
        if refusal and summary.shard_workers > worker_limit * shuffled.shard_count:
            raise refusal
        return VoteShards(
            engine=engine,
            parts=shuffled.shards,
            count=shuffled.shard_count,
            summary=summary,
            vocabulary=vocabulary,
            cache=cache,
            driver_limit=worker_limit,
            row_width=CELLS + max((method.cells(vocabulary) for method in self.methods), default=0),
            refusal=refusal,
            first_pass=shuffled.first_pass,
            most_votes=self._votes_per_piece(shuffled.shard_count, vocabulary),
        )

    def _votes_per_piece(self, shard_count: int, vocabulary: Vocabulary) -> int | None:
        """Confusion matrices score every class on every task, so full shards are worked on in pieces."""
        has_full_shards = shard_count > 1 and not self.shards
        if not has_full_shards or not any(method.has_confusion for method in self.methods):
            return None
        return limits.SCORES_PER_SHARD // max(method.scores_per_task(vocabulary) for method in self.methods)
