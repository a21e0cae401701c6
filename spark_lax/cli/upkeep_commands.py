"""The commands that look after a store, and those that look into it."""

import warnings

from spark_lax.api.saving import Contents
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.destination import destination_of, has_destination
from spark_lax.cli.printing import print_notes, print_rows, print_table, print_warnings
from spark_lax.cli.store_commands import check_publish, print_size, publish
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.grouping import first_rows
from spark_lax.engines.tables import Derived
from spark_lax.errors import InputError, SparkLaxWarning
from spark_lax.io.source import Source
from spark_lax.io.tables import USUAL_NAMES, TextOptions, read_table
from spark_lax.store.store import LabelStore
from spark_lax.store.summaries import BatchSummary, HistoryEntry
from spark_lax.votes import names
from spark_lax.wording import counted

_SHOWN_CHANGES = 20


def run_history(engine: Engine, arguments: Arguments) -> None:
    store = _open_store(engine, arguments)
    print_table(
        ["batch", "committed", "votes", "rejected", "tasks", ""], [_history_row(entry) for entry in store.history]
    )


def _history_row(entry: HistoryEntry) -> list[str]:
    if entry["batch_id"] is None:
        return [f"({entry['kind']})", entry["committed_at"], "", "", "", ""]
    name = entry["batch_id"] if entry["kind"] == "batch" else f"{entry['batch_id']} ({entry['kind']})"
    counts = [f"{entry['summary'][count]:,}" for count in ("votes_counted", "rows_rejected", "tasks")]
    status = ""
    if not entry["current"]:
        status = "rolled back"
    elif not entry["readable"]:
        status = "compacted"
    return [name, entry["committed_at"], *counts, status]


def run_rollback(engine: Engine, arguments: Arguments) -> None:
    store = _open_store(engine, arguments)
    store.roll_back(arguments["batch_id"])
    publish(store, arguments)
    print_size(store)


def run_cleanup(engine: Engine, arguments: Arguments) -> None:
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", SparkLaxWarning)
        summary = _open_store(engine, arguments).clean_up(**arguments.pick("keep"))
    removed = counted(summary["attempts_removed"], "abandoned attempt")
    print(f"Compacted {counted(summary['segments_compacted'], 'segment')}; removed {removed}.")
    print_warnings([str(warning.message) for warning in raised if isinstance(warning.message, SparkLaxWarning)])


def run_retract(engine: Engine, arguments: Arguments) -> None:
    store = _open_store(engine, arguments)
    _finish(store, store.retract(_table_to_retract(engine, store, arguments), arguments["batch_id"]), arguments)


def _table_to_retract(engine: Engine, store: LabelStore, arguments: Arguments) -> Table:
    given = arguments.pick("task_col", "worker_col")
    stored = store.settings
    expected_names = [*given.values(), stored["task_col"], stored["worker_col"], *USUAL_NAMES]
    source = Source.of(engine, arguments["input"], arguments.get("format"))
    table = read_table(source, expected_names, TextOptions(**arguments.pick("encoding", "separator", "sheet")))
    new_names = {names.named(table.names, name, setting): stored[setting] for setting, name in given.items()}
    others = [
        name for name in table.names if name not in new_names and not names.matching([name], [*new_names.values()])
    ]
    return Derived(table, {name: name for name in others} | {new: old for old, new in new_names.items()})


def run_exclude(engine: Engine, arguments: Arguments) -> None:
    store = _open_store(engine, arguments)
    change = store.include if arguments.get("undo") else store.exclude
    _finish(store, change(arguments["workers"], arguments["batch_id"]), arguments)


def run_erase(engine: Engine, arguments: Arguments) -> None:
    store = _open_store(engine, arguments)
    _finish(store, store.erase(arguments["workers"], arguments["batch_id"]), arguments)


def run_refresh(engine: Engine, arguments: Arguments) -> None:
    store = _open_store(engine, arguments)
    _finish(store, store.refresh(arguments["batch_id"]), arguments)


def run_changes(engine: Engine, arguments: Arguments) -> None:
    destination = destination_of(engine, arguments) if has_destination(arguments) else None
    changes = engine.table(_open_store(engine, arguments).changes(arguments.get("since")), "changes")
    size = changes.count()
    ending = f"; the first {_SHOWN_CHANGES}:" if size > _SHOWN_CHANGES else ":"
    print(f"{counted(size, 'label')} changed{ending if size else '.'}")
    if size:
        by_task = [(name, "ascending") for name in changes.names[:-2]]
        print_rows(first_rows(changes.parts(changes.names), by_task, _SHOWN_CHANGES))
    if destination:
        summary = {"changes": size, "since": arguments.get("since")}
        destination.write(Contents(tables={"changes": changes}, summary=summary, row_counts={"changes": size}))


def explain_stored(engine: Engine, arguments: Arguments) -> None:
    explanation = _open_store(engine, arguments).explain(arguments["task"], arguments.get("question"))
    for frame in (explanation.votes, explanation.history):
        table = engine.table(frame, "explanation")
        if (rows := table.parts(table.names).reduce(lambda parts: parts[0])) is not None:
            print_rows(rows)
            print()


def _open_store(engine: Engine, arguments: Arguments) -> LabelStore:
    store = LabelStore(engine, arguments["store"], scratch=arguments.get("scratch"))
    if not store.summary["batches"]:
        raise InputError(f"The store at '{arguments['store']}' has no batch yet. Check the path, or run update.")
    check_publish(store, arguments)
    return store


def _finish(store: LabelStore, summary: BatchSummary, arguments: Arguments) -> None:
    if summary["replayed"]:
        print(f"The batch '{summary['batch_id']}' was already stored, so nothing changed.")
    else:
        if summary["votes_withdrawn"]:
            print(f"Took back {counted(summary['votes_withdrawn'], 'vote')}.")
        changed = counted(summary["labels_changed"], "label")
        print(
            f"Decided {counted(summary['tasks'], 'task')} again: {changed} changed, "
            f"and {summary['labels_removed']:,} removed."
        )
        print_notes(summary["notes"])
        print_warnings(summary["warnings"])
    publish(store, arguments)
    print_size(store)
