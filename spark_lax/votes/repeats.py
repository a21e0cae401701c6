"""Which of a worker's votes on one task counts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import combine_chunks, last_of_runs, mask, sort_order, to_numpy
from spark_lax.core.large_arrays import sort_integers
from spark_lax.core.ties import class_marks, tie_priority
from spark_lax.errors import InputError
from spark_lax.votes.coding import plain

REPEAT = "repeat"
NO_TIME = np.iinfo(np.int64).min
# The greatest vote wins, compared in this order; no time is less than any. Only a store has the second and third.
_PRECEDENCE = ("time", "is_offered", "is_stored", "priority", "label")


def by_precedence(facts: Mapping[str, Any]) -> dict[str, Any]:
    """What is known about some votes, as arrays or as Spark columns, in the order in which it is compared."""
    return {name: facts[name] for name in _PRECEDENCE if facts.get(name) is not None}


def repeating(usable: np.ndarray, pair: np.ndarray) -> np.ndarray:
    """The usable rows whose task and worker, as one number, have another."""
    in_order = sort_integers(pair[usable])
    repeated = in_order[1:][in_order[1:] == in_order[:-1]]
    if not len(repeated):
        return repeated
    return np.flatnonzero(usable & mask(pc.is_in(pa.array(pair), pa.array(repeated))))


def superseded(rows: pa.Table, pair: np.ndarray, keys: np.ndarray, **facts: Any) -> np.ndarray:
    """The positions of the rows that lose to another of their pair. `keys` are those of their tasks."""
    texts = plain(combine_chunks(rows["label"]))
    labels = texts.dictionary_encode()
    marks = class_marks(labels.dictionary.to_pylist())[to_numpy(labels.indices)]
    facts |= {"time": times_of(rows), "priority": tie_priority(keys, marks), "label": texts}
    order = sort_order(pair=pair, **by_precedence(facts))
    return order[~last_of_runs(pair[order])]


def in_order_of(repeats: str, rows: pa.Table) -> pa.Table:
    """The rows with their times reversed if the first vote counts, so that the greatest time always wins."""
    if repeats != "first":
        return rows
    if "time" not in rows.column_names:
        raise InputError(
            "A worker voted twice on a task, and rows have no order, so repeats='first' needs the times of the votes. "
            "Name a column of times, or of row numbers, with time_col= (--time-col)."
        )
    return rows.set_column(rows.column_names.index("time"), "time", pc.negate(rows["time"]))


def times_of(rows: pa.Table) -> np.ndarray | None:
    return to_numpy(rows["time"].fill_null(NO_TIME)) if "time" in rows.column_names else None
