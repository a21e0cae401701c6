"""Telling that some classes are really another kind of answer."""

import re
from collections.abc import Collection

from spark_lax.votes.times import NUMBER


def other_kind(classes: Collection[str]) -> str:
    """A sentence to add to a message, or nothing."""
    if classes and all(re.match(NUMBER, each.replace(",", ".")) for each in classes):
        return " If they are quantities, pass kind='numeric' (--kind numeric)."
    if example_of_several(classes):
        return " If an answer names several classes, pass kind='multi' (--kind multi)."
    return ""


def example_of_several(classes: Collection[str]) -> str | None:
    """A comma or a semicolon may be part of a name, so it counts only where a piece turns up elsewhere too."""
    known, seen = set(classes), set[str]()
    for text in sorted(known):
        pieces = {piece.strip() for piece in re.split(r"[|;,\n]", text[:1000])} - {""}
        is_list = re.match(r'\[.*,.*\]$|\{"(choices|labels)"', text[:1000])
        if len(pieces) > 1 and (is_list or "|" in text or pieces <= known | seen):
            return None if re.match(NUMBER, text.replace(",", ".")) else text
        seen |= pieces
    return None
