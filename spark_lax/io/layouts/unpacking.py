"""From rows that each hold a task's votes to a row for each vote, with or without the workers' ids."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import combine_chunks, sort_order, to_numpy
from spark_lax.core.chunks import ROWS_AT_ONCE
from spark_lax.core.hashing import SPARK_SEED, hash_longs, hash_texts
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.io.layouts.shape import Shape, time_column
from spark_lax.io.layouts.task_column import ROW_NUMBER
from spark_lax.io.options import Named
from spark_lax.io.text.json_records import KEY_COLUMN
from spark_lax.votes.columns import ANONYMOUS_COL, Column, find_id
from spark_lax.votes.text import as_text, from_text
from spark_lax.wording import counted, option

_WORKER = "\0worker"
_LABEL = "\0label"
_ANONYMOUS = "\0anonymous"
_TASK_TEXT = "\0task text"
_VOTES = "\0votes"


@dataclass(frozen=True)
class PackedVotes:
    """The votes in some rows, in the order of the rows. An entry stands for `times` equal votes."""

    row: np.ndarray
    labels: pa.Array
    times: np.ndarray
    workers: pa.Array | None = None


@dataclass(frozen=True)
class Packing:
    """How a table holds its votes."""

    task: str
    # The columns that `read` needs beside the task, and which the votes replace.
    inputs: Sequence[str]
    read: Callable[[pa.Table], PackedVotes]
    has_workers: bool
    label_type: pa.DataType
    has_row_for_each_task: bool = True


@dataclass(frozen=True)
class _Census:
    rows: int
    votes: int
    repeated_tasks: int


def unpack(table: Table, packing: Packing, given: Named, notes: Sequence[str]) -> Shape:
    """Reads all cells once, so that a bad one is refused here."""
    task = find_id(table, packing.task, "task_col").name
    inputs = list(dict.fromkeys([task, *packing.inputs]))
    census = _take_census(table, inputs, packing)
    if not census.votes:
        raise InputError(f"The columns that were read hold no vote. {' '.join(notes)} Check the format.")
    carried = [name for name in table.names if name == task or name not in packing.inputs]

    def load(wanted: Sequence[str]) -> Parts[pa.Table]:
        kept = list(dict.fromkeys([task, *(name for name in wanted if name in carried)]))
        votes = table.parts(list(dict.fromkeys([*inputs, *kept]))).flat_map(partial(_unpack_rows, packing, kept))
        if packing.has_workers:
            return votes
        if census.repeated_tasks:
            shards = cogroup(_TASK_TEXT, shards_for(census.votes), votes=votes)
            votes = shards.map(lambda shard: shard[1]["votes"])
        return votes.map(_with_anonymous_workers)

    made = [Column(_WORKER), Column(_LABEL, packing.label_type)]
    extras = {}
    warnings = []
    if not packing.has_workers:
        made.append(Column(_ANONYMOUS, pa.bool_()))
        extras[ANONYMOUS_COL] = _ANONYMOUS
        if census.repeated_tasks and census.votes > census.rows and packing.has_row_for_each_task:
            warnings.append(
                f"Several rows have the same '{task}' ({counted(census.repeated_tasks, 'task')}), and their votes are "
                f"added up. If each row is a task of its own, name another column with {option('task_col')}."
            )
    return Shape(
        Computed(table.engine, [*map(table.column, carried), *made], load, census.votes),
        roles={"task": task, "worker": _WORKER, "label": _LABEL},
        used=[task, _WORKER, _LABEL, _ANONYMOUS],
        time=time_column(table, given),
        extras=extras,
        notes=notes,
        warnings=warnings,
        task_name=None if task in (ROW_NUMBER, KEY_COLUMN) else task,
    )


def _take_census(table: Table, inputs: list[str], packing: Packing) -> _Census:
    votes_by_row = table.parts(inputs).map(partial(_votes_by_row, packing))
    shards = cogroup(_TASK_TEXT, shards_for(table.count()), rows=votes_by_row)
    return shards.map(_census_of_shard).reduce(_add_censuses) or _Census(0, 0, 0)


def _votes_by_row(packing: Packing, rows: pa.Table) -> pa.Table:
    packed = packing.read(rows)
    votes = np.bincount(packed.row, packed.times, len(rows)).astype(np.int64)
    tasks = as_text(rows[packing.task])
    if len(votes) and votes.max() > limits.MAX_VOTES_IN_A_ROW:
        raise InputError(
            f"Task '{tasks[int(votes.argmax())]}' has {votes.max():,} votes; the limit for one row is "
            f"{limits.MAX_VOTES_IN_A_ROW:,}. Check that only counts of votes are read, and name their columns with "
            f"{option('class_cols')}."
        )
    return pa.table({_TASK_TEXT: tasks, _VOTES: votes})


def _census_of_shard(shard: tuple[int, Sides]) -> _Census:
    rows = shard[1]["rows"]
    rows_by_task = to_numpy(pc.value_counts(rows[_TASK_TEXT].drop_null()).field("counts"))
    return _Census(len(rows), int(to_numpy(rows[_VOTES]).sum()), int(np.count_nonzero(rows_by_task > 1)))


def _add_censuses(parts: list[_Census]) -> _Census:
    return _Census(
        rows=sum(part.rows for part in parts),
        votes=sum(part.votes for part in parts),
        repeated_tasks=sum(part.repeated_tasks for part in parts),
    )


def _unpack_rows(packing: Packing, kept: list[str], rows: pa.Table) -> Iterator[pa.Table]:
    """In runs of bounded size, each of which holds all votes of its rows."""
    packed = packing.read(rows)
    source = rows.select(kept).append_column(_TASK_TEXT, as_text(rows[packing.task]))
    votes_by_row = np.bincount(packed.row, packed.times, len(rows))
    bytes_a_row = source.nbytes / max(len(rows), 1)
    votes_at_once = min(ROWS_AT_ONCE, 50_000_000 / max(bytes_a_row, 1))
    run_of_entry = (np.cumsum(votes_by_row) // votes_at_once)[packed.row]
    for entries in np.split(np.arange(len(packed.row)), np.flatnonzero(np.diff(run_of_entry)) + 1):
        entry = np.repeat(entries, packed.times[entries])
        if not len(entry):
            continue
        votes = source.take(packed.row[entry])
        votes = votes.append_column(_LABEL, from_text(packed.labels.take(entry), packing.label_type))
        yield votes if packed.workers is None else votes.append_column(_WORKER, packed.workers.take(entry))


def _with_anonymous_workers(votes: pa.Table) -> pa.Table:
    """Numbers each task's votes from 1, in an order that a hash of the task shuffles.

    In the order of the classes, "anonymous 1" would seem to favour the first class, and a method that weighs
    workers would learn that.
    """
    tasks = combine_chunks(votes[_TASK_TEXT]).fill_null("")
    task_codes = to_numpy(tasks.dictionary_encode().indices)
    by_label = sort_order(task=task_codes, label=as_text(votes[_LABEL]))
    starts = np.searchsorted(task_codes[by_label], task_codes[by_label])
    place_in_task = np.arange(len(votes)) - starts
    lots = hash_longs(place_in_task, hash_texts(tasks, SPARK_SEED)[by_label])
    seats = np.empty(len(votes), np.int64)
    seats[by_label[np.lexsort((lots, starts))]] = place_in_task
    workers = pa.array([f"anonymous {seat + 1}" for seat in range(seats.max() + 1)]).take(seats)
    return votes.append_column(_WORKER, workers).append_column(_ANONYMOUS, pa.repeat(True, len(votes)))
