"""The model that a store keeps, and the labels that it gives."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax import limits
from spark_lax.core.arrays import combine_chunks
from spark_lax.core.passes import Passes
from spark_lax.engines.base import Engine, Parts, RunCache, Table
from spark_lax.engines.distributed_counts import gathered
from spark_lax.formats.model import ModelState, QuestionStates, read_model, write_model
from spark_lax.formats.store import MODEL, no_rows
from spark_lax.formats.store_state import ONLY_QUESTION, StoreState
from spark_lax.kinds.base import Fitted, Kind, Labeller, parse_answers
from spark_lax.methods.agreeing import TooManyAnswersError, alpha_of
from spark_lax.methods.selection.selection import FitOptions
from spark_lax.pipeline.fitting import fit_question
from spark_lax.pipeline.priors import extend_vocabulary
from spark_lax.pipeline.summary import describe_question
from spark_lax.sharding.shards import VoteShards
from spark_lax.store import tallies
from spark_lax.store.log.attempt import Attempt
from spark_lax.store.other_kinds.label_rows import to_stored
from spark_lax.store.question_keys import keyed, with_column
from spark_lax.store.settings import StoreSettings
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.update.question_fit import QuestionFit, StoredVotes, about_question
from spark_lax.votes.columns import Column, VoteColumns

# By question.
Models = dict[str, ModelState]
# A model is fitted again once this share of the store's votes has been decided since.
_STALE_SHARE = 0.25


def is_refit_due(state: StoreState, batch_size: int) -> bool:
    """So each vote is fitted a few times in all, however many batches there are."""
    is_small = state.votes <= limits.ALWAYS_REFITTED_VOTES
    return is_small or not state.model or state.votes_since_fit + batch_size >= _STALE_SHARE * state.votes


def read_models(snapshot: Snapshot) -> Models:
    if not snapshot.state.model:
        return {}
    stored = read_model(snapshot.engine, (snapshot.folder(snapshot.state.model) / MODEL).uri)
    models = stored.by_question if isinstance(stored, QuestionStates) else {ONLY_QUESTION: stored}
    return {question: replace(model, counts=gathered(model.counts)) for question, model in models.items()}


def write_models(engine: Engine, attempt: Attempt, models: Models) -> None:
    stored = models[ONLY_QUESTION] if ONLY_QUESTION in models else QuestionStates(models, "question")
    write_model(engine, stored, (attempt.folder / MODEL).uri, overwrite=False)


@dataclass(frozen=True)
class ModelFitter:
    settings: StoreSettings
    columns: VoteColumns
    engine: Engine
    cache: RunCache

    def decide(
        self, votes: StoredVotes, all_votes: StoredVotes | None, models: Mapping[str, ModelState]
    ) -> tuple[list[QuestionFit], Models]:
        """Labels the tasks of `votes`, and returns the models too.

        If `all_votes` are given, the models are fitted to those. A question that has no model is fitted to `votes`.
        """
        models = dict(models)
        refits = {}
        if all_votes:
            for question, shards in self.shard(all_votes, {}).items():
                refits[question] = self._fit(shards)
                models[question] = self._model_of(refits[question])
        fits = []
        for question, shards in self.shard(votes, models).items():
            if question in models:
                fit = self._predict(question, shards, models[question])
            else:
                refits[question] = fitted = self._fit(shards)
                models[question] = self._model_of(fitted)
                fit = self._describe(question, fitted.shards, fitted.labels(), fitted.krippendorff_alpha)
            if question in refits:
                warnings = describe_question(refits[question]).warnings
                fit = replace(fit, warnings=[about_question(question, warning) for warning in warnings])
            fits.append(fit)
        return fits, models

    def shard(self, votes: StoredVotes, models: Mapping[str, ModelState]) -> dict[str, VoteShards]:
        # The answers are text already.
        answers = replace(self.settings.answer_kind.answers, to_text=combine_chunks, to_checked_text=None)
        vocabularies = {question: model.vocabulary for question, model in models.items()}
        return votes.shard(self.engine, self.settings, self.columns, answers, vocabularies, self.cache)

    def parse(self, shards: VoteShards, model: ModelState) -> tuple[VoteShards, Any]:
        """The shards with their answers as values, and the model's counts for their classes."""
        assert model.kind
        shards, _ = parse_answers(model.kind, shards, self.columns.label)
        return shards, extend_vocabulary(model, shards.vocabulary, self.engine).counts

    def _fit(self, shards: VoteShards) -> Fitted[Any]:
        columns = replace(self.columns, task=Column("task"), question=None)
        return fit_question(self.settings.answer_kind, shards, columns, FitOptions([self.settings.any_method]))

    def _model_of(self, fitted: Fitted[Any]) -> ModelState:
        return ModelState(
            kind=fitted.kind,
            method=fitted.solution.method,
            counts=gathered(fitted.solution.fit.counts),
            vocabulary=fitted.shards.vocabulary,
            calibration=fitted.solution.calibration,
            columns={role: role for role in ("task", "worker", "label")},
            seed=int(self.settings.seed),
        )

    def _predict(self, question: str, shards: VoteShards, model: ModelState) -> QuestionFit:
        assert model.kind
        shards, counts = self.parse(shards, model)
        labeller = Labeller(
            kind=model.kind,
            method=model.method,
            calibration=model.calibration,
            label=self.columns.label,
            has_groups=self.columns.group is not None,
            has_gold=shards.has_gold,
            has_corrections=shards.summary.corrected_tasks > 0,
            is_prediction=True,
        )
        (alpha,) = shards.solve(partial(_measure_alpha, model.kind), None)
        return self._describe(question, shards, labeller.table(shards, counts), alpha)

    def _describe(self, question: str, shards: VoteShards, labels: Table, alpha: float | None) -> QuestionFit:
        label_rows = labels.parts(labels.names).map(partial(_stored_labels, question))
        vote_counts: Parts[pa.Table] = shards.map_shards(_count_votes, None)
        return QuestionFit(
            question=question,
            rows=label_rows.map(lambda rows: (rows, no_rows("tallies"))).union(
                vote_counts.map(lambda rows: (no_rows("labels"), rows))
            ),
            classes=list(shards.vocabulary.classes),
            tasks=shards.summary.tasks,
            gold_tasks=shards.summary.gold_tasks,
            shards=shards.count,
            krippendorff_alpha=alpha,
        )


def _measure_alpha(kind: Kind[Any], passes: Passes) -> tuple[float | None]:
    """In a tuple, since `solve` cannot return None."""
    if kind.level:
        with suppress(TooManyAnswersError):
            return (alpha_of(passes, kind.level, kind.distances),)
    return (None,)


def _stored_labels(question: str, rows: pa.Table) -> pa.Table:
    rows = to_stored(rows).sort_by("task")
    return with_column(rows, "task", keyed(question, rows["task"])) if question else rows


def _count_votes(shard: Any, _: object) -> pa.Table:
    return tallies.vote_counts(shard.workers.take(shard.worker))
