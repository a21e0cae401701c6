"""Telling that some classes are really another kind of answer."""

import re
from collections.abc import Collection

from spark_lax import limits
from spark_lax.errors import InputError
from spark_lax.votes.times import NUMBER
from spark_lax.wording import listed

_SIGNS_OF_MARKS = {
    "spans": r"""\[\s*(\{.*["']start(_offset)?["']\s*:|[\[(]\d+,\s*\d+,\s*["'])""",
    "boxes": r"""\[\s*\{.*["']width["']\s*:""",
}

_MOST_NUMBERED_CLASSES = 30
_FEWEST_FRACTIONS = 3
_MISSING_VALUE_CODE = r"-(1|9+)(\.0)?"
# Such as [[0, 4, "ORG"]] and [{"start": 0, ...}]: a list, but not of classes.
_LIST_OF_STRUCTURES = r"\[\s*(\[|\{(?!\s*\"(choices|labels?|choice)\"))"


def too_many_classes(examples: list[str]) -> InputError:
    return InputError(
        f"The label column has more than {limits.MAX_CLASSES:,} different values ({listed(examples[:3])}, "
        "...), so it looks like an id or free text. Name the column of classes with label_col= (--label-col)."
        + other_kind(examples[:50])
    )


def other_kind(classes: Collection[str]) -> str:
    """A sentence to add to a message, or nothing."""
    for kind, sign in _SIGNS_OF_MARKS.items():
        if any(re.match(sign, text[:1000]) for text in classes):
            return f" If the answers are {kind}, pass kind='{kind}' (--kind {kind})."
    if _are_numbers(classes):
        return " If they are quantities, pass kind='numeric' (--kind numeric)."
    if example_of_several(classes):
        return " If an answer names several classes, pass kind='multi' (--kind multi)."
    if classes and all(len(text.split()) > 2 for text in classes):
        return " If they are transcriptions or other free text, pass kind='text' (--kind text)."
    return ""


def are_like_quantities(classes: Collection[str]) -> bool:
    """Classes may be numbered, but seldom by fractions, and seldom past a few dozen."""
    if not _are_numbers(classes):
        return False
    fractions = sum(not float(name.replace(",", ".")).is_integer() for name in classes)
    return len(classes) > _MOST_NUMBERED_CLASSES or fractions >= _FEWEST_FRACTIONS


def missing_value_code(classes: Collection[str]) -> str | None:
    """A class such as -1 or -99 beside others that count from 0 or 1. Just -1 and 1 are the two sides of a sign."""
    codes = [name for name in classes if re.fullmatch(_MISSING_VALUE_CODE, name)]
    others = [name for name in classes if name not in codes]
    if len(codes) != 1 or not others or any(name.startswith("-") for name in others):
        return None
    is_sign = float(codes[0]) == -1 and others in (["1"], ["+1"], ["1.0"])
    return None if is_sign else codes[0]


def example_of_several(classes: Collection[str]) -> str | None:
    """A comma or a semicolon may be part of a name, so it counts only where a piece turns up elsewhere too."""
    recurring = set(classes)
    for text in sorted(classes):
        if re.match(_LIST_OF_STRUCTURES, text):
            continue
        pieces = {piece.strip() for piece in re.split(r"[|;,\n]", text[:1000])} - {""}
        is_list = re.match(r'\[.*,.*\]$|\{"(choices|labels)"', text[:1000])
        if len(pieces) > 1 and (is_list or "|" in text or pieces <= recurring):
            return None if _are_numbers([text]) else text
        recurring |= pieces
    return None


def _are_numbers(classes: Collection[str]) -> bool:
    return bool(classes) and all(re.match(NUMBER, name.replace(",", ".")) for name in classes)
