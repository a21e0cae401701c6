"""A run of `aggregate`: the votes, the fit of each question, and the tables that follow from them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import Parts, RunCache, Table, united
from spark_lax.engines.tables import of_rows, with_user_names
from spark_lax.errors import InputError
from spark_lax.formats.model import ModelState, QuestionStates
from spark_lax.kinds.base import Fitted, Kind, Labeller
from spark_lax.kinds.classes.confusion import confusion_table
from spark_lax.kinds.classes.panel import panel_table
from spark_lax.methods.selection.panel_detection import measure_panel
from spark_lax.sharding.crossing import uncrossed
from spark_lax.sharding.naming import under_user_names
from spark_lax.sharding.opening import Votes
from spark_lax.sharding.questions import all_questions, with_overall_quality
from spark_lax.sharding.rejected import rejected_table
from spark_lax.sharding.shards import repeating_tasks
from spark_lax.sharding.shuffle import NO_QUESTION, by_question
from spark_lax.sharding.task_table import TaskTable
from spark_lax.votes.anonymous import is_anonymous, require_worker_ids
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.counting import ABSTAINED
from spark_lax.votes.names import unused_name
from spark_lax.votes.summary import VoteSummary


@dataclass(frozen=True)
class Run:
    """Its tables have the user's names and types, and are not yet frames or files."""

    votes: Votes
    # With the settings that the user gave. Each fit's kind also has those that were worked out from its answers.
    kind: Kind[Any]
    # By question. Votes that name no questions have only NO_QUESTION.
    fits: Mapping[str, Fitted[Any]]
    # What was found in the rows of the questions that have no usable vote.
    unanswered: Mapping[str, VoteSummary]
    tasks: TaskTable | None = None

    @property
    def has_questions(self) -> bool:
        return self.votes.columns.question is not None

    @property
    def vote_summary(self) -> VoteSummary:
        answered = [fitted.shards.summary for fitted in self.fits.values()]
        return sum([*answered, *self.unanswered.values()], VoteSummary())

    def of_question(self, question: str) -> "Run":
        """The run that the votes on one question would have made alone."""
        return Run(self.votes.of_question(question), self.kind, {NO_QUESTION: self.fits[question]}, {}, self.tasks)

    def tables(self) -> dict[str, Table]:
        """All that this run has."""
        tables = {"labels": self.labels(), "workers": self.workers(), "rejected": self.rejected()}
        solutions = [fitted.solution for fitted in self.fits.values()]
        if all(solution.method.has_confusion for solution in solutions):
            tables["confusion"] = self.confusion()
        if all(solution.panel and solution.panel.effective_votes is not None for solution in solutions):
            tables["panel"] = self.panel()
        return tables

    def labels(self) -> Table:
        def of_question(_: str, fitted: Fitted[Any]) -> Table:
            labels = shown_labels(fitted.labels(), fitted.labeller, fitted.columns)
            return uncrossed(labels, fitted.columns.group, self.votes.table)

        labels = self.stacked(of_question)
        return self.tasks.attach(labels, self.tasks.kept) if self.tasks else labels

    def workers(self) -> Table:
        def of_question(question: str, fitted: Fitted[Any]) -> Table:
            worker = fitted.columns.worker
            answer_columns = {
                name: fitted.columns.label.named(unused_name(name, [worker.name]))
                for name in fitted.kind.worker_answer_columns
            }
            return under_user_names(self.worker_rows(question), {"worker": worker, **answer_columns})

        workers = self.stacked(of_question)
        return with_overall_quality(workers, self.vote_summary.shard_workers) if self.has_questions else workers

    def worker_rows(self, question: str) -> Table:
        """The workers of one question under our own names, with ids as text."""
        fitted = self.fits[question]
        if "workers" not in fitted.memo:
            abstentions = None
            if self.votes.options.counting.abstain:
                abstentions = self._abstentions.flat_map(
                    lambda counts: [counts[question]] if question in counts else []
                )
            workers = fitted.kind.workers(fitted, abstentions)
            fitted.memo["workers"] = _without_rows(workers) if is_anonymous(fitted.columns) else workers
        return fitted.memo["workers"]

    def rejected(self) -> Table:
        def tasks_with_repeats() -> pa.Array:
            of_questions: list[Parts[pa.Array]] = [
                fitted.shards.map_shards(repeating_tasks, None) for fitted in self.fits.values()
            ]
            return united(of_questions).reduce(pa.concat_arrays)

        votes = self.votes
        seed = int(votes.options.seed)
        return rejected_table(votes.table, votes.rows, seed, self.vote_summary.rejected, tasks_with_repeats)

    def confusion(self) -> Table:
        require_worker_ids(self.votes.columns, "confusion")

        def of_question(_: str, fitted: Fitted[Any]) -> Table:
            solution = fitted.solution
            vocabulary = fitted.shards.vocabulary
            return confusion_table(self.votes.engine, solution.method, solution.fit.counts, vocabulary, fitted.columns)

        return self.stacked(of_question)

    def panel(self) -> Table:
        require_worker_ids(self.votes.columns, "panel")
        if not self.kind.answers.is_class:
            raise InputError(f"panel compares mistakes between classes, and the kind {self.kind.name} has none.")

        def of_question(_: str, fitted: Fitted[Any]) -> Table:
            panel = fitted.solution.panel or measure_panel(fitted.shards, fitted.shards.summary.gold_tasks)
            return panel_table(self.votes.engine, panel, fitted.columns.worker)

        return self.stacked(of_question)

    def model_state(self, earlier: Mapping[str, ModelState]) -> ModelState | QuestionStates:
        """A question of the `earlier` model that has no new votes stays as it was."""
        options = self.votes.options
        states = {
            question: ModelState(
                kind=fitted.kind,
                method=fitted.solution.method,
                counts=fitted.solution.fit.counts,
                vocabulary=fitted.shards.vocabulary,
                calibration=fitted.solution.calibration,
                columns=fitted.columns.names,
                seed=int(options.seed),
                positive=options.positive,
                counting=options.counting,
                features=fitted.feature_model,
            )
            for question, fitted in self.fits.items()
        }
        question_column = self.votes.columns.question
        return QuestionStates({**earlier, **states}, question_column.name) if question_column else states[NO_QUESTION]

    def release(self) -> None:
        self._cache.release()

    def stacked(self, make_table: Callable[[str, Fitted[Any]], Table]) -> Table:
        """The table of each question, one below the other."""
        tables = {question: make_table(question, fitted) for question, fitted in self.fits.items()}
        return all_questions(tables, self.votes.columns.question)

    @property
    def _cache(self) -> RunCache:
        # All questions share one.
        return next(iter(self.fits.values())).shards.cache

    @cached_property
    def _abstentions(self) -> Parts[dict[str, pa.Table]]:
        """How often each worker abstained, by question. The votes are read once for all questions."""
        return self._cache.persist(self.votes.parts().map(_count_abstentions))


def shown_labels(labels: Table, labeller: Labeller[Any], columns: VoteColumns, is_sorted: bool = True) -> Table:
    """Rows of labels under the user's names, without the columns that are only for our own use."""
    hidden = set(labeller.kind.hidden_columns)
    if not labeller.has_gold:
        hidden.add("gold")
    labels = with_user_names(labels, {name: name for name in labels.names if name not in hidden})
    user_columns: dict[str, Column] = {"task": columns.task, "label": labels.column("label").named(columns.label.name)}
    if columns.group:
        user_columns["group"] = columns.group
    if columns.question:
        user_columns["question"] = columns.question
    return under_user_names(labels, user_columns, is_sorted)


def _without_rows(table: Table) -> Table:
    no_rows = pa.table({column.name: pa.array([], column.type) for column in table.columns})
    return of_rows(table.engine, table.columns, no_rows)


def _count_abstentions(rows: pa.Table) -> dict[str, pa.Table]:
    counts = {}
    for question, abstentions in by_question(rows.filter(pc.equal(rows["left_out"], ABSTAINED))).items():
        workers = null_if_blank(abstentions["worker"]).drop_null()
        counts[question] = pa.table(pc.value_counts(workers).flatten(), ["worker", "abstained"])
    return counts
