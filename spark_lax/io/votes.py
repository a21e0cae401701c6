"""`read_votes`: from what a platform or a spreadsheet gave, to one row per vote."""

import os
from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.core.text import text_of
from spark_lax.engine.columns import column, require_frame
from spark_lax.engine.files import PathLike
from spark_lax.engine.layout import GOLD_COL, NOTES_KEY, TIME_COL
from spark_lax.errors import InputError, listed
from spark_lax.io import names, spellings
from spark_lax.io.exports import EXPORTS, looks_like
from spark_lax.io.json_files import read_json
from spark_lax.io.shapes import Named, Shape, export_shape, long_shape, wide_shape
from spark_lax.io.source import CONTAINERS, Source
from spark_lax.io.tables import TEXT_CONTAINERS, TextOptions, read_table
from spark_lax.io.times import with_time

WIDE = "wide"
FORMATS = (*CONTAINERS, WIDE, *EXPORTS)


def read_votes(
    spark: SparkSession,
    source: PathLike | list[str] | DataFrame,
    format: str | None = None,
    *,
    task_col: str | None = None,
    worker_col: str | None = None,
    label_col: str | None = None,
    time_col: str | None = None,
    group_col: str | None = None,
    worker_cols: Sequence[str] | None = None,
    exact_labels: bool = False,
    classes: Sequence[object] = (),
    day_first: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
) -> DataFrame:
    """Votes as the columns `task`, `worker` and `label`, with the source's other columns beside them.

    Times, gold and reasons for rejection go to columns that `aggregate` and `LabelStore` pick up.

    Args:
        source: A file, list of files, folder, glob, catalog table or DataFrame.
        format: By default it follows from the file's name. Exports and `wide` must be named.
        worker_cols: For `wide`, the columns that are workers; by default all but the task and the group.
        exact_labels: Keep `Cat` and `cat`, or `1` and `1.0`, apart in a text file.
        classes: Spellings to prefer, such as `model.classes`.
    """
    if format is not None and format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose one of: {listed(FORMATS)}.")
    given, export = Named(task_col, worker_col, label_col, time_col, group_col), EXPORTS.get(format or "")
    if isinstance(source, str | os.PathLike | list):
        frame, container = _read(spark, source, format, given, TextOptions(encoding, separator, sheet))
    else:
        require_frame("source", source)
        frame, container = source, "table"

    if export:
        shape = export_shape(frame, export, str(format), given)
    elif format == WIDE:
        shape = wide_shape(frame, given, list(worker_cols or []), container == "json")
    else:
        shape = _long_shape(frame, given, container, format)
    if shape.time:
        usual_order = False if export and export.month_first else None
        timed = with_time(shape.frame, shape.time, day_first, usual_order)
        shape = Shape(timed, shape.roles, shape.used, None, shape.extras | {TIME_COL: F.col(TIME_COL)})
    votes = shape.votes()
    if group_col is not None:
        votes = votes.withColumnRenamed(names.named(votes.columns, group_col, "group_col"), group_col)
    if container not in TEXT_CONTAINERS or not isinstance(votes.schema["label"].dataType, T.StringType):
        return votes
    return _with_one_spelling(votes, [text_of(name) for name in classes], exact_labels, container == "csv")


def _read(
    spark: SparkSession, path: PathLike | list[str], format: str | None, given: Named, options: TextOptions
) -> tuple[DataFrame, str]:
    export = EXPORTS.get(format or "")
    source = _source(spark, path, format)
    if export and export.flatten and source.container == "json":
        return export.flatten(read_json(source, export.json_schema)), "json"
    expected = [*vars(given).values(), *(export.header_names if export else [])]
    return read_table(source, expected, options), source.container


def _source(spark: SparkSession, path: PathLike | list[str], format: str | None) -> Source:
    container = format if format in CONTAINERS else "json" if format == "sagemaker" else None
    if isinstance(path, list):
        if not path:
            raise InputError("The list of files is empty. Name at least one.")
        return Source.of_files(spark, [str(file) for file in path], container)
    try:
        return Source.of(spark, path, container, deep=format == "sagemaker")
    except InputError:
        if format is None and _is_sagemaker_folder(spark, path):
            raise _name_the_format("sagemaker") from None
        raise


def _is_sagemaker_folder(spark: SparkSession, path: PathLike) -> bool:
    try:
        return any("/iteration-1/" in file for file in Source.of(spark, path, "json", deep=True).files)
    except InputError:
        return False


def _long_shape(frame: DataFrame, given: Named, container: str, format: str | None) -> Shape:
    """Read as a plain table, an export would count the answers that its platform rejected."""
    export = looks_like(frame.columns, container == "json") if format is None and container in TEXT_CONTAINERS else None
    if export and not all(names.matching(frame.columns, [role]) for role in ("task", "worker", "label")):
        raise _name_the_format(export)
    try:
        return long_shape(frame, given)
    except InputError as error:
        if given.worker or names.matching(frame.columns, [*names.SYNONYMS["worker"], *names.SYNONYMS["label"]]):
            raise
        raise InputError(f"{error} If it has a column for each worker, pass format='wide' (--format wide).") from None


def _name_the_format(name: str) -> InputError:
    return InputError(f"This looks like an export from {name}. Read it with format='{name}' (--format {name}).")


def _with_one_spelling(votes: DataFrame, classes: list[str], exact: bool, is_csv: bool) -> DataFrame:
    counts = spellings.count_spellings(votes.select("label"))
    for text in sorted(counts) if is_csv else []:
        if any(sum(line.count(mark) for mark in ",;\t|") >= 2 for line in text.splitlines()[1:]):
            raise InputError(f"The label {text[:80]!r} runs on into the rows below it. Close its quote, or remove it.")
    if exact:
        return votes
    changes = spellings.respellings(counts, classes)
    label = spellings.respelled(F.col("label"), changes)
    if changes:
        label = label.alias("label", metadata={NOTES_KEY: [spellings.note_about(changes)]})
    columns = {"label": label}
    if GOLD_COL in votes.columns:
        known = {*classes, *(counts.keys() - changes.keys())}
        gold_changes = spellings.respellings(spellings.count_spellings(votes.select(GOLD_COL)), known)
        columns[GOLD_COL] = spellings.respelled(F.col(GOLD_COL), gold_changes).alias(GOLD_COL)
    return votes.select(*(columns.get(name, column(name)) for name in votes.columns))
