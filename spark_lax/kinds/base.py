"""What a kind of answer provides, and what the pipeline hands it.

The pipeline calls a `Kind` in the order in which its methods stand here. Most have a default, so a new kind needs only
its `name`, its `methods`, its `answers`, `label_columns` and `labels`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Generic, Self, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, Array, mask, to_numpy
from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts
from spark_lax.core.feature_model import FeatureModel
from spark_lax.core.passes import Passes
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import Vocabulary
from spark_lax.core.value_of_votes import VoteValue, skill_from_agreement
from spark_lax.core.value_shard import ValueShard
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.tables import Computed, of_rows
from spark_lax.errors import InputError, SparkLaxWarning
from spark_lax.kinds.charts import Chart
from spark_lax.methods.base import AUTO, AnyMethod, configure, find_method, setting_names, setting_values
from spark_lax.methods.selection.selection import FitOptions, Solution
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.answers import AnswerFormat
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.text import from_text

# Some columns of a table, by name.
Columns = Mapping[str, Array | np.ndarray]


@dataclass(frozen=True, kw_only=True)
class AnswerParser:
    """How the answers of one table are turned from text into values."""

    # None if the shards are ready as they are.
    parse: Callable[[ValueShard], ValueShard] | None
    vocabulary: Vocabulary
    # Settings of the kind that were worked out from the answers, and that a model has to remember.
    settings: Mapping[str, Any] = field(default_factory=dict)
    class_votes: Counter[str] = field(default_factory=Counter)
    notes: Sequence[str] = ()
    warnings: Sequence[SparkLaxWarning] = ()


@dataclass
class Description:
    """A part of a run's summary."""

    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[SparkLaxWarning] = field(default_factory=list)

    def extend(self, other: Description) -> None:
        self.facts |= other.facts
        self.notes += other.notes
        self.warnings += other.warnings


class FeatureSummary(TypedDict):
    """What was learnt from the features."""

    # The tasks that have both votes and features.
    tasks: int
    # The number of features.
    dimensions: int
    # False if they did not predict held-out votes. The labels are then those of a run without them.
    used: bool
    # The model that was fitted to them.
    model: str | None
    # The factor on the model's log odds or, for numbers, its share of a usual label.
    weight: float


