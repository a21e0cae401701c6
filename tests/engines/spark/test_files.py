"""What a path means to a Spark session."""

import pytest

import spark_lax as sl
from spark_lax.engines.files import through_arrow
from spark_lax.engines.spark import files


@pytest.mark.parametrize(
    ("path", "on_databricks", "uri", "local"),
    [
        ("/Volumes/a/b c", False, "/Volumes/a/b c", "/Volumes/a/b c"),
        ("dbfs:/Volumes/a", True, "/Volumes/a", "/Volumes/a"),
        ("/mnt/x", False, "/mnt/x", "/mnt/x"),
        ("/mnt/x", True, "dbfs:/mnt/x", "/dbfs/mnt/x"),
        ("/data/x?y", False, "file:/data/x?y", "/data/x?y"),
        ("/data/x", True, "dbfs:/data/x", "/dbfs/data/x"),
        ("file:/data/x", True, "file:/data/x", "/data/x"),
        ("/Workspace/Users/me/x", True, "file:/Workspace/Users/me/x", "/Workspace/Users/me/x"),
    ],
)
def test_a_connect_client_means_the_path_that_a_classic_session_does(monkeypatch, path, on_databricks, uri, local):
    monkeypatch.setattr(files, "is_classic", lambda _: False)
    if on_databricks:
        monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "15.4")
    place = files.locate(None, path)
    assert (place.uri, place.in_arrow[1]) == (uri, local)


def test_a_relative_path_under_connect_on_databricks_is_refused(monkeypatch):
    monkeypatch.setattr(files, "is_classic", lambda _: False)
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "15.4")
    with pytest.raises(sl.InputError, match=r"Write 'dbfs:/out' or 'file:/.*out'"):
        files.locate(None, "out")
    with pytest.raises(sl.InputError, match="could be in DBFS"):
        files.locate_source(None, "exports/votes.csv", readers=None)
    assert not files.locate_source(None, "main.labelling.votes", readers=None).exists()


def test_without_spark_a_plain_path_stays_on_this_machine(monkeypatch):
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "15.4")
    assert through_arrow("/data/x").local_path == "/data/x"
