"""spark-lax update, stream, history, rollback and cleanup"""

from dataclasses import replace
from functools import partial
from typing import Any

from pyspark.errors import StreamingQueryException
from pyspark.sql import DataFrame, SparkSession

from spark_lax import errors
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import print_run, print_table, print_warnings
from spark_lax.engine.columns import column
from spark_lax.engine.files import locate
from spark_lax.engine.layout import TIME_COL
from spark_lax.engine.steps import Steps
from spark_lax.errors import counted, require_whole_number
from spark_lax.io import names
from spark_lax.io.output import SUMMARY, OutputFolder
from spark_lax.io.source import NoRowsError
from spark_lax.io.streams import Prepare, open_stream
from spark_lax.io.writing import output_format, write_table
from spark_lax.online.store import LabelStore

_SETTINGS = ("method", "group_col", "seed", "shards", "keep_votes", "half_life", "epsilon", "positive", "scratch")


def run_update(spark: SparkSession, arguments: Arguments) -> None:
    store, arguments = _store_and_columns(spark, arguments)
    format, columns = output_format(arguments.get("output_format")), _columns(store)
    folder = (
        OutputFolder(spark, arguments["output"], arguments.get("overwrite", False)) if "output" in arguments else None
    )
    try:
        votes = inputs.votes_of(spark, arguments, classes=store._latest().state["classes"])
    except NoRowsError:
        votes = _no_votes(spark, store.settings)
    votes = _as_stored(columns, votes)
    gold = inputs.known_labels(spark, arguments, "gold", votes.select(column(columns["label_col"])))
    summary = store.update(
        votes, arguments["batch_id"], gold=gold, gates=inputs.gates_of(arguments), **arguments.pick("overlap")
    )

    # A retry does all of this again, as the first try may have died after its commit.
    steps, html = Steps(), None
    if "publish" in arguments and store._latest().layout:
        _publish(store, arguments["publish"])
    if arguments.get("report", True):
        with steps.step("report", "Making the report"):
            html = store.report().html
            (locate(spark, arguments["store"]) / "report.html").write_text(html)
    if folder:
        with steps.step("write", f"Writing to {arguments['output']}"), folder.replacing() as staging:
            write_table(store.labels, staging / "labels", format, summary["store_tasks"])
            write_table(store.workers, staging / "workers", format, summary["workers"])
            write_table(store.rejected_in(votes), staging / "rejected", format, summary["rows_rejected"])
            if html:
                (staging / "report.html").write_text(html)
            (staging / SUMMARY).write_json(summary | {"settings": store.settings})

    if summary["replayed"]:
        print(f"The batch '{summary['batch_id']}' was already stored, so nothing changed.")
    else:
        print_run(summary, summary["fairness"])
        if dropped := [row["worker"] for row in summary["agreement_dropped"]]:
            print_warnings([f"Agreement dropped sharply for: {errors.listed(dropped)}"])
    _print_size(store)


def run_stream(spark: SparkSession, arguments: Arguments) -> None:
    store, arguments = _store_and_columns(spark, arguments)
    files_per_batch = arguments.get("files_per_batch", 100)
    require_whole_number("files_per_batch", files_per_batch, 1, 10_000)
    reading = arguments.pick(*inputs.READING, *inputs.TEXT_OPTIONS, "group_col")
    source, prepare = open_stream(spark, arguments["input"], files_per_batch, reading)
    sink = store._sink(arguments["checkpoint"], arguments.get("publish"), inputs.gates_of(arguments))
    query = replace(sink, prepare=partial(_prepared, prepare, _columns(store))).start(source, arguments.get("every"))
    try:
        query.awaitTermination()
    except StreamingQueryException as failure:
        # What a batch raised comes back as text.
        for kind in (errors.InputError, errors.GateError, errors.ConcurrentWriteError):
            if message := str(failure).partition(f"spark_lax.errors.{kind.__name__}: ")[2]:
                raise kind(message.splitlines()[0]) from None
        raise
    finally:
        query.stop()
    _print_size(store)


