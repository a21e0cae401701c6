"""A row for each task and a column for each worker."""

from collections.abc import Sequence

import pyarrow as pa

from spark_lax.engines.base import Table
from spark_lax.errors import InputError
from spark_lax.io.layouts.answer_columns import find_suspects
from spark_lax.io.layouts.count_columns import Likeness, likeness_to_counts
from spark_lax.io.layouts.melting import ANSWER, COLUMN_NAME, melt
from spark_lax.io.layouts.picking import describe_roles, pick_columns, quoted, spelled_option
from spark_lax.io.layouts.shape import Shape, reserved_columns, time_column
from spark_lax.io.layouts.task_column import task_by_name
from spark_lax.io.options import Reading
from spark_lax.io.sample import Sample, sample_table
from spark_lax.io.text.json_records import KEY_COLUMN
from spark_lax.votes import names
from spark_lax.wording import option

# Their values can look like answers, as the truth's do, so only their names give them away.
_NOT_WORKERS = (
    *names.SYNONYMS["task"],
    *names.SYNONYMS["truth"],
    *("id", "text", "group", "note", "notes", "comment", "comments", "remark", "remarks"),
)
_READ_AS_COUNTS = "pass format='counts' (--format counts)"


def wide_shape(table: Table, reading: Reading, has_column_order: bool) -> Shape:
    given = reading.named
    reserved = reserved_columns(table, given)
    needs_sample = not reading.worker_cols or not (given.task or has_column_order)
    sample = sample_table(table) if needs_sample else Sample({}, 0)
    task = wide_task(table, given.task, sample, has_column_order)
    warnings = []
    if reading.worker_cols:
        workers = pick_columns(table.names, reading.worker_cols, "worker_cols")
    else:
        workers = [name for name in table.names if name not in (task, *reserved)]
        warnings = _check_inferred_workers(table, sample, task, workers)
    _require_distinct(task, workers)

    left_out = [name for name in table.names if name not in (task, *workers, *reserved)]
    is_inferred = not (given.task and reading.worker_cols)
    return Shape(
        melt(table, workers, [task, *reserved], "worker_cols"),
        roles={"task": task, "worker": COLUMN_NAME, "label": ANSWER},
        used=[task, COLUMN_NAME, ANSWER],
        time=time_column(table, given),
        notes=[describe_roles({"the task": [task], "workers": workers}, left_out)] if is_inferred else [],
        warnings=warnings,
        task_name=None if task == KEY_COLUMN else task,
    )


def wide_task(table: Table, given: str | None, sample: Sample, has_column_order: bool) -> str:
    if given:
        return names.named(table.names, given, "task_col")
    if has_column_order:
        return table.names[0]
    return task_by_name(table.names, sample) or names.for_role(table.names, "task", None)


def columns_without_answers(table: Table, sample: Sample, candidates: Sequence[str]) -> list[str]:
    nested = [name for name in candidates if pa.types.is_nested(table.column(name).type)]
    by_name = names.matching(candidates, _NOT_WORKERS)
    by_values = find_suspects(sample, [name for name in candidates if name not in (*nested, *by_name)])
    suspects = {*nested, *by_name, *by_values.unique, *by_values.unrelated}
    return [name for name in candidates if name in suspects]


def _check_inferred_workers(table: Table, sample: Sample, task: str, candidates: list[str]) -> list[str]:
    """Stops on a column that cannot be a worker's, and returns a warning for a lesser doubt."""
    suspects = columns_without_answers(table, sample, candidates)
    workers = [name for name in candidates if name not in suspects]
    name_the_workers = spelled_option("worker_cols", workers, table.names)
    likeness = likeness_to_counts(sample, workers)
    if likeness is Likeness.SURELY_COUNTS:
        raise InputError(
            f"The columns {quoted(workers)} add up to the same total in each row, so they count the votes for each "
            f"class. To read them so, {_READ_AS_COUNTS}. If they are workers after all, name them with "
            f"{option('worker_cols')}."
        )
    if suspects:
        verdict = "does not look like a worker" if len(suspects) == 1 else "do not look like workers"
        raise InputError(
            f"{quoted(suspects)} {verdict}, and '{task}' is taken as the task. Name the "
            f"workers with {name_the_workers}, or the task with {option('task_col')}."
        )
    if likeness is Likeness.RATHER_COUNTS:
        return [
            f"Where one of {quoted(workers)} is high the others are low, as with counts of votes and not with "
            f"workers' answers. If each column counts a class, {_READ_AS_COUNTS}."
        ]
    return []


def _require_distinct(task: str, workers: list[str]) -> None:
    if task in workers:
        raise InputError(f"Column '{task}' is both a worker and the task. Name the task with {option('task_col')}.")
    if not workers:
        raise InputError(f"The table has no column besides '{task}'. A wide table needs a column for each worker.")
    # `distinct_names` tells a repeated name from the first by a space at its end.
    lowered = {name.lower() for name in workers}
    for name in workers:
        if name != name.rstrip() and name.rstrip().lower() in lowered:
            raise InputError(f"Two columns are named '{name.rstrip()}'. Give each worker their own name.")
