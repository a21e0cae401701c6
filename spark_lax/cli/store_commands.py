"""spark-lax update and stream"""

from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.options import METHOD_SETTINGS
from spark_lax.cli.printing import print_run, print_warnings
from spark_lax.engines import engine_of
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import require_writable
from spark_lax.engines.spark.engine import SparkEngine
from spark_lax.engines.tables import Derived, of_rows
from spark_lax.io.output import write_summary
from spark_lax.io.questions import QUESTION
from spark_lax.io.source import NoRowsError
from spark_lax.io.writing import output_format, write_table
from spark_lax.require import require_whole_number
from spark_lax.steps import Steps
from spark_lax.store.spark.stream_sources import Prepare, open_stream, rewritten_files
from spark_lax.store.spark.streaming import run_to_end
from spark_lax.store.store import LabelStore
from spark_lax.votes import names
from spark_lax.votes.columns import TIME_COL, Column
from spark_lax.wording import counted, listed

_SETTINGS = (
    "method",
    "group_col",
    "seed",
    "shards",
    "keep_votes",
    "half_life",
    "epsilon",
    "positive",
    "abstain",
    "kind",
    "criterion",
    "question_col",
    "scratch",
)


def run_update(engine: SparkEngine, arguments: Arguments) -> None:
    store, arguments = _store_and_columns(engine, arguments)
    format, columns = output_format(arguments.get("output_format")), _columns(store)
    folder = inputs.output_folder(engine, arguments)
    try:
        if "input" not in arguments:
            raise NoRowsError("The batch")
        votes = inputs.votes_of(engine, arguments, classes=store._latest().state["classes"])
    except NoRowsError:
        votes = _no_votes(engine, store.settings)
    gold, votes = (
        inputs.known_labels(arguments, "gold", votes, "label", store._latest().state["classes"]),
        _as_stored(columns, votes),
    )
    summary = store.update(
        votes, arguments["batch_id"], gold=gold, gates=inputs.gates_of(arguments), **arguments.pick("overlap")
    )

    # A retry does all of this again, as the first try may have died after its commit.
    steps, html = Steps(), None
    if "publish" in arguments and store._latest().columns:
        publish_to(store, arguments["publish"])
    if arguments.get("report", True):
        with steps.step("report", "Making the report"):
            html = store.report().html
            (engine.locate(arguments["store"]) / "report.html").write_text(html)
    if folder:
        with steps.step("write", f"Writing to {arguments['output']}"), folder.replacing() as staging:
            tables = {"labels": store.labels, "workers": store.workers, "rejected": store.rejected_in(votes)}
            for (name, frame), rows in zip(tables.items(), ("store_tasks", "workers", "rows_rejected"), strict=True):
                write_table(engine.table(frame, name), staging / name, format, summary[rows])
            if html:
                (staging / "report.html").write_text(html)
            write_summary(staging, summary | {"settings": store.settings})

    if summary["replayed"]:
        print(f"The batch '{summary['batch_id']}' was already stored, so nothing changed.")
    else:
        print_run(summary, summary["fairness"])
        stale = summary.get("refresh_would_change")
        print(
            f"  Changed {counted(summary['labels_changed'], 'stored label')}"
            + f"; a refresh would change about {stale or 0:,}" * bool(stale)
        )
        if dropped := [row["worker"] for row in summary["agreement_dropped"]]:
            print_warnings([f"Agreement dropped sharply for: {listed(dropped)}"])
    print_size(store)


def run_stream(engine: SparkEngine, arguments: Arguments) -> None:
    store, arguments = _store_and_columns(engine, arguments)
    files_per_batch = arguments.get("files_per_batch", 100)
    require_whole_number("files_per_batch", files_per_batch, 1, 10_000)
    source, prepare = open_stream(
        engine, arguments["input"], files_per_batch, inputs.reading_of(arguments), store.settings["keep_votes"]
    )
    if changed := rewritten_files(engine, arguments["input"], engine.locate(arguments["checkpoint"])):
        print_warnings([f"Changed after they were read, and not read again: {listed(changed)}. Give them new names."])
    sink = store._sink(arguments["checkpoint"], arguments.get("publish"), inputs.gates_of(arguments))
    query = replace(sink, prepare=partial(_prepared, prepare, _columns(store))).start(source, arguments.get("every"))
    run_to_end(query)
    print_size(store)


def _store_and_columns(engine: SparkEngine, arguments: Arguments) -> tuple[LabelStore, Arguments]:
    """Columns that the store was made with need not be named again."""
    path, settings = arguments["store"], arguments.pick(*_SETTINGS, *METHOD_SETTINGS)
    stored = LabelStore(engine.session, path)._latest().manifest["settings"]
    require_writable(engine.locate(path))
    settings |= {"question_col": QUESTION} if "label_cols" in arguments else {}
    if not stored:
        return LabelStore(
            engine.session, path, **settings, **inputs.output_names(arguments), **arguments.pick("time_col")
        ), arguments
    remembered = {
        name: value
        for name, value in stored.items()
        if name.endswith("_col")
        and value not in (None, TIME_COL)
        and (value != name[:-4] or (value == QUESTION and "label_cols" not in arguments))
    }
    if "time_col" in arguments and stored["time_col"] is None:
        settings["time_col"] = arguments["time_col"]  # So that the conflict is refused.
    return LabelStore(engine.session, path, **settings), Arguments(remembered | arguments)


def _columns(store: LabelStore) -> dict[str, Any]:
    return {name: value for name, value in store.settings.items() if name.endswith("_col")}


def _as_stored(columns: dict[str, Any], votes: Table) -> Table:
    votes = inputs.renamed(votes, columns)
    if (time := columns["time_col"]) and time != TIME_COL:
        others = [name for name in votes.names if name != TIME_COL and not names.matching([name], [time])]
        return Derived(votes, {name: name for name in others} | {time: TIME_COL})
    return votes


def _no_votes(engine: Engine, settings: dict[str, Any]) -> Table:
    wanted = [*inputs.ROLES, TIME_COL, *filter(None, [settings["group_col"], settings["question_col"]])]
    return of_rows(engine, list(map(Column, wanted)), pa.table(dict.fromkeys(wanted, pa.array([], pa.string()))))


def _prepared(prepare: Prepare, columns: dict[str, Any], batch: Any, classes: list[str]) -> Table:
    try:
        votes = prepare(batch, classes)
    except NoRowsError:
        votes = _no_votes(engine_of(batch, "batch"), columns)
    return _as_stored(columns, votes)


def publish_to(store: LabelStore, table: str) -> None:
    with Steps().step("publish", f"Publishing to {table}"):
        changes = store.publish(table)
    print(f"Published to {table}: " + ", ".join(f"{rows:,} {change}" for change, rows in changes.items()))


def print_size(store: LabelStore) -> None:
    state = store._latest().state
    print(
        f"The store has {counted(state['tasks'], 'task')} and {counted(sum(state['votes_by_class'].values()), 'vote')}."
    )
