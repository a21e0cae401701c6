"""One batch of any kind, from its checked rows to its commit and its summary."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import cast

from spark_lax.errors import InputError, InputWarning, ReliabilityWarning, SparkLaxWarning
from spark_lax.formats.store import CommitKind
from spark_lax.formats.store_state import ranges_of
from spark_lax.steps import Steps, announce
from spark_lax.store import diff
from spark_lax.store.handle import Workspace
from spark_lax.store.log.attempt import Attempt
from spark_lax.store.settings import StoreSettings
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.summaries import BatchSummary
from spark_lax.store.update import fair_refit, window
from spark_lax.store.update.batch import Batch
from spark_lax.store.update.fair_refit import TrackedRule
from spark_lax.store.update.intake import Fingerprints
from spark_lax.store.update.relabel import BatchOutcome
from spark_lax.store.update.request import BatchRequest
from spark_lax.votes.counting import EXCLUDED
from spark_lax.votes.repeats import REPEAT
from spark_lax.wording import counted


@dataclass(frozen=True)
class Transaction:
    before: Snapshot
    settings: StoreSettings
    workspace: Workspace
    steps: Steps

    def commit(self, request: BatchRequest) -> BatchSummary:
        """Writes the batch and commits it. An error or a breached gate before the commit leaves the store as it was."""
        attempt = Attempt(self.before, request.kind, request.batch_id)
        manifest = attempt.manifest
        manifest.settings = self.settings.to_json()
        manifest.fingerprint, manifest.facts, manifest.removals = request.fingerprints
        tracked_rule = fair_refit.read_tracked_rule(self.before)
        batch = Batch(
            before=self.before,
            settings=self.settings,
            request=request,
            attempt=attempt,
            cache=self.workspace.cache,
            steps=self.steps,
            summed_rule=tracked_rule.rule if tracked_rule else None,
        )
        # The commit happens when this block ends.
        with attempt.committing():
            outcome = batch.apply()
            self._record_batch(attempt, request, outcome)
            self._update_fairness(attempt, request, outcome, tracked_rule)
            warnings = self._warnings(request, outcome)
            summary = self._summary(request, outcome, warnings)
            self._check_gates(request, outcome, summary)
            manifest.state = outcome.state
            manifest.summary = dict(summary)
            if request.erasure:
                manifest.summary["warnings"] = request.erasure.without_mentions(summary["warnings"])
        attempt.remove_old_ballots()
        announce(warnings)
        return summary

    def _record_batch(self, attempt: Attempt, request: BatchRequest, outcome: BatchOutcome) -> None:
        """Puts the batch itself in the state: its number, its exclusions, and where the next one goes on reading."""
        state = request.exclusions.saved_in(outcome.state)
        end = window.window_end(state.newest_time, request.intake.totals.newest_times, request.intake.columns.time)
        outcome.state = replace(
            state,
            batches=ranges_of([*state.batch_numbers, attempt.number]),
            newest_time=end.newest,
            stream=request.stream or state.stream,
            sources=state.sources | request.sources,
        )
        if end.has_outliers and request.uses_overlap:
            outcome.warnings.append(
                InputWarning(
                    "Some times lie in the future, or seem to be in another unit than the rest. Their votes count, and "
                    "overlap goes by the other rows. Correct them at the source, as no later answer can replace such "
                    "a vote."
                )
            )

    def _update_fairness(
        self, attempt: Attempt, request: BatchRequest, outcome: BatchOutcome, tracked_rule: TrackedRule | None
    ) -> None:
        """Keeps the fair rule if it still holds after the batch, and otherwise fits a new one."""
        before = self.before
        is_positive_corrected = bool(before.number) and self.settings.positive != before.settings.positive
        if "labels" not in outcome.table_names and not is_positive_corrected:
            return
        state = None
        if tracked_rule and outcome.fair_sums is not None and not is_positive_corrected and not request.decides_all:
            state = fair_refit.keep_rule(attempt, outcome.state, tracked_rule, outcome.fair_sums)
        if state is None:
            state = fair_refit.refit_rule(attempt, outcome.state, self.settings, self.workspace.scratch, self.steps)
        outcome.state = state
        if before.segments and not fair_refit.labels_alike(before.state, state):
            # A new rule can change any label, so the changes are counted again.
            changes = diff.changes_between(before, attempt.preview(state))
            outcome.labels_changed = diff.count_flips(changes.parts(changes.names))

    def _warnings(self, request: BatchRequest, outcome: BatchOutcome) -> list[SparkLaxWarning]:
        counts = outcome.counts
        intake = request.intake
        texts = []
        if intake.gold and counts.waiting_gold:
            texts.append(
                f"{counted(counts.waiting_gold, 'gold task')} had no vote. Their gold is kept for when one comes; "
                "check that the gold or the corrections spell their tasks as the votes do."
            )
        if intake.totals.rejected_by_platform and not self.settings.keep_votes:
            texts.append("This store keeps no votes, so rows that were rejected later cannot take any back.")
        if counts.mismatched_deletions:
            texts.append(
                f"{counted(counts.mismatched_deletions, 'deleted row')} had another answer than the stored vote, which "
                "stays. Give a time_col, so that an older row can be told from a changed one, or use retract."
            )
        if request.kind in ("exclude", "include") and "labels" not in outcome.table_names:
            texts.append(
                "No task has changed. Check that the workers are spelled as in the votes; "
                "the change holds for later ones."
            )
        if request.kind == "retract" and not counts.withdrawn_votes:
            texts.append("No stored vote was named. Check that the tasks and workers are spelled as in the votes.")
        about_fairness = (outcome.state.fairness or {}).get("warnings", [])
        return [
            *request.warnings,
            *outcome.warnings,
            *map(InputWarning, texts),
            *map(ReliabilityWarning, about_fairness),
        ]

    def _summary(self, request: BatchRequest, outcome: BatchOutcome, warnings: list[SparkLaxWarning]) -> BatchSummary:
        counts = outcome.counts
        totals = request.intake.totals
        state = outcome.state
        repeats = totals.votes - counts.barred_votes - counts.cancelled_rows - counts.offered_pairs
        rejected = totals.rejected + Counter({REPEAT: repeats, EXCLUDED: counts.barred_votes})
        # A deletion can promote an older row of the source, which is a new vote but no row of this batch.
        votes_counted = min(counts.new_votes, counts.offered_pairs)
        summary = BatchSummary(
            batch_id=request.batch_id,
            replayed=False,
            method=self.settings.method,
            engine=self.before.engine.name,
            rows_in=totals.votes + totals.deleted + totals.rejected.total(),
            votes_counted=votes_counted,
            votes_already_stored=counts.offered_pairs - votes_counted,
            rows_rejected=rejected.total(),
            rows_deleted=totals.deleted + counts.cancelled_rows,
            rejected_by_reason=dict(sorted(rejected.items())),
            votes_changed=counts.changed_votes,
            votes_withdrawn=counts.withdrawn_votes,
            tasks=outcome.tasks,
            new_tasks=counts.new_tasks,
            labels_changed=outcome.labels_changed,
            labels_removed=counts.lost_labels,
            tasks_with_too_few_votes=counts.too_few_votes,
            gold_tasks=outcome.gold_tasks,
            krippendorff_alpha=min(outcome.agreement_by_question.values(), default=None),
            agreement_dropped=outcome.agreement_dropped,
            shards=outcome.shards,
            calibration=outcome.calibration,
            store_tasks=state.tasks,
            store_votes=state.votes,
            workers=state.workers,
            classes=state.classes,
            fairness=state.fairness,
            refresh_would_change=outcome.refresh_would_change,
            notes=list(request.notes),
            warnings=list(dict.fromkeys(map(str, warnings))),
            timings=self.steps.seconds,
        )
        if self.settings.question_col:
            summary["agreement_by_question"] = outcome.agreement_by_question
        if request.named_workers:
            summary["named_workers"] = request.exclusions.without_erased(request.named_workers)
        return summary

    def _check_gates(self, request: BatchRequest, outcome: BatchOutcome, summary: BatchSummary) -> None:
        if request.gates is None or not summary["rows_in"]:
            return
        if request.gates.max_gap is not None:
            fair_refit.require_measurable(outcome.state, self.settings)
        request.gates.check(summary, summary["fairness"])


def replayed_summary(stored: Snapshot, kind: CommitKind, fingerprints: Fingerprints | None) -> BatchSummary:
    """The summary of a batch that comes again. One that differs from the stored batch of its id is refused."""
    manifest = stored.manifest
    difference = None
    if manifest.kind != kind:
        difference = "as an update" if manifest.kind == "batch" else f"as {manifest.kind}"
    elif fingerprints is None:
        pass
    elif manifest.fingerprint != fingerprints.votes:
        difference = "with other votes" if kind == "batch" else "with other workers"
    elif fingerprints.facts is not None and manifest.facts not in (None, fingerprints.facts):
        difference = "with other gold, groups or rejections"
    elif manifest.removals not in (None, fingerprints.removals):
        difference = "with other deleted or cleared votes"
    if difference:
        raise InputError(
            f"The batch '{manifest.batch_id}' is already stored, {difference}. "
            "Give this a new batch id, or roll back to the batch before it."
        )
    return cast(BatchSummary, manifest.summary | {"replayed": True})
