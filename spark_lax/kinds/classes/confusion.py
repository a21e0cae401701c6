"""Each worker's confusion matrix as a long table."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts
from spark_lax.core.shard import Vocabulary
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.distributed_counts import count_parts
from spark_lax.engines.tables import Computed, with_user_names
from spark_lax.errors import InputError
from spark_lax.methods.classes.base import VotingMethod
from spark_lax.methods.classes.confusion import ConfusionMethod, worker_cells
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.names import unused_name

_COLUMNS = [
    *map(Column, ("worker", "group", "truth", "answer")),
    *(Column(name, pa.float64()) for name in ("probability", "votes")),
]
_ROWS_AT_ONCE = 500_000


def confusion_table(
    engine: Engine, method: VotingMethod, counts: SummedCounts, vocabulary: Vocabulary, columns: VoteColumns
) -> Table:
    if not isinstance(method, ConfusionMethod):
        raise InputError(f"{method.name} has no confusion matrices. Use la-confusion, bayes or dawid-skene.")
    classes = pa.array(vocabulary.classes)
    groups = pa.array([*vocabulary.groups, None], pa.string())

    def to_rows(part: Counts) -> Iterator[pa.Table]:
        worker_counts = WorkerCounts(part.rows, part.totals, vocabulary)
        matrices = method.confusion(worker_counts).ravel()
        cells = worker_cells(worker_counts)
        for start in range(0, cells.size, _ROWS_AT_ONCE):
            at = np.arange(start, min(start + _ROWS_AT_ONCE, cells.size))
            worker, group, truth, answer = np.unravel_index(at, cells.shape)
            yield pa.table(
                {
                    "worker": part.workers.take(worker),
                    "group": groups.take(group),
                    "truth": classes.take(truth),
                    "answer": classes.take(answer),
                    "probability": matrices[at],
                    "votes": cells[worker, group, truth, answer],
                }
            )

    ids = {"worker": columns.worker}
    if columns.group and vocabulary.groups:
        ids["group"] = columns.group
    user_names = [column.name for column in ids.values()]
    shown: dict[str, Column | str] = dict(ids)
    for name in ("truth", "answer"):
        shown[name] = columns.label.named(unused_name(name, user_names))
    for name in ("probability", "votes"):
        shown[name] = unused_name(name, user_names)
    return with_user_names(Computed(engine, _COLUMNS, lambda _: count_parts(engine, counts).flat_map(to_rows)), shown)
