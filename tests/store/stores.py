"""Stores for tests, and looking inside them."""

from collections import Counter, defaultdict

import pyarrow as pa
from pyarrow import parquet

import spark_lax as sl
from spark_lax.engines.tables import Derived
from spark_lax.store.contents import current_votes, label_rows
from tests.frames import in_order, records


def store_at(path, session=None, **settings):
    return sl.LabelStore(session, path, **settings)


def contents(store):
    """Everything that a later batch depends on."""
    now = store._handle.latest()
    labels = label_rows(now)
    labels = now.engine.frame(Derived(labels, {name: name for name in labels.names if name != "commit"}))
    return in_order(labels), sorted(tuple(row.values()) for row in records(now.engine.frame(now.tallies())))


def assert_counts_follow_from(store, votes, gold=None):
    """`votes` maps (task, worker) to the answer that should be current, and `gold` a task to its known label."""
    (labels, tallies), gold = contents(store), gold or {}
    counted = {row["task"]: row["counted"] for row in labels}
    answers = defaultdict(Counter)
    for (task, _), answer in votes.items():
        answers[task][answer] += 1
    assert {row["task"]: row["votes"] for row in labels} == {task: each.total() for task, each in answers.items()}
    for row in labels:
        assert row["label"] == gold[row["task"]] if row["task"] in gold else row["label"] in answers[row["task"]]
    expected = defaultdict(lambda: [0, 0, 0, 0.0])
    for (task, worker), answer in votes.items():
        others = answers[task].total() - 1
        added = [1, others > 0, (answers[task][answer] - 1) * 2**16 // max(others, 1), 1]
        if task in gold:
            added[1:3] = 1, (answer == gold[task]) * 2**16
        cell = (worker, answer, counted[task])
        expected[cell] = [old + new for old, new in zip(expected[cell], added, strict=True)]
    assert {row[:3]: list(row[3:]) for row in tallies} == expected


def stored_votes(store):
    """The answer of each task and worker, as text."""
    rows = current_votes(store._handle.latest()).reduce(pa.concat_tables)
    return {(row["task"], row["worker"]): row["label"] for row in (rows.to_pylist() if rows else [])}


def files_holding(text, *folders):
    """Parquet is decoded, since compression can hide the text from a search of its bytes."""

    def decoded(path):
        data = path.read_bytes()
        is_parquet = data.startswith(b"PAR1") and data.endswith(b"PAR1")
        return f"{path.name} {data} {parquet.read_table(pa.BufferReader(data)).to_pydict() if is_parquet else ''}"

    return [path for folder in folders for path in folder.rglob("*") if path.is_file() and text in decoded(path)]


def files_of(folder):
    return {str(path.relative_to(folder)): path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def dying_after(patch, writes):
    """Every write or deletion after that many fails, as it would in a killed process."""
    from spark_lax.engines.files import Location
    from spark_lax.store.log.attempt import Attempt

    left = [writes]

    def dying(operation):
        def call(*arguments):
            left[0] -= 1
            if left[0] < 0:
                raise KeyboardInterrupt
            return operation(*arguments)

        return call

    for owner, name in ((Attempt, "write"), (Location, "write_bytes"), (Location, "delete")):
        patch.setattr(owner, name, dying(getattr(owner, name)))
