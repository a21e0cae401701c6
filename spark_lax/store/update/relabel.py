"""From a batch, and what the store holds on its tasks, to the tables and the state that follow. No file is touched."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa

from spark_lax import limits
from spark_lax.engines.base import Engine, Parts, RunCache, united
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.errors import SparkLaxWarning
from spark_lax.formats.rule import FairRule
from spark_lax.formats.store import no_rows, with_all_columns
from spark_lax.formats.store_state import ONLY_QUESTION, QuestionState, StoreState
from spark_lax.store import diff, fair_sums, tallies
from spark_lax.store.other_kinds.models import ModelFitter, Models
from spark_lax.store.question_keys import MARK
from spark_lax.store.settings import StoreSettings
from spark_lax.store.summaries import AgreementDrop
from spark_lax.store.tallies import TallyTotals
from spark_lax.store.update import sampling
from spark_lax.store.update.counts import MergeCounts
from spark_lax.store.update.fitting import Fitter
from spark_lax.store.update.merge import Merge, Merged
from spark_lax.store.update.question_fit import QuestionFit, StoredVotes
from spark_lax.votes.columns import VoteColumns

# Tables by name.
Tables = dict[str, Parts[pa.Table]]


@dataclass
class BatchOutcome:
    """All that a batch leads to, apart from its tables. It is small enough for the driver."""

    state: StoreState
    counts: MergeCounts = field(default_factory=MergeCounts)
    # The tables that the batch writes.
    table_names: list[str] = field(default_factory=list)
    sample: pa.Table | None = None
    # What the batch adds to `fair_sums`.
    fair_sums: pa.Table | None = None
    # The models of answers that are not one class, if they have changed.
    models: Models | None = None

    # For the summary.
    tasks: int = 0
    gold_tasks: int = 0
    labels_changed: int = 0
    agreement_by_question: dict[str, float] = field(default_factory=dict)
    agreement_dropped: list[AgreementDrop] = field(default_factory=list)
    shards: int | None = None
    calibration: dict[str, float] | None = None
    refresh_would_change: int | None = None
    warnings: list[SparkLaxWarning] = field(default_factory=list)


@dataclass(frozen=True)
class Relabel:
    """Merges, fits and labels. It holds no engine, so that a small batch can send it to one Spark task."""

    settings: StoreSettings
    columns: VoteColumns
    state: StoreState
    commit: int
    merge: Merge
    # The share of the stored counts that stays.
    decay: float
    sample: pa.Table | None
    # The rule that the store's labels follow, and the one that its `fair_sums` go by.
    rule: FairRule | None
    summed_rule: FairRule | None
    # For answers that are not one class. Empty if they are to be fitted again.
    models: Models

    def run(self, engine: Engine, inputs: Tables, size: int, cache: RunCache) -> tuple[BatchOutcome, Tables]:
        """The inputs are the sides of a `Merge`, with about `size` rows, and the stored `tallies`."""
        sides = {name: parts for name, parts in inputs.items() if name != "tallies"}
        # Stored votes are wide rows of text, and Spark copies a cached shard several times when it reads it.
        shard_count = shards_for(2 * size * self.settings.answer_kind.answers.size)
        by_task = cogroup("task", shard_count, 0, limits.MAX_SHARD_ROWS, **sides)
        merged, without_votes, drawn = cache.persist_apart(by_task.map(self.merge).flat_map(self._split_by_use), 3)
        counts = without_votes.map(lambda shard: shard.counts).reduce(MergeCounts.add) or MergeCounts()
        outcome = BatchOutcome(self.state, counts)
        tables: Tables = {}

        # Gold for a task that has no label waits in a table of its own, which is written anew if it may have changed.
        if "gold" in inputs or counts.waiting_gold_used or counts.unlabelled_tasks:
            outcome.state = replace(outcome.state, gold=self.commit if counts.waiting_gold else None)
            if counts.waiting_gold:
                tables["gold"] = without_votes.map(lambda shard: shard.waiting_gold)

        if counts.votes_to_decide or counts.unlabelled_tasks:
            kept_tallies = self._kept_tallies(inputs.get("tallies"), without_votes, counts, cache)
            fits = self._decide(outcome, merged, kept_tallies, engine, cache)
            segment, totals = self._new_segment(merged, without_votes, fits, kept_tallies, counts, cache)
            tables |= segment
            outcome.state = self._state_after(outcome.state, fits, totals, counts)
            self._summarise(outcome, fits, totals)
            self._compare_with_old_labels(outcome, without_votes, segment["labels"])
            self._renew_sample(outcome, drawn, segment["labels"], fits)
        outcome.table_names = list(tables)
        return outcome, tables

    def _split_by_use(self, shard: Merged) -> list[tuple[int, Merged | pa.Table]]:
        """Spark keeps a task's buffers for a while after it ends, so quick passes over all votes would fill the heap.

        Such passes read the shard without its votes, or the few votes that were drawn for the sample.
        """
        pieces: list[tuple[int, Merged | pa.Table]] = [(0, shard), (1, shard.without_votes())]
        if self.sample is not None:
            pieces.append((2, sampling.draw_lots(shard.votes)))
        return pieces

    def _decide(
        self,
        outcome: BatchOutcome,
        merged: Parts[Merged],
        kept_tallies: Parts[pa.Table] | None,
        engine: Engine,
        cache: RunCache,
    ) -> list[QuestionFit]:
        """Labels the changed tasks. Classes continue from the tallies, and other kinds use a stored model."""
        counts = outcome.counts
        if not counts.votes_to_decide:
            outcome.models = {} if self.merge.decides_all else None
            return []
        votes = StoredVotes(merged.map(lambda shard: shard.votes), counts.votes_to_decide, counts.corrected_votes > 0)
        if self.settings.has_classes:
            fitter = Fitter(
                settings=self.settings,
                columns=self.columns,
                state=self.state,
                starts_afresh=self.merge.decides_all,
                engine=engine,
                cache=cache,
            )
            return fitter.fit(votes, kept_tallies)

        all_votes = None
        if counts.other_votes:
            all_votes = StoredVotes(
                parts=votes.parts.union(merged.map(lambda shard: shard.other_votes)),
                size=votes.size + counts.other_votes,
                has_corrections=counts.corrected_votes + counts.other_corrected_votes > 0,
            )
        fits, models = ModelFitter(self.settings, self.columns, engine, cache).decide(votes, all_votes, self.models)
        if models.keys() != self.models.keys():
            outcome.models = models
        votes_since_fit = self.state.votes_since_fit + votes.size if self.models else 0
        outcome.state = replace(outcome.state, votes_since_fit=votes_since_fit)
        return fits

    def _kept_tallies(
        self, stored: Parts[pa.Table] | None, merged: Parts[Merged], counts: MergeCounts, cache: RunCache
    ) -> Parts[pa.Table] | None:
        """The stored tallies, decayed by one batch, and without the tasks that are decided again."""
        if stored is None or self.state.votes <= counts.votes_taken_back:
            return None
        by_worker = cogroup(
            "worker",
            tallies.shard_count(self.state),
            stored=stored.map(partial(tallies.decayed, self.decay)),
            negated=merged.map(lambda shard: shard.negated_tallies) if counts.votes_taken_back else None,
        )
        return cache.persist(by_worker.map(lambda shard: tallies.add_up(*shard[1].values())))

    def _new_segment(
        self,
        merged: Parts[Merged],
        without_votes: Parts[Merged],
        fits: list[QuestionFit],
        kept_tallies: Parts[pa.Table] | None,
        counts: MergeCounts,
        cache: RunCache,
    ) -> tuple[Tables, TallyTotals]:
        # A row with no label hides the task's rows in earlier segments.
        labels = without_votes.map(lambda shard: pa.table({"task": shard.unlabelled}))
        new_tallies = None
        if fits:
            decided = cache.persist(united([fit.rows for fit in fits]))
            labels = decided.map(lambda pair: pair[0]).union(labels)
            new_tallies = decided.map(lambda pair: pair[1])
        tables = {"labels": labels.map(partial(with_all_columns, "labels", age=self.merge.age, commit=self.commit))}
        if self.settings.keep_votes:
            votes = merged.map(lambda shard: pa.concat_tables([shard.votes, shard.uncounted_votes]))
            tables["votes"] = votes.map(partial(with_all_columns, "votes", commit=self.commit))

        totals = None
        if kept_tallies or new_tallies:
            shards = tallies.shard_count(self.state, counts.votes_to_decide)
            by_worker = cogroup("worker", shards, kept=kept_tallies, new=new_tallies)
            summed = cache.persist(by_worker.map(partial(_add_tallies, bool(self.columns.question))))
            tables["tallies"] = summed.map(lambda pair: pair[0])
            totals = summed.map(lambda pair: pair[1]).reduce(tallies.add_totals)
        return tables, totals or tallies.add_totals([])

    def _state_after(
        self, state: StoreState, fits: list[QuestionFit], totals: TallyTotals, counts: MergeCounts
    ) -> StoreState:
        questions = state.by_question()
        if self.merge.decides_all:
            questions = dict.fromkeys(questions, QuestionState())
        for fit in fits:
            questions[fit.question] = QuestionState(classes=fit.classes, calibration=fit.evidence)
        return replace(
            with_questions(state, questions, totals, has_questions=bool(self.columns.question)),
            tallies=self.commit if totals.workers else None,
            tasks=state.tasks + counts.new_tasks - counts.lost_labels,
            has_gold=state.has_gold or any(fit.gold_tasks for fit in fits),
            has_corrections=state.has_corrections or counts.corrected_votes > 0,
            age=self.merge.age,
        )

    def _summarise(self, outcome: BatchOutcome, fits: list[QuestionFit], totals: TallyTotals) -> None:
        for fit in fits:
            outcome.tasks += fit.tasks
            outcome.gold_tasks += fit.gold_tasks
            outcome.shards = fit.shards
            outcome.calibration = fit.calibration
            outcome.warnings += fit.warnings
            if fit.krippendorff_alpha is not None:
                outcome.agreement_by_question[fit.question] = fit.krippendorff_alpha
        outcome.agreement_dropped = totals.drops
        if self.columns.question:
            for drop in totals.drops:
                drop["question"], _, drop["worker"] = drop["worker"].partition(MARK)

    def _compare_with_old_labels(self, outcome: BatchOutcome, merged: Parts[Merged], labels: Parts[pa.Table]) -> None:
        old_labels = merged.map(lambda shard: shard.old_labels)
        as_shown = partial(diff.label_after_rule, self.rule)
        kind = self.settings.answer_kind
        changes = diff.compare_labels(kind, old_labels.map(as_shown), labels.map(as_shown), shards_for(outcome.tasks))
        outcome.labels_changed = diff.count_flips(changes)
        if self.summed_rule:
            added = labels.map(partial(fair_sums.sums_of, self.summed_rule, 1))
            removed = old_labels.map(partial(fair_sums.sums_of, self.summed_rule, -1))
            outcome.fair_sums = added.union(removed).reduce(fair_sums.add)

    def _renew_sample(
        self, outcome: BatchOutcome, drawn: Parts[pa.Table], labels: Parts[pa.Table], fits: list[QuestionFit]
    ) -> None:
        if self.sample is None:
            return
        outcome.sample = sampling.renew(self.sample, drawn, labels)
        outcome.refresh_would_change = 0
        if not self.merge.decides_all:
            outcome.refresh_would_change = sampling.estimate_stale_labels(
                outcome.sample, fits, outcome.state.tasks, self.settings.seed
            )


def with_questions(
    state: StoreState, questions: dict[str, QuestionState], totals: TallyTotals, has_questions: bool
) -> StoreState:
    """The state with these questions' classes, and with the votes and workers that the tallies hold."""
    questions = {
        name: replace(question, votes_by_class=totals.votes_by_class(name)) for name, question in questions.items()
    }
    state = replace(state, workers=totals.workers)
    if not has_questions:
        only = questions.get(ONLY_QUESTION, QuestionState())
        return replace(state, classes=only.classes, votes_by_class=only.votes_by_class, calibration=only.calibration)
    votes: Counter[str] = sum((Counter(question.votes_by_class) for question in questions.values()), Counter())
    classes = {label for question in questions.values() for label in question.classes}
    return replace(state, questions=questions, classes=sorted(classes), votes_by_class=dict(sorted(votes.items())))


def _add_tallies(has_questions: bool, shard: tuple[int, Sides]) -> tuple[pa.Table, TallyTotals]:
    _, sides = shard
    return tallies.add_batch(sides.get("kept", no_rows("tallies")), sides.get("new", no_rows("tallies")), has_questions)
