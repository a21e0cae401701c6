"""Telling the name of a catalog table from a path."""

import re

_PART = r"(?:\w+|`(?:[^`]|``)+`)"


def is_table_name(name: str) -> bool:
    return re.fullmatch(rf"{_PART}(\.{_PART}){{0,2}}", name) is not None


def name_parts(name: str) -> list[str]:
    return re.findall(_PART, name)
