"""Long and wide tables, each reduced to which column plays which role."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import mask, whole
from spark_lax.core.chunks import runs_of_rows
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.stacking import shared_column
from spark_lax.engines.tables import Computed, Derived
from spark_lax.errors import InputError
from spark_lax.votes import names
from spark_lax.votes.blanks import is_blank
from spark_lax.votes.columns import Column, find_label
from spark_lax.votes.text import as_text
from spark_lax.wording import listed

_NOT_WORKERS = (*names.SYNONYMS["task"], *names.SYNONYMS["truth"], "id", "text", "group")
_NOT_WORKERS += ("note", "notes", "comment", "comments", "remark", "remarks")
_WORKER, _LABEL = "\0worker", "\0label"


@dataclass(frozen=True)
class Named:
    """The columns that the user named."""

    task: str | None = None
    worker: str | None = None
    label: str | None = None
    time: str | None = None
    group: str | None = None
    question: str | None = None


@dataclass(frozen=True)
class Shape:
    table: Table
    # For `task`, `worker`, `label` and our extra columns, the table's column that holds it.
    roles: Mapping[str, str]
    # The columns that the roles replace.
    used: Sequence[str]
    time: str | None = None
    extras: Mapping[str, str] = field(default_factory=dict)

    def votes(self) -> Table:
        """`task`, `worker` and `label`, and the other columns as they were."""
        ours = {**self.roles, **self.extras}
        others = [name for name in self.table.names if name not in self.used and name not in self.extras]
        taken = [*ours, *others]
        renamed = {names.own_name(f"source_{name}", taken) if name.lower() in ours else name: name for name in others}
        return Derived(self.table, ours | renamed)


def long_shape(table: Table, given: Named) -> Shape:
    found: dict[str, str] = {}
    roles = ("task", "worker", "label")
    explicit = [
        names.for_role(table.names, role, name) for role in (*roles, "question") if (name := getattr(given, role))
    ]
    for role in roles:
        free = table.names if getattr(given, role) else [name for name in table.names if name not in explicit]
        found[role] = names.for_role(free, role, getattr(given, role))
    if len(set(found.values())) < len(found):
        raise InputError(f"One column is named for two roles ({listed(found.values())}). Give each its own column.")
    return Shape(table, found, list(found.values()), time_column(table, given))


def wide_shape(table: Table, given: Named, worker_cols: list[str] | None, is_json: bool) -> Shape:
    # The keys of JSON have no order, so there no column is the first.
    task = names.for_role(table.names, "task", given.task) if given.task or is_json else table.names[0]
    kept = [names.named(table.names, name, "group_col") for name in (given.group, given.time, given.question) if name]
    workers = [name for name in table.names if name not in (task, *kept)]
    if worker_cols:
        workers = list(dict.fromkeys(names.named(table.names, name, "worker_cols") for name in worker_cols))
    else:
        for name in names.matching(workers, _NOT_WORKERS)[:1]:
            raise InputError(
                f"Column '{name}' does not look like a worker, and '{task}' is taken as the task. Name the workers "
                "with worker_cols= (--worker-cols), or the task with task_col= (--task-col)."
            )
    if task in workers:
        raise InputError(f"Column '{task}' is both a worker and the task. Name the task with task_col= (--task-col).")
    if not workers:
        raise InputError(f"The table has no column besides '{task}'. A wide table needs a column for each worker.")
    for name in [name for name in workers if name != name.rstrip()][:1]:
        if name.rstrip().lower() in map(str.lower, workers):
            raise InputError(f"Two columns are named '{name.rstrip()}'. Give each worker their own name.")

    label, carried = (
        shared_column([table.column(name) for name in workers]).named(_LABEL),
        list(dict.fromkeys([task, *kept])),
    )
    find_label(Computed(table.engine, [label.named("label")], table.parts), "label", "worker_cols")

    def load(_: Sequence[str]) -> Parts[pa.Table]:
        return table.parts(list(dict.fromkeys([*carried, *workers]))).through(
            partial(_melted, carried, workers, label.type)
        )

    rows = Computed(table.engine, [*map(table.column, carried), Column(_WORKER), label], load)
    return Shape(
        rows, {"task": task, "worker": _WORKER, "label": _LABEL}, [task, _WORKER, _LABEL], time_column(table, given)
    )


def time_column(table: Table, given: Named) -> str | None:
    return given.time and names.named(table.names, given.time, "time_col")


def _melted(carried: list[str], workers: list[str], kind: pa.DataType, parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """A blank cell is a task that the worker was not given, not a rejected vote."""

    def votes(rows: pa.Table) -> list[pa.RecordBatch]:
        given, labels = [], []
        for worker in workers:
            texts = as_text(rows[worker])
            given.append(np.flatnonzero(~mask(is_blank(texts))))
            labels.append(
                (texts if pa.types.is_string(kind) else whole(rows[worker]).cast(kind, safe=False)).take(given[-1])
            )
        row, voter = np.concatenate(given), np.repeat(np.arange(len(workers)), list(map(len, given)))
        order = np.argsort(row, kind="stable")
        long = rows.select(carried).take(row[order]).append_column(_WORKER, pa.array(workers).take(voter[order]))
        return list(long.append_column(_LABEL, pa.concat_arrays(labels).take(order)).to_batches())

    return runs_of_rows(batch for rows in parts for batch in votes(rows))
