"""Why a task has its label, and where more votes would help."""

import pytest

import spark_lax as sl
from tests.frames import crowd, frame


@pytest.mark.parametrize("method", ["majority", "la-twopass", "one-coin"])
def test_the_weights_of_an_explanation_add_up_to_the_label(method):
    result = sl.aggregate(crowd(tasks=40)[0], method=method)
    for row in result.labels[~result.labels["tied"]].itertuples():
        votes = result.explain(row.task)
        assert (len(votes), votes.groupby("label")["weight"].sum().idxmax()) == (4, row.label)


def test_a_budget_goes_to_the_tasks_that_can_turn():
    votes = frame(None, "tie a:x b:y; close a:x b:x c:y; sure " + " ".join(f"w{at}:x" for at in range(20)))
    result = sl.aggregate(votes, method="majority")
    spent = result.review(budget=6).set_index("task")["extra_votes"]
    assert (set(spent.index), spent.sum()) == ({"tie", "close"}, 6)
    assert list(result.review(budget=1)["task"]) == ["tie"]
    assert "sure" not in set(result.review(3)["task"])
