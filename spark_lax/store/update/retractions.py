"""The table that `LabelStore.retract` takes, as a batch's rows."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.engines.base import RunCache, Table
from spark_lax.errors import InputError
from spark_lax.store.contents import columns_shown
from spark_lax.store.question_keys import keyed
from spark_lax.store.schema import require_storable
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.update.intake import CheckedBatch, IntakeTotals, sum_of_hashes, with_extent
from spark_lax.store.update.rows import NO_BATCH_ROWS, Action, batch_rows
from spark_lax.votes import names
from spark_lax.votes.blanks import is_blank
from spark_lax.votes.columns import Column, VoteColumns, find_task
from spark_lax.votes.keys import key_texts
from spark_lax.wording import listed


def read_retractions(table: Table, before: Snapshot, cache: RunCache) -> CheckedBatch:
    columns = columns_shown(before)
    reader = _Reader(_find_columns(table, columns), columns, list(before.state.questions))
    inputs = [name for column in reader.table_columns.values() for name in column.source_names]
    rows, totals = cache.persist_and_reduce(table.parts(inputs).map(reader), IntakeTotals.add)
    return CheckedBatch(rows=rows, columns=columns, totals=totals or IntakeTotals())


def _find_columns(table: Table, columns: VoteColumns) -> dict[str, Column]:
    """The table's column of tasks and, if it has them, of workers and of questions."""
    by_role: dict[str, Column] = {}
    if columns.task.parts:
        by_role["task"] = find_task(table, columns.task.source_names)
    for role in ("task", "worker", "question"):
        if role in columns.roles and role not in by_role:
            matches = names.matching(table.names, [columns.roles[role].name]) or names.matching(table.names, [role])
            if matches:
                by_role[role] = table.column(matches[0])
    if "task" not in by_role:
        raise InputError(
            f"The table to retract has no column '{columns.task.name}'. It has: {listed(table.names)}. Rename one."
        )
    others = [name for name in table.names if all(name not in column.source_names for column in by_role.values())]
    # A misnamed column of workers must not take back every vote on its tasks.
    if "worker" not in by_role and others:
        raise InputError(
            f"The table to retract has no column '{columns.worker.name}', but has {listed(others)}. "
            "Rename its column of workers or, to take back all votes on its tasks, drop the other columns."
        )
    return by_role


@dataclass(frozen=True)
class _Reader:
    table_columns: dict[str, Column]
    columns: VoteColumns
    questions: list[str]

    def __call__(self, part: pa.Table) -> tuple[pa.Table, IntakeTotals]:
        ids = {"worker": pa.nulls(len(part), pa.string())}
        for role, column in self.table_columns.items():
            stored_column = self.columns.roles[role]
            ids[role] = key_texts(part, column, stored_column)
            if pc.any(is_blank(ids[role])).as_py():
                raise InputError(
                    f"The table to retract has a row whose '{column.name}' is blank. Fill it in, or drop the row."
                )
            for name, stored_part in zip(column.source_names, stored_column.parts or [stored_column], strict=True):
                require_storable(part[name], stored_part, is_id=True)

        if self.columns.question is None:
            rows = batch_rows(pa.table(ids), Action.RETRACT)
        else:
            rows = NO_BATCH_ROWS
            for question in [ids["question"]] if "question" in ids else self.questions:
                keys = pa.table({role: keyed(question, ids[role]) for role in ("task", "worker")})
                rows = pa.concat_tables([rows, batch_rows(keys, Action.RETRACT)])
        hashes = sum_of_hashes(pa.table(ids), *self.table_columns)
        return with_extent(rows, IntakeTotals(deleted=len(part), removal_hashes=hashes))
