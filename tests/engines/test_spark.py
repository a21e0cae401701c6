"""What only Spark can get wrong: partitions, the driver's limit, and a lost cache."""

import pandas as pd
import pytest
from chispa import assert_df_equality

import spark_lax as sl
from spark_lax import limits
from tests.frames import crowd, in_order, on

pytestmark = pytest.mark.portable


def test_the_same_votes_give_the_same_answer(spark):
    votes = crowd()[0]
    repeated = votes.sample(100, random_state=0).assign(label="c0")
    table = spark.createDataFrame(votes).union(spark.createDataFrame(repeated))
    changed = {"spark.sql.execution.arrow.maxRecordsPerBatch": "3", "spark.sql.adaptive.enabled": "false"}
    first = sl.aggregate(pd.concat([votes, repeated]), shards=2)
    expected = in_order(first.labels), in_order(first.workers), in_order(first.rejected)
    try:
        for name, value in changed.items():
            spark.conf.set(name, value)
        with sl.aggregate(table.orderBy("worker", "label").repartition(17), shards=2) as second:
            assert (in_order(second.labels), in_order(second.workers), in_order(second.rejected)) == expected
    finally:
        for name in changed:
            spark.conf.unset(name)


@pytest.mark.slow
def test_workers_that_do_not_fit_on_the_driver_give_the_same_answer(spark, monkeypatch, tmp_path):
    votes, truth = map(spark.createDataFrame, crowd(workers=40))
    options = {"shards": 2, "gold": truth.where("task < 't11'"), "scratch": tmp_path / "scratch"}
    usual = sl.aggregate(votes.toPandas(), shards=2, gold=options["gold"].toPandas())
    expected = in_order(usual.labels)
    monkeypatch.setattr(limits, "DRIVER_WORKERS", 5)
    with sl.aggregate(votes, **options) as spread:
        assert type(spread.model._state.counts).__name__ == "DistributedCounts"
        assert in_order(spread.labels) == expected
        spread.model.save(tmp_path / "model")
    assert not list((tmp_path / "scratch").iterdir())
    loaded = sl.load_model(spark, tmp_path / "model")
    assert_df_equality(
        *(model.predict(votes).select("task", "label") for model in (loaded, usual.model)), ignore_row_order=True
    )


@pytest.mark.slow
def test_a_prior_whose_workers_do_not_fit_on_the_driver_gives_the_same_answer(spark, monkeypatch):
    votes = crowd(workers=40)[0]

    def continued(session):
        with (
            sl.aggregate(on(session, votes.query("task < 't3'")), shards=2) as first,
            sl.aggregate(on(session, votes.query("task >= 't3'")), shards=3, prior=first.model) as second,
        ):
            return in_order(second.labels), in_order(second.workers)

    monkeypatch.setattr(limits, "DRIVER_WORKERS", 5)
    assert continued(spark) == continued(None)


@pytest.mark.slow
@pytest.mark.classic
def test_shards_that_lost_their_cache_are_sent_their_own_workers(spark, monkeypatch):
    votes, options = crowd(workers=40)[0], {"shards": 3, "method": "la-onepass"}
    expected = in_order(sl.aggregate(votes, prior=sl.aggregate(votes, shards=2).model, **options).labels)
    monkeypatch.setattr(limits, "DRIVER_WORKERS", 5)
    with (
        sl.aggregate(on(spark, votes), shards=2) as first,
        sl.aggregate(on(spark, votes), prior=first.model, **options) as second,
    ):
        spark.catalog.clearCache()
        assert in_order(second.labels) == expected
