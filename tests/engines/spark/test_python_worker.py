"""What a task leaves for the garbage collector in Spark's Python worker."""

import gc
import sys
import weakref

import pytest

from spark_lax.engines.spark import python_worker


class Cycle:
    def __init__(self):
        self.itself = self


@pytest.fixture
def new_worker(monkeypatch):
    monkeypatch.setattr(python_worker, "_modules_at_last_freeze", 0)
    yield
    gc.unfreeze()


def test_modules_are_no_longer_visited_after_a_task(new_worker):
    def is_visited():
        return any(each is sys.modules["pyarrow"] for each in gc.get_objects())

    assert is_visited()
    assert list(python_worker.run_task(iter, ["batch"])) == ["batch"]
    assert not is_visited()


def test_cycles_that_tasks_make_are_still_freed(new_worker):
    def task(_):
        yield Cycle()

    cycles = [weakref.ref(*python_worker.run_task(task, [])) for _ in range(3)]
    gc.collect()
    assert [cycle() for cycle in cycles] == [None] * 3
