"""Users pickle the pandas `labels` that a release gave them, and the pickle names one of our modules."""

import pickle
from pathlib import Path

FIXTURES = Path(__file__).parent.parent / "fixtures"


def test_the_probabilities_that_a_release_pickled_still_load():
    data = (FIXTURES / "probabilities-3243d0a.pickle").read_bytes()
    assert b"spark_lax.engines.memory.dict_column" in data
    assert list(pickle.loads(data)) == [{"x": 0.75, "y": 0.25}, {"y": 1.0}]
