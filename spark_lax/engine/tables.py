"""Catalog tables: telling their names from paths, and quoting them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from spark_lax.engine.columns import quoted
from spark_lax.errors import InputError

_PART = r"(?:\w+|`(?:[^`]|``)+`)"
_NO_DELTA = ("DATA_SOURCE_NOT_FOUND", "DELTA_CONFIGURE_SPARK_SESSION", "Failed to find the data source")


def is_table_name(name: str) -> bool:
    return re.fullmatch(rf"{_PART}(\.{_PART}){{0,2}}", name) is not None


def sql_name(name: str) -> str:
    if not is_table_name(name):
        raise InputError(f"'{name}' is not the name of a table. Write it as schema.table, with odd parts in backticks.")
    return ".".join(part if part.startswith("`") else quoted(part) for part in re.findall(_PART, name))


@contextmanager
def needs_delta() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if any(sign in str(error) for sign in _NO_DELTA):
            raise InputError(
                "This Spark session has no Delta Lake. Start it with the properties in conf/spark-delta.conf."
            ) from None
        raise
