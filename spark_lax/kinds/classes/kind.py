"""The kind "single": each answer is one class."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, map_entries, mask, to_numpy
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.core.shard import Shard
from spark_lax.core.value_of_votes import VoteValue
from spark_lax.engines.base import Parts, Table
from spark_lax.kinds.base import AnswerParser, Columns, Description, Fitted, Kind, Labeller
from spark_lax.kinds.charts import Chart, class_balance
from spark_lax.kinds.classes import scoring
from spark_lax.kinds.classes.labels import WITHOUT_GOLD, decision_columns, label_rows, typed_classes
from spark_lax.kinds.classes.summary import describe_fit
from spark_lax.kinds.classes.tallies import fitted_workers
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.methods.classes.la_onepass import LaOnePass
from spark_lax.methods.classes.registry import DEFAULT, METHODS, candidates_named
from spark_lax.methods.selection.selection import FitOptions, Solution, solve
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.answers import ONE_CLASS
from spark_lax.votes.columns import Column


@dataclass(frozen=True, kw_only=True)
class Classes(Kind[VotingMethod]):
    """The shuffle already codes classes and sums their agreement, so they need neither parsing nor a `level`."""

    name = "single"
    methods = (METHODS[DEFAULT], *(method for method in METHODS.values() if method.name != DEFAULT))
    answers = ONE_CLASS
    has_classes = True
    hidden_columns = ("overruled",)
    worker_answer_columns = ("top_answer",)

    def candidates(self, name: str | None, settings: Mapping[str, Any], has_gold: bool) -> Sequence[VotingMethod]:
        return candidates_named(DEFAULT if name is None else name, settings, has_gold)

    def parser(self, shards: VoteShards, label: Column) -> AnswerParser:
        class_votes = shards.summary.class_votes
        vocabulary = shards.vocabulary.including(class_votes)
        # Refuses now, and not from inside a later Spark job, a class that the user's type cannot hold.
        typed_classes(vocabulary.classes, label)
        return AnswerParser(parse=None, vocabulary=vocabulary, class_votes=class_votes)

    def solve(self, options: FitOptions[VotingMethod], passes: Passes) -> Solution[VotingMethod]:
        return solve(options, passes)

    def label_columns(self, label: Column) -> list[Column]:
        return [label.named("label"), *decision_columns(label.type)]

    def extra_columns(self, labeller: Labeller[VotingMethod]) -> list[Column]:
        columns = [Column(name, pa.float64()) for name in labeller.method.task_columns]
        # The scan of la-onepass passes over gold tasks, and so has no opinion on them.
        if labeller.has_gold and labeller.has_groups and labeller.method.name != LaOnePass.name:
            columns.append(Column(WITHOUT_GOLD, pa.map_(labeller.label.type, pa.float64())))
        return columns

    def labels(
        self, labeller: Labeller[VotingMethod], shard: Shard, counts: WorkerCounts, names: Sequence[str]
    ) -> Columns:
        decide = labeller.method.predict if labeller.is_prediction else labeller.method.decide
        classes = typed_classes(shard.vocabulary.classes, labeller.label)
        rows = label_rows(shard, decide(shard, counts), labeller.calibration, classes, names)
        return {name: rows[name] for name in names}

    def workers(self, fitted: Fitted[VotingMethod], abstentions: Parts[pa.Table] | None) -> Table:
        return fitted_workers(fitted, abstentions)

    def describe(self, fitted: Fitted[VotingMethod]) -> Description:
        return describe_fit(fitted)

    def vote_answers(self, label: Column, shard: Shard, votes: np.ndarray) -> Array:
        return typed_classes(shard.vocabulary.classes, label).take(shard.label[votes])

    def gains(self, labels: pa.Table, value: VoteValue, most_votes: int) -> np.ndarray:
        task, classes, chances = map_entries(labels["probabilities"])
        is_rival = mask(pc.not_equal(classes, labels["label"].take(task)))
        confidence = to_numpy(labels["confidence"])
        return value.gains(
            confidence, to_numpy(labels["votes"]), task[is_rival], to_numpy(chances)[is_rival], most_votes
        )

    def charts(self, fitted: Fitted[VotingMethod]) -> list[Chart]:
        return [class_balance(fitted.labels())]

    def score_sums(self, pairs: pa.Table) -> Counter[Any]:
        return scoring.class_sums(pairs)

    def scores(self, sums: Counter[Any], tasks: int) -> dict[str, Any]:
        return scoring.single_class_scores(sums, tasks)
