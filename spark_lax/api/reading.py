"""`read_votes`"""

from collections.abc import Sequence
from typing import Any

from spark_lax.api.sessions import session_optional
from spark_lax.engines import engine_for, engine_of
from spark_lax.io.layouts.shape import Named
from spark_lax.io.tables import TextOptions
from spark_lax.io.votes import Reading, is_path, votes_table
from spark_lax.votes.spelling import text_of


@session_optional
def read_votes(
    spark: Any,
    source: Any,
    format: str | None = None,
    *,
    task_col: str | None = None,
    worker_col: str | None = None,
    label_col: str | list[str] | None = None,
    time_col: str | None = None,
    group_col: str | None = None,
    worker_cols: Sequence[str] | None = None,
    exact_labels: bool = False,
    classes: Sequence[object] = (),
    day_first: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    kind: str = "single",
    question_col: str | None = None,
    label_cols: Sequence[str] = (),
    worker_from_file: bool = False,
    workflow: str | int | None = None,
) -> Any:
    """Votes as the columns `task`, `worker` and `label`, with the source's other columns beside them.

    Without a session first, as in `read_votes("votes.csv")`, files give a pandas frame, and a frame its own kind.
    Times, gold and reasons for rejection go to columns that `aggregate` and `LabelStore` pick up.

    Args:
        source: A file, list of files, folder, glob, catalog table or frame.
        format: By default it follows from the file's name. Exports and `wide` must be named.
        worker_cols: For `wide`, the columns that are workers; by default all but the task and the group.
        exact_labels: Keep `Cat` and `cat`, or `1` and `1.0`, apart in a text file.
        classes: Spellings to prefer, such as `model.classes`.
        kind: As for `aggregate`, or "pairwise" for `rank`. Needed where the answers are too varied to be classes.
        label_cols: Several questions, which go to a column `question`. A list for `label_col` does the same.
        worker_from_file: Each file holds the votes of one worker, and is named after them.
        workflow: For `zooniverse`, a workflow's id, or "id:version".
    """
    engine = engine_of(source, "source") if spark is None and not is_path(source) else engine_for(spark)
    if isinstance(label_col, list | tuple):
        label_cols = label_col
        label_col = None
    named = Named(task_col, worker_col, label_col, time_col, group_col, question_col)
    text, several = (
        TextOptions(encoding, separator, sheet),
        [label_cols] if isinstance(label_cols, str) else list(label_cols),
    )
    workers = [] if worker_cols is None else list(map(str, worker_cols))
    reading = Reading(
        format,
        named,
        text,
        workers,
        exact_labels,
        list(map(text_of, classes)),
        day_first,
        kind,
        several,
        worker_from_file,
        None if workflow is None else str(workflow),
    )
    return engine.frame(votes_table(engine, source, reading))
