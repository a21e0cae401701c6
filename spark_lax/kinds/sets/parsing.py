"""Answers that are sets of classes: lists, JSON, or text with a separator."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import NONE, Array, combine_chunks, index_in, lists_of_sizes, mask, to_numpy
from spark_lax.core.shard import Vocabulary
from spark_lax.core.value_shard import ValueShard
from spark_lax.errors import InputError
from spark_lax.votes.blanks import BLANKS, null_if_blank
from spark_lax.votes.choices import choices_in, parsed
from spark_lax.votes.spelling import respelled
from spark_lax.votes.text import as_text, each_distinct, encodable
from spark_lax.wording import listed

# The first of these that any answer holds is the separator.
SEPARATORS = ("|", "\n", ";", ",")
# Comes before each class of an answer that was a list, and alone stands for an empty choice.
LISTED = "\x1f"
_JSON = r"^[\[{]"


def texts_of(values: Array) -> pa.Array:
    """A null list is no answer. Text files cannot tell null from empty, so null text is an empty choice."""
    values = combine_chunks(values)
    if not pa.types.is_list(values.type):
        return null_if_blank(as_text(values)).fill_null(LISTED)
    sizes = to_numpy(pc.list_value_length(values).fill_null(0))
    lists = lists_of_sizes(sizes, as_text(values.flatten()).fill_null(""))
    joined = pc.binary_join_element_wise(LISTED, pc.binary_join(lists, LISTED), "")
    return combine_chunks(pc.if_else(values.is_valid(), joined, pa.scalar(None, pa.string())))


def separators_in(answers: pa.Array) -> Counter[str]:
    """The separators that occur. With LISTED if some answers are JSON, whose single choices must not be split."""
    normalised = _as_listed(answers)
    plain = normalised.filter(pc.invert(pc.starts_with(normalised, LISTED)))
    separators = Counter(mark for mark in SEPARATORS if pc.any(pc.match_substring(plain, mark)).as_py())
    if not normalised.equals(answers):
        separators[LISTED] = 1
    return separators


def separator_for(occurring: Counter[str]) -> str:
    for separator in (SEPARATORS[0], LISTED, *SEPARATORS[1:]):
        if occurring[separator]:
            return separator
    return SEPARATORS[0]


def split(answers: pa.Array, separator: str) -> tuple[np.ndarray, pa.Array]:
    """The position of an answer and a class, for each class that an answer names."""
    answers = _as_listed(answers)
    joined = pc.if_else(pc.starts_with(answers, LISTED), answers, pc.replace_substring(answers, separator, LISTED))
    pieces = pc.split_pattern(joined, LISTED)
    names = pc.utf8_trim(pieces.flatten(), BLANKS)
    is_named = mask(pc.not_equal(names, ""))
    return to_numpy(pc.list_parent_indices(pieces))[is_named], pc.filter(names, is_named)


def classes_in(separator: str, shard: ValueShard) -> Counter[str]:
    """The votes for each class; 0 for one that only gold has."""
    answer, names = split(shard.answers, separator)
    encoded = names.dictionary_encode()
    votes = np.bincount(shard.label, minlength=len(shard.answers))
    require_few_classes(encoded.dictionary[: limits.MAX_MULTI_CLASSES + 1].to_pylist())
    counts = np.bincount(to_numpy(encoded.indices), votes[answer], len(encoded.dictionary)).astype(int)
    return Counter(dict(zip(encoded.dictionary.to_pylist(), counts.tolist(), strict=True)))


def require_few_classes(classes: list[str]) -> None:
    if len(classes) > limits.MAX_MULTI_CLASSES:
        raise InputError(
            f"The answers name more than {limits.MAX_MULTI_CLASSES:,} classes ({listed(classes[:3])}, ...). Check "
            "label_col= (--label-col) and label_separator= (--label-separator); for quantities, pass kind='numeric'."
        )


def coded(separator: str, vocabulary: Vocabulary, changes: dict[str, str], shard: ValueShard) -> ValueShard:
    """With its answers coded as `core.ticks` reads them."""
    answer, names = split(shard.answers, separator)
    label = index_in(respelled(names, changes), pa.array(vocabulary.classes, pa.string()))
    assert NONE not in label
    # Sorts each answer's classes, and drops those that it names twice.
    pairs = np.unique(answer.astype(np.int64) * vocabulary.class_count + label)
    answer, label = np.divmod(pairs, vocabulary.class_count)
    lists = lists_of_sizes(np.bincount(answer, minlength=len(shard.answers)), pa.array(label).cast(pa.string()))
    return shard.with_values(pc.binary_join(lists, " "))


def _as_listed(answers: pa.Array) -> pa.Array:
    """Answers that are JSON or a printed Python list, rewritten with LISTED. The others stay as they are."""

    def from_json(text: str) -> str:
        if parsed(text) is text:
            return _from_python(text)
        return encodable(LISTED + LISTED.join(filter(None, choices_in(text))))

    is_json = pc.match_substring_regex(answers, _JSON)
    if not pc.any(is_json).as_py():
        return answers
    return pc.replace_with_mask(answers, is_json, each_distinct(pc.filter(answers, is_json), from_json))


def _from_python(text: str) -> str:
    """As pandas writes a list to CSV."""
    quoted = text.startswith("['") and text.endswith("']")
    return LISTED + text[2:-2].replace("', '", LISTED).replace("' '", LISTED) if quoted else text
