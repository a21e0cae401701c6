"""The tasks on which one more vote would help most."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import map_entries, mask, numbers
from spark_lax.engines.base import Table
from spark_lax.engines.grouping import first_rows
from spark_lax.engines.tables import of_rows
from spark_lax.methods.la_onepass import TYPICAL_QUALITY
from spark_lax.require import require_whole_number
from spark_lax.votes.columns import Column

MOST_TASKS = 1_000_000
_ORDER = [("expected_gain", "descending"), *((name, "ascending") for name in ("confidence", "votes", "task"))]


def worth_another_vote(labels: Table, classes: int, tasks: int) -> Table:
    """`expected_gain` is the rise in the chance that the label is right, after a typical worker's vote."""
    require_whole_number("The number of tasks to review", tasks, 1, MOST_TASKS)
    ranked = first_rows(labels.parts(labels.names).map(partial(_with_gain, classes)), _ORDER, tasks)
    return of_rows(labels.engine, [*labels.columns, Column("expected_gain", pa.float64())], ranked)


def _with_gain(classes: int, labels: pa.Table) -> pa.Table:
    task, names, chances = map_entries(labels["probabilities"])
    by_mistake = numbers(labels["confidence"]) * ((1 - TYPICAL_QUALITY) / max(classes - 1, 1))
    is_rival = mask(pc.not_equal(names, labels["label"].take(task)))
    gain = np.maximum(numbers(chances) * TYPICAL_QUALITY - by_mistake[task], 0.0) * is_rival
    return labels.append_column("expected_gain", pa.array(np.bincount(task, gain, len(labels))))
