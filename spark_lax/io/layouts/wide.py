"""A row for each task and a column for each worker."""

from collections.abc import Sequence

import pyarrow as pa

from spark_lax.engines.base import Table
from spark_lax.engines.sampling import Sample, sample_table
from spark_lax.errors import InputError
from spark_lax.io.layouts.answer_columns import REMARK_NAMES, find_suspects
from spark_lax.io.layouts.count_columns import Likeness, likeness_to_counts
from spark_lax.io.layouts.melting import ANSWER, COLUMN_NAME, melt
from spark_lax.io.layouts.picking import describe_roles, pick_columns, quoted, spelled_option
from spark_lax.io.layouts.shape import Shape, reserved_columns, time_column
from spark_lax.io.layouts.task_column import (
    ID_NAMES,
    ROW_NUMBER,
    ROWS_ARE_NUMBERED,
    task_by_name,
    task_by_values,
    with_row_numbers,
)
from spark_lax.io.options import Reading
from spark_lax.io.text.json_records import KEY_COLUMN
from spark_lax.votes import names
from spark_lax.wording import option

# Their values can look like answers, as the truth's do, so only their names give them away.
_NOT_WORKERS = (
    *names.SYNONYMS["task"],
    *names.SYNONYMS["truth"],
    *REMARK_NAMES,
    *("id", "text", "group", "majority", "majority_label", "majority_vote", "consensus", "final_label"),
)
_ROWS_TO_SEE_REPEATS = 4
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
        lacks_ids = not given.task and set(table.names) <= {*workers, *reserved}
    else:
        lacks_ids = not given.task and _first_column_holds_answers(table, sample, task, reserved)
        workers = [name for name in table.names if name not in reserved and (lacks_ids or name != task)]
        warnings = _check_inferred_workers(table, sample, None if lacks_ids else task, workers)
    left_out = [name for name in table.names if name not in (task, *workers, *reserved)]
    roles = {"the task": [] if lacks_ids else [task], "workers": workers}
    note = describe_roles(roles, left_out) + (ROWS_ARE_NUMBERED if lacks_ids else "")
    if lacks_ids:
        table = with_row_numbers(table)
        task = ROW_NUMBER
    _require_distinct(task, workers)
    return Shape(
        melt(table, workers, [task, *reserved], "worker_cols"),
        roles={"task": task, "worker": COLUMN_NAME, "label": ANSWER},
        used=[task, COLUMN_NAME, ANSWER],
        time=time_column(table, given),
        notes=[note],
        warnings=warnings,
        task_name=None if task in (KEY_COLUMN, ROW_NUMBER) else task,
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


def _first_column_holds_answers(table: Table, sample: Sample, first: str, reserved: list[str]) -> bool:
    """As in a matrix of ratings that has no ids at all."""
    if names.matching([first], [*_NOT_WORKERS, *ID_NAMES, KEY_COLUMN]) or sample.rows < _ROWS_TO_SEE_REPEATS:
        return False
    cells = sample.filled(first)
    others = {cell for name in table.names if name not in (first, *reserved) for cell in sample.filled(name)}
    return len(set(cells)) <= len(cells) / 2 and sum(cell in others for cell in cells) > 0.8 * len(cells)


def _check_inferred_workers(table: Table, sample: Sample, task: str | None, candidates: list[str]) -> list[str]:
    """Stops on a column that cannot be a worker's, and returns a warning for a lesser doubt."""
    suspects = columns_without_answers(table, sample, candidates)
    workers = [name for name in candidates if name not in suspects]
    likeness = likeness_to_counts(sample, workers)
    if likeness is Likeness.SURELY_COUNTS:
        raise InputError(
            f"The columns {quoted(workers)} add up to the same total in each row, so they count the votes for each "
            f"class. To read them so, {_READ_AS_COUNTS}. If they are workers after all, name them with "
            f"{option('worker_cols')}."
        )
    if suspects:
        raise _no_workers(table, sample, task, suspects, workers)
    if likeness is Likeness.RATHER_COUNTS:
        return [
            f"Where one of {quoted(workers)} is high the others are low, as with counts of votes and not with "
            f"workers' answers. If each column counts a class, {_READ_AS_COUNTS}."
        ]
    return []


def _no_workers(table: Table, sample: Sample, task: str | None, suspects: list[str], workers: list[str]) -> InputError:
    verdict = "does not look like a worker" if len(suspects) == 1 else "do not look like workers"
    name_the_workers = spelled_option("worker_cols", workers, table.names)
    better_task = task_by_name(suspects, sample) or task_by_values(suspects, sample)
    if task and (sample.is_unique(task) or not better_task):
        return InputError(
            f"{quoted(suspects)} {verdict}, and '{task}' is taken as the task. Name the workers with "
            f"{name_the_workers}, or the task with {option('task_col')}."
        )
    name_the_task = spelled_option("task_col", [better_task] if better_task else [], table.names)
    return InputError(
        f"{quoted(suspects)} {verdict}, and the first column does not tell the tasks apart. Name the task with "
        f"{name_the_task} and the workers with {name_the_workers}."
    )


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
