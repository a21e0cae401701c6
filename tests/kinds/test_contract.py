"""Every registered kind keeps the contract. A new kind adds its example here."""

import pytest

from spark_lax.kinds.registry import KINDS
from tests.kinds.contract import Example, KindContract

_ERROR = {"score": "mean_absolute_error", "more_is_better": False}
EXAMPLES = [
    Example("single", ["cat", "dog", "bird"]),
    Example("multi", [["cat"], ["cat", "dog"], ["bird", "fish"]]),
    Example("ordinal", ["poor", "fair", "good"], settings={"order": ["poor", "fair", "good"]}),
    Example("numeric", [10.5, 12.0, 14.25], **_ERROR),
]


class TestRegisteredKinds(KindContract):
    @pytest.fixture(scope="class", params=list(KINDS))
    @classmethod
    def example(cls, request):
        (example,) = [example for example in EXAMPLES if example.kind == request.param]
        return example
