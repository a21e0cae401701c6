"""A row for each worker and task, with a 1 in the column of each chosen class, as GoEmotions has it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.engines.base import Table
from spark_lax.engines.sampling import Sample
from spark_lax.engines.tables import Made, all_of, with_columns
from spark_lax.errors import InputError
from spark_lax.io.layouts import count_columns
from spark_lax.io.layouts.picking import describe_roles, pick_columns
from spark_lax.io.layouts.shape import Shape, reserved_columns, time_column
from spark_lax.io.layouts.task_column import task_by_name
from spark_lax.io.options import Reading
from spark_lax.votes import names
from spark_lax.votes.choices import SEVERAL
from spark_lax.votes.columns import LEFT_OUT_COL, Column
from spark_lax.votes.text import as_text, json_text
from spark_lax.wording import option

_LABEL = "\0label"
_LEFT_OUT = "\0left out"


def ticks_shape(table: Table, sample: Sample, reading: Reading) -> Shape:
    task, worker, classes = plan_ticks(table, sample, reading)
    inputs = [task, *classes]
    read = partial(_read_ticks, task, worker, classes, reading.kind == "multi")
    table.parts(inputs).map(lambda rows: len(read(rows))).reduce(sum)  # Refuses a bad cell now.
    left_out = [name for name in table.names if name not in (worker, *inputs)]
    layout = all_of(table) | {_LABEL: Column(_LABEL), _LEFT_OUT: Column(_LEFT_OUT)}
    return Shape(
        with_columns(table, layout, inputs, read),
        roles={"task": task, "worker": worker, "label": _LABEL},
        used=[worker, *inputs, _LABEL, _LEFT_OUT],
        time=time_column(table, reading.named),
        extras={LEFT_OUT_COL: _LEFT_OUT},
        notes=[describe_roles({"the task": [task], "the worker": [worker], "the classes": classes}, left_out)],
        task_name=task,
    )


def plan_ticks(table: Table, sample: Sample, reading: Reading) -> tuple[str, str, list[str]]:
    """The columns of the task, the worker and the classes."""
    given = reading.named
    worker = names.for_role(table.names, "worker", given.worker)
    free = [name for name in table.names if name not in (worker, *reserved_columns(table, given))]
    task = None if given.task else task_by_name(free, sample, repeats=True)
    task = task or names.for_role(free, "task", given.task)
    free.remove(task)
    if reading.class_cols:
        return task, worker, pick_columns(free, reading.class_cols, "class_cols")
    classes = count_columns.tick_columns(sample, free)
    if len(classes) < 2:
        raise InputError(
            f"'{worker}' makes each row one worker's, so each class needs a column of 0 and 1, and there are no such "
            f"columns. Name them with {option('class_cols')} or, if the rows count several workers, drop '{worker}'."
        )
    return task, worker, classes


def _read_ticks(task: str, worker: str, classes: Sequence[str], is_multi: bool, rows: pa.Table) -> Made:
    ticks = count_columns.read_counts(rows, classes, task)
    if ticks.max(initial=0) > 1:
        row, column = np.argwhere(ticks > 1)[0]
        raise InputError(
            f"For task '{as_text(rows[task])[row]}', '{classes[column]}' holds {ticks[row, column]}, but '{worker}' "
            f"makes each row one worker's. Name only columns of 0 and 1 with {option('class_cols')}."
        )
    patterns, pattern_of_row = np.unique(ticks.astype(bool), axis=0, return_inverse=True)
    labels = []
    reasons = []
    for pattern in patterns:
        chosen = [classes[at] for at in np.flatnonzero(pattern).tolist()]
        is_set = is_multi or len(chosen) > 1
        labels.append(json_text(chosen) if is_set else next(iter(chosen), None))
        reasons.append(SEVERAL if is_set and not is_multi else None)
    pattern_of_row = pattern_of_row.ravel()
    return {
        _LABEL: pa.array(labels, pa.string()).take(pattern_of_row),
        _LEFT_OUT: pa.array(reasons, pa.string()).take(pattern_of_row),
    }
