"""Spark's Python worker does some chores between tasks, which can take longer than a pass over a shard."""

import gc
import sys
import zipimport
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa

Batches = Iterable[pa.RecordBatch]

_modules_at_last_freeze = 0


def run_task(task: Callable[[Batches], Batches], batches: Batches) -> Iterator[pa.RecordBatch]:
    """Runs a function for `mapInArrow`, and makes the chores that follow it cheap."""
    _freeze_modules()
    yield from task(batches)
    _forget_archives()


def _freeze_modules() -> None:
    """After each task, Spark has the garbage collector visit every object of pandas, Numba and the other modules.

    Frozen objects are not visited, and only a cycle among them is never freed.
    So this happens before a task has read any rows, and only if modules were loaded since the last time.
    """
    global _modules_at_last_freeze
    if len(sys.modules) > _modules_at_last_freeze:
        _modules_at_last_freeze = len(sys.modules)
        gc.freeze()


def _forget_archives() -> None:
    """Drops Python's importers of zip files, which come back on demand.

    Before each task, Spark makes every one of them read its archive's whole directory again.
    """
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimport.zipimporter):
            del sys.path_importer_cache[path]
