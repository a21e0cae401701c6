"""A damaged store is refused or mended, and never read short or cleaned up."""

import shutil

import pytest

import spark_lax as sl
from tests.frames import frame, keyed
from tests.sessions import ROOT
from tests.store.stores import files_of, store_at

NIGHTS = {"1": "t1 a:x b:x; t2 a:y", "2": "t3 a:x b:x", "3": "t4 a:y b:y"}
LABELS = {"t1": "x", "t2": "y", "t3": "x", "t4": "y"}


@pytest.fixture(params=[2, 1], ids=["version 2", "version 1"])
def folder(request, tmp_path):
    if request.param == 1:
        return shutil.copytree(ROOT / "tests" / "fixtures" / "formats" / "1" / "store", tmp_path / "store")
    for name, votes in NIGHTS.items():
        store_at(tmp_path / "store").update(frame(None, votes), name)
    return tmp_path / "store"


def assert_refused(folder, message):
    before = files_of(folder)
    for action in (
        lambda store: store.labels,
        lambda store: store.workers,
        lambda store: store.report(),
        lambda store: store.update(frame(None, "t9 a:x"), "9"),
        lambda store: store.clean_up(keep=1),
    ):
        with pytest.raises(sl.InputError, match=message):
            action(store_at(folder))
    assert files_of(folder) == before


@pytest.mark.parametrize("table", ["labels", "votes", "tallies"])
@pytest.mark.parametrize("harm", ["removed", "emptied", "folder removed"])
def test_a_lost_part_is_named_and_nothing_is_deleted(folder, table, harm):
    part = max(folder.glob(f"attempts/*/{table}/*.parquet"))
    {
        "removed": part.unlink,
        "emptied": lambda: part.write_bytes(b""),
        "folder removed": lambda: shutil.rmtree(part.parent),
    }[harm]()
    assert_refused(folder, f"is damaged: .*{part.parent.parent.name}/{table}.*Restore that from a copy")


@pytest.mark.parametrize("table", ["labels", "votes", "tallies"])
def test_rows_that_are_gone_from_a_readable_part_are_noticed(folder, table):
    from pyarrow import parquet

    part = max(folder.glob(f"attempts/*/{table}/*.parquet"))
    parquet.write_table(parquet.read_table(part)[1:], part)
    assert_refused(folder, f"is damaged: .*/{table}")


def test_the_way_back_that_the_message_names_works(tmp_path):
    store = store_at(tmp_path)
    for name, votes in NIGHTS.items():
        store.update(frame(None, votes), name)
    max(tmp_path.glob("attempts/*/labels/*.parquet")).unlink()
    assert_refused(tmp_path, "or roll back to the batch '2' and add the later ones again")
    store.roll_back("2")
    store.update(frame(None, NIGHTS["3"]), "3")
    assert keyed(store.labels) == LABELS


@pytest.mark.parametrize(
    "lost", ["*", "0000000001*", "0000000002*", "0000000003*", "0000000004*", "*.commit.*", "empty"]
)
def test_lost_markers_are_put_back(folder, lost):
    history = store_at(folder).history
    empty = [path for path in folder.rglob("*") if path.is_file() and not path.stat().st_size]
    for marker in empty if lost == "empty" else folder.glob(f"commits/{lost}"):
        marker.unlink()
    store = store_at(folder)
    assert (keyed(store.labels), store.history) == (LABELS, history)
    store.update(frame(None, "t5 a:x"), "5")
    store.clean_up(keep=1)
    assert keyed(store.labels) == LABELS | {"t5": "x"}
    assert len(list(folder.glob("commits/*.commit.*"))) == len(history) + 2


def test_a_commit_of_which_nothing_is_left_is_refused(folder):
    shutil.rmtree(next(folder.glob("attempts/0000000002*")))
    for marker in folder.glob("commits/0000000002*"):
        marker.unlink()
    assert_refused(folder, "nothing is left of its commit 2")


def test_a_store_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(sl.InputError, match="Cannot write to"):
        store_at(tmp_path / "file" / "store").update(object(), "1")
