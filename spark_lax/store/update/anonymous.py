"""A batch of votes that have no worker ids, as `read_votes` gives them for counts."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import Table
from spark_lax.engines.tables import Made, all_of, with_columns
from spark_lax.errors import InputError
from spark_lax.store.settings import StoreSettings
from spark_lax.votes.columns import Column, find_id
from spark_lax.votes.text import as_text

_METHOD = "majority"


def settings_without_ids(given: dict[str, Any], stored: dict[str, Any] | None) -> StoreSettings:
    """A new store takes the majority. One that weighs its workers cannot weigh these votes."""
    settings = StoreSettings.of(given if stored else {"method": _METHOD} | given, stored)
    if settings.method != _METHOD:
        raise InputError(
            f"These votes have no worker ids, and the store's method, {settings.method}, weighs each worker. Add them "
            f"to a store that was started with method='{_METHOD}' (--method {_METHOD})."
        )
    return settings


def with_workers_of_batch(votes: Table, worker_col: str, batch_id: str) -> Table:
    """Each batch numbers a task's votes from 1. With the batch's id, they add to the stored ones and replace none."""
    worker = find_id(votes, worker_col, "worker_col").name

    def name_workers(rows: pa.Table) -> Made:
        return {worker: pc.binary_join_element_wise(as_text(rows[worker]), batch_id, " of batch ")}

    return with_columns(votes, all_of(votes) | {worker: Column(worker)}, [worker], name_workers)
