"""The Spark engine leaves the user's session and DataFrames as they are."""

import logging

import pytest
from pyspark.errors import AnalysisException

import spark_lax as sl
from spark_lax.engines import table_of
from spark_lax.engines.spark.frames import SparkTable
from tests import sessions
from tests.frames import frame

pytestmark = pytest.mark.portable


@pytest.mark.skipif(sessions.KIND == "serverless", reason="caches")
def test_a_result_that_the_user_cached_is_read_from_that_cache(spark):
    with sl.aggregate(frame(spark, "t a:x")) as result:
        labels = result.labels
        assert not isinstance(table_of(labels, "labels"), SparkTable)
        assert isinstance(table_of(labels.cache(), "labels"), SparkTable)
        assert not isinstance(table_of(labels.unpersist(), "labels"), SparkTable)


def test_after_a_command_a_failing_query_raises_sparks_own_error(spark, cli, tmp_path, monkeypatch):
    # As in a process in which no query has failed yet.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        monkeypatch.delitem(logging.root.manager.loggerDict, name, raising=False)
    assert cli("aggregate", tmp_path / "none.csv", "--engine", "spark", "--output", tmp_path / "out")[0] == 2
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        spark.sql("SELECT missing FROM range(1)").collect()
