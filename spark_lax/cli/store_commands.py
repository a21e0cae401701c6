"""spark-lax update and stream"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.options import METHOD_SETTINGS
from spark_lax.cli.printing import print_run, print_warnings
from spark_lax.engines import engine_of
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import require_writable
from spark_lax.engines.tables import Derived, of_rows
from spark_lax.formats.store import REPORT
from spark_lax.io.output import OutputFolder, write_summary
from spark_lax.io.source import NoRowsError
from spark_lax.io.writing import output_format, write_table
from spark_lax.require import require_whole_number
from spark_lax.sharding.melting import QUESTION
from spark_lax.steps import Steps
from spark_lax.store.store import LabelStore
from spark_lax.store.summaries import BatchSummary
from spark_lax.votes import names
from spark_lax.votes.columns import TIME_COL, Column
from spark_lax.wording import counted, listed

_SETTINGS = (
    "method",
    "group_col",
    "question_col",
    "deleted_col",
    "seed",
    "shards",
    "keep_votes",
    "half_life",
    "abstain",
    "min_votes",
    "kind",
    "epsilon",
    "positive",
    "criterion",
    "scratch",
)


def run_update(engine: Engine, arguments: Arguments) -> None:
    store, arguments = _open_store(engine, arguments)
    output_format(arguments.get("output_format"))
    folder = inputs.output_folder(engine, arguments)
    settings = store.settings
    classes = store.summary["classes"]
    try:
        if "input" not in arguments:
            raise NoRowsError("The batch")
        votes = inputs.votes_of(engine, arguments, classes=classes)
    except NoRowsError:
        votes = _no_votes(engine, settings)
    gold = inputs.known_labels(arguments, "gold", votes, "label", classes)
    votes = _under_stored_names(votes, settings)
    summary = store.update(
        votes, arguments["batch_id"], gold=gold, gates=inputs.gates_of(arguments), overlap=arguments.get("overlap")
    )

    # A retry does all of this again, as the first try may have died after its commit.
    if "publish" in arguments and any(entry["summary"].get("tasks") for entry in store.history):
        publish(store, arguments)
    html = None
    if arguments.get("report", True):
        with Steps().step("report", "Making the report"):
            html = store.report().html
            (engine.locate(arguments["store"]) / REPORT).write_text(html)
    if folder:
        with Steps().step("write", f"Writing to {arguments['output']}"):
            _write_output(engine, store, votes, summary, html, folder, output_format(arguments.get("output_format")))
    _print_batch(summary)
    print_size(store)


def _write_output(
    engine: Engine,
    store: LabelStore,
    votes: Table,
    summary: BatchSummary,
    html: str | None,
    folder: OutputFolder,
    format: str,
) -> None:
    tables = {
        "labels": (store.labels, summary["store_tasks"]),
        "workers": (store.workers, summary["workers"]),
        "rejected": (store.rejected_in(votes), summary["rows_rejected"]),
    }
    with folder.replacing() as staging:
        for name, (frame, rows) in tables.items():
            write_table(engine.table(frame, name), staging / name, format, rows)
        if html:
            (staging / REPORT).write_text(html)
        write_summary(staging, {**summary, "settings": store.settings})


def _print_batch(summary: BatchSummary) -> None:
    if summary["replayed"]:
        print(f"The batch '{summary['batch_id']}' was already stored, so nothing changed.")
        return
    print_run(dict(summary), summary["fairness"])
    if summary["votes_withdrawn"]:
        print(f"  Took back {counted(summary['votes_withdrawn'], 'vote')}")
    line = f"  Changed {counted(summary['labels_changed'], 'stored label')}"
    if summary["labels_removed"]:
        line += f", and removed {summary['labels_removed']:,}"
    if summary["refresh_would_change"]:
        line += f"; a refresh would change about {summary['refresh_would_change']:,}"
    print(line)
    if dropped := [drop["worker"] for drop in summary["agreement_dropped"]]:
        print_warnings([f"Agreement dropped sharply for: {listed(dropped)}"])


def run_stream(engine: Any, arguments: Arguments) -> None:
    from spark_lax.store.spark.stream_sources import open_stream, rewritten_files
    from spark_lax.store.spark.streaming import run_to_end

    store, arguments = _open_store(engine, arguments)
    settings = store.settings
    files_per_batch = arguments.get("files_per_batch", 100)
    require_whole_number("files_per_batch", files_per_batch, 1, 10_000)
    source, read_batch = open_stream(
        engine, arguments["input"], files_per_batch, inputs.reading_of(arguments), settings["keep_votes"]
    )
    if changed := rewritten_files(engine, arguments["input"], engine.locate(arguments["checkpoint"])):
        print_warnings([f"Changed after they were read, and not read again: {listed(changed)}. Give them new names."])
    query = store.stream(
        source,
        checkpoint=arguments["checkpoint"],
        every=arguments.get("every"),
        publish=arguments.get("publish"),
        gates=inputs.gates_of(arguments),
        prepare=_MicroBatchReader(engine.locate(arguments["store"]).uri, settings, read_batch),
    )
    run_to_end(query)
    print_size(store)


@dataclass(frozen=True)
class _MicroBatchReader:
    """Holds no session, because under Spark Connect it runs in another process."""

    store_path: str
    settings: dict[str, Any]
    # Turns a micro-batch into votes, given the classes that the store has.
    read_batch: Callable[[Any, list[str]], Table]

    def __call__(self, batch: Any) -> Table:
        engine = engine_of(batch, "batch")
        try:
            votes = self.read_batch(batch, LabelStore(engine, self.store_path).summary["classes"])
        except NoRowsError:
            votes = _no_votes(engine, self.settings)
        return _under_stored_names(votes, self.settings)


def _open_store(engine: Engine, arguments: Arguments) -> tuple[LabelStore, Arguments]:
    """The store; and the arguments with the columns that it was made with, which need not be named again."""
    path = arguments["store"]
    existing = LabelStore(engine, path)
    require_writable(engine.locate(path))
    settings = arguments.pick(*_SETTINGS, *METHOD_SETTINGS)
    if "label_cols" in arguments:
        settings["question_col"] = QUESTION
    if not existing.summary["batches"]:
        return LabelStore(
            engine, path, **settings, **inputs.output_names(arguments), **arguments.pick("time_col")
        ), arguments

    stored = existing.settings
    if "time_col" in arguments and stored["time_col"] is None:
        settings["time_col"] = arguments["time_col"]  # So that the conflict is refused.
    remembered = {}
    for role in (*inputs.ROLES, "time", "group", "question"):
        name = stored[f"{role}_col"]
        # A reader finds the usual names by itself, also under their synonyms.
        is_usual = name == role and (role != QUESTION or "label_cols" in arguments)
        if name not in (None, TIME_COL) and not is_usual:
            remembered[f"{role}_col"] = name
    return LabelStore(engine, path, **settings), Arguments(remembered | arguments)


def _under_stored_names(votes: Table, settings: dict[str, Any]) -> Table:
    """From the names that `read_votes` gives."""
    votes = inputs.renamed(votes, settings)
    time_col = settings["time_col"]
    if time_col in (None, TIME_COL):
        return votes
    others = [name for name in votes.names if name != TIME_COL and not names.matching([name], [time_col])]
    return Derived(votes, {name: name for name in others} | {time_col: TIME_COL})


def _no_votes(engine: Engine, settings: dict[str, Any]) -> Table:
    optional = [settings[name] for name in ("group_col", "question_col", "deleted_col") if settings[name]]
    columns = [Column(name) for name in (*inputs.ROLES, TIME_COL, *optional)]
    return of_rows(engine, columns, pa.table({column.name: pa.array([], pa.string()) for column in columns}))


def publish(store: LabelStore, arguments: Arguments) -> None:
    table = arguments["publish"]
    with Steps().step("publish", f"Publishing to {table}"):
        changes = store.publish(table)
    print(f"Published to {table}: " + ", ".join(f"{rows:,} {change}" for change, rows in changes.items()))


def print_size(store: LabelStore) -> None:
    summary = store.summary
    print(f"The store has {counted(summary['tasks'], 'task')} and {counted(summary['votes'], 'vote')}.")
