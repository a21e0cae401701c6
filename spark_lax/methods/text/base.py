"""What the methods for text share: the vote in each column of words, and the workers' counts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, last_of_runs, lists_of_sizes
from spark_lax.core.counts import CELLS, Counts, WorkerCounts, tally
from spark_lax.core.exact import quantise, to_fixed_point
from spark_lax.core.shard import Vocabulary
from spark_lax.methods.base import Method
from spark_lax.methods.text.alignment import TextShard, word_distances

# A worker's cells: their answers that could be compared with another or with gold, and the summed error of those.
COMPARED, ERROR = range(CELLS, CELLS + 2)


class ColumnVote(NamedTuple):
    """The outcome in each column of words."""

    # The winning option of `shard.aligned`, or NONE where most of the weight is for no word at all.
    winner: np.ndarray
    # The winner's share of the weight.
    share: np.ndarray


class Merged(NamedTuple):
    texts: pa.Array
    # For each task, from 0 to 1: how much of the weight agrees with its text.
    confidence: np.ndarray


@dataclass(frozen=True, kw_only=True)
class TextMethod(Method, ABC):
    iterates = True

    def cells(self, vocabulary: Vocabulary) -> int:
        return 2

    @abstractmethod
    def weights(self, shard: TextShard, counts: WorkerCounts) -> np.ndarray:
        """For each vote, from 0 to 1."""

    def vote_weights(self, shard: TextShard, counts: WorkerCounts) -> np.ndarray:
        """Each vote's share of the weight on its task."""
        weights = self.weights(shard, counts)
        return weights / shard.per_task(weights * shard.portions)[shard.task]

    def merge(self, shard: TextShard, counts: WorkerCounts) -> Merged:
        """Whatever gold says. Each winning word is spelled as most of the weight behind it spelled it."""
        weights = self.weights(shard, counts)
        outcome = vote_in_columns(shard, weights)
        words = shard.aligned
        is_winning = words.option == outcome.winner[words.column]
        column, vote, spelling = (values[is_winning] for values in (words.column, words.vote, words.spelling))
        begins = (np.diff(column, prepend=-1) != 0) | (np.diff(spelling, prepend=-1) != 0)
        best, _ = _heaviest(shard, weights, np.flatnonzero(begins), column, vote)
        task_count = len(shard.tasks)
        sizes = np.bincount(shard.column_task[column[best]], minlength=task_count)
        texts = pc.binary_join(lists_of_sizes(sizes, shard.words.spellings.take(spelling[best])), "")
        doubt = np.bincount(shard.column_task, 1 - outcome.share, task_count)
        confidence = sizes / np.maximum(sizes + doubt, 1)
        # Answers that have nothing in common can outvote every word. The most central one is then the best there is.
        central = shard.answers.take(shard.label[shard.centrality_rank == 0])
        return Merged(pc.if_else(sizes > 0, pc.utf8_trim_whitespace(texts), central), confidence)

    def errors(self, shard: TextShard, counts: WorkerCounts) -> np.ndarray:
        """For each vote, from 0 to 1: how far it is from the text of its task."""
        return errors_in_columns(shard, vote_in_columns(shard, self.weights(shard, counts)))

    def count(self, shard: TextShard, counts: WorkerCounts) -> Counts:
        return count_errors(shard, self.errors(shard, counts))


def count_errors(shard: TextShard, errors: np.ndarray) -> Counts:
    """On gold tasks, the distance from gold takes the place of these errors."""
    gold = shard.gold[shard.task]
    is_gold = gold != NONE
    if is_gold.any():
        errors = errors.copy()
        errors[is_gold] = word_distances(shard.words.keys_by_text(), shard.label[is_gold], gold[is_gold])
    is_compared = is_gold | (shard.voters[shard.task] > 1)
    columns = [np.ones(len(errors)), 1 - errors, is_compared * 1.0, errors * is_compared]
    return tally(shard.workers, [shard.per_worker(quantise(column)) for column in columns])


def vote_in_columns(shard: TextShard, weights: np.ndarray) -> ColumnVote:
    """A vote that has no word in a column is a vote for leaving it out."""
    words = shard.aligned
    option_starts = np.flatnonzero(np.diff(words.option, prepend=-1))
    best, for_word = _heaviest(shard, weights, option_starts, words.column, words.vote)
    units = _in_units(shard, weights)
    total = shard.per_task(units)[shard.column_task]
    for_gap = total - np.bincount(words.column, units[words.vote]).astype(np.int64)
    has_central_word = np.bincount(words.column, shard.centrality_rank[words.vote] == 0) > 0
    word_wins = np.where(for_word == for_gap, has_central_word, for_word > for_gap)
    return ColumnVote(np.where(word_wins, words.option[best], NONE), np.maximum(for_word, for_gap) / total)


def errors_in_columns(shard: TextShard, outcome: ColumnVote) -> np.ndarray:
    """For each vote: of the columns in which it or the merged text has a word, the share in which they differ."""
    words = shard.aligned
    vote_count = len(shard.label)
    winner = outcome.winner[words.column]
    merged_size = np.bincount(shard.column_task, outcome.winner != NONE, len(shard.tasks))[shard.task]
    inserted = np.bincount(words.vote, winner == NONE, vote_count)
    right = np.bincount(words.vote, winner == words.option, vote_count)
    return 1 - right / np.maximum(merged_size + inserted, 1)


def _in_units(shard: TextShard, weights: np.ndarray) -> np.ndarray:
    """Whole numbers, so that a tie is a tie whatever the order of the sum."""
    return np.maximum(to_fixed_point(weights * shard.portions), 1)


def _heaviest(
    shard: TextShard, weights: np.ndarray, starts: np.ndarray, column: np.ndarray, vote: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of the runs of words that begin at `starts`, the start and the weight of each column's heaviest."""
    summed = np.add.reduceat(_in_units(shard, weights)[vote], starts)
    most_central = np.minimum.reduceat(shard.centrality_rank[vote], starts)
    order = np.lexsort((-most_central, summed, column[starts]))
    best = order[last_of_runs(column[starts][order])]
    return starts[best], summed[best]