@dataclass(frozen=True, kw_only=True)
class Kind(ABC, Generic[AnyMethod]):
    """The fields of a subclass are the settings that users can give."""

    name: ClassVar[str]
    # The methods that serve it. The first is the default.
    methods: ClassVar[Sequence[type[Any]]]
    answers: ClassVar[AnswerFormat]
    # The level at which Krippendorff's alpha is measured on the parsed answers, if it is.
    level: ClassVar[str | None] = None
    # Whether its answers are made of classes or levels, which a model then has to list.
    has_classes: ClassVar[bool] = False
    # Those of `label_columns` that are only for our own use.
    hidden_columns: ClassVar[tuple[str, ...]] = ()
    # The columns of `workers` that hold an answer as text.
    worker_answer_columns: ClassVar[tuple[str, ...]] = ()
    # The columns of `labels`, besides the label, that `score_sums` is given. They hold answers too.
    scored_columns: ClassVar[tuple[str, ...]] = ()
    # What the report says that a label's confidence is.
    confidence_is: ClassVar[str] = "the chance that the whole label is right"

    @property
    def settings(self) -> dict[str, Any]:
        return setting_values(self)

    @property
    def has_confidence(self) -> bool:
        return any(column.name == "confidence" for column in self.label_columns(Column("label")))

    # Before the shuffle.

    def candidates(self, name: str | None, settings: Mapping[str, Any], has_gold: bool) -> Sequence[AnyMethod]:
        """The method of that name, or those that `auto` chooses among.

        A method that has a field with the name of one of the kind's settings is given its value.
        """
        method = self.methods[0] if name is None or name == AUTO else find_method(self.methods, name)
        shared = {setting: value for setting, value in self.settings.items() if setting in setting_names(method)}
        return [configure(method, {**settings, **shared})]

    def unused_settings(self, label: Column) -> dict[str, str]:
        """The settings that have no effect on this column of answers, each with the cause."""
        return {}

    def respell_known(self, known: Parts[pa.Table], label: Column) -> Parts[pa.Table]:
        """Rows of gold or truth, whose column `gold` may spell answers in another way than the votes do."""
        return known

    # Fitting.

    def parser(self, shards: VoteShards, label: Column) -> AnswerParser:
        """Looks at the answers while they are still text. `shards.vocabulary` holds the classes of a model."""
        return AnswerParser(parse=lambda shard: shard.with_values(shard.answers), vocabulary=shards.vocabulary)

    def solve(self, options: FitOptions[AnyMethod], passes: Passes) -> Solution[AnyMethod]:
        """Fits one of the candidates. This may run on an executor."""
        method = options.candidates[0]
        return Solution(method, method.fit(passes, options.prior))

    # The tables of a result.

    @abstractmethod
    def label_columns(self, label: Column) -> list[Column]:
        """Its own columns of `labels`, of which the first is `label`. `label` is the user's column of answers."""

    def extra_columns(self, labeller: Labeller[AnyMethod]) -> list[Column]:
        """Columns of `labels` that only some runs have. They come last."""
        return []

    @abstractmethod
    def labels(self, labeller: Labeller[AnyMethod], shard: Any, counts: WorkerCounts, names: Sequence[str]) -> Columns:
        """At least the named ones of its columns, for each task of the shard. A gold task has its gold."""

    def worker_columns(self, method: AnyMethod, counts: WorkerCounts) -> Columns:
        """Its own columns of `workers`, of which one is `quality`."""
        return {"quality": counts.agreed / counts.votes}

    def workers(self, fitted: Fitted[AnyMethod], abstentions: Parts[pa.Table] | None) -> Table:
        """Under our names, with ids as text. `abstentions` counts by `worker` how often they `abstained`."""
        counts = fitted.solution.fit.counts
        assert isinstance(counts, Counts)
        worker_counts = WorkerCounts(counts.rows, counts.totals, fitted.shards.vocabulary)
        columns = {"worker": counts.workers, "votes": np.rint(worker_counts.votes).astype(np.int64)}
        rows = pa.table({**columns, **self.worker_columns(fitted.solution.method, worker_counts)})
        return of_rows(fitted.shards.engine, [Column(column.name, column.type) for column in rows.schema], rows)

    def describe(self, fitted: Fitted[AnyMethod]) -> Description:
        """What it adds to the summary."""
        return Description()

    def vote_answers(self, label: Column, shard: Any, votes: np.ndarray) -> Array:
        """The answers of the votes at these positions, in the type of its column `label`."""
        return from_text(shard.answers.take(shard.label[votes]), self.label_columns(label)[0].type)

    def gains(self, labels: pa.Table, value: VoteValue, most_votes: int) -> np.ndarray:
        """[task, number of votes]: what from 0 to `most_votes` more votes are expected to gain on each label."""
        if "confidence" not in labels.column_names:
            raise InputError(f"The kind {self.name} has no confidence, so it cannot say which tasks need more votes.")
        return value.gains_if_right_or_wrong(to_numpy(labels["confidence"]), to_numpy(labels["votes"]), most_votes)

    def distances(self, shard: Any, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """From 0 to 1, for pairs of positions in the shard's answers. Only the `DISTANCE_LEVELS` of alpha use it."""
        return (one != other).astype(float)

    def without_beliefs(self, labels: Array) -> Array:
        """Labels as JSON, less any confidence that they hold. A store counts a label as changed if this does."""
        return labels

    def charts(self, fitted: Fitted[AnyMethod]) -> list[Chart]:
        """What the report draws for it."""
        return []

    def finding(self, summary: Mapping[str, Any]) -> tuple[str, str] | None:
        """A headline and its detail, for the top of the report."""
        return None

    # Scoring labels against the truth.

    def for_scoring(self, pairs: Parts[pa.Table], label: Column) -> Self:
        """With the settings that it needs to read these pairs of `label` and `truth`, which are text."""
        return self

    def are_right(self, labels: Array, truths: Array) -> np.ndarray:
        """Whether each label counts as right. Both are text."""
        return mask(pc.equal(labels, truths))

    def score_sums(self, pairs: pa.Table) -> Counter[Any]:
        """Sums over some pairs, which add up."""
        return Counter(exact=pc.sum(pc.equal(pairs["label"], pairs["truth"])).as_py() or 0)

    def scores(self, sums: Counter[Any], tasks: int) -> dict[str, Any]:
        return {"accuracy": sums["exact"] / tasks}


@dataclass(frozen=True, kw_only=True)
class Labeller(Generic[AnyMethod]):
    """All that an executor needs, besides the workers' counts, to turn a shard into rows of `labels`."""

    kind: Kind[AnyMethod]
    method: AnyMethod
    calibration: Calibration
    # The user's column of answers.
    label: Column
    has_groups: bool
    has_gold: bool = False
    has_corrections: bool = False
    # Whether the votes are others than those that were fitted.
    is_prediction: bool = False

    @property
    def columns(self) -> list[Column]:
        """Under our names, with ids as text."""
        columns = [Column("task"), *self.kind.label_columns(self.label)]
        if "votes" not in [column.name for column in columns]:
            columns.append(Column("votes", pa.int64()))
        if self.has_groups:
            columns.append(Column("group"))
        columns.append(Column("gold", pa.bool_()))
        if self.has_corrections:
            columns.append(Column("corrected", pa.bool_()))
        return [*columns, *self.kind.extra_columns(self)]

    def table(self, shards: VoteShards, counts: SummedCounts | None) -> Table:
        """A row for each task. Only the columns that are read are made."""

        def load(names: Sequence[str]) -> Parts[pa.Table]:
            return shards.map_shards(partial(self.rows, names), counts)

        return Computed(shards.engine, self.columns, load, shards.summary.tasks)

    def rows(self, names: Sequence[str], shard: Any, counts: WorkerCounts) -> pa.Table:
        columns: dict[str, Any] = {
            "task": shard.tasks,
            "votes": shard.voters.astype(np.int64),
            "group": shard.groups,
            "gold": shard.sampled_gold != NONE,
            "corrected": shard.is_corrected,
        }
        if kind_names := [name for name in names if name not in columns]:
            columns |= self.kind.labels(self, shard, counts, kind_names)
        return pa.table({name: columns[name] for name in names})


@dataclass(frozen=True, kw_only=True)
class Fitted(Generic[AnyMethod]):
    """The parsed votes on one question, with a method fitted to them."""

    kind: Kind[AnyMethod]
    shards: VoteShards
    columns: VoteColumns
    parser: AnswerParser
    options: FitOptions[AnyMethod]
    solution: Solution[AnyMethod]
    krippendorff_alpha: float | None
    features: FeatureSummary | None = None
    # None unless the features were used.
    feature_model: FeatureModel | None = None
    # Tables that a kind has made once, and reads several times.
    memo: dict[str, Any] = field(default_factory=dict)

    @property
    def labeller(self) -> Labeller[AnyMethod]:
        return Labeller(
            kind=self.kind,
            method=self.solution.method,
            calibration=self.solution.calibration,
            label=self.columns.label,
            has_groups=self.columns.group is not None,
            has_gold=self.shards.summary.gold_tasks > 0,
            has_corrections=self.shards.summary.corrected_tasks > 0,
        )

    @property
    def vote_value(self) -> VoteValue:
        """What more votes from these workers would be worth."""
        has_priors = self.columns.prior is not None or self.feature_model is not None
        if not self.kind.answers.is_class:
            return VoteValue(has_other_evidence=has_priors)
        summary = self.shards.summary
        return VoteValue(
            class_count=max(self.shards.vocabulary.class_count, 2),
            skill=skill_from_agreement(self.krippendorff_alpha, summary.votes, summary.tasks),
            calibration=self.solution.calibration,
            has_other_evidence=has_priors,
        )

    def labels(self) -> Table:
        """Under our names, with ids as text."""
        return self.labeller.table(self.shards, self.solution.deciding_counts)


def parse_answers(kind: Kind[Any], shards: VoteShards, label: Column) -> tuple[VoteShards, AnswerParser]:
    """The shards with their answers as values, held in the cache, and how they were read."""
    if not shards.summary.tasks:
        return shards, AnswerParser(parse=None, vocabulary=shards.vocabulary)
    parser = kind.parser(shards, label)
    parts = shards.parts
    if parser.parse:
        parts = shards.cache.persist(parts.map(partial(_parse_shard, parser.parse)))
    return replace(shards, parts=parts, vocabulary=parser.vocabulary), parser


def _parse_shard(parse: Callable[[ValueShard], ValueShard], addressed: tuple[int, Any]) -> tuple[int, ValueShard]:
    address, shard = addressed
    return address, parse(shard)


def add_counters(parts: list[Counter[Any]]) -> Counter[Any]:
    """Unlike `+`, this keeps a count that is 0 or negative."""
    total = Counter[Any]()
    for part in parts:
        total.update(part)
    return total
