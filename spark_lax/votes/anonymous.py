"""Votes whose workers are not known, as in a table of counts. Their column of workers only numbers a task's votes."""

from dataclasses import replace

from spark_lax.errors import InputError
from spark_lax.votes.columns import ANONYMOUS_COL, HasColumns, VoteColumns

NOTE = "The votes have no worker ids, so all weigh the same, and nothing is said of any worker."


def mark_if_anonymous(columns: VoteColumns, table: HasColumns) -> VoteColumns:
    if ANONYMOUS_COL not in table.names:
        return columns
    return replace(columns, worker=replace(columns.worker, notes={ANONYMOUS_COL: True}))


def is_anonymous(columns: VoteColumns) -> bool:
    return bool(columns.worker.notes.get(ANONYMOUS_COL))


def require_worker_ids(columns: VoteColumns, what: str) -> None:
    if is_anonymous(columns):
        raise InputError(f"{what} needs to know who cast each vote, and these votes have no worker ids.")
