"""A row for each task, and a count of the votes for each class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.engines.base import Table
from spark_lax.engines.sampling import Sample, python_cells, sample_table
from spark_lax.engines.tables import rows_where
from spark_lax.errors import InputError
from spark_lax.io.layouts import count_columns
from spark_lax.io.layouts.answer_columns import is_counter, number_in
from spark_lax.io.layouts.cells import entry_text, parse_cell
from spark_lax.io.layouts.picking import describe_roles, pick_columns, quoted, spelled_option
from spark_lax.io.layouts.shape import Shape, reserved_columns
from spark_lax.io.layouts.task_column import (
    ROW_NUMBER,
    ROWS_ARE_NUMBERED,
    task_by_name,
    task_by_values,
    with_row_numbers,
)
from spark_lax.io.layouts.ticks import ticks_shape
from spark_lax.io.layouts.unpacking import PackedVotes, Packing, unpack
from spark_lax.io.options import Reading
from spark_lax.votes import names
from spark_lax.votes.text import as_text
from spark_lax.wording import option

# With fewer tasks above it, a row can be their sum by chance.
_TASKS_ABOVE_A_TOTAL = 3


@dataclass(frozen=True)
class CountsPlan:
    """Where the counts are. A task of None means that the rows are numbered."""

    task: str | None
    # A column for each class; or, with `cell`, the names of the classes in a list of counts.
    classes: Sequence[str] = ()
    # A column whose cells hold all counts, as {"cat": 3, "dog": 1} or [3, 1].
    cell: str | None = None
    # In a table with a row for each task and class, the column of classes. `classes` is then the one of counts.
    label: str | None = None


def counts_shape(table: Table, reading: Reading) -> Shape:
    given = reading.named
    sample = sample_table(table)
    if given.worker or names.matching(table.names, names.SYNONYMS["worker"]):
        return ticks_shape(table, sample, reading)
    if reading.kind == "multi":
        raise InputError(
            "Counts do not say which classes a worker chose together, so they give no sets. Leave out kind='multi' "
            f"(--kind multi) or, if each row is one worker's, name the worker with {option('worker_col')}."
        )
    plan = plan_counts(table, sample, reading)
    inputs = [plan.cell] if plan.cell else [*plan.classes, *filter(None, [plan.label])]
    notes = [_describe(plan, [name for name in table.names if name not in (plan.task, *inputs)])]
    if plan.task is None:
        table = with_row_numbers(table)
    task = plan.task or ROW_NUMBER
    if not plan.cell and not plan.label and (total_row := _find_total_row(table, task, plan.classes)) is not None:
        table = rows_where(table, [task, *inputs], partial(_differs_from, task, plan.classes, total_row))
        notes.append("Left out the row that is the sum of all others.")
    packing = Packing(
        task=task,
        inputs=inputs,
        read=partial(_read_counts, replace(plan, task=task)),
        has_workers=False,
        label_type=pa.string(),
        has_row_for_each_task=not plan.label,
    )
    return unpack(table, packing, given, notes)


def plan_counts(table: Table, sample: Sample, reading: Reading) -> CountsPlan:
    given = reading.named
    task = names.named(table.names, given.task, "task_col") if given.task else None
    label = names.named(table.names, given.label, "label_col") if given.label else None
    reserved = reserved_columns(table, given)
    free = [name for name in table.names if name not in (task, label, *reserved)]

    if label and _holds_containers(sample, label):
        plan = CountsPlan(task, reading.class_cols, cell=label)
    elif reading.class_cols:
        plan = CountsPlan(task, pick_columns(table.names, reading.class_cols, "class_cols"), label=label)
    else:
        task = task or task_by_name(free, sample)
        plan = _infer_counts(table, sample, task, label, [name for name in free if name != task])
    if plan.label and len(plan.classes) != 1:
        raise InputError(
            f"'{plan.label}' is named as the label, but {quoted(plan.classes)} are the classes. Leave out "
            f"{option('label_col')} or, if each row counts one class, name the one column of counts with "
            f"{option('class_cols')}."
        )
    if plan.task in plan.classes and not plan.cell:
        raise InputError(f"Column '{plan.task}' is both a class and the task. Give each its own column.")
    if plan.task:
        return plan
    rest = [name for name in free if name not in (plan.cell, *plan.classes) and not _holds_containers(sample, name)]
    # A total or an entropy can differ in each of a few rows too, so a number is an id only in the first column.
    possible_ids = [name for name in rest if name == table.names[0] or not _holds_numbers(sample, name)]
    return replace(plan, task=task_by_name(rest, sample, bool(plan.label)) or task_by_values(possible_ids, sample))


def _infer_counts(table: Table, sample: Sample, task: str | None, label: str | None, free: list[str]) -> CountsPlan:
    counters = [name for name in free if holds_counters(sample, name)]
    if counters and not label:
        return CountsPlan(task, cell=names.only_one(counters, table.names, "counts", "label_col"))
    candidates = count_columns.numeric_columns(sample, free)
    labels = [label] if label else names.matching(free, names.SYNONYMS["label"])
    counts_beside_label = [name for name in candidates if name not in labels]
    # A class may be called "answer", and its counts are numbers as labels can be. But then no task has two rows.
    is_class_of_counts = not label and set(labels) <= set(candidates) and (task is None or sample.is_unique(task))
    if len(labels) == len(counts_beside_label) == 1 and not is_class_of_counts:
        return CountsPlan(task, counts_beside_label, label=labels[0])
    if len(candidates) < 2:
        raise count_columns.no_class_columns(table.names)
    if task is None:
        _require_header(sample, candidates)

    classes = count_columns.classes_by_sums(sample, candidates)
    if classes is None:
        first = table.names[0]
        has_other_id = task or task_by_values([name for name in free if name not in candidates], sample)
        if not has_other_id and first in candidates and sample.is_unique(first) and sample.rows > 1:
            task = _first_column_as_task(table, sample, candidates)
        classes = [name for name in candidates if name != task]
        count_columns.require_only_classes(sample, classes, table.names)
    return CountsPlan(task, classes, label=label)


def holds_counters(sample: Sample, name: str) -> bool:
    """Whether the cells are like {"cat": 3, "dog": 1}. Shares such as {"cat": 1.0, "dog": 0.0} are not."""
    cells = [parse_cell(cell) for cell in sample.filled(name)]
    if not cells or not all(isinstance(cell, dict) for cell in cells):
        return False
    entries = [entry_text(value) for cell in cells for value in cell.values()]
    counts = [count_columns.count_in(entry) for entry in entries if entry is not None]
    return None not in counts and any(count and count > 1 for count in counts)


def _first_column_as_task(table: Table, sample: Sample, candidates: list[str]) -> str:
    first = table.names[0]
    if is_counter(sample, first):
        return first
    raise InputError(
        f"Cannot tell whether '{first}' identifies the tasks or counts a class. If it is the task, pass "
        f"{spelled_option('task_col', [first], table.names)}. Otherwise name the classes with "
        f"{spelled_option('class_cols', candidates, table.names)}."
    )


def _require_header(sample: Sample, candidates: list[str]) -> None:
    """Classes may be named by numbers, but those are consecutive, or seldom add up to what the other rows do."""
    header = [count_columns.count_in(name.strip()) for name in candidates]
    if None in header:
        return
    sums = count_columns.sampled_counts(sample, candidates).sum(axis=1)
    adds_up_alike = 0.8 * sums.min() <= np.array(header).sum() <= 1.2 * sums.max()
    has_repeats = len(set(header)) < len(header)
    are_consecutive = np.ptp(np.array(header)) == len(header) - 1
    if has_repeats or all("e+" in name for name in candidates) or (adds_up_alike and not are_consecutive):
        raise InputError(
            f"The first row holds counts ({quoted(candidates)}), not names. Add a row above it that names the classes."
        )


def _holds_containers(sample: Sample, name: str) -> bool:
    return any(isinstance(parse_cell(cell), list | dict) for cell in sample.filled(name))


def _holds_numbers(sample: Sample, name: str) -> bool:
    return all(number_in(cell) is not None for cell in sample.filled(name))


def _describe(plan: CountsPlan, left_out: list[str]) -> str:
    roles = {"the task": [plan.task] if plan.task else []}
    if plan.label:
        roles |= {"the class": [plan.label], "its count": list(plan.classes)}
    else:
        roles["the counts of the classes"] = [plan.cell] if plan.cell else list(plan.classes)
    numbered = "" if plan.task else ROWS_ARE_NUMBERED
    return describe_roles(roles, left_out) + numbered


def _find_total_row(table: Table, task: str, classes: Sequence[str]) -> np.ndarray | None:
    """The counts of the row that a spreadsheet's user put below the others to add them up, if there is one."""

    def summarise(rows: pa.Table) -> tuple[int, np.ndarray, np.ndarray]:
        counts = count_columns.read_counts(rows, classes, task)
        largest = counts[counts.sum(axis=1).argmax()] if len(counts) else np.zeros(len(classes), np.int64)
        return int(np.count_nonzero(counts.any(axis=1))), counts.sum(axis=0), largest

    def add(parts: list[tuple[int, np.ndarray, np.ndarray]]) -> tuple[int, np.ndarray, np.ndarray]:
        tasks, sums, largest = zip(*parts, strict=True)
        return sum(tasks), np.sum(sums, axis=0), max(largest, key=np.sum)

    summary = table.parts([task, *classes]).map(summarise).reduce(add)
    if summary is None:
        return None
    tasks, sums, largest = summary
    return largest if tasks > _TASKS_ABOVE_A_TOTAL and np.array_equal(2 * largest, sums) else None


