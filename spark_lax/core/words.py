"""Splitting text into words, and the edit distance between lists of them."""

import re
import unicodedata
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import to_numpy
from spark_lax.errors import InputError

# Scripts that put no spaces between words. Each of their characters counts as a word.
_UNSPACED = (
    "\u0e00-\u0eff"  # Thai and Lao
    "\u0f00-\u0fff"  # Tibetan
    "\u1000-\u109f"  # Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u3001-\u312f"  # CJK punctuation, kana and Bopomofo
    "\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    "\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f\uff61-\uff9f"  # Full-width punctuation and half-width kana
)
# The vowel signs and tone marks of those scripts, which stay with their consonant.
_COMBINING = "".join(chr(code) for code in range(0x0E00, 0x3100) if unicodedata.category(chr(code))[0] == "M")
_WORD = re.compile(f"\\s*(?:[{_UNSPACED}][{_COMBINING}\uff9e\uff9f]*|[^\\s{_UNSPACED}]+)")
_BEGINS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_APOSTROPHES = str.maketrans("’‘`´ʼ", "'''''")


class Words(NamedTuple):
    """The words of some texts. Text i has those from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    # For each word, its position in `spellings`, and a number that is the same for words with the same `word_key`.
    spelling: np.ndarray
    key: np.ndarray
    # As they were written, with their punctuation and the space before them.
    spellings: pa.Array
    # For each key, whether it is only punctuation.
    is_punctuation: np.ndarray

    def keys_by_text(self, with_punctuation: bool = True) -> list[list[int]]:
        is_kept = np.ones(len(self.key), bool) if with_punctuation else ~self.is_punctuation[self.key]
        keys = self.key[is_kept].tolist()
        starts = np.append(0, np.cumsum(is_kept))[self.starts].tolist()
        return [keys[start:end] for start, end in pairwise(starts)]


def split_words(texts: pa.Array) -> Words:
    """Joining a text's spellings gives the text back, after a space."""
    spelling_numbers: dict[str, int] = {}
    spelling = []
    sizes = []
    for text in texts.to_pylist():
        # With a space before it, a first word is spelled like any other, and can stand anywhere in a merged text.
        words = _WORD.findall(text.rstrip() if _BEGINS_UNSPACED.match(text) else " " + text.strip())
        numbered = [spelling_numbers.setdefault(word, len(spelling_numbers)) for word in words]
        spelling.append(np.array(numbered, np.int32))
        sizes.append(len(words))
    keys = pa.array([word_key(word) or word.strip() for word in spelling_numbers], pa.string()).dictionary_encode()
    all_spellings = np.concatenate([np.zeros(0, np.int32), *spelling])
    return Words(
        starts=np.append(0, np.cumsum(sizes, dtype=np.int64)),
        spelling=all_spellings,
        key=to_numpy(keys.indices)[all_spellings],
        spellings=pa.array(list(spelling_numbers), pa.string()),
        is_punctuation=np.array([not word_key(key) for key in keys.dictionary.to_pylist()], bool),
    )


def word_key(word: str) -> str:
    """In lower case, and without punctuation other than apostrophes."""
    folded = unicodedata.normalize("NFKC", word.translate(_APOSTROPHES)).casefold().strip()
    if folded.isalnum():
        return folded
    return "".join(letter for letter in folded if letter == "'" or unicodedata.category(letter)[0] != "P")


def levenshtein() -> Any:
    """RapidFuzz is imported on use, so that the other kinds run on executors that lack it."""
    try:
        from rapidfuzz.distance import Levenshtein
    except ImportError:
        raise InputError(
            "The kind text needs RapidFuzz, on Spark's executors too. Install it with pip install 'spark-lax[text]'."
        ) from None
    return Levenshtein
