"""Columns of a result that nobody selected are not made, and the DataFrame behaves as any other."""

import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from spark_lax.engines import engine_for, table_of
from spark_lax.engines.spark.frames import SparkTable
from spark_lax.engines.tables import Computed
from spark_lax.votes.columns import Column
from tests import sessions
from tests.frames import records

pytestmark = pytest.mark.portable
ROWS = pa.table({"task": ["t", "u"], "label": ["x", "y"], "confidence": [0.9, 0.6]})


@pytest.fixture
def asked():
    return []


@pytest.fixture
def labels(spark, asked):
    def load(names):
        asked.append(list(names))
        return engine.parts([ROWS])

    engine = engine_for(spark)
    return engine.frame(Computed(engine, [Column(field.name, field.type) for field in ROWS.schema], load))


def test_only_the_picked_columns_are_made(spark, labels, asked, tmp_path):
    labels.select("label", "task").write.parquet(str(tmp_path / "out"))
    assert records(spark.read.parquet(str(tmp_path / "out"))) == ROWS.select(["label", "task"]).to_pylist()
    assert labels.drop("confidence").select(["label"]).toPandas().to_dict("list") == {"label": ["x", "y"]}
    assert asked == [ROWS.column_names, ["label", "task"], ["label"]]


def test_a_column_that_was_left_out_can_still_be_referred_to(labels):
    picked = labels.select("task")
    assert records(picked.orderBy("confidence")) == [{"task": "u"}, {"task": "t"}]
    assert records(picked.where(labels["confidence"] > 0.8)) == [{"task": "t"}]
    assert records(labels.select("LABEL", F.upper("task").alias("task")))[0] == {"LABEL": "x", "task": "T"}
    assert labels.select("task", "task").collect()[0] == ("t", "t")


@pytest.mark.skipif(sessions.KIND == "serverless", reason="caches")
def test_the_users_cache_is_used(labels):
    picked = labels.select("task")
    assert not isinstance(table_of(labels, "labels"), SparkTable)
    labels.cache()
    assert all(isinstance(table_of(frame, "labels"), SparkTable) for frame in (labels, picked))
    labels.unpersist()
    assert not isinstance(table_of(picked, "labels"), SparkTable)
