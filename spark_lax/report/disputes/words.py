"""Each transcription beside the merged text, with the words on which they differ marked."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from spark_lax.core.words import levenshtein, split_words
from spark_lax.report.cells import LONGEST_TEXT, Passage, Piece
from spark_lax.report.disputes.excerpts import busiest_window, excerpt
from spark_lax.report.disputes.gathering import Dispute

_SHOWN_WORDS = 50


def word_passages(dispute: Dispute) -> list[Passage]:
    """The merged text, and then each answer."""
    words = split_words(pa.array([dispute.label, *dispute.answers], pa.string()))
    spellings = [word[:LONGEST_TEXT] for word in words.spellings.take(words.spelling).to_pylist()]
    texts = [spellings[start:end] for start, end in zip(words.starts[:-1], words.starts[1:], strict=True)]
    keys = words.keys_by_text()
    answers = [list(_compare(texts[0], keys[0], text, key)) for text, key in zip(texts[1:], keys[1:], strict=True)]

    disputed = [position for answer in answers for position, piece in answer if piece.tone]
    length = len(texts[0])
    window = busiest_window(disputed, length, _SHOWN_WORDS)
    passages = [excerpt([Piece(texts[0][position]) for position in window], window, length)]
    for answer in answers:
        pieces = [piece for position, piece in answer if position in window]
        passages.append(excerpt(pieces[: 2 * _SHOWN_WORDS], window, length))
    return passages


def _compare(
    merged: Sequence[str], merged_keys: list[int], answer: Sequence[str], answer_keys: list[int]
) -> Iterator[tuple[int, Piece]]:
    """The answer's words and those that it lacks, each with its position in the merged text."""
    for action, start, end, answer_start, answer_end in levenshtein().opcodes(merged_keys, answer_keys).as_list():
        if action == "delete":
            yield from ((position, Piece(merged[position], "missing")) for position in range(start, end))
        elif action == "insert":
            position = min(start, len(merged) - 1)
            yield from ((position, Piece(word, "differs")) for word in answer[answer_start:answer_end])
        else:
            for position, word in enumerate(answer[answer_start:answer_end], start):
                yield position, Piece(word, "differs" if action == "replace" else None)
