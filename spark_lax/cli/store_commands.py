"""spark-lax update and stream"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from spark_lax.api.saving import Contents
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.destination import destination_of, has_destination
from spark_lax.cli.options import METHOD_SETTINGS
from spark_lax.cli.printing import print_run, print_warnings
from spark_lax.engines import engine_of
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.tables import Derived, of_rows
from spark_lax.errors import InputError
from spark_lax.formats.store import REPORT
from spark_lax.io.source import NoRowsError
from spark_lax.kinds.registry import SINGLE, kind_settings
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
# In seconds. A bare number would be read as nanoseconds.
_SHORTEST_INTERVAL = 0.01


def run_update(engine: Engine, arguments: Arguments) -> None:
    store, arguments = _open_store(engine, arguments)
    destination = destination_of(engine, arguments) if has_destination(arguments) else None
    check_publish(store, arguments)
    add_batch = _add_changes if _follows(store, arguments) else _add_input
    summary, votes = add_batch(engine, store, arguments, arguments["batch_id"])

    # A retry does all of this again, as the first try may have died after its commit.
    publish(store, arguments)
    report = None
    if arguments.get("report", True):
        with Steps().step("report", "Making the report"):
            report = store.report()
            (engine.locate(arguments["store"]) / REPORT).write_text(report.html)
    if destination:
        destination.write(_contents(engine, store, votes, summary, report))
    _print_batch(summary)
    print_size(store)


def _follows(store: LabelStore, arguments: Arguments) -> bool:
    if arguments.get("follow") or arguments.get("resync"):
        arguments.require("input")
        if "overlap" in arguments:
            raise InputError("A followed table needs no --overlap. Leave that out.")
        if "query" in arguments:
            raise InputError("A query has no versions to follow. Name the table, and filter it with --where.")
        return True
    may_follow = "input" in arguments and not arguments.pick("follow", "overlap", "query")
    return may_follow and store.can_follow(arguments["input"])


def _add_input(engine: Engine, store: LabelStore, arguments: Arguments, batch_id: str) -> tuple[BatchSummary, Table]:
    """Returns the batch's votes too."""
    votes = _read_input(engine, store, arguments)
    gold = inputs.known_labels(arguments, "gold", votes, "label", store.summary["classes"])
    votes = _under_stored_names(votes, store.settings)
    gates = inputs.gates_of(arguments)
    summary = store.update(votes, batch_id, gold=gold, gates=gates, **arguments.pick("overlap", "corrections"))
    return summary, votes


def _add_changes(
    engine: Engine, store: LabelStore, arguments: Arguments, batch_id: str | None
) -> tuple[BatchSummary, Table]:
    """Returns the changed rows too. A retry reads none."""
    settings = store.settings
    votes = _under_stored_names(_no_votes(engine, settings), settings)

    def read_rows(rows: Any) -> Table:
        nonlocal votes
        votes = _under_stored_names(_read_input(engine, store, Arguments(arguments, input=rows)), settings)
        return votes

    gold = None
    if "gold" in arguments:
        whole_table = _read_input(engine, store, arguments)
        gold = inputs.known_labels(arguments, "gold", whole_table, "label", store.summary["classes"])
    gates = inputs.gates_of(arguments)
    options = arguments.pick("resync", "corrections")
    summary = store.follow(arguments["input"], batch_id, gold=gold, gates=gates, prepare=read_rows, **options)
    return summary, votes


def _read_input(engine: Engine, store: LabelStore, arguments: Arguments) -> Table:
    """An empty source is a quiet night."""
    if "input" in arguments:
        with suppress(NoRowsError):
            return inputs.votes_of(engine, arguments, classes=store.summary["classes"])
    return _no_votes(engine, store.settings)


def _contents(engine: Engine, store: LabelStore, votes: Table, summary: BatchSummary, report: Any) -> Contents:
    frames = {"labels": store.labels, "workers": store.workers, "rejected": store.rejected_in(votes)}
    return Contents(
        tables={name: engine.table(frame, name) for name, frame in frames.items()},
        summary={**summary, "settings": store.settings},
        row_counts={
            "labels": summary["store_tasks"],
            "workers": summary["workers"],
            "rejected": summary["rows_rejected"],
        },
        make_report=(lambda: report) if report else None,
    )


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


def run_stream(engine: Engine, arguments: Arguments) -> None:
    store, arguments = _open_store(engine, arguments)
    if _follows(store, arguments):
        _follow_versions(engine, store, arguments)
    else:
        _run_streaming_query(engine, store, arguments)
    print_size(store)


def _follow_versions(engine: Engine, store: LabelStore, arguments: Arguments) -> None:
    """Spark's streams stop at an update of an Iceberg table, and do not see what is deleted from a Delta table."""
    interval = _seconds_in(arguments["every"]) if "every" in arguments else None
    check_publish(store, arguments)
    is_published = False
    while True:
        started = time.monotonic()
        summary, _ = _add_changes(engine, store, arguments, batch_id=None)
        if not summary["replayed"]:
            _print_batch(summary)
        if not summary["replayed"] or not is_published:
            publish(store, arguments)
            is_published = True
        if interval is None:
            return
        time.sleep(max(started + interval - time.monotonic(), 0))


def _seconds_in(every: str) -> float:
    with suppress(ValueError):
        if (seconds := pd.Timedelta(every).total_seconds()) >= _SHORTEST_INTERVAL:
            return float(seconds)
    raise InputError(f"every is {every!r}. Give an interval such as '5 minutes'.")


def _run_streaming_query(engine: Any, store: LabelStore, arguments: Arguments) -> None:
    from spark_lax.store.spark.stream_sources import open_stream, rewritten_files
    from spark_lax.store.spark.streaming import run_to_end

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
        **_publish_options(arguments),
    )
    run_to_end(query)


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
    engine.require_shared(engine.locate(path), "store")
    settings = arguments.pick(*_SETTINGS, *METHOD_SETTINGS, *kind_settings())
    if "label_cols" in arguments:
        settings["question_col"] = QUESTION
    if not existing.summary["batches"]:
        return LabelStore(
            engine, path, **settings, **inputs.output_names(arguments), **arguments.pick("time_col")
        ), arguments

    stored = existing.settings
    if "time_col" in arguments and stored["time_col"] is None:
        settings["time_col"] = arguments["time_col"]  # So that the conflict is refused.
    remembered = {} if stored["kind"] == SINGLE else {"kind": stored["kind"]}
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


def _publish_options(arguments: Arguments) -> dict[str, Any]:
    return {
        "format": arguments.get("publish_format"),
        "details": arguments.get("publish_details"),
        "deletion_vectors": arguments.get("deletion_vectors"),
    }


def check_publish(store: LabelStore, arguments: Arguments) -> None:
    """Before the batch, so that none is committed whose labels cannot be published."""
    if "publish" in arguments:
        store.check_publish(
            arguments["publish"], format=arguments.get("publish_format"), details=arguments.get("publish_details")
        )


def publish(store: LabelStore, arguments: Arguments) -> None:
    """Before its first votes, a store does not know the types of its columns."""
    if "publish" not in arguments or not store.summary["columns"]:
        return
    table = arguments["publish"]
    with Steps().step("publish", f"Publishing to {table}"):
        changes = store.publish(table, **_publish_options(arguments))
    print(f"Published to {table}: " + ", ".join(f"{rows:,} {change}" for change, rows in changes.items()))


def print_size(store: LabelStore) -> None:
    summary = store.summary
    print(f"The store has {counted(summary['tasks'], 'task')} and {counted(summary['votes'], 'vote')}.")
