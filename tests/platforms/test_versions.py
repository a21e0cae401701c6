"""One answer on every Spark and in memory, and models that move between them."""

import hashlib
import os
from pathlib import Path

import pyspark
import pytest

import spark_lax as sl
from tests import sessions
from tests.frames import keyed

pytestmark = pytest.mark.portable


def digest(labels):
    return hashlib.sha256(repr(sorted(keyed(labels).items())).encode()).hexdigest()[:12]


def simulated(spark):
    return sl.simulate(spark, tasks=1000, workers=40, votes_per_task=4, groups=2, seed=5).votes


@pytest.mark.parametrize(
    ("method", "expected"),
    [("majority", "88904dcb18a3"), ("la-onepass", "4084f8a41fc8"), ("la-confusion", "05dc8cd6ce2d")],
)
def test_the_same_seeded_input_gives_the_same_labels(session, tmp_path, method, expected):
    with sl.aggregate(simulated(session), method=method, shards=2, seed=3, scratch=tmp_path) as result:
        assert digest(result.labels) == expected


@pytest.mark.serverless
@pytest.mark.slow
def test_a_model_saved_by_one_spark_loads_in_the_others(spark, tmp_path):
    votes, exchange = simulated(spark), Path(os.environ.get("LAX_EXCHANGE", tmp_path))
    with sl.aggregate(votes, shards=2) as result:
        result.model.save(exchange / f"{pyspark.__version__}-{sessions.KIND}", overwrite=True)
        expected = digest(result.labels)
    assert expected == "5e90354399f4"
    for manifest in exchange.glob("*/manifest.json"):
        assert digest(sl.load_model(spark, manifest.parent).predict(votes)) == expected, manifest
        assert digest(sl.load_model(manifest.parent).predict(simulated(None))) == expected, manifest
