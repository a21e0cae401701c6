"""Keeping a Delta or Iceberg table equal to a store's labels."""

from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import Location
from spark_lax.engines.table_names import is_table_name
from spark_lax.engines.tables import rows_where
from spark_lax.errors import InputError
from spark_lax.store import contents
from spark_lax.store.diff import rows_decided_since
from spark_lax.store.log.commit_log import id_digest
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.summaries import HistoryEntry, PublishSummary
from spark_lax.store.view import StoreView
from spark_lax.store.warehouse import details
from spark_lax.store.warehouse.comments import TABLE_COMMENTS, column_comments
from spark_lax.store.warehouse.protocols import Merge, PublishOptions, TableVersion, TargetTable

_DETAIL_TABLES = ("workers", "batches", "changes")


def check_targets(latest: Snapshot, table: str, options: PublishOptions) -> None:
    """Raises InputError if `publish` would be refused."""
    for name, target in _open_targets(latest, table, options).items():
        if target.exists():
            _require_owner(latest, target, _name_of(table, name))
        target.check_writable()


def publish(latest: Snapshot, table: str, options: PublishOptions) -> PublishSummary:
    """If the table is as the store left it, only the tasks that were decided since are read."""
    targets = _open_targets(latest, table, options)
    for name, target in targets.items():
        if target.exists():
            _require_owner(latest, target, _name_of(table, name))
    has_details = len(targets) > 1
    history = StoreView(latest).history if has_details else None
    labels = targets["labels"]
    all_labels = _labels(latest, None, history)
    _create_or_align(latest, labels, "labels", all_labels)

    receipt = latest.root / "published" / f"{id_digest(labels.name)}.json"
    version = labels.version()
    published = _published_state(latest, receipt, version, has_details)
    merge = _merge_of_new_rows(published, latest, history) if published else None
    if history is not None:
        # The changes come first, since the old labels are gone once the MERGE is done.
        changes = details.label_changes(published if merge else labels.read(), latest)
        change_keys = [details.commit_column(latest), *_keys(latest, "task")]
        _write(latest, targets["changes"], "changes", Merge(changes, change_keys, is_complete=False))

    if published and merge and published.state.segments == latest.state.segments:
        summary = PublishSummary(inserted=0, updated=0, deleted=0)
    else:
        summary = labels.merge(merge or Merge(all_labels, _keys(latest, "task"), is_complete=True))
        new_version = labels.version()
        # If anyone else wrote in between, the next call compares all rows.
        if new_version == version or new_version.parent == version.id:
            receipt.write_json(_receipt(new_version, latest.commits[latest.number], has_details))

    if history is not None:
        workers = Merge(contents.shown_workers(latest), _keys(latest, "worker"), is_complete=True)
        _write(latest, targets["workers"], "workers", workers)
        batches = Merge(details.batches(latest.engine, history), ["commit"], is_complete=True)
        _write(latest, targets["batches"], "batches", batches)
    return summary


def _open_targets(latest: Snapshot, table: str, options: PublishOptions) -> dict[str, TargetTable]:
    """The labels, and any tables of details. Once those exist they are kept up, so that none goes stale."""
    targets = {
        name: _open_target(latest.engine, _name_of(table, name), options) for name in ("labels", *_DETAIL_TABLES)
    }
    wants_details = options.details
    if wants_details is None:
        wants_details = targets["workers"].exists() and targets["workers"].owner() == latest.manifest.store_id
    return targets if wants_details else {"labels": targets["labels"]}


def _name_of(table: str, content: str) -> str:
    if content == "labels":
        return table
    if is_table_name(table) and table.endswith("`"):
        return f"{table[:-1]}_{content}`"
    return f"{table.rstrip('/')}_{content}"


def _open_target(engine: Engine, table: str, options: PublishOptions) -> TargetTable:
    if engine.name == "spark":
        from spark_lax.store.spark.target_tables import SparkTarget

        return SparkTarget(engine, table, options)
    from spark_lax.store.warehouse.without_java import DeltaFolderTarget

    return DeltaFolderTarget(engine, table, options)


def _require_owner(latest: Snapshot, target: TargetTable, name: str) -> None:
    if target.owner() != latest.manifest.store_id:
        raise InputError(
            f"'{name}' was not made by this store, and publishing would delete its other rows. Name a new table."
        )


def _create_or_align(latest: Snapshot, target: TargetTable, content: str, rows: Table) -> None:
    comments = column_comments(content, rows.names, contents.columns_shown(latest))
    if target.exists():
        target.align(rows, comments)
    else:
        target.create(rows, latest.manifest.store_id, TABLE_COMMENTS[content], comments)


def _write(latest: Snapshot, target: TargetTable, content: str, merge: Merge) -> None:
    _create_or_align(latest, target, content, merge.rows)
    target.merge(merge)


def _keys(latest: Snapshot, role: str) -> list[str]:
    columns = contents.columns_shown(latest).roles
    return [name for key in (role, "question") if key in columns for name in columns[key].source_names]


def _labels(latest: Snapshot, rows: Table | None, history: list[HistoryEntry] | None) -> Table:
    return contents.labels(latest, rows) if history is None else details.labels_with_batches(latest, rows, history)


def _merge_of_new_rows(published: Snapshot, latest: Snapshot, history: list[HistoryEntry] | None) -> Merge | None:
    """None if other tasks than those decided since may read differently."""
    decided = rows_decided_since(published, latest)
    gains_column = published.state.has_gold != latest.state.has_gold
    gains_column |= published.state.has_corrections != latest.state.has_corrections
    if decided is None or gains_column:
        return None
    labelled = latest.engine.latest_per_key(decided, "task", "commit", "label")
    removed = None
    batches_since = [number for number in latest.state.batch_numbers if not published.state.includes_batch(number)]
    if any(latest.at(number).manifest.summary.get("labels_removed") for number in batches_since):
        unlabelled = rows_where(decided, ["label"], lambda rows: rows["label"].is_null())
        removed = contents.as_shown(latest, unlabelled, {"task": contents.columns_shown(latest).task})
        removed = contents.with_task_split(latest, removed)
    return Merge(_labels(latest, labelled, history), _keys(latest, "task"), is_complete=False, removed=removed)


def _receipt(version: TableVersion, attempt: str, has_details: bool) -> dict[str, object]:
    receipt: dict[str, object] = {"version": version.id, "time": version.time, "commit": attempt}
    return receipt | {"details": True} if has_details else receipt


def _published_state(latest: Snapshot, receipt: Location, version: TableVersion, has_details: bool) -> Snapshot | None:
    """The state that the table holds, if nobody has touched it since."""
    try:
        stored = receipt.read_json() if receipt.exists() else None
    except InputError:
        return None
    for number, attempt in latest.commits.items():
        if stored == _receipt(version, attempt, has_details):
            return latest.at(number)
    return None
