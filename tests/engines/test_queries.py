"""--where and --query."""

import pandas as pd
import pytest

import spark_lax as sl
from spark_lax.cli.parser import parse
from spark_lax.engines.spark.queries import bind
from tests.frames import frame, keyed, triples

ODD_VALUES = ["x' OR '1'='1", "${spark.app.name}", "${nothing}", "a\\", "`b`", ":day", "{0} --", "é\n", ""]
SCHEMA = "task string, worker string, label string, batch string"


def test_only_a_marker_outside_quotes_and_comments_is_bound():
    sql = "a = :day AND b = ':day' AND `:day` = c::int AND v:day = 1 -- it's :other"
    assert bind(sql, {"day": "2026-01-05"}) == "a = '2026-01-05' AND b = ':day' AND `:day` = c::int AND v:day = 1  "


@pytest.mark.parametrize(("sql", "message"), [("a = :day", "--param day=VALUE"), ("a = ${day}", "write :name")])
def test_a_missing_value_is_refused(sql, message):
    with pytest.raises(sl.InputError, match=message):
        bind(sql, {})


def test_sql_needs_spark(cli, tmp_path):
    with pytest.raises(sl.InputError, match="SQL needs Spark"):
        sl.read_votes(frame(None, "t a:x"), where="true")
    assert "SQL needs Spark" in cli("aggregate", "--query", "SELECT 1", "--engine", "memory", "--output", tmp_path)[2]


def test_a_query_takes_the_place_of_the_input(tmp_path):
    config = tmp_path / "job.toml"
    config.write_text('input = "votes"\nparam = { day = 2026-01-05, size = 3 }\n')
    arguments = parse(["aggregate", "--config", str(config), "--query", "SELECT 1", "--param", "size=a=b"])
    assert (arguments["query"], arguments["param"]) == ("SELECT 1", {"day": "2026-01-05", "size": "a=b"})
    with pytest.raises(sl.InputError, match="Give only one"):
        parse(["aggregate", "votes.csv", "--query", "SELECT 1"])


@pytest.mark.portable
def test_values_stay_text(spark):
    votes = frame(spark, [(f"t{at}", "w", "x", value) for at, value in enumerate([*ODD_VALUES, "other"])], SCHEMA)
    params = {f"p{at}": value for at, value in enumerate(ODD_VALUES)}
    condition = " OR ".join(f"(batch = :p{at} AND task = 't{at}')" for at in range(len(ODD_VALUES)))
    assert len(triples(sl.read_votes(spark, votes, where=condition, params=params))) == len(ODD_VALUES)
    literals = """batch IN ('${spark.app.name}', r"${nothing}")"""
    assert [vote[0] for vote in triples(sl.read_votes(spark, votes, where=literals))] == ["t1", "t2"]
    with pytest.raises(sl.InputError, match=r"SQL of --where.*`bach`"):
        sl.read_votes(spark, votes, where="bach = 1")


@pytest.mark.slow
def test_the_commands(spark, cli, tmp_path):
    rows = [("t1", "a", "x", "2026-01-05"), ("t2", "a", "y", "2026-01-06"), ("t2", "b", "y", "2026-01-06")]
    frame(None, rows, SCHEMA).to_csv(tmp_path / "votes.csv", index=False)
    frame(spark, rows, SCHEMA).createOrReplaceTempView("queried_votes")
    run = ["--param", "day=2026-01-06", "--no-report", "--overwrite", "--output", tmp_path / "out"]
    query = "SELECT task, worker, label FROM queried_votes WHERE batch >= DATE :day; "
    for source in ([tmp_path / "votes.csv", "--where", "batch = :day"], ["--query", query]):
        status, _, errors = cli("aggregate", *source, *run)
        assert status == 0, errors
        assert keyed(pd.read_parquet(tmp_path / "out" / "labels")) == {"t2": "y"}
    assert cli("aggregate", "--query", "DROP VIEW queried_votes", *run)[0] == 2
    assert spark.table("queried_votes").count() == 3
