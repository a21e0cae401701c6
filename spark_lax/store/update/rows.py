"""The rows that a batch is turned into: each has a task, a worker, a label and an action."""

from enum import IntEnum

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import to_numpy
from spark_lax.formats.store import TABLES, no_rows, with_all_columns

VOTE_COLUMNS = [column.name for column in TABLES["votes"] if column.name != "commit"]


class Action(IntEnum):
    # A vote or, in a change feed, a row that the source has gained.
    ADD = 0
    # The platform has rejected this answer or, with a null label, the worker has cleared theirs.
    WITHDRAW = 1
    # The row is marked in `deleted_col`.
    DELETE = 2
    # The stored vote goes, whatever it says. With a null worker, all votes on the task go.
    RETRACT = 3
    # In a change feed, a row that the source has lost.
    REMOVE_ROW = 4


def batch_rows(rows: pa.Table, action: Action | np.ndarray) -> pa.Table:
    """With every column of a stored vote, and the `action`."""
    actions = np.broadcast_to(action, len(rows)).astype(np.int8)
    return with_all_columns("votes", rows).select(VOTE_COLUMNS).append_column("action", pa.array(actions))


def has_action(rows: pa.Table, action: Action) -> np.ndarray:
    return to_numpy(rows["action"]) == action


def keep_rows(rows: pa.Table, keep: np.ndarray) -> pa.Table:
    """A filter that copies nothing in the usual case, in which all rows stay."""
    return rows if keep.all() else rows.filter(keep)


NO_BATCH_ROWS = batch_rows(no_rows("votes"), Action.ADD)
