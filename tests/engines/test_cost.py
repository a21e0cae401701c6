"""What holds the speed: Spark's own metrics and plans, never the clock."""

import pytest

import spark_lax as sl
from spark_lax import limits
from spark_lax.engines.spark.scan_plan import count_reads_rows
from tests.frames import crowd, frame, in_order
from tests.spark_metrics import cached_tables, stages_during

pytestmark = pytest.mark.classic
ROWS = 4000


@pytest.fixture(scope="module")
def votes(spark, tmp_path_factory):
    path = tmp_path_factory.mktemp("votes") / "votes.parquet"
    crowd(tasks=ROWS // 4)[0].to_parquet(path)
    return spark.read.parquet(str(path))


@pytest.mark.parametrize("settings", [{}, {"method": "dawid-skene", "max_iterations": 4}])
def test_the_source_is_read_once_and_shuffled_once(spark, votes, settings):
    with stages_during(spark) as stages, sl.aggregate(votes, shards=2, **settings) as result:
        result.labels.write.format("noop").mode("overwrite").save()
        assert result.rejected.count() == 0
    assert sum(stage["read"] >= ROWS for stage in stages) == 1
    assert [stage["shuffled"] for stage in stages if stage["shuffle_bytes"] > ROWS] == [2]  # One block for each shard.


def test_a_query_is_run_once_and_gives_the_shards_that_a_count_would(spark, votes, monkeypatch):
    monkeypatch.setattr(limits, "VOTES_PER_SHARD", ROWS // 3)
    cached_before = cached_tables(spark)
    with stages_during(spark) as stages, sl.aggregate(votes.where("task <> worker")) as result:
        labels = in_order(result.labels)
    assert sum(stage["read"] >= ROWS for stage in stages) == 1
    assert labels == in_order(sl.aggregate(votes.toPandas(), shards=4).labels)
    assert cached_tables(spark) == cached_before
    with pytest.raises(sl.InputError, match="has no rows"):
        sl.aggregate(votes.where("task = worker"))


def test_a_small_table_takes_few_jobs(spark, votes):
    with stages_during(spark) as stages, sl.aggregate(votes) as result:
        result.labels.write.format("noop").mode("overwrite").save()
    assert len({stage["job"] for stage in stages}) <= 6


def test_nothing_stays_cached(spark, votes):
    before = cached_tables(spark)
    result = sl.aggregate(votes, group_col="group")
    result.workers.count()
    sl.fair_crowd(result.labels, group_col="group", epsilon=0.5, positive="c1")
    assert cached_tables(spark) > before
    result.release()
    with pytest.raises(sl.InputError):
        sl.aggregate(frame(spark, "t a:"))
    assert cached_tables(spark) == before


def test_predict_sends_no_vote_through_python(votes):
    with sl.aggregate(votes) as result:
        plan = result.model.predict(votes)._jdf.queryExecution().executedPlan().toString()
    assert plan.count("MapInArrow") == 1  # It carries the weights from the driver.
    assert "task" not in next(line for line in plan.splitlines() if "MapInArrow" in line)
    assert "HashAggregate" in plan


@pytest.mark.slow
@pytest.mark.delta
def test_a_delta_table_is_counted_from_its_log_and_not_cached_before_the_shuffle(spark, votes, tmp_path):
    votes.write.format("delta").save(str(tmp_path / "votes"))
    table = spark.read.format("delta").load(str(tmp_path / "votes"))
    assert not count_reads_rows(table)
    assert count_reads_rows(table.where("task <> worker"))
    with stages_during(spark) as stages:
        sl.aggregate(table).release()
    (reading,) = [stage for stage in stages if stage["read"] >= ROWS]
    assert reading["shuffle_bytes"] > ROWS


@pytest.mark.iceberg
def test_an_iceberg_table_is_counted_from_its_manifests(spark, votes):
    votes.writeTo("lake.db.counted_votes").create()
    assert not count_reads_rows(spark.table("lake.db.counted_votes"))
