"""Whether the offsets of some spans count the characters of their texts, or their tokens."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def edges_of(spans: Iterable[Mapping[str, Any]]) -> list[int]:
    return [edge for span in spans for edge in (span["start"], span["end"])]


def seem_to_count_tokens(texts: Sequence[Any], edges: Sequence[list[int]]) -> bool:
    """Offsets in characters seldom fall inside a word. Offsets in tokens mostly do, if they are read as characters."""
    inside_words = []
    for text, of_text in zip(texts, edges, strict=True):
        if isinstance(text, str):
            if max(of_text, default=0) > len(text.split()):
                return False
            inside_words += [text[edge - 1 : edge + 1].isalnum() for edge in of_text if 0 < edge < len(text)]
    return 3 * sum(inside_words) > len(inside_words)
