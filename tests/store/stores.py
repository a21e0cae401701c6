"""Looking inside a store."""

from collections import Counter, defaultdict

from spark_lax.store.contents import label_rows
from tests.frames import in_order


def contents(store):
    """Everything that a later batch depends on."""
    now = store._latest()
    return in_order(label_rows(now).drop("commit")), sorted(map(tuple, now.tallies().collect()))


def assert_counts_follow_from(store, votes):
    """`votes` maps (task, worker) to the answer that should be current."""
    labels, tallies = contents(store)
    counted = {row["task"]: row["counted"] for row in labels}
    answers = defaultdict(Counter)
    for (task, _), answer in votes.items():
        answers[task][answer] += 1
    assert {row["task"]: row["votes"] for row in labels} == {task: each.total() for task, each in answers.items()}
    expected = defaultdict(lambda: [0, 0, 0, 0.0])
    for (task, worker), answer in votes.items():
        others = answers[task].total() - 1
        added = [1, others > 0, (answers[task][answer] - 1) * 2**16 // max(others, 1), 1]
        cell = (worker, answer, counted[task])
        expected[cell] = [old + new for old, new in zip(expected[cell], added, strict=True)]
    assert {row[:3]: list(row[3:]) for row in tallies} == expected
