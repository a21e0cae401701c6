"""Following a Delta or Iceberg table: each batch reads what has changed since the version that the last one read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spark_lax.engines.base import Engine, Table
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.formats.store_state import SourcePosition
from spark_lax.gates import Gates
from spark_lax.store.handle import StoreHandle
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.summaries import BatchSummary
from spark_lax.store.update.change_feed import CHANGE_TYPE, Feed, FeedMode
from spark_lax.store.update.operations import Update, add_votes, open_for_batch
from spark_lax.store.update.transaction import replayed_summary
from spark_lax.store.warehouse.protocols import ExpiredVersionError, SourceTable

_RESYNC = "Pass resync=True (--resync) once, which reads the whole table and makes the store's votes equal to it"


@dataclass(frozen=True)
class Follow:
    """`LabelStore.follow` describes each."""

    table: str
    batch_id: str | None
    gold: Any
    corrections: Any
    gates: Gates | None
    resync: bool
    prepare: Callable[[Any], Any] | None


def can_follow(store: StoreHandle, table: str) -> bool:
    """A store that began with plain batches goes on with them, as its source may be emptied after each."""
    latest = store.latest()
    if not store.settings(latest).keep_votes or (latest.state.columns and not latest.state.sources):
        return False
    source = _open_source(store.engine, table)
    if source is None:
        return False
    return source.name in latest.state.sources or (source.records_changes and not latest.state.columns)


def follow(store: StoreHandle, request: Follow) -> BatchSummary:
    before = open_for_batch(store)
    store.settings(before).require_kept_votes("Following a table")
    # The table may have changed between two tries. The next batch reads that.
    if request.batch_id is not None and (stored_batch := before.current_batch(request.batch_id)):
        return replayed_summary(stored_batch, "batch", fingerprints=None)
    source = _open_source(store.engine, request.table)
    if source is None:
        raise InputError(
            f"'{request.table}' is no Delta or Iceberg table, so it has no versions to follow. "
            "Add its rows with update, and with overlap= (--overlap) to read only the latest."
        )
    last_read = before.state.sources.get(source.name)
    has_known_labels = request.gold is not None or request.corrections is not None
    has_nothing_new = last_read == source.position and not request.resync and not has_known_labels
    if request.batch_id is None and has_nothing_new:
        last_batch = before.at(before.state.batch_numbers[-1])
        return replayed_summary(last_batch, last_batch.manifest.kind, fingerprints=None)

    rows, feed = _read(source, last_read, request.resync, before)
    update = Update(
        batch_id=request.batch_id or f"{before.number + 1}: version {source.position.version}",
        votes=request.prepare(store.engine.frame(rows)) if request.prepare else rows,
        gold=request.gold,
        corrections=request.corrections,
        gates=request.gates,
        feed=feed,
        sources={source.name: source.position},
        notes=_notes(source, is_first=last_read is None),
    )
    return add_votes(store, before, update)


def _open_source(engine: Engine, table: str) -> SourceTable | None:
    if engine.name == "spark":
        from spark_lax.store.spark.source_tables import open_source

        return open_source(engine, table)
    from spark_lax.store.warehouse.without_java import DeltaFolderSource

    folder = engine.locate(table)
    return DeltaFolderSource(engine, folder) if (folder / "_delta_log").exists() else None


def _read(source: SourceTable, last_read: SourcePosition | None, resync: bool, before: Snapshot) -> tuple[Table, Feed]:
    if resync:
        return source.read_all(), Feed(FeedMode.RESYNC)
    if last_read is None or last_read.version is None:
        return source.read_all(), Feed(FeedMode.SNAPSHOT)
    if last_read == source.position:
        no_rows = Computed(before.engine, source.read_all().columns, lambda _: before.engine.parts([]), 0)
        return no_rows, Feed(FeedMode.SNAPSHOT)
    if last_read.table_id != source.position.table_id:
        raise InputError(f"'{source.name}' was dropped and made again since the store last read it. {_RESYNC}.")
    try:
        return source.read_changes(last_read.version), Feed(FeedMode.EXACT, CHANGE_TYPE)
    except ExpiredVersionError as error:
        raise InputError(
            f"The store last read version {last_read.version} of '{source.name}', which has expired ({error}). "
            f"{_RESYNC}. Then keep the table's history for longer than the time between two batches."
        ) from None


def _notes(source: SourceTable, is_first: bool) -> list[str]:
    notes = []
    if is_first:
        notes.append(f"The store now follows '{source.name}'. A row that is deleted there takes its vote back.")
    if not source.records_changes:
        notes.append(
            f"'{source.name}' does not record its changes, so each batch compares two whole versions. "
            "To read only the changes, set its property delta.enableChangeDataFeed to true."
        )
    return notes