def _differs_from(task: str, classes: Sequence[str], total_row: np.ndarray, rows: pa.Table) -> pa.Array:
    return pa.array((count_columns.read_counts(rows, classes, task) != total_row).any(axis=1))


def _read_counts(plan: CountsPlan, rows: pa.Table) -> PackedVotes:
    assert plan.task
    if plan.cell:
        return _read_cells(plan.task, plan.cell, plan.classes, rows)
    counts = count_columns.read_counts(rows, plan.classes, plan.task)
    row, column = np.nonzero(counts)
    if plan.label:
        labels = as_text(rows[plan.label]).take(row)
    else:
        labels = pa.array([name.strip() for name in plan.classes], pa.string()).take(column)
    return PackedVotes(row, labels, counts[row, column])


def _read_cells(task: str, column: str, class_names: Sequence[str], rows: pa.Table) -> PackedVotes:
    places = []
    labels = []
    times = []
    tasks = as_text(rows[task]).to_pylist()
    for row, cell in enumerate(python_cells(rows[column])):
        for label, value in _counts_by_class(parse_cell(cell), class_names, column, tasks[row]).items():
            text = entry_text(value) or "0"
            count = count_columns.count_in(text)
            if count is None:
                raise count_columns.not_a_count(column, text, tasks[row])
            places.append(row)
            labels.append(entry_text(label))
            times.append(count)
    return PackedVotes(np.array(places, np.int64), pa.array(labels, pa.string()), np.array(times, np.int64))


def _counts_by_class(cell: Any, class_names: Sequence[str], column: str, task: str) -> dict[Any, Any]:
    if cell is None or isinstance(cell, dict):
        return cell or {}
    if not isinstance(cell, list):
        raise InputError(
            f"For task '{task}', '{column}' holds '{str(cell)[:60]}'. Give counts such as [3, 1] or {{\"cat\": 3}}."
        )
    if class_names and len(class_names) != len(cell):
        raise InputError(
            f"For task '{task}', '{column}' has {len(cell)} counts, but {option('class_cols')} names "
            f"{len(class_names)} classes. Name one for each count, in their order."
        )
    return dict(zip(class_names or range(len(cell)), cell, strict=True))
