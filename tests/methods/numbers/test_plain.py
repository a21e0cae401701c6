import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_lax as sl
from tests.frames import keyed, pandas_votes

ANSWERS = st.lists(
    st.lists(st.sampled_from([-3.5, 0, 1, 2, 2.25, 40, 9999]), min_size=1, max_size=6), min_size=1, max_size=5
)


@given(ANSWERS, st.sampled_from(["mean", "median"]))
def test_the_mean_and_the_median_are_those_of_pandas(answers, method):
    rows = [(task, worker, float(value)) for task, values in enumerate(answers) for worker, value in enumerate(values)]
    votes = pd.DataFrame(rows, columns=["task", "worker", "label"])
    labels = sl.aggregate(votes, kind="numeric", method=method).labels
    assert keyed(labels) == pytest.approx(votes.groupby("task")["label"].agg(method).to_dict(), abs=1e-9)


@pytest.mark.parametrize(
    ("method", "expected"),
    [("mean", {"t": "2", "u": "3"}), ("median", {"t": "2", "u": "2"}), ("majority", {"t": "1", "u": "2"})],
)
def test_a_rating_is_always_a_level(method, expected):
    votes = pandas_votes("t a:1 b:1 c:2 d:3 e:5; u a:1 b:2 c:5")
    assert keyed(sl.aggregate(votes, kind="ordinal", order=[1, 2, 3, 4, 5], method=method).labels) == expected


def test_repeated_answers_share_their_workers_one_vote():
    votes = pandas_votes("t a:1 a:1 a:1 a:1 b:5 c:6")
    labels = {
        method: keyed(sl.aggregate(votes, kind="numeric", method=method, repeats="all").labels)["t"]
        for method in ("mean", "median")
    }
    assert labels == pytest.approx({"mean": 4, "median": 5})
