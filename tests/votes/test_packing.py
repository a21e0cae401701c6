import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_lax import InputError
from spark_lax.votes.packing import pack
from spark_lax.votes.summary import VoteSummary
from tests.frames import crowd

cell = st.sampled_from(["a", "b", "c", "", " ", None])
some_rows = st.lists(st.tuples(cell, cell, cell, st.sampled_from([1, 2, None])), min_size=1, max_size=40)


def same_hash(tasks):
    """So that only its text can tell a task from the others."""
    return np.zeros(len(tasks), np.int64)


def packed(rows):
    task, worker, label, time = zip(*rows, strict=True)
    texts = {
        name: pa.array(values, pa.string()) for name, values in {"task": task, "worker": worker, "label": label}.items()
    }
    return pack(pa.table({**texts, "time": pa.array(time, pa.int64())}), same_hash)


def votes_in(shard):
    tasks, workers = shard.tasks.to_pylist(), shard.workers.to_pylist()
    triples = zip(shard.task, shard.worker, shard.label, strict=True)
    return {(tasks[task], workers[worker]): shard.vocabulary.classes[label] for task, worker, label in triples}


@given(some_rows, st.randoms())
def test_no_row_vanishes_and_order_does_not_matter(rows, random):
    shard, survey = packed(rows)
    usable = [row for row in rows if all(text and text.strip() for text in row[:3])]
    assert survey.votes + survey.rejected.total() == len(rows)
    assert votes_in(shard).keys() == {row[:2] for row in usable}
    for pair, label in votes_in(shard).items():
        latest = max(row[3] or 0 for row in usable if row[:2] == pair)
        assert label in {row[2] for row in usable if row[:2] == pair and (row[3] or 0) == latest}
    shuffled = packed(random.sample(rows, len(rows)))[0]
    assert (votes_in(shuffled), shuffled.tasks) == (votes_in(shard), shard.tasks)


def test_tasks_are_scanned_in_time_order():
    shard, _ = packed([("a", "w", "x", 3), ("b", "w", "x", 1), ("c", "w", "x", 2)])
    assert shard.tasks.to_pylist() == ["b", "c", "a"]


def test_alpha_adds_up_over_shards_to_that_of_the_krippendorff_package():
    krippendorff = pytest.importorskip("krippendorff")
    votes = crowd()[0].sample(frac=0.6, random_state=0)
    parts = [pack(pa.Table.from_pandas(part), same_hash)[1] for _, part in votes.groupby("group")]
    matrix = votes.assign(code=votes["label"].str[1].astype(float)).pivot(index="worker", columns="task", values="code")
    expected = krippendorff.alpha(matrix.to_numpy(), level_of_measurement="nominal")
    assert sum(parts, VoteSummary()).krippendorff_alpha == pytest.approx(expected, abs=1e-5)


def test_a_task_in_two_groups_is_refused():
    rows = {"task": ["t", "t"], "worker": ["a", "b"], "label": ["x", "x"], "group": ["g", "h"]}
    with pytest.raises(InputError, match="Task 't' has two groups, 'g' and 'h'"):
        pack(pa.table(rows), same_hash)
