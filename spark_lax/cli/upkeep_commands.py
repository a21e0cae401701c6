"""The commands that look after a store, and those that look into it."""

from typing import Any

from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import print_rows, print_table, print_warnings
from spark_lax.cli.store_commands import print_size, publish_to
from spark_lax.engines.grouping import first_rows
from spark_lax.engines.spark.engine import SparkEngine
from spark_lax.formats.store import BATCH_KINDS
from spark_lax.io.output import write_summary
from spark_lax.io.writing import output_format, write_table
from spark_lax.store.explanation import explained
from spark_lax.store.store import LabelStore
from spark_lax.store.view import StoreView
from spark_lax.wording import counted

_SHOWN = 20


def run_history(engine: SparkEngine, arguments: Arguments) -> None:
    rows = []
    for entry in StoreView(_store(engine, arguments)._with_batches()).history:
        summary = entry["summary"]
        state = "rolled back" if not entry["current"] else "" if entry["readable"] else "compacted"
        counts = [
            f"{summary[name]:,}" if name in summary else "" for name in ("votes_counted", "rows_rejected", "tasks")
        ]
        is_batch = entry["kind"] in BATCH_KINDS
        rows.append(
            [
                " ".join(filter(None, [entry["batch_id"], f"({entry['kind']})" * (entry["kind"] != "batch")])),
                entry["committed_at"],
                *counts,
                state * is_batch,
            ]
        )
    print_table(["batch", "committed", "votes", "rejected", "tasks", ""], rows)


def run_rollback(engine: SparkEngine, arguments: Arguments) -> None:
    store = _store(engine, arguments)
    store.roll_back(arguments["batch_id"])
    if "publish" in arguments:
        publish_to(store, arguments["publish"])
    print_size(store)


def run_cleanup(engine: SparkEngine, arguments: Arguments) -> None:
    done = _store(engine, arguments).clean_up(**arguments.pick("keep"))
    removed = counted(done["attempts_removed"], "abandoned attempt")
    print(f"Compacted {counted(done['segments_compacted'], 'segment')}; removed {removed}.")


def run_exclude(engine: SparkEngine, arguments: Arguments) -> None:
    store = _store(engine, arguments)
    change = store.include if arguments.get("undo") else store.exclude
    _finish(store, change(arguments["workers"], arguments["batch_id"]), arguments)


def run_erase(engine: SparkEngine, arguments: Arguments) -> None:
    store = _store(engine, arguments)
    _finish(store, store.erase(arguments["workers"], arguments["batch_id"]), arguments)


def run_refresh(engine: SparkEngine, arguments: Arguments) -> None:
    store = _store(engine, arguments)
    _finish(store, store.refresh(arguments["batch_id"]), arguments)


def run_changes(engine: SparkEngine, arguments: Arguments) -> None:
    format, folder = output_format(arguments.get("output_format")), inputs.output_folder(engine, arguments)
    changes = _store(engine, arguments)._changes(arguments.get("since"))
    size = changes.count()
    print(f"{counted(size, 'label')} changed" + (f"; the first {_SHOWN}:" if size > _SHOWN else ":" if size else "."))
    if size:
        print_rows(
            first_rows(changes.parts(changes.names), [(name, "ascending") for name in changes.names[:-2]], _SHOWN)
        )
    if folder:
        with folder.replacing() as staging:
            write_table(changes, staging / "changes", format, size)
            write_summary(staging, {"changes": size, "since": arguments.get("since")})


def explain_stored(engine: Any, arguments: Arguments) -> None:
    now = _store(engine, arguments)._view()._snapshot
    for table in explained(now, arguments["task"], arguments.get("question")):
        print_rows(table.parts(table.names).total(lambda only: only[0]))
        print()


def _store(engine: SparkEngine, arguments: Arguments) -> LabelStore:
    return LabelStore(engine.session, arguments["store"], **arguments.pick("scratch"))


def _finish(store: LabelStore, summary: dict[str, Any], arguments: Arguments) -> None:
    if summary["replayed"]:
        print(f"The batch '{summary['batch_id']}' was already stored, so nothing changed.")
    else:
        changed, removed = counted(summary["labels_changed"], "label"), summary["labels_removed"]
        print(f"Decided {counted(summary['tasks'], 'task')} again: {changed} changed, and {removed:,} removed.")
        print_warnings(summary["warnings"])
    if "publish" in arguments:
        publish_to(store, arguments["publish"])
    print_size(store)
