"""A batch that fills the disk leaves nothing behind, and a clean-up frees space where none is left."""

import errno

import pytest

import spark_lax as sl
from spark_lax.engines.files import Location
from spark_lax.store.log.attempt import Attempt
from tests.frames import crowd, in_order
from tests.store.stores import files_of, store_at

VOTES = crowd(tasks=400)[0]


def size_of(folder):
    return sum(files_of(folder).values())


def limit_disk(patch, folder, free_bytes):
    """A table's files stay when it does not fit, as they do on a real disk."""
    capacity = size_of(folder) + free_bytes
    write_bytes = Location.write_bytes
    write_table = Attempt.write

    def require_room(size):
        if size_of(folder) + size > capacity:
            raise OSError(errno.ENOSPC, "No space left on device")

    def limited_bytes(file, data):
        require_room(len(data))
        write_bytes(file, data)

    def limited_table(attempt, name, table):
        write_table(attempt, name, table)
        require_room(0)

    patch.setattr(Location, "write_bytes", limited_bytes)
    patch.setattr(Attempt, "write", limited_table)


def store_of_three_nights(folder, **settings):
    store = store_at(folder, **settings)
    for night in range(3):
        store.update(VOTES[400 * night : 400 * night + 400], str(night))
    return store


@pytest.mark.parametrize("free_bytes", [100, 15_000, 25_000])
def test_the_failed_attempt_is_removed(tmp_path, monkeypatch, free_bytes):
    store = store_of_three_nights(tmp_path)
    files = files_of(tmp_path)
    limit_disk(monkeypatch, tmp_path, free_bytes)
    with pytest.raises(OSError, match="No space left"):
        store.update(VOTES[1200:], "3")
    assert files_of(tmp_path) == files


def test_a_clean_up_frees_space_on_a_disk_that_has_none(tmp_path, monkeypatch):
    store = store_of_three_nights(tmp_path)
    store.refresh("again")
    labels = in_order(store.labels)
    size = size_of(tmp_path)
    limit_disk(monkeypatch, tmp_path, 0)
    store.clean_up(keep=1)
    assert (size_of(tmp_path) < 0.7 * size, in_order(store.labels)) == (True, labels)
    with pytest.raises(sl.InputError, match="compacted"):
        store.at("2")
    monkeypatch.undo()
    store.update(VOTES[1200:], "3")
    store.clean_up(keep=1)
    assert store.labels["votes"].sum() == len(VOTES)


def test_a_clean_up_removes_the_attempt_of_a_killed_job_that_filled_the_disk(tmp_path, monkeypatch):
    store = store_of_three_nights(tmp_path, keep_votes=False)
    dead = tmp_path / "attempts" / "0000000004-none-dead"
    dead.mkdir()
    (dead / "part").write_bytes(bytes(100_000))
    limit_disk(monkeypatch, tmp_path, 0)
    assert store.clean_up(keep=1) == {"segments_compacted": 3, "attempts_removed": 1}


def test_files_that_change_before_the_commit_stop_it(tmp_path, monkeypatch):
    write_table = Attempt.write

    def write_and_lose(attempt, name, table):
        write_table(attempt, name, table)
        (attempt.folder / "labels").delete()

    monkeypatch.setattr(Attempt, "write", write_and_lose)
    with pytest.raises(sl.WriteError, match="The batch was not stored"):
        store_at(tmp_path).update(VOTES, "1")
    assert store_at(tmp_path).history == []
