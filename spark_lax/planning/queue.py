"""A short, ordered list of tasks as the user sees it."""

from collections.abc import Sequence

import pyarrow as pa

from spark_lax.core.arrays import combine_chunks
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.tables import of_rows
from spark_lax.sharding.naming import under_user_names
from spark_lax.sharding.task_table import TaskTable, shown_names
from spark_lax.votes.columns import Column, VoteColumns


def shown_queue(
    engine: Engine, rows: pa.Table, columns: Sequence[Column], user: VoteColumns, tasks: TaskTable | None
) -> Table:
    """Rows under our names, with ids as text, get the user's names and types and the kept columns."""
    user_columns = {"task": user.task, "worker": user.worker}
    user_columns |= {role: column for role in ("group", "question") if (column := getattr(user, role))}
    for column in columns:
        if column.name == "label":
            user_columns["label"] = column.named(user.label.name)
    columns = list(columns)
    if tasks:
        values = tasks.look_up(combine_chunks(rows["task"]))
        names_in_use = [user_columns[name].name if name in user_columns else name for name in rows.column_names]
        for name, column in shown_names(tasks.kept, [*names_in_use, *rows.column_names]).items():
            rows = rows.append_column(name, values[column.name])
            columns.append(column.named(name))
    return under_user_names(of_rows(engine, columns, rows), user_columns, is_sorted=False)
