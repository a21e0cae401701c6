"""The `panel` table: a row for each member and each other member."""

import numpy as np
import pyarrow as pa

from spark_lax.engines.base import Engine, Table
from spark_lax.engines.tables import of_rows, with_user_names
from spark_lax.methods.selection.panel_detection import Panel
from spark_lax.votes.columns import Column
from spark_lax.votes.names import unused_name


def panel_table(engine: Engine, panel: Panel, worker: Column) -> Table:
    pattern = panel.pattern
    members = pa.array(pattern.members, pa.string())
    pairs = np.nonzero(~np.eye(len(panel.error_correlation), dtype=bool))
    measures = {
        "error_correlation": panel.error_correlation,
        "disagreement": pattern.disagreement,
        "tasks": pattern.shared.astype(np.int64),
        "near_copies": pattern.near_copies,
    }
    columns = {"worker": members.take(pairs[0]), "other": members.take(pairs[1])}
    for name, matrix in measures.items():
        columns[name] = pa.array(matrix[pairs], from_pandas=True)  # NaN becomes null.
    rows = pa.table(columns)
    shown: dict[str, Column | str] = {name: unused_name(name, [worker.name]) for name in rows.column_names}
    table = of_rows(engine, [Column(field.name, field.type) for field in rows.schema], rows)
    return with_user_names(table, shown | {"worker": worker, "other": worker.named(str(shown["other"]))})
