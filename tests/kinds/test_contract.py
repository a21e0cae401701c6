"""Every registered kind keeps the contract. A new kind adds its example here."""

import pytest

from spark_lax.kinds.registry import KINDS
from tests.kinds.contract import Example, KindContract


def _span(start, end, label):
    return {"start": start, "end": end, "label": label}


def _box(x, label):
    return {"x": float(x), "y": 10.0, "width": 40.0, "height": 30.25, "label": label}


_ERROR = {"score": "mean_absolute_error", "more_is_better": False}
EXAMPLES = [
    Example("single", ["cat", "dog", "bird"]),
    Example("multi", [["cat"], ["cat", "dog"], ["bird", "fish"]]),
    Example("ordinal", ["poor", "fair", "good"], settings={"order": ["poor", "fair", "good"]}),
    Example("numeric", [10.5, 12.0, 14.25], **_ERROR),
    Example(
        "spans",
        [[_span(0, 4, "firm")], [_span(0, 4, "person"), _span(10, 16, "place")], [_span(20, 31, "place")]],
        score="f1",
    ),
    Example("boxes", [[_box(0, "cat")], [_box(0, "dog"), _box(50.5, "cat")], [_box(200, "bird")]], score="f1"),
    Example("text", ["The cat sat down.", "A dog sat down!", "The bird flew off."], "word_error", more_is_better=False),
    Example("path", ["animal > cat", "animal > dog > pug", "vehicle > car"]),
]


class TestRegisteredKinds(KindContract):
    @pytest.fixture(scope="class", params=list(KINDS))
    @classmethod
    def example(cls, request):
        (example,) = [example for example in EXAMPLES if example.kind == request.param]
        return example