def run_history(spark: SparkSession, arguments: Arguments) -> None:
    rows = []
    for entry in LabelStore(spark, arguments["store"])._view().history:
        summary = entry["summary"]
        state = "rolled back" if not entry["current"] else "" if entry["readable"] else "compacted"
        counts = [
            f"{summary[name]:,}" if name in summary else "" for name in ("votes_counted", "rows_rejected", "tasks")
        ]
        is_batch = entry["kind"] == "batch"
        rows.append(
            [entry["batch_id"] if is_batch else f"({entry['kind']})", entry["committed_at"], *counts, state * is_batch]
        )
    print_table(["batch", "committed", "votes", "rejected", "tasks", ""], rows)


def run_rollback(spark: SparkSession, arguments: Arguments) -> None:
    store = LabelStore(spark, arguments["store"])
    store.roll_back(arguments["batch_id"])
    if "publish" in arguments:
        _publish(store, arguments["publish"])
    _print_size(store)


def run_cleanup(spark: SparkSession, arguments: Arguments) -> None:
    done = LabelStore(spark, arguments["store"]).clean_up(**arguments.pick("keep"))
    removed = counted(done["attempts_removed"], "abandoned attempt")
    print(f"Compacted {counted(done['segments_compacted'], 'segment')}; removed {removed}.")


def _store_and_columns(spark: SparkSession, arguments: Arguments) -> tuple[LabelStore, Arguments]:
    """Columns that the store was made with need not be named again."""
    path, settings = arguments["store"], arguments.pick(*_SETTINGS, *inputs.METHOD_SETTINGS)
    stored = LabelStore(spark, path)._latest().manifest["settings"]
    if not stored:
        return LabelStore(
            spark, path, **settings, **inputs.output_names(arguments), **arguments.pick("time_col")
        ), arguments
    remembered = {
        name: value
        for name, value in stored.items()
        if name.endswith("_col") and value not in (None, name[:-4], TIME_COL)
    }
    if "time_col" in arguments and stored["time_col"] is None:
        settings["time_col"] = arguments["time_col"]  # So that the conflict is refused.
    return LabelStore(spark, path, **settings), Arguments(remembered | arguments)


def _columns(store: LabelStore) -> dict[str, Any]:
    return {name: value for name, value in store.settings.items() if name.endswith("_col")}


def _as_stored(columns: dict[str, Any], votes: DataFrame) -> DataFrame:
    votes = inputs.renamed(votes, columns)
    if (time := columns["time_col"]) and time != TIME_COL:
        others = [name for name in votes.columns if name != TIME_COL and not names.matching([name], [time])]
        votes = votes.select(*map(column, others), column(TIME_COL).alias(time))
    return votes


def _no_votes(spark: SparkSession, settings: dict[str, Any]) -> DataFrame:
    wanted = [*inputs.ROLES, TIME_COL, *filter(None, [settings["group_col"]])]
    return spark.range(0).select(*(column("id").cast("string").alias(name) for name in wanted))


def _prepared(prepare: Prepare, columns: dict[str, Any], batch: DataFrame, classes: list[str]) -> DataFrame:
    try:
        votes = prepare(batch, classes)
    except NoRowsError:
        votes = _no_votes(batch.sparkSession, columns)
    return _as_stored(columns, votes)


def _publish(store: LabelStore, table: str) -> None:
    with Steps().step("publish", f"Publishing to {table}"):
        changes = store.publish(table)
    print(f"Published to {table}: " + ", ".join(f"{rows:,} {change}" for change, rows in changes.items()))


def _print_size(store: LabelStore) -> None:
    state = store._latest().state
    print(
        f"The store has {counted(state['tasks'], 'task')} and {counted(sum(state['votes_by_class'].values()), 'vote')}."
    )
