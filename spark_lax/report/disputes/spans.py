"""Each worker's spans on the text of their task, or as offsets where the text is not known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

from spark_lax.kinds.marks.offsets import edges_of, seem_to_count_tokens
from spark_lax.report.cells import Passage, Piece, PieceTone
from spark_lax.report.disputes.excerpts import busiest_window, excerpt
from spark_lax.report.disputes.gathering import Dispute

_SHOWN_CHARACTERS = 260
_SHOWN_TOKENS = 45
_SHOWN_SPANS = 40
_LONGEST_CLASS = 30


class _Span(NamedTuple):
    start: int
    end: int
    label: str


@dataclass(frozen=True)
class TextColumn:
    """The kept column into which the spans point."""

    name: str
    counts_tokens: bool
    # For each dispute, its characters or its tokens. None where the task has no text that can hold its spans.
    units: list[Sequence[str] | None]


def find_text_column(disputes: Sequence[Dispute], kept: Mapping[str, list[Any]]) -> TextColumn | None:
    """The one that holds the spans of the most tasks and, among those, has the longest texts."""
    best = None
    best_fit = (0, 0)
    for name, values in kept.items():
        column = _as_text_column(name, values, disputes)
        texts = [units for units in column.units if units is not None]
        fit = (len(texts), sum(len("".join(units)) for units in texts))
        if fit > best_fit:
            best = column
            best_fit = fit
    return best


def span_passages(dispute: Dispute, units: Sequence[str] | None, counts_tokens: bool) -> list[Passage]:
    """The merged spans, and then each answer."""
    answers = [_spans_in(answer) for answer in (dispute.label, *dispute.answers)]
    merged = set(answers[0])
    if units is None:
        return [_as_offsets(spans, merged) for spans in answers]
    disputed = [span.start for spans in answers for span in merged.symmetric_difference(spans)]
    window = busiest_window(disputed, len(units), _SHOWN_TOKENS if counts_tokens else _SHOWN_CHARACTERS)
    return [excerpt(_on_text(spans, merged, units, window), window, len(units)) for spans in answers]


def _as_text_column(name: str, values: list[Any], disputes: Sequence[Dispute]) -> TextColumn:
    edges = [edges_of(chain.from_iterable(dispute.answers)) for dispute in disputes]
    counts_tokens = any(isinstance(value, list) for value in values) or seem_to_count_tokens(values, edges)
    units = [_units_of(value, counts_tokens) for value in values]
    fitting = [text if max(ends, default=1) <= len(text) else None for text, ends in zip(units, edges, strict=True)]
    return TextColumn(name, counts_tokens, fitting)


def _units_of(value: Any, counts_tokens: bool) -> Sequence[str]:
    if isinstance(value, str) and not counts_tokens:
        return value
    tokens = value.split() if isinstance(value, str) else value
    if not isinstance(tokens, list) or not all(isinstance(token, str) for token in tokens):
        return ()
    return [" " + token[:_SHOWN_CHARACTERS] for token in tokens]


def _spans_in(answer: Sequence[Mapping[str, Any]]) -> list[_Span]:
    return sorted(_Span(span["start"], span["end"], span["label"] or "") for span in answer)


def _as_offsets(spans: list[_Span], merged: set[_Span]) -> Passage:
    shown = spans[:_SHOWN_SPANS]
    pieces = [Piece(f" {span.start}–{span.end}", _tone([span], merged), _tag([span])) for span in shown]
    return excerpt(pieces or [Piece("(none)")], range(len(shown)), len(spans))


def _on_text(spans: list[_Span], merged: set[_Span], units: Sequence[str], window: range) -> list[Piece]:
    """The text is cut at every edge, so spans may nest and overlap. A span's class stands at its end."""
    visible = [span for span in spans if span.start < window.stop and span.end > window.start]
    edges = {edge for span in visible for edge in (span.start, span.end) if edge in window}
    pieces = []
    for start, end in pairwise(sorted({window.start, window.stop, *edges})):
        covering = [span for span in visible if span.start <= start < span.end]
        ending = [span for span in covering if min(span.end, window.stop) == end]
        pieces.append(Piece("".join(units[start:end]), _tone(covering, merged), _tag(ending)))
    return pieces


def _tone(spans: list[_Span], merged: set[_Span]) -> PieceTone | None:
    if not spans:
        return None
    return "agrees" if merged.issuperset(spans) else "differs"


def _tag(spans: list[_Span]) -> str:
    return ", ".join(span.label[:_LONGEST_CLASS] for span in spans[:3] if span.label)
