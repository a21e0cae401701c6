import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from spark_lax.core.hashing import task_keys
from spark_lax.core.ties import class_marks, tie_priority
from spark_lax.engine import rejects
from spark_lax.engine.rows import task_key
from tests.tables import frame


@pytest.mark.portable
@pytest.mark.parametrize("seed", [0, -(2**63)])
def test_the_hashes_on_arrays_are_sparks(spark, seed):
    texts = [(start + "0123456789" * 20)[:length] for start in ("", "é猫🙂") for length in range(140)]
    rows = frame(spark, [(text, "w", text[::-1]) for text in texts]).select(
        "task", "label", task_key(F.col("task"), seed), rejects.tie_priority(F.col("task"), F.col("label"), seed)
    )
    tasks, labels, keys, priorities = map(list, zip(*rows.collect(), strict=True))
    assert task_keys(pa.array(tasks), seed).tolist() == keys
    assert tie_priority(task_keys(pa.array(tasks), seed), class_marks(labels)).tolist() == priorities
