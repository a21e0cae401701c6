"""The vectorised search and match equal their one-by-one definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_lax as sl
from spark_lax.core.overlap import Regions, find_overlaps, match_greedily

_boxes = st.lists(st.tuples(st.integers(0, 2), *[st.integers(-3, 6)] * 2, *[st.integers(1, 5)] * 2), max_size=12)


def regions(boxes):
    rows = np.array(boxes, float).reshape(-1, 5)
    return Regions(rows[:, 0].astype(int), np.hstack([rows[:, 1:3], rows[:, 1:3] + rows[:, 3:]]))


def pixels(box):
    group, x, y, width, height = box
    return {(group, x + across, y + down) for across in range(width) for down in range(height)}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(_boxes, _boxes)
def test_overlaps_are_those_of_counting_pixels(left, right):
    expected = {
        (i, j): len(pixels(one) & pixels(other)) / len(pixels(one) | pixels(other))
        for i, one in enumerate(left)
        for j, other in enumerate(right)
        if pixels(one) & pixels(other)
    }
    overlaps = find_overlaps(regions(left), regions(right))
    assert len(overlaps.iou) == len(expected)
    assert {(i, j): iou for i, j, iou in zip(*overlaps, strict=True)} == pytest.approx(expected)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(st.tuples(st.integers(0, 5), st.integers(0, 5)), st.integers(1, 4)))
def test_the_match_is_the_greedy_one(scores):
    expected = []
    for left, right in sorted(scores, key=lambda pair: (-scores[pair], pair)):
        if all(left != one and right != other for one, other in expected):
            expected.append((left, right))
    pairs = np.array(list(scores), int).reshape(-1, 2)
    matched = match_greedily(pairs[:, 0], pairs[:, 1], np.array(list(scores.values()), float))
    assert sorted(map(tuple, pairs[matched])) == sorted(expected)


def test_a_pile_of_boxes_is_refused():
    pile = regions([(0, 0, 0, 100 + step, 100) for step in range(1500)])
    with pytest.raises(sl.InputError, match="non-maximum suppression"):
        find_overlaps(pile, pile)
