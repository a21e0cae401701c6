import pytest

import spark_lax as sl
from tests.frames import keyed, pandas_votes

VOTES = pandas_votes("t a:x|y b:x|y c:x d:x|y|z; half a:x b:y; none a:x b:y c:z")


def test_a_class_needs_more_than_half_of_the_voters():
    labels = sl.aggregate(VOTES, kind="multi", method="majority").labels
    assert keyed(labels) == {"t": ["x", "y"], "half": [], "none": []}
    assert keyed(labels, "probabilities")["t"] == pytest.approx({"x": 1, "y": 0.75, "z": 0.25})


def test_max_labels_keeps_the_most_ticked():
    assert keyed(sl.aggregate(VOTES, kind="multi", method="majority", max_labels=1).labels)["t"] == ["x"]
