"""Values at the edge of their type come back exactly, or are refused."""

import numpy as np
import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import keyed


def unanimous(labels, tasks=None):
    tasks = range(len(labels)) if tasks is None else tasks
    return pd.concat(pd.DataFrame({"task": tasks, "worker": worker, "label": labels}) for worker in "abc")


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("start", ["2026-01-05 10:00:00", "1969-12-31 23:59:59.999999999"])
def test_timestamps_a_nanosecond_apart_are_different_tasks(zone, start):
    tasks = pd.Series(pd.Timestamp(start, tz=zone) + pd.to_timedelta([0, 1, 2, 1000], "ns"))
    labels = sl.aggregate(unanimous(list("wxyz"), tasks)).labels
    assert keyed(labels) == dict(zip(tasks, "wxyz", strict=True))


@pytest.mark.parametrize(
    "levels",
    [
        [1e-9, 2e-9, 3e-9],
        [1e-12, 2e-12],
        [2**53, 2**53 + 2, 2**53 + 4],
        [1e-300, 1.0, 1e90],
        [2**53, 2**53 + 2, 10**18],
    ],
)
@pytest.mark.parametrize("method", [None, "median", "mean", "majority"])
def test_extreme_levels_stay_as_they_are(levels, method):
    assert list(sl.aggregate(unanimous(levels), kind="ordinal", method=method).labels["label"]) == levels


def test_levels_that_a_float_cannot_hold_need_an_order():
    levels = [2**53 + 1, 2**53 + 2, 2**53 + 3]
    with pytest.raises(sl.InputError, match=r"would be changed.*--order"):
        sl.aggregate(unanimous(levels), kind="ordinal")
    assert list(sl.aggregate(unanimous(levels), kind="ordinal", order=levels).labels["label"]) == levels


def test_a_label_of_too_many_classes_is_refused_and_not_cut():
    classes = [f"c{at}" for at in range(120)]
    with pytest.raises(sl.InputError, match="agree on 120 classes"):
        sl.aggregate(unanimous([classes]), kind="multi")
    assert set(sl.aggregate(unanimous([classes[:100], classes[100:]]), kind="multi").labels["label"][0]) == set(
        classes[:100]
    )


@pytest.mark.parametrize("as_type", [int, np.uint64, str])
def test_an_unsigned_id_can_be_explained(as_type):
    result = sl.aggregate(unanimous(["x", "y"], np.array([2**64 - 1, 2**64 - 2], np.uint64)))
    assert set(result.explain(as_type(2**64 - 2))["label"]) == {"y"}
