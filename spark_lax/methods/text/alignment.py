"""Aligns the answers on each task into columns of words, as ROVER does (Fiscus 1997)."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from spark_lax.core.overlap import expand_ranges
from spark_lax.core.value_shard import ValueShard
from spark_lax.core.words import Words, levenshtein, split_words

# An answer is compared with at most this many on its task, which keeps a task with a thousand answers cheap.
_MOST_REFERENCES = 30


class Distances(NamedTuple):
    """Between votes on the same task: the edit distance in words, as a share of the longer answer."""

    vote: np.ndarray
    other: np.ndarray
    distance: np.ndarray


class AlignedWords(NamedTuple):
    """Every word of every vote, sorted by column, then by key, then by spelling."""

    vote: np.ndarray
    column: np.ndarray
    # A position in the shard's `words.spellings`.
    spelling: np.ndarray
    # The run of words with the same column and key that it is in.
    option: np.ndarray


@dataclass(frozen=True, kw_only=True)
class TextShard(ValueShard):
    """Aligning does not depend on the workers' qualities, so it is done once and cached with the shard."""

    # Those of `answers`.
    words: Words
    aligned: AlignedWords
    # For each column, its task. A task's columns are in reading order.
    column_task: np.ndarray
    distances: Distances
    # For each vote, its place when those on its task are ordered from the most central on. It settles ties.
    centrality_rank: np.ndarray


def align_shard(shard: ValueShard) -> TextShard:
    shard = shard.with_values(shard.answers)
    words = split_words(shard.answers)
    keys = words.keys_by_text()
    distances = _measure_distances(shard, keys)
    remoteness = np.bincount(distances.vote, distances.distance, len(shard.label))
    order = np.lexsort((remoteness.round(9), shard.task))

    answers = shard.label[order].tolist()
    columns = []
    column_counts = []
    for start, end in zip(shard.starts[:-1].tolist(), shard.starts[1:].tolist(), strict=True):
        of_task, column_count = align([keys[answer] for answer in answers[start:end]])
        columns.append(np.array(of_task, np.int32))
        column_counts.append(column_count)

    position, word = expand_ranges(words.starts[answers], np.diff(words.starts)[answers])
    vote = order[position]
    first_columns = np.cumsum(column_counts) - column_counts
    column = np.concatenate(columns) + first_columns[shard.task[vote]]
    by_column = np.lexsort((words.spelling[word], words.key[word], column))
    word = word[by_column]
    column = column[by_column]
    begins_option = (np.diff(column, prepend=-1) != 0) | (np.diff(words.key[word], prepend=-1) != 0)
    aligned = (vote[by_column], column, words.spelling[word], np.cumsum(begins_option) - 1)
    return TextShard(
        **{field.name: getattr(shard, field.name) for field in fields(ValueShard)},
        words=words,
        aligned=AlignedWords(*(values.astype(np.int32) for values in aligned)),
        column_task=np.repeat(np.arange(len(shard.tasks)), column_counts),
        distances=distances,
        centrality_rank=np.argsort(order) - shard.starts[shard.task],
    )


def align(answers: Sequence[list[int]]) -> tuple[list[int], int]:
    """The column of each word of each answer, in one list, and the number of columns.

    The answers are added in turn. A column matches the new answer with any of its words, so it is represented by its
    earliest word that the answer has too.
    """
    opcodes = levenshtein().opcodes
    # Each column is the list of its distinct words, and is known by its identity until all are in place.
    columns = [[word] for word in answers[0]]
    placed = list(columns)
    for answer in answers[1:]:
        present = set(answer)
        representatives = [
            column[0] if column[0] in present else next((word for word in column if word in present), column[0])
            for column in columns
        ]
        widened = []
        for action, start, end, answer_start, answer_end in opcodes(representatives, answer).as_list():
            run = columns[start:end]
            if action == "insert":
                run = [[word] for word in answer[answer_start:answer_end]]
            elif action == "replace":
                for column, word in zip(run, answer[answer_start:answer_end], strict=True):
                    if word not in column:
                        column.append(word)
            widened += run
            if action != "delete":
                placed += run
        columns = widened
    number = {id(column): position for position, column in enumerate(columns)}
    return [number[id(column)] for column in placed], len(columns)


def word_distances(keys: Sequence[list[int]], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Between the texts at these positions, from 0 to 1."""
    distance = levenshtein().normalized_distance
    pairs, pair = np.unique(np.minimum(one, other) * np.int64(len(keys)) + np.maximum(one, other), return_inverse=True)
    lefts, rights = np.divmod(pairs, len(keys))
    measured = [distance(keys[left], keys[right]) for left, right in zip(lefts.tolist(), rights.tolist(), strict=True)]
    return np.array(measured, float)[pair]


def _measure_distances(shard: ValueShard, keys: Sequence[list[int]]) -> Distances:
    sizes = shard.sizes[shard.task]
    references = np.minimum(sizes, _MOST_REFERENCES)
    vote, step = expand_ranges(np.zeros(len(sizes), np.int64), references)
    other = shard.starts[shard.task[vote]] + step * sizes[vote] // references[vote]
    distance = word_distances(keys, shard.label[vote], shard.label[other])
    return Distances(vote.astype(np.int32), other.astype(np.int32), distance)
