"""What goes into deciding a batch's tasks, and what comes out, for any kind of answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from spark_lax.core.shard import Vocabulary
from spark_lax.engines.base import Engine, Parts, RunCache
from spark_lax.engines.tables import Computed, Derived
from spark_lax.errors import SparkLaxWarning
from spark_lax.formats.store import TABLES
from spark_lax.formats.store_state import CalibrationEvidence
from spark_lax.kinds.base import Fitted
from spark_lax.sharding.corrections import mark_corrected
from spark_lax.sharding.sharding import Sharding
from spark_lax.sharding.shards import VoteShards
from spark_lax.store.question_keys import id_in, question_in, with_column
from spark_lax.store.settings import StoreSettings
from spark_lax.votes.answers import AnswerFormat
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.rows import VoteRows


@dataclass(frozen=True)
class StoredVotes:
    """All votes that count on some tasks, as rows of the stored table."""

    parts: Parts[pa.Table]
    size: int
    has_corrections: bool = False

    def shard(
        self,
        engine: Engine,
        settings: StoreSettings,
        columns: VoteColumns,
        answers: AnswerFormat,
        vocabularies: Mapping[str, Vocabulary],
        cache: RunCache,
    ) -> dict[str, VoteShards]:
        """By question, as `aggregate` would shard them."""
        parts = self.parts.map(_split_off_question) if columns.question else self.parts
        stored_columns = text_columns(columns)
        roles = [column for column in [*TABLES["votes"], Column("question")] if column.name in stored_columns.present]
        table = Derived(
            Computed(engine, roles, lambda _: parts, self.size),
            {column.name: role for role, column in stored_columns.present.items()},
        )
        corrections = parts.map(_corrections) if self.has_corrections else None
        sharding = Sharding([settings.any_method], settings.shards, settings.seed)
        rows = VoteRows(stored_columns, answers=answers)
        return sharding.by_question(table, rows, corrections, cache, vocabularies).questions


def text_columns(columns: VoteColumns) -> VoteColumns:
    """The stored columns as those of a table of votes. The label keeps the user's name, for messages."""
    stored = [*TABLES["votes"], Column("question")]
    by_role = {column.name: column for column in stored if column.name in (*columns.roles, "gold")}
    if columns.label.name.lower() not in by_role:
        by_role["label"] = Column(columns.label.name)
    return VoteColumns(**by_role)


def _split_off_question(votes: pa.Table) -> pa.Table:
    """The task is the user's own again, so that ties fall as in a run of `aggregate`."""
    return with_column(votes, "task", id_in(votes["task"])).append_column("question", question_in(votes["task"]))


def _corrections(votes: pa.Table) -> pa.Table:
    keys = {name: votes[name] for name in ("task", "question") if name in votes.column_names}
    return mark_corrected(pa.table({**keys, "gold": votes["correction"]}).drop_null(), True)


@dataclass(frozen=True)
class QuestionFit:
    """The tasks that a batch has decided on one question."""

    question: str
    # Pairs of label rows and of what their votes add to the tallies.
    rows: Parts[tuple[pa.Table, pa.Table]]
    classes: list[str]
    tasks: int
    gold_tasks: int
    shards: int
    krippendorff_alpha: float | None
    warnings: list[SparkLaxWarning] = field(default_factory=list)
    # Only for single classes.
    fitted: Fitted[Any] | None = None
    calibration: dict[str, float] | None = None
    evidence: CalibrationEvidence | None = None


def about_question(question: str, warning: SparkLaxWarning) -> SparkLaxWarning:
    return type(warning)(f"{question}: {warning}") if question else warning
