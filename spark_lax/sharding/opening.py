"""`open_votes`, with which every function that takes a table of votes begins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from spark_lax import limits
from spark_lax.core.shard import Vocabulary
from spark_lax.engines import table_of
from spark_lax.engines.base import Engine, Parts, RunCache, Table
from spark_lax.engines.files import PathLike
from spark_lax.errors import ArgumentWarning, InputError, InputWarning, SparkLaxWarning
from spark_lax.methods.base import Method
from spark_lax.require import require_seed, require_whole_number
from spark_lax.sharding.change_feeds import refuse_change_feed
from spark_lax.sharding.crossing import crossed, crossed_name
from spark_lax.sharding.known_column import require_no_rival
from spark_lax.sharding.melting import QUESTION, melted
from spark_lax.sharding.questions import of_question
from spark_lax.sharding.sharding import Sharded, Sharding
from spark_lax.sharding.shards import VoteShards
from spark_lax.sharding.shuffle import NO_QUESTION
from spark_lax.votes.anonymous import mark_if_anonymous
from spark_lax.votes.answers import ONE_CLASS, AnswerFormat
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.counting import EXCLUDED, PLAIN, Counting
from spark_lax.votes.known_labels import KnownLabels
from spark_lax.votes.rows import VoteRows
from spark_lax.wording import listed, no_effect, option


@dataclass(frozen=True, kw_only=True)
class VoteOptions:
    """How a table of votes is read and which of its rows count. `aggregate` describes each of these."""

    task_col: str | Sequence[str] = "task"
    worker_col: str = "worker"
    label_col: str | Sequence[str] = "label"
    time_col: str | None = None
    group_col: str | Sequence[str] | None = None
    prior_col: str | None = None
    question_col: str | None = None
    positive: str | None = None
    counting: Counting = PLAIN
    shards: int | None = None
    seed: int = 0
    scratch: PathLike | None = None

    def __post_init__(self) -> None:
        require_seed(self.seed)
        if self.shards is not None:
            require_whole_number("shards", self.shards, 1, limits.MAX_SHARDS)


@dataclass(frozen=True)
class Votes:
    """A table of votes whose columns have been found. None of its rows has been read yet."""

    table: Table
    # Turns a part of the table into rows under fixed names.
    rows: VoteRows
    options: VoteOptions

    @property
    def engine(self) -> Engine:
        return self.table.engine

    @property
    def columns(self) -> VoteColumns:
        return self.rows.columns

    def parts(self) -> Parts[pa.Table]:
        """All rows under fixed names, whether or not they count."""
        return self.table.parts(self.columns.inputs).map(self.rows)

    def new_cache(self) -> RunCache:
        return self.engine.cache(self.options.scratch)

    def known_labels(self, frame: Any, what: str) -> Parts[pa.Table]:
        """The rows of a user's table of gold or truth, spelled as these votes are."""
        return known_rows(self.engine.table(frame, what), what, self.columns, self.rows.answers)

    def of_question(self, question: str) -> "Votes":
        """The votes on one question, as if there were no others."""
        if not self.columns.question:
            return self
        table = of_question(self.table, self.columns.question.name, question)
        rows = replace(self.rows, columns=replace(self.columns, question=None))
        return Votes(table, rows, self.options)

    def shard(
        self,
        cache: RunCache,
        methods: Sequence[Method] = (),
        gold: Parts[pa.Table] | None = None,
        vocabularies: Mapping[str, Vocabulary] | None = None,
    ) -> Sharded:
        """Checks the votes, and shuffles them by task.

        `methods` are all that will run over the shards. `vocabularies` hold an earlier model's classes, by question.
        """
        sharding = Sharding(methods, self.options.shards, self.options.seed)
        return sharding.by_question(self.table, self.rows, gold, cache, vocabularies or {})

    def shard_one_question(
        self, cache: RunCache, methods: Sequence[Method] = (), gold: Parts[pa.Table] | None = None
    ) -> VoteShards:
        if self.columns.question:
            name = self.columns.question.name
            raise InputError(f"This takes one question. Filter the votes by '{name}', and drop it.")
        return self.shard(cache, methods, gold).questions[NO_QUESTION]

    def option_warnings(self, rejected_by_reason: Mapping[str, int]) -> list[SparkLaxWarning]:
        """Warnings about the options that had no effect on these votes."""
        options = self.options
        warnings: list[SparkLaxWarning] = []
        if options.counting.exclude and EXCLUDED not in rejected_by_reason:
            excluded = listed(options.counting.exclude, 5)
            warnings.append(InputWarning(f"No vote is from an excluded worker ({excluded}). Check the ids."))
        if options.scratch is not None and self.engine.name == "memory":
            warnings.append(ArgumentWarning(no_effect("scratch", "a run in memory writes no intermediate files")))
        if options.question_col is not None and isinstance(options.label_col, list | tuple):
            cause = f"each column of {option('label_col')} is a question"
            warnings.append(ArgumentWarning(no_effect("question_col", cause)))
        return warnings


def open_votes(frame: Any, options: VoteOptions, answers: AnswerFormat = ONE_CLASS) -> Votes:
    """Finds the columns of a user's frame, or of a table, and refuses those that cannot play their role."""
    group_col = crossed_name(options.group_col)
    table = crossed(table_of(frame, "votes"), group_col)
    refuse_change_feed(table)
    label_col: Any = options.label_col
    question_col = options.question_col
    if isinstance(label_col, list | tuple):
        table = melted(table, label_col)
        label_col = "label"
        question_col = QUESTION
    columns = VoteColumns.of(
        table,
        task_col=options.task_col,
        worker_col=options.worker_col,
        label_col=label_col,
        time_col=options.time_col,
        group_col=group_col,
        prior_col=options.prior_col,
        question_col=question_col,
        find_answers=answers.find_column,
    )
    columns = mark_if_anonymous(columns, table)
    rows = replace(vote_rows(table, columns, options.positive), counting=options.counting, answers=answers)
    return Votes(table, rows, options)


def vote_rows(votes: Table, columns: VoteColumns, positive: object = None, like: VoteColumns | None = None) -> VoteRows:
    # Asking Spark for its zone costs a call, so it is asked only where a time may need it.
    needs_zone = columns.time and (columns.time.is_text or pa.types.is_temporal(columns.time.type))
    return VoteRows(columns, votes.engine.time_zone if needs_zone else "UTC", positive, like)


def known_rows(table: Table, what: str, columns: VoteColumns, answers: AnswerFormat = ONE_CLASS) -> Parts[pa.Table]:
    """The `task`, `gold` and any `question` of a table of gold or truth, spelled as in the votes."""
    known_labels = KnownLabels.of(table, what, columns.task, columns.label, answers, columns.question)
    if not known_labels.has_column_per_question:
        other_roles = [*known_labels.inputs, *(column.name for column in columns.roles.values())]
        require_no_rival(table, known_labels.label_names[0], other_roles, what)
    return table.parts(known_labels.inputs).map(known_labels)
