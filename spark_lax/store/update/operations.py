"""The calls that add a batch. Each checks its input, turns it into a `BatchRequest`, and commits that.

`LabelStore.update` goes through these, in order:

    add_votes                 checks the rows (`intake`); a batch id that is already stored ends here
    Transaction.commit        opens an `Attempt`, a new folder that no reader sees yet, and runs the rest
    Batch.apply               reads the stored labels and votes of the batch's tasks
    Merge                     combines stored and new votes, and finds the tasks that changed
    Relabel.run               takes those tasks out of the tallies, fits and labels them, and adds them back
    Batch._write              writes the tables into the attempt's folder
    Attempt.committing        writes the manifest, and claims the next number in the `CommitLog`

The tallies are the store's model: votes summed by worker, answer and label. A segment is the labels and votes that one
commit wrote; a task's rows in a later segment hide those in earlier ones.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from spark_lax.engines.base import Engine, RunCache, Table
from spark_lax.engines.tables import Computed, rows_where
from spark_lax.errors import InputError, InputWarning, SparkLaxWarning
from spark_lax.formats.store_state import SourcePosition
from spark_lax.gates import Gates
from spark_lax.io.corrections import read_corrections
from spark_lax.sharding.corrections import answered_rows
from spark_lax.sharding.crossing import crossed
from spark_lax.sharding.opening import vote_rows
from spark_lax.sharding.rejected import rejected_table
from spark_lax.steps import Steps, announce
from spark_lax.store.contents import columns_shown
from spark_lax.store.erasure.plan import plan_erasure
from spark_lax.store.erasure.traces import remove_traces
from spark_lax.store.handle import StoreHandle
from spark_lax.store.log.damage import require_intact
from spark_lax.store.schema import find_columns, merged_columns, stored_ids
from spark_lax.store.settings import StoreSettings
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.summaries import BatchSummary
from spark_lax.store.update import window
from spark_lax.store.update.anonymous import settings_without_ids, with_workers_of_batch
from spark_lax.store.update.change_feed import Feed
from spark_lax.store.update.deletions import is_marked_deleted
from spark_lax.store.update.intake import BatchReader, CheckedBatch, Fingerprints
from spark_lax.store.update.request import BatchRequest
from spark_lax.store.update.retractions import read_retractions
from spark_lax.store.update.transaction import Transaction, replayed_summary
from spark_lax.votes import anonymous, names
from spark_lax.votes.columns import ANONYMOUS_COL, NOTES, WARNINGS


@dataclass(frozen=True)
class Update:
    """A batch of votes, as `update`, `follow` or a stream gives it."""

    batch_id: str
    votes: Any
    gold: Any = None
    corrections: Any = None
    gates: Gates | None = None
    overlap: window.Overlap | None = None
    stream: str | None = None
    # Of a followed table: how to apply its rows, and how far they reach.
    feed: Feed | None = None
    sources: dict[str, SourcePosition] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def open_for_batch(store: StoreHandle) -> Snapshot:
    """The latest commit, which the batch builds on. A damaged store is refused."""
    before = store.latest_for_writing()
    require_intact(before)
    return before


def add_votes(store: StoreHandle, before: Snapshot, update: Update) -> BatchSummary:
    """Commits the batch on top of `before`, unless its id is already stored."""
    settings = store.settings(before)
    stored_batch = before.current_batch(update.batch_id)
    if stored_batch and (update.overlap is not None or update.stream):
        # A source may have grown between two tries. The next batch reads what it gained.
        return replayed_summary(stored_batch, "batch", fingerprints=None)
    if update.overlap is not None and not settings.keep_votes:
        raise InputError(
            "overlap reads some votes twice, which only a store that keeps votes can tell. Filter the source."
        )
    if not stored_batch:
        store.require_writable()

    steps = Steps()
    with store.workspace(before) as workspace:
        with steps.step("check", f"Checking the batch '{update.batch_id}'"):
            votes = _table_of_votes(store.engine, update.votes, before, settings)
            if ANONYMOUS_COL in votes.names:
                if update.overlap is not None or update.feed or Feed.detect(votes):
                    raise InputError("Votes without worker ids cannot be matched to stored ones. Give only new rows.")
                settings = settings_without_ids(store.given_settings, before.manifest.settings)
                votes = with_workers_of_batch(votes, settings.worker_col, update.batch_id)
                update = replace(update, notes=[*update.notes, anonymous.NOTE])
            intake = _read_votes(votes, update, before, settings, workspace.cache)
        if stored_batch:
            # A retry. Its rows were read only to check that they are those of the stored batch.
            return replayed_summary(stored_batch, "batch", intake.fingerprints)
        # `read_votes` leaves its notes and warnings on the label column.
        from_reader = find_columns(votes, settings).label.notes if update.votes is not None else {}
        request = BatchRequest(
            kind="batch",
            batch_id=update.batch_id,
            intake=intake,
            fingerprints=intake.fingerprints,
            exclusions=before.exclusions,
            gates=update.gates,
            uses_overlap=update.overlap is not None,
            stream=update.stream,
            sources=update.sources,
            notes=[*update.notes, *from_reader.get(NOTES, [])],
            warnings=[InputWarning(text) for text in from_reader.get(WARNINGS, [])],
        )
        return Transaction(before, settings, workspace, steps).commit(request)


def _table_of_votes(engine: Engine, votes: Any, before: Snapshot, settings: StoreSettings) -> Table:
    if votes is None:
        if not before.columns:
            raise InputError("votes is None, and the store has none yet. Give gold together with the first votes.")
        return Computed(engine, list(before.columns.roles.values()), lambda _: engine.parts([]), 0)
    if engine.name == "memory" and hasattr(type(votes), "mapInArrow"):
        raise InputError("votes is a Spark DataFrame, and the store is in memory. Use LabelStore(spark, path).")
    return crossed(engine.table(votes, "votes"), settings.group_col)


def _read_votes(
    votes: Table, update: Update, before: Snapshot, settings: StoreSettings, cache: RunCache
) -> CheckedBatch:
    has_votes = update.votes is not None
    batch_columns = find_columns(votes, settings) if has_votes else columns_shown(before)
    newest_time = before.state.newest_time
    store_columns = merged_columns(
        batch_columns, before.columns, has_stored_times=newest_time is not None, has_classes=settings.has_classes
    )
    feed = update.feed or Feed.detect(votes)
    if feed:
        settings.require_kept_votes("A change feed")
        if update.overlap is not None:
            raise InputError("overlap would drop the changes to older rows from a change feed. Leave it out.")
    if update.overlap is not None and has_votes:
        votes = window.new_rows(votes, batch_columns.time, store_columns.time, newest_time, update.overlap)
    kind = settings.answer_kind
    reader = BatchReader(
        vote_rows=replace(
            vote_rows(votes, batch_columns, like=store_columns), counting=settings.counting, answers=kind.answers
        ),
        kind=kind,
        deleted_col=_deleted_column(votes, settings) if has_votes else None,
        feed=feed,
        keeps_votes=settings.keep_votes,
    )
    gold = None if update.gold is None else before.engine.table(update.gold, "gold")
    corrections = None
    if update.corrections is not None:
        classes = (lambda: before.state.classes) if kind.answers.is_class else None
        corrections = answered_rows(read_corrections(before.engine, update.corrections, store_columns, classes))
    return reader.read(votes, gold, corrections, cache)


def _deleted_column(votes: Table, settings: StoreSettings) -> str | None:
    return names.named(votes.names, settings.deleted_col, "deleted_col") if settings.deleted_col else None


def rejected_rows(store: StoreHandle, votes: Any) -> Table:
    """A row that says that something is deleted is not among them."""
    latest = store.latest()
    settings = store.settings(latest)
    table = _table_of_votes(store.engine, votes, latest, settings)
    if deleted_col := _deleted_column(table, settings):
        table = rows_where(table, [deleted_col], lambda rows: ~is_marked_deleted(rows, deleted_col))
    if feed := Feed.detect(table):
        table = rows_where(table, feed.inputs, lambda rows: ~feed.changes_in(rows).is_removal)
    # These rows have the user's own ids, which do not begin with a question.
    exclusions = replace(latest.exclusions, has_questions=False)
    rows = vote_rows(table, find_columns(table, settings))
    rows = replace(
        rows, counting=settings.counting, answers=settings.answer_kind.answers, is_barred=exclusions.is_barred
    )
    return rejected_table(table, rows, settings.seed)


def retract(store: StoreHandle, votes: Any, batch_id: str) -> BatchSummary:
    store.latest_with_batches()
    before = open_for_batch(store)
    settings = store.settings(before)
    settings.require_kept_votes("retract")
    store.require_writable()
    with store.workspace(before) as workspace:
        intake = read_retractions(store.engine.table(votes, "votes"), before, workspace.cache)
        if stored_batch := before.current_batch(batch_id):
            return replayed_summary(stored_batch, "retract", intake.fingerprints)
        request = BatchRequest(
            kind="retract",
            batch_id=batch_id,
            intake=intake,
            fingerprints=intake.fingerprints,
            exclusions=before.exclusions,
        )
        return Transaction(before, settings, workspace, Steps()).commit(request)


def erase(store: StoreHandle, workers: Any, batch_id: str) -> BatchSummary:
    summary = revise(store, "erase", batch_id, workers)
    # A retry does this again, as the first try may have died after its commit.
    warnings = remove_traces(store)
    summary["warnings"] = [*summary["warnings"], *announce(warnings)]
    return summary


def revise(
    store: StoreHandle, kind: Literal["exclude", "include", "erase", "refresh"], batch_id: str, workers: Any = ()
) -> BatchSummary:
    """A batch that brings no rows."""
    store.latest_with_batches()
    before = open_for_batch(store)
    settings = store.settings(before)
    if kind != "erase":
        settings.require_kept_votes(kind)
    columns = columns_shown(before)
    named_workers = stored_ids(workers, "workers", columns.worker)
    if kind != "refresh" and not named_workers:
        raise InputError("workers is empty. Name at least one.")
    fingerprints = Fingerprints(votes=before.exclusions.digest(repr(sorted(named_workers))))
    if stored_batch := before.current_batch(batch_id):
        return replayed_summary(stored_batch, kind, fingerprints)
    store.require_writable()

    exclusions = before.exclusions
    planned_erasure = None
    notes: list[str] = []
    warnings: list[SparkLaxWarning] = []
    if kind == "exclude":
        exclusions = exclusions.excluding(named_workers)
    elif kind == "include":
        exclusions = exclusions.including(named_workers)
    elif kind == "erase":
        exclusions = exclusions.erasing(named_workers)
        planned_erasure = plan_erasure(before, named_workers)
        notes = planned_erasure.notes
        warnings = planned_erasure.warnings
    request = BatchRequest(
        kind=kind,
        batch_id=batch_id,
        intake=CheckedBatch(rows=store.engine.parts([]), columns=columns),
        fingerprints=fingerprints,
        exclusions=exclusions,
        named_workers=named_workers,
        erasure=planned_erasure,
        notes=notes,
        warnings=warnings,
    )
    with store.workspace(before) as workspace:
        return Transaction(before, settings, workspace, Steps()).commit(request)
