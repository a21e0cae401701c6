"""`read_votes`"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from spark_lax.api.sessions import session_optional
from spark_lax.engines import engine_for, engine_of
from spark_lax.io.opening import is_path
from spark_lax.io.options import Format, Named, Reading, TextOptions
from spark_lax.io.votes import votes_table
from spark_lax.votes.columns import BY
from spark_lax.votes.spelling import text_of


@session_optional
def read_votes(
    spark: Any,
    source: Any,
    format: Format | None = None,
    *,
    task_col: str | Sequence[str] | None = None,
    worker_col: str | None = None,
    label_col: str | list[str] | None = None,
    time_col: str | None = None,
    group_col: str | None = None,
    worker_cols: Sequence[str] | None = None,
    answer_cols: Sequence[str] | None = None,
    class_cols: Sequence[str] | None = None,
    list_separator: str | None = None,
    exact_labels: bool = False,
    classes: Sequence[object] = (),
    day_first: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    kind: Literal["single", "multi", "ordinal", "numeric", "spans", "boxes", "text", "path", "pairwise"] = "single",
    question_col: str | None = None,
    label_cols: Sequence[str] = (),
    worker_from_file: bool = False,
    workflow: str | int | None = None,
    where: str | None = None,
    params: Mapping[str, object] | None = None,
) -> Any:
    """Reads a file, a table or a platform's export as one row for each vote.

    Where a reader infers which column is which, it says so in the log and in the `notes` of a later result's summary.

    Args:
        spark: A Spark session. Leave it out, as in `read_votes("votes.csv")`, to read in memory.
        source: A file, a list of files, a folder, a glob, a catalog table or a frame.
        format: By default it follows from the file's name, and the table has a row for each vote or is a
            platform's export, which is known by its columns. The other layouts must be named: "wide" has a column
            for each worker, "survey" a column for each task, "counts" a column for each class, and "lists" all of a
            task's answers in one cell.
        task_col: The column of tasks, if it has no usual name such as `task`, `item` or `task_id`. Several columns
            are joined into `task` and are also kept, so that `aggregate` can be given the same list.
        worker_col: The column of workers. For "lists", the one that lists them in the order of their answers.
        label_col: The column of answers. For "counts", one whose cells hold all counts, as in {"cat": 3, "dog": 1}.
            A list is taken as `label_cols`.
        time_col: The column of times, by which a worker's latest vote on a task is found.
        group_col: The column of each task's group, which is then kept and is never taken for answers.
        worker_cols: For "wide", the columns of the workers. Here and in the next two arguments, "first..last" stands
            for a run of columns.
        answer_cols: For "survey", the columns of the questions, each of which is a task.
        class_cols: For "counts", the columns of the classes. If `label_col` holds lists of counts, the names of the
            classes in their order.
        list_separator: For "lists", what stands between the answers in a cell, if the cells do not show it.
        exact_labels: Whether to keep `Cat` and `cat`, or `1` and `1.0`, apart in a text file.
        classes: Spellings of classes to prefer, such as `model.classes`.
        day_first: Whether 01/02/2026 is the first of February. Needed only where no value shows it.
        encoding: That of a CSV file, if it is not UTF-8, UTF-16 or Windows-1252.
        separator: That of a CSV file, if it is not a comma, a semicolon, a tab or a bar.
        sheet: The sheet of a workbook, if several could hold the votes.
        kind: As for `aggregate`, or "pairwise" for `rank`. Needed where the answers are too varied to be classes.
        question_col: The column that says which of several questions a row answers.
        label_cols: A column of answers for each of several questions. Their names go to a column `question`.
        worker_from_file: Whether each file holds the votes of one worker, and is named after them.
        workflow: For "zooniverse", a workflow's id, or "id:version".
        where: A condition in Spark SQL on the source's columns. Only the rows that meet it are read. Needs Spark.
        params: The value of each `:name` in `where`. It is bound as text, whatever it holds.

    Returns:
        The columns `task`, `worker` and `label`, with the source's others beside them. With a session this is a Spark
        DataFrame; without one, files give a pandas DataFrame and a frame gives its own kind. Times, gold, reasons for
        rejection and the lack of worker ids go to columns named `lax_*`, which `aggregate` and `LabelStore` pick up.

    Raises:
        InputError: The source cannot be read, or can be read in several ways. The message names the remedy.

    Examples:
        >>> import pandas as pd
        >>> import spark_lax as sl
        >>> sheet = pd.DataFrame({"photo": ["p1", "p2"], "ann": ["cat", "dog"], "bob": ["cat", None]})
        >>> sl.read_votes(sheet, "wide")
          task worker label
        0   p1    ann   cat
        1   p1    bob   cat
        2   p2    ann   dog
        >>> counts = pd.DataFrame({"item": ["p1", "p2"], "cat": [9, 2], "dog": [1, 8]})
        >>> len(sl.read_votes(counts, "counts"))
        20
    """
    engine = engine_of(source, "source") if spark is None and not is_path(source) else engine_for(spark)
    if isinstance(label_col, list | tuple):
        label_cols = label_col
        label_col = None
    if isinstance(task_col, list | tuple):
        task_col = BY.join(map(str, task_col))
    reading = Reading(
        format=format,
        named=Named(
            task=None if task_col is None else str(task_col),
            worker=worker_col,
            label=label_col,
            time=time_col,
            group=group_col,
            question=question_col,
        ),
        text=TextOptions(encoding=encoding, separator=separator, sheet=sheet),
        worker_cols=_column_names(worker_cols),
        answer_cols=_column_names(answer_cols),
        class_cols=_column_names(class_cols),
        list_separator=list_separator,
        exact_labels=exact_labels,
        classes=[text_of(name) for name in classes],
        day_first=day_first,
        kind=kind,
        label_cols=_column_names(label_cols),
        worker_from_file=worker_from_file,
        workflow=None if workflow is None else str(workflow),
        where=where,
        params={name: text_of(value) for name, value in (params or {}).items()},
    )
    return engine.frame(votes_table(engine, source, reading))


def _column_names(given: Sequence[str] | None) -> list[str]:
    """From one name, or from any collection of them, such as a pandas Index."""
    if given is None:
        return []
    return [given] if isinstance(given, str) else list(dict.fromkeys(map(str, given)))
