"""A row for each task, with all its answers in one cell."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.engines.base import Table
from spark_lax.engines.sampling import Sample, python_cells, sample_table
from spark_lax.errors import InputError
from spark_lax.io.layouts.cells import entry_text, is_spelled_container, parse_cell, separator_of
from spark_lax.io.layouts.counts import holds_counters
from spark_lax.io.layouts.picking import describe_roles
from spark_lax.io.layouts.shape import Shape, reserved_columns
from spark_lax.io.layouts.task_column import (
    ROW_NUMBER,
    ROWS_ARE_NUMBERED,
    task_by_name,
    task_by_values,
    with_row_numbers,
)
from spark_lax.io.layouts.unpacking import PackedVotes, Packing, unpack
from spark_lax.io.marks import holds_marks, is_mark, marks_error
from spark_lax.io.options import Reading
from spark_lax.votes import names
from spark_lax.votes.columns import is_number
from spark_lax.votes.text import as_text
from spark_lax.wording import counted, listed, option

WORKER_NAMES = [name + ending for name in (*names.SYNONYMS["worker"], "user", "user_id") for ending in ("", "s")]
LABEL_NAMES = [name + ending for name in (*names.SYNONYMS["label"], "score") for ending in ("", "s")]


@dataclass(frozen=True)
class ListsPlan:
    # None means that the rows are numbered.
    task: str | None
    label: str
    # A column that lists the workers in the order of their answers.
    worker: str | None
    # Whether the cells of `label` name the workers themselves.
    names_workers: bool
    # Whether they are like {"cat": ["ann", "bob"], "dog": ["cy"]}.
    lists_workers_by_class: bool
    label_separator: str | None
    worker_separator: str | None
    takes_sets: bool


def lists_shape(table: Table, reading: Reading) -> Shape:
    plan = plan_lists(table, sample_table(table), reading)
    inputs = list(dict.fromkeys(filter(None, [plan.label, plan.worker])))
    roles = {
        "the task": [plan.task] if plan.task else [],
        "the workers and their answers" if plan.names_workers else "the answers": [plan.label],
        "the workers": [plan.worker] if plan.worker else [],
    }
    note = describe_roles(roles, [name for name in table.names if name not in (plan.task, *inputs)])
    if plan.label_separator:
        note += f" Split the answers at {plan.label_separator!r}."
    if plan.task is None:
        note += ROWS_ARE_NUMBERED
        table = with_row_numbers(table)
    task = plan.task or ROW_NUMBER
    packing = Packing(
        task=task,
        inputs=inputs,
        read=partial(_read_lists, replace(plan, task=task)),
        has_workers=bool(plan.worker or plan.names_workers),
        label_type=_type_of_entries(table.column(plan.label).type),
    )
    return unpack(table, packing, reading.named, [note])


def plan_lists(table: Table, sample: Sample, reading: Reading) -> ListsPlan:
    given = reading.named
    task = names.named(table.names, given.task, "task_col") if given.task else None
    worker = names.named(table.names, given.worker, "worker_col") if given.worker else None
    free = [name for name in table.names if name not in (task, worker, *reserved_columns(table, given))]
    label = names.named(table.names, given.label, "label_col") if given.label else _infer_label(table, sample, free)
    free = [name for name in free if name != label]

    cells = [parse_cell(cell) for cell in sample.filled(label)]
    names_workers = any(_names_workers(cell) for cell in cells)
    for cell in cells:
        if isinstance(cell, list) and any(map(is_mark, cell)):
            raise marks_error(f"'{label}'", str(entry_text(cell)))
    if holds_counters(sample, label) and _have_one_sum(cells):
        raise InputError(f"'{label}' counts the votes for each class. Pass format='counts' (--format counts).")
    if names_workers:
        worker = None
    elif worker is None and (candidates := _worker_candidates(sample, free, label)):
        worker = names.only_one(candidates, table.names, "worker", "worker_col")
    rest = [name for name in free if name != worker and not any(map(is_spelled_container, sample.filled(name)))]

    label_separator = reading.list_separator or separator_of(sample.filled(label))
    return ListsPlan(
        task=task or task_by_name(rest, sample) or task_by_values(rest, sample),
        label=label,
        worker=worker,
        names_workers=names_workers,
        lists_workers_by_class=reading.kind != "multi" and _list_workers_by_class(cells),
        label_separator=label_separator,
        worker_separator=(separator_of(sample.filled(worker)) or label_separator) if worker else None,
        takes_sets=reading.kind == "multi",
    )


def holds_lists(sample: Sample, name: str) -> bool:
    """Whether some cell holds several entries. Prose has commas too, but its pieces do not recur."""
    cells = sample.filled(name)
    parsed = [parse_cell(cell) for cell in cells]
    if any(isinstance(cell, list | dict) and len(cell) > 0 for cell in parsed):
        return True
    separator = separator_of(cells)
    if separator is None:
        return False
    pieces = [piece.strip() for cell in cells for piece in cell.split(separator)]
    return _is_named_like(name, [*LABEL_NAMES, *WORKER_NAMES]) or len(set(pieces)) <= len(pieces) / 3


def _infer_label(table: Table, sample: Sample, free: list[str]) -> str:
    lists = [name for name in free if holds_lists(sample, name)]
    with_workers = [name for name in lists if any(_has_records(parse_cell(cell)) for cell in sample.filled(name))]
    answers = [name for name in lists if not names.matching([name], WORKER_NAMES)]
    plain_lists = [name for name in answers if not any(cell.startswith("{") for cell in sample.filled(name))]
    candidates = (
        with_workers
        or names.matching(answers, LABEL_NAMES)
        or [name for name in plain_lists if _is_named_like(name, LABEL_NAMES)]
        or plain_lists
        or names.matching(free, LABEL_NAMES)
        or (lists if len(lists) == 1 and lists != plain_lists else [])
    )
    if not candidates:
        raise InputError(
            f"Found no column with a list of answers in each cell. The table has: {listed(table.names)}. "
            f"Name it with {option('label_col')}."
        )
    return names.only_one(candidates, table.names, "label", "label_col")


def _worker_candidates(sample: Sample, free: list[str], label: str) -> list[str]:
    """Beside lists, a plain column named "annotators" says how many there were, and not who."""
    candidates = [name for name in names.matching(free, WORKER_NAMES) if sample.filled(name)]
    if not holds_lists(sample, label):
        return candidates
    return [name for name in candidates if not all(cell.isdigit() for cell in sample.filled(name))]


def _is_named_like(name: str, usual: Iterable[str]) -> bool:
    return any(names.plain(word) in names.plain(name) for word in usual)


def _key_like(record: dict[Any, Any], usual: Sequence[str]) -> Any:
    return next((key for key in record if names.matching([str(key)], usual)), None)


def _has_records(cell: Any) -> bool:
    """Whether it is [{"worker": ..., "label": ...}, ...], or the same as {"worker": [...], "label": [...]}."""
    if isinstance(cell, dict):
        return isinstance(cell.get(_key_like(cell, LABEL_NAMES)), list)
    records = [entry for entry in cell if isinstance(entry, dict)] if isinstance(cell, list) else []
    return any(_key_like(record, LABEL_NAMES) is not None for record in records)


def _names_workers(cell: Any) -> bool:
    if not _has_records(cell):
        return isinstance(cell, dict) and len(cell) > 0
    records = [cell] if isinstance(cell, dict) else [entry for entry in cell if isinstance(entry, dict)]
    return any(_key_like(record, WORKER_NAMES) is not None for record in records)


def _list_workers_by_class(cells: list[Any]) -> bool:
    """If the keys were workers and the lists their sets of classes, two who agree would list the same entry."""
    objects = [cell for cell in cells if isinstance(cell, dict) and not _has_records(cell)]
    lists_by_cell = [[entries for entries in cell.values() if entries is not None] for cell in objects]
    if not objects or not all(isinstance(entries, list) for lists in lists_by_cell for entries in lists):
        return False
    entries_by_cell = [[str(entry) for entries in lists for entry in entries] for lists in lists_by_cell]
    return all(len(set(entries)) == len(entries) for entries in entries_by_cell)


def _have_one_sum(counters: list[dict[Any, Any]]) -> bool:
    sums = {sum(float(value or 0) for value in cell.values() if not isinstance(value, str)) for cell in counters}
    return len(sums) == 1 and len({str(cell) for cell in counters}) >= 3 and sums != {0}


def _type_of_entries(cell_type: pa.DataType) -> pa.DataType:
    """Typed lists of numbers or booleans keep their type. All other answers are text."""
    entry_type = cell_type.value_type if pa.types.is_list(cell_type) else cell_type
    return entry_type if is_number(entry_type) or pa.types.is_boolean(entry_type) else pa.string()


def _read_lists(plan: ListsPlan, rows: pa.Table) -> PackedVotes:
    tasks = as_text(rows[plan.task]).to_pylist()
    worker_cells = python_cells(rows[plan.worker]) if plan.worker else [None] * len(rows)
    places = []
    labels = []
    workers = []
    for row, label_cell in enumerate(python_cells(rows[plan.label])):
        for worker, answer in _votes_in(plan, tasks[row], parse_cell(label_cell), parse_cell(worker_cells[row])):
            # A blank entry is a worker who did not answer.
            if (label := entry_text(answer)) is not None:
                places.append(row)
                labels.append(label)
                workers.append(entry_text(worker))
    return PackedVotes(
        row=np.array(places, np.int64),
        labels=pa.array(labels, pa.string()),
        times=np.ones(len(places), np.int64),
        workers=pa.array(workers, pa.string()) if plan.worker or plan.names_workers else None,
    )


def _votes_in(plan: ListsPlan, task: str | None, label_cell: Any, worker_cell: Any) -> list[tuple[Any, Any]]:
    """Each worker, or None, with their answer."""
    if isinstance(label_cell, dict) and _has_records(label_cell):
        worker_cell = label_cell.get(_key_like(label_cell, WORKER_NAMES), worker_cell)
        label_cell = label_cell[_key_like(label_cell, LABEL_NAMES)]
    elif isinstance(label_cell, dict) and plan.lists_workers_by_class:
        return [(worker, label) for label, workers in label_cell.items() for worker in _entries(workers, None)]
    elif isinstance(label_cell, dict):
        worker_cell = list(label_cell)
        label_cell = list(label_cell.values())
    elif isinstance(label_cell, str) and label_cell.startswith(("[", "{")) and label_cell[-1] not in "]}":
        raise InputError(f"For task '{task}', '{plan.label}' opens a list and never closes it. Correct the cell.")

    answers = _entries(label_cell, plan.label_separator)
    if not plan.worker and worker_cell is None:
        workers = [None] * len(answers)
    else:
        workers = _entries(worker_cell, plan.worker_separator)
    if answers and len(workers) != len(answers):
        raise InputError(
            f"Task '{task}' has {counted(len(answers), 'answer')} in '{plan.label}', but "
            f"{counted(len(workers), 'worker')} in '{plan.worker or plan.label}'. Give a worker for each answer. If "
            f"the entries are split wrongly, pass {option('list_separator')}. If each row is one worker's set of "
            "classes, leave out the format and pass kind='multi' (--kind multi)."
        )
    return [_vote(plan, task, worker, answer) for worker, answer in zip(workers, answers, strict=False)]


def _vote(plan: ListsPlan, task: str | None, worker: Any, answer: Any) -> tuple[Any, Any]:
    if isinstance(answer, list | dict) and holds_marks(answer):
        raise marks_error(f"'{plan.label}'", str(entry_text(answer)))
    if isinstance(answer, dict) and (key := _key_like(answer, LABEL_NAMES)) is not None:
        worker = answer.get(_key_like(answer, WORKER_NAMES), worker)
        answer = answer[key]
    if isinstance(answer, dict) or (isinstance(answer, list) and not plan.takes_sets):
        remedy = f"name another column with {option('label_col')}"
        if isinstance(answer, list) and not any(isinstance(entry, list | dict) for entry in answer):
            remedy += " or, if each worker chose a set of classes, pass kind='multi' (--kind multi)"
        raise InputError(
            f"For task '{task}', one answer in '{plan.label}' is {str(entry_text(answer))[:60]}, which is not one "
            f"class. To read single answers, {remedy}."
        )
    return worker, answer


def _entries(cell: Any, separator: str | None) -> list[Any]:
    if cell is None or isinstance(cell, list):
        return cell or []
    if not isinstance(cell, str) or separator is None:
        return [cell]
    return cell.split() if separator == " " else cell.split(separator)
