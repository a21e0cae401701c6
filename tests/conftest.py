"""One lazy Spark session for each test process. The environment says which kind:

LAX_SESSION=connect     start a Spark Connect server, be its client, and refuse conf access
LAX_SESSION=serverless  the same, and refuse caching too, as Databricks serverless does
LAX_SESSION=iceberg     a classic session with Iceberg in place of Delta, which needs the Spark of `make test-iceberg`
LAX_SESSION=cluster     none; the tests marked `cluster` start sessions of their own
LAX_REQUIRE_ALL=1       fail instead of skipping where Delta's jars or Chromium are missing
"""

import os
import sys
from functools import partial

import pytest
from hypothesis import HealthCheck, settings

from tests import sessions

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["PYTHONPATH"] = str(sessions.ROOT)


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if sessions.IS_CONNECT:
            sessions.refuse_as_serverless(patch, cache_too=sessions.KIND == "serverless")
        with_s3 = any("bucket" in item.fixturenames for item in request.session.items)
        # Adaptive plans make a job of each stage, which only the runs with slow tests pay for.
        is_adaptive = any(item.get_closest_marker("slow") for item in request.session.items)
        classic = partial(sessions.classic, with_s3=with_s3, is_adaptive=is_adaptive)
        start = sessions.connected if sessions.IS_CONNECT else classic
        with start(tmp_path_factory.mktemp("warehouse")) as session:
            yield session


@pytest.fixture(params=["memory", pytest.param("spark", marks=pytest.mark.spark)])
def session(request):
    """Runs a test on both engines: with None, and with Spark."""
    return request.getfixturevalue("spark") if request.param == "spark" else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.spark)
        # One JVM warms up once, and leaves the other core to the tests that need none.
        if item.get_closest_marker("spark"):
            item.add_marker(pytest.mark.xdist_group("spark"))
            if item.get_closest_marker("slow_on_spark"):
                item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item):
    if item.get_closest_marker("classic") and sessions.IS_CONNECT:
        pytest.skip("needs a classic session")
    if item.get_closest_marker("cluster") and sessions.KIND != "cluster":
        pytest.skip("starts a cluster; run make test-cluster")
    if item.get_closest_marker("iceberg") and sessions.KIND != "iceberg":
        pytest.skip("needs Iceberg; run make test-iceberg")
    if item.get_closest_marker("delta") and not sessions.delta_jars():
        sessions.unavailable("Delta Lake's jars could not be had from Maven Central")


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its status, output and errors. For Spark, ask for `spark` too."""
    from spark_lax.cli import main

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
