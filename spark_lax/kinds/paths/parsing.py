"""Answers that are paths: text with a separator, lists of names, or the JSON of those."""

import json
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import Array, combine_chunks, lists_of_sizes, mask, to_numpy
from spark_lax.core.value_shard import ValueShard
from spark_lax.errors import InputError
from spark_lax.kinds.base import add_counters
from spark_lax.methods.paths.shard import PathShard, path_shard
from spark_lax.votes.blanks import BLANKS, null_if_blank
from spark_lax.votes.choices import parsed
from spark_lax.votes.spelling import respelled, text_of
from spark_lax.votes.text import as_text, each_distinct, encodable

SEPARATOR = ">"
_JSON_LIST = r'^\[\s*("|\]|\[|-?\d.*\]$)'


def checked_texts(answers: Array) -> tuple[pa.Array, pa.Array]:
    """Text stays as it is, and a list of names becomes JSON. Also gives the reason to reject each answer, or null."""
    answers = combine_chunks(answers)
    if pa.types.is_list(answers.type):
        lists = [None if names is None else json.dumps(names, default=str) for names in answers.to_pylist()]
        answers = pa.array(lists, pa.string())
    texts = null_if_blank(pc.utf8_trim(as_text(answers), BLANKS))
    is_json = pc.match_substring_regex(texts, _JSON_LIST)
    faults = each_distinct(pc.if_else(is_json, texts, None), _fault_of_json)
    has_no_name = pc.match_substring_regex(texts, f"^[{SEPARATOR}{BLANKS}]*$")
    return texts, pc.coalesce(faults, pc.if_else(has_no_name, "path with no name", pa.scalar(None, pa.string())))


def split_paths(texts: pa.Array, separator: str) -> pa.Array:
    """A list of names for each text. Empty levels are skipped, so a path may begin or end with the separator."""
    is_json = mask(pc.match_substring_regex(texts, _JSON_LIST))
    pieces = pc.split_pattern(texts, separator.strip() or separator)
    if is_json.any():
        lists = pa.array([_names_in_json(text) for text in pc.filter(texts, is_json).to_pylist()], pieces.type)
        source = np.where(is_json, len(texts) + np.cumsum(is_json) - 1, np.arange(len(texts)))
        pieces = pa.concat_arrays([pieces, lists]).take(source)
    names = pc.utf8_trim(pieces.flatten(), BLANKS)
    is_named = mask(pc.not_equal(names, ""))
    depths = np.bincount(to_numpy(pc.list_parent_indices(pieces))[is_named], minlength=len(texts))
    if len(texts) and not 0 < depths.min() <= depths.max() <= limits.MAX_PATH_LEVELS:
        odd = int(depths.argmax() if depths.min() else depths.argmin())
        raise InputError(
            f"The answer '{texts[odd].as_py()[:100]}' has {depths[odd]:,} levels, and a path needs from 1 to "
            f"{limits.MAX_PATH_LEVELS}. Check label_separator= (--label-separator), or leave the row out."
        )
    return lists_of_sizes(depths, pc.filter(names, is_named))


def join_paths(paths: pa.Array, separator: str) -> pa.Array:
    return pc.binary_join(paths, f" {SEPARATOR} " if separator == SEPARATOR else separator)


def count_names(separator: str, shard: ValueShard) -> Counter[str]:
    """The votes that pass through each name; 0 for one that only gold has."""
    paths = split_paths(shard.answers, separator)
    encoded = paths.flatten().dictionary_encode()
    votes = np.bincount(shard.label, minlength=len(paths))[to_numpy(pc.list_parent_indices(paths))]
    counts = np.bincount(to_numpy(encoded.indices), votes).astype(int)
    return add_names([Counter(dict(zip(encoded.dictionary.to_pylist(), counts.tolist(), strict=True)))])


def add_names(parts: list[Counter[str]]) -> Counter[str]:
    total = add_counters(parts)
    if len(total) > limits.MAX_PATH_NAMES:
        raise InputError(
            f"The paths have more than {limits.MAX_PATH_NAMES:,} different names, so they look like ids or free text. "
            "Check label_col= (--label-col); for free text, pass kind='text' (--kind text)."
        )
    return total


def parse_paths(separator: str, changes: Mapping[str, str], shard: ValueShard) -> PathShard:
    paths = split_paths(shard.answers, separator)
    paths = lists_of_sizes(to_numpy(pc.list_value_length(paths)), respelled(paths.flatten(), changes))
    texts = join_paths(paths, separator)
    shard = shard.with_values(texts)
    return path_shard(shard, paths.take(pc.index_in(shard.answers, texts)))


def _fault_of_json(text: str) -> str | None:
    names = parsed(text)
    if not isinstance(names, list):
        return "broken JSON"
    if any(isinstance(name, list | dict) for name in _only_path(names)):
        return "several paths"
    return None if any(name.strip(BLANKS) for name in _names_in_json(text)) else "path with no name"


def _only_path(names: list[object]) -> list[object]:
    """Label Studio writes a list of paths, even where it allows just one."""
    return names[0] if len(names) == 1 and isinstance(names[0], list) else names


def _names_in_json(text: str) -> list[str]:
    return [encodable(text_of(name)) for name in _only_path(parsed(text)) if name is not None]
