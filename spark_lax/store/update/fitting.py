"""Deciding a batch's tasks in a store of single classes, whose method continues from the stored counts."""

from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import index_in
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.tallies import tally_rows
from spark_lax.engines.base import Engine, Parts, RunCache
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.formats.shapes import CALIBRATION
from spark_lax.formats.store import no_rows
from spark_lax.formats.store_state import QuestionState, StoreState
from spark_lax.kinds.base import Fitted
from spark_lax.kinds.classes.kind import Classes
from spark_lax.kinds.classes.labels import label_columns, label_rows, typed_classes
from spark_lax.kinds.classes.tallies import decided_labels
from spark_lax.methods import method_limits
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.methods.classes.la_onepass import LaOnePass
from spark_lax.methods.selection.calibration import Evidence
from spark_lax.methods.selection.selection import FitOptions
from spark_lax.pipeline.fitting import fit_question
from spark_lax.pipeline.summary import describe_question
from spark_lax.sharding.checks import failures_counted
from spark_lax.sharding.shards import VoteShards
from spark_lax.store import tallies
from spark_lax.store.question_keys import keyed, of_question, with_column
from spark_lax.store.settings import StoreSettings
from spark_lax.store.update.question_fit import QuestionFit, StoredVotes, about_question, text_columns
from spark_lax.votes.answers import ONE_CLASS
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.hints import too_many_classes

# A label row is as large as several votes, and Spark copies a cached shard several times when it reads it.
_VOTES_PER_LABEL_ROW = 5


@dataclass(frozen=True)
class Fitter:
    settings: StoreSettings
    columns: VoteColumns
    state: StoreState
    # Whether to forget the stored classes and calibration, as one run of `aggregate` would.
    starts_afresh: bool
    engine: Engine
    cache: RunCache

    def fit(self, votes: StoredVotes, stored_tallies: Parts[pa.Table] | None) -> list[QuestionFit]:
        stored_questions = {} if self.starts_afresh else self.state.by_question()
        vocabularies = {name: Vocabulary(tuple(question.classes)) for name, question in stored_questions.items()}
        by_question = votes.shard(self.engine, self.settings, self.columns, ONE_CLASS, vocabularies, self.cache)
        fits = []
        for name, shards in by_question.items():
            self._require_within_limits(shards)
            options = self._fit_options(name, stored_questions.get(name, QuestionState()), shards, stored_tallies)
            fits.append(self._describe(name, fit_question(Classes(), shards, text_columns(self.columns), options)))
        return fits

    def _require_within_limits(self, shards: VoteShards) -> None:
        method = self.settings.aggregator
        if shards.vocabulary.class_count > limits.MAX_CLASSES:
            raise too_many_classes(list(shards.vocabulary.classes))
        if method.iterates and self.state.workers > shards.driver_limit * max(len(self.state.questions), 1):
            raise method_limits.too_large(method, shards.vocabulary)
        typed_classes(shards.vocabulary.classes, self.columns.label)

    def _fit_options(
        self, name: str, question: QuestionState, shards: VoteShards, stored_tallies: Parts[pa.Table] | None
    ) -> FitOptions:
        method = self.settings.aggregator
        options = FitOptions([method], None, is_batch=not self.starts_afresh)
        if stored_tallies and question.votes_by_class:
            rows = stored_tallies.map(partial(of_question, name, "worker"))
            prior = tallies.worker_counts(rows, method, shards.vocabulary, self.state, shards.driver_limit, self.cache)
            options = replace(options, prior=prior if prior.size else None)
        if question.calibration:
            start = Calibration(*(question.calibration["start"][parameter] for parameter in CALIBRATION))
            options = replace(options, earlier=Evidence(start, np.array(question.calibration["loss"], float)))
        return options

    def _describe(self, question: str, fitted: Fitted) -> QuestionFit:
        description = describe_question(fitted)
        summary = description.facts
        warnings = description.warnings
        if self.settings.abstain is None:
            warnings += failures_counted(fitted.shards.summary)
        evidence = fitted.solution.evidence
        return QuestionFit(
            question=question,
            rows=_labels_and_tallies(question, fitted),
            fitted=fitted,
            classes=summary["classes"],
            tasks=summary["tasks"],
            gold_tasks=summary["gold_tasks"],
            shards=summary["shards"],
            krippendorff_alpha=summary["krippendorff_alpha"],
            calibration=summary["calibration"],
            evidence={"start": asdict(evidence.start), "loss": evidence.loss.tolist()} if evidence else None,
            warnings=[about_question(question, warning) for warning in warnings],
        )


def _labels_and_tallies(question: str, fitted: Fitted[VotingMethod]) -> Parts[tuple[pa.Table, pa.Table]]:
    """As in the paper, the tallies of la-twopass follow its scan, and not its final labels."""
    solution = fitted.solution
    shards = fitted.shards
    method = solution.method
    tally_method = LaOnePass(**method.settings) if isinstance(method, LaOnePass) else method
    tallied = shards.cache.persist(
        shards.map_shards(partial(_tally_shard, tally_method), tally_method.counts_for_deciding(solution.fit))
    )
    names = [*(column.name for column in label_columns(pa.string(), bool(fitted.columns.group))), "corrected"]
    labels = shards.map_shards(
        partial(_label_shard, method, solution.calibration, names), method.counts_for_deciding(solution.fit)
    )
    # The two methods may cut the tasks into different shards.
    counted = tallied.map(lambda pair: pair[0])
    by_task = cogroup("task", shards_for(_VOTES_PER_LABEL_ROW * shards.summary.tasks), labels=labels, counted=counted)
    label_pairs = by_task.map(lambda shard: (_with_counted_label(question, shard), no_rows("tallies")))
    return label_pairs.union(tallied.map(lambda pair: (no_rows("labels"), pair[1])))


def _label_shard(
    method: VotingMethod, calibration: Calibration, names: list[str], shard: Shard, counts: WorkerCounts
) -> pa.Table:
    return label_rows(shard, method.decide(shard, counts), calibration, pa.array(shard.vocabulary.classes), names)


def _tally_shard(method: VotingMethod, shard: Shard, counts: WorkerCounts) -> tuple[pa.Table, pa.Table]:
    """The label that each task's votes are `counted` against, and the tallies."""
    label = decided_labels(method, shard, counts)
    counted = pa.table({"task": shard.tasks, "counted": pa.array(shard.vocabulary.classes).take(label)})
    return counted, tally_rows(shard, label, np.ones(len(label)))


def _with_counted_label(question: str, shard: tuple[int, Sides]) -> pa.Table:
    _, sides = shard
    labels = sides["labels"]
    counted = sides["counted"]
    labels = labels.append_column("counted", counted["counted"].take(index_in(labels["task"], counted["task"])))
    labels = labels.take(pc.sort_indices(labels["task"]))
    return with_column(labels, "task", keyed(question, labels["task"])) if question else labels
