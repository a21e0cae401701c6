"""Telling the name of a catalog table from a path."""

import re

_PART = r"(?:\w+|`(?:[^`]|``)+`)"


def is_table_name(name: str) -> bool:
    """It can have any number of parts, as Iceberg's namespaces nest."""
    return re.fullmatch(rf"{_PART}(\.{_PART})*", name) is not None


def name_parts(name: str) -> list[str]:
    return re.findall(_PART, name)
