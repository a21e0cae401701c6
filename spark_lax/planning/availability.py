"""Who may be asked: a table of workers with their capacities, or of pairs of task and worker."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, to_numpy
from spark_lax.engines.base import Parts, Table
from spark_lax.errors import InputError
from spark_lax.planning.state import VotingState
from spark_lax.sharding.task_table import task_column_in
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import TASK_NAME, Column, find_id
from spark_lax.votes.keys import key_texts
from spark_lax.votes.names import SYNONYMS, in_side_table, matching
from spark_lax.votes.text import as_text, from_text, text_like

MOST_WORKERS = 1_000_000
_WHAT = "table of available workers"


@dataclass(frozen=True)
class Availability:
    # By worker, the most votes that they take. It is infinite where none is given.
    capacities: dict[str, float]
    # `task` and `worker`. None if every worker may be asked about every task.
    pairs: Parts[pa.Table] | None


def read_availability(available: Any, state: VotingState) -> Availability:
    table: Table = state.engine.table(available, "available")
    columns = state.columns
    worker_name = in_side_table(table.names, "worker", [columns.worker.name], _WHAT)
    worker = find_id(table, worker_name, "worker_col", _WHAT)
    task_names = [*columns.task.source_names, columns.label.notes.get(TASK_NAME), *SYNONYMS["task"]]
    task = task_column_in(table, columns, _WHAT) if matching(table.names, task_names) else None
    capacity = next(iter(matching(table.names, ["capacity"])), None)

    names = [worker.name, *(task.source_names if task else []), *([capacity] if capacity else [])]
    rows = table.parts(names).map(partial(_as_rows, worker, task, capacity, columns.worker, columns.task))
    by_worker = rows.map(lambda part: _lowest_capacities([part])).reduce(_lowest_capacities)
    if by_worker is None or not len(by_worker):
        raise InputError(f"The {_WHAT} names no worker. Add some, or leave available= (--available) out.")
    _require_type(by_worker["worker"], columns.worker)
    capacities = dict(zip(by_worker["worker"].to_pylist(), by_worker["capacity"].to_pylist(), strict=True))
    return Availability(
        capacities={name: most for name, most in capacities.items() if most > 0 and not state.is_barred(name)},
        pairs=rows.map(lambda part: part.select(["task", "worker"])) if task else None,
    )


def _as_rows(
    worker: Column, task: Column | None, capacity: str | None, votes_worker: Column, votes_task: Column, part: pa.Table
) -> pa.Table:
    rows = {
        "worker": null_if_blank(text_like(part[worker.name], votes_worker.type)),
        "capacity": _capacities(part[capacity]) if capacity else np.full(len(part), np.inf),
    }
    if task:
        rows["task"] = null_if_blank(key_texts(part, task, votes_task))
    return pa.table(rows).drop_null()


def _capacities(cells: Array) -> np.ndarray:
    texts = null_if_blank(pc.utf8_trim_whitespace(as_text(cells)))
    odd = texts.filter(pc.invert(pc.match_substring_regex(texts, r"^(\d+(\.0)?|Infinity)$")))
    if len(odd):
        raise InputError(f"A capacity is '{odd[0]}'. Give a whole number of votes, or leave it empty for no limit.")
    return to_numpy(texts.cast(pa.float64()).fill_null(np.inf))


def _lowest_capacities(parts: list[pa.Table]) -> pa.Table:
    rows = pa.concat_tables(part.select(["worker", "capacity"]) for part in parts)
    lowest = rows.group_by("worker", use_threads=False).aggregate([("capacity", "min")])
    if len(lowest) > MOST_WORKERS:
        raise InputError(f"The {_WHAT} has more than {MOST_WORKERS:,} workers. Check its column of workers.")
    return pa.table({"worker": lowest["worker"], "capacity": lowest["capacity_min"]})


def _require_type(workers: Array, column: Column) -> None:
    try:
        from_text(workers, column.type)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"The votes name their workers by the type {column.type_name}, and the {_WHAT} does not ({error}). "
            "Spell them alike."
        ) from None
