"""Each worker's confusion matrix as a long table."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_lax.core.counts import Known
from spark_lax.engine import count_frames, parcels
from spark_lax.engine.columns import from_text, own_name
from spark_lax.engine.layout import Layout
from spark_lax.errors import InputError
from spark_lax.fitting.model import Learnt
from spark_lax.methods.confusion import ConfusionMethod, worker_cells

_SCHEMA = "worker string, group string, truth string, answer string, probability double, votes double"
_ROWS_AT_ONCE = 500_000


def confusion_table(spark: SparkSession, learnt: Learnt, layout: Layout) -> DataFrame:
    method, space = learnt.method, learnt.space
    if not isinstance(method, ConfusionMethod):
        raise InputError(f"{method.name} has no confusion matrices. Use la-confusion, bayes or dawid-skene.")
    classes, groups = pa.array(space.classes), pa.array([*space.groups, None], pa.string())

    def to_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for parcel in parcels.opened(batches):
            known = Known(parcel.contents.rows, parcel.contents.totals, space)
            matrices, cells = method.confusion(known).ravel(), worker_cells(known)
            for start in range(0, cells.size, _ROWS_AT_ONCE):
                at = np.arange(start, min(start + _ROWS_AT_ONCE, cells.size))
                worker, group, truth, answer = np.unravel_index(at, cells.shape)
                names = [parcel.contents.workers.take(worker), groups.take(group)]
                numbers = [pa.array(matrices[at]), pa.array(cells[worker, group, truth, answer])]
                yield pa.record_batch(
                    [*names, classes.take(truth), classes.take(answer), *numbers],
                    names=["worker", "group", "truth", "answer", "probability", "votes"],
                )

    rows = count_frames.as_parcels(spark, learnt.counts).mapInArrow(to_rows, _SCHEMA)
    ids = {"worker": layout.worker, **({"group": layout.group} if layout.group and space.groups else {})}
    taken = [field.name for field in ids.values()]
    return rows.select(
        *(from_text(F.col(role), field.dataType).alias(field.name) for role, field in ids.items()),
        *(from_text(F.col(name), layout.label.dataType).alias(own_name(name, taken)) for name in ("truth", "answer")),
        *(F.col(name).alias(own_name(name, taken)) for name in ("probability", "votes")),
    )
