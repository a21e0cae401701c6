"""Spans that are written as a tag for each token: BIO, and also BIOES and BILOU."""

import re
from collections.abc import Sequence

from spark_lax.kinds.marks.shapes import FaultyAnswerError

_TAG = re.compile(r"O|([BIESLU])(?:[-_](.+))?")
_BEGINS_WITH_TAG = re.compile(r"(O|[BIESLU])($|[\s,]|[-_]\w)")


def are_tags(answer: object) -> bool:
    """Whether it is meant as tags, in a list or in one text."""
    first = answer[0] if isinstance(answer, list | tuple) and answer else answer
    return isinstance(first, str) and _BEGINS_WITH_TAG.match(first) is not None


def spans_of_tags(tags: str | Sequence[object]) -> list[dict[str, object]]:
    """The offsets count tokens. An I that continues no span of its class begins one, as in CoNLL's own scoring."""
    if isinstance(tags, str):
        tags = tags.split("\t") if "\t" in tags else tags.replace(",", " ").split()
    spans: list[dict[str, object]] = []
    is_open = False
    for token, tag in enumerate(tags):
        match = _TAG.fullmatch(str(tag).strip())
        if not match:
            raise FaultyAnswerError("tag that is not BIO")
        role, label = match.groups()
        if role in ("I", "E", "L") and is_open and spans[-1]["label"] == label:
            spans[-1]["end"] = token + 1
        elif role:
            spans.append({"start": token, "end": token + 1, "label": label})
        is_open = role in ("B", "I")
    return spans
