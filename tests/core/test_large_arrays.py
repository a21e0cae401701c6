"""The compiled loops must give just what NumPy and Arrow do."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_lax.core import large_arrays
from spark_lax.core.large_arrays import dictionary_encode, sort_integers

pytest.importorskip("numba")


@pytest.fixture(autouse=True)
def compile_at_any_size(monkeypatch):
    monkeypatch.setattr(large_arrays, "_WORTH_COMPILING", 1)


@given(st.lists(st.integers(0, 50), max_size=200), st.lists(st.integers(-3, 2**63 - 1), max_size=20))
def test_sorting(crowded, spread):
    values = np.array(crowded * 3 + spread, np.int64)
    assert sort_integers(values).tolist() == sorted(values.tolist())


@given(st.lists(st.sampled_from(["", "a", "é", "x" * 40]) | st.text(max_size=3), max_size=60), st.integers(0, 3))
def test_encoding(texts, start):
    values = pa.array(texts, pa.string())[start:]
    assert dictionary_encode(values).equals(values.dictionary_encode())


def test_texts_that_share_a_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(large_arrays, "hash_texts", lambda texts, _: np.zeros(len(texts), np.uint64))
    assert dictionary_encode(pa.array(["a", "b", "a"])).indices.to_pylist() == [0, 1, 0]
