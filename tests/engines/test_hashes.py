from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_type

from spark_lax.core import hashing
from spark_lax.core.hashing import task_keys
from spark_lax.core.placement import shard_of
from spark_lax.core.ties import class_marks, tie_priority
from spark_lax.engines.spark import expressions
from spark_lax.votes.text import as_text, from_text
from tests.frames import frame


@pytest.mark.portable
@pytest.mark.parametrize("seed", [0, -(2**63)])
def test_the_hashes_on_arrays_are_sparks(spark, seed, monkeypatch):
    texts = [(start + "0123456789" * 20)[:length] for start in ("", "é猫🙂") for length in range(140)]
    key = F.xxhash64(F.lit(seed).cast("long"), "task")
    rows = frame(spark, [(text, "w", text[::-1]) for text in texts]).select(
        "task",
        "label",
        key,
        expressions.tie_priority(F.col("task"), F.col("label"), seed),
        F.pmod(F.hash(key), F.lit(17)),
    )
    tasks, labels, keys, priorities, shards = map(list, zip(*rows.collect(), strict=True))
    assert task_keys(pa.array(tasks), seed).tolist() == keys
    assert tie_priority(task_keys(pa.array(tasks), seed), class_marks(labels)).tolist() == priorities
    assert shard_of(task_keys(pa.array(tasks), seed), 17).tolist() == shards
    monkeypatch.setattr(hashing, "_WORTH_COMPILING", 0)
    assert task_keys(pa.array(["cut off", *tasks])[1:], seed).tolist() == keys


@pytest.mark.portable
@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (
            "double",
            [0.1, -2.5, 1 / 3, 0.001, 0.00099, 1e-10, 9999999.5, 12345678.25, 1e18, 1e22, -1.5e300, float("inf")],
        ),
        ("float", [0.1, 1 / 3, 1.5e-5, 3e20]),
        ("decimal(9,2)", [Decimal("7.50"), Decimal("-0.01")]),
        ("timestamp_ntz", [datetime(2026, 1, 2), datetime(2026, 1, 2, 10, 20, 30, 450000)]),
        ("date", [date(2026, 1, 2)]),
        ("boolean", [True, False]),
    ],
)
def test_values_are_spelled_as_spark_casts_them(spark, kind, values):
    table = spark.createDataFrame([(value,) for value in values], f"value {kind}")
    expected = [row[0] for row in table.select(F.col("value").cast("string")).collect()]
    typed = pa.array(values, to_arrow_type(table.schema[0].dataType))
    assert as_text(typed).to_pylist() == expected
    assert from_text(as_text(typed), typed.type).equals(typed)
