"""Reading `deleted_col`, in the forms that warehouses give it."""

import re
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import mask
from spark_lax.errors import InputError
from spark_lax.votes.text import as_text, each_distinct

_YES = ("true", "t", "yes", "y", "1", "1.0")
_NO = ("false", "f", "no", "n", "0", "0.0", "", "null")


def is_marked_deleted(rows: pa.Table, name: str | None) -> np.ndarray:
    """The column is a flag, or the time of the deletion. Null means that the row is not deleted."""
    if name is None:
        return np.zeros(len(rows), bool)
    if pa.types.is_temporal(rows[name].type):
        return mask(rows[name].is_valid())
    return mask(each_distinct(as_text(rows[name]), partial(_says_deleted, name), pa.bool_()))


def _says_deleted(name: str, text: str) -> bool:
    word = text.strip().lower()
    if word in _NO:
        return False
    if word in _YES or re.match(r"\d{4}-\d\d-\d\d", word):
        return True
    raise InputError(
        f"'{name}' holds '{text[:60]}', which does not say whether a row is deleted. "
        "Give true or false, 1 or 0, or the time of the deletion."
    )
