"""The Spark engine leaves the user's session and DataFrames as they are."""

import logging

import pytest
from pyspark.errors import AnalysisException

pytestmark = pytest.mark.portable


def test_after_a_command_a_failing_query_raises_sparks_own_error(spark, cli, tmp_path, monkeypatch):
    # As in a process in which no query has failed yet.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        monkeypatch.delitem(logging.root.manager.loggerDict, name, raising=False)
    assert cli("aggregate", tmp_path / "none.csv", "--engine", "spark", "--output", tmp_path / "out")[0] == 2
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        spark.sql("SELECT missing FROM range(1)").collect()
