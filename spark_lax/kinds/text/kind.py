"""The kind "text": each answer is free text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import NONE, Array, combine_chunks, take_or_null, to_numpy
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.exact import UNIT, to_fixed_point
from spark_lax.core.value_of_votes import VoteValue, gains_of_many_parts
from spark_lax.core.value_shard import ValueShard
from spark_lax.core.words import levenshtein, split_words
from spark_lax.errors import InputError, ReliabilityWarning
from spark_lax.kinds.base import AnswerParser, Columns, Description, Fitted, Kind, Labeller
from spark_lax.kinds.charts import Chart
from spark_lax.methods.text.alignment import TextShard, align_shard, word_distances
from spark_lax.methods.text.base import COMPARED, ERROR, TextMethod
from spark_lax.methods.text.medoid import Medoid
from spark_lax.methods.text.voting import WeightedWords, WordMajority, crowd_error_rate
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.answers import AnswerFormat
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import Column
from spark_lax.votes.text import as_text

# Transcribers differ from the merged text far less than this, and translators more.
_ERROR_OF_PARAPHRASES = 0.3


def _trimmed(answers: Array) -> pa.Array:
    return null_if_blank(pc.utf8_trim_whitespace(as_text(answers)))


@dataclass(frozen=True, kw_only=True)
class Text(Kind[TextMethod]):
    name = "text"
    level = "text"
    methods = (WeightedWords, Medoid, WordMajority)
    answers = AnswerFormat(_trimmed, size=20)
    confidence_is = "about the share of the weight that agrees with a word of the text"

    def parser(self, shards: VoteShards, label: Column) -> AnswerParser:
        shards.summarise(_check_limits, lambda _: True)
        return AnswerParser(parse=align_shard, vocabulary=shards.vocabulary)

    def label_columns(self, label: Column) -> list[Column]:
        return [Column("label"), Column("confidence", pa.float64())]

    def labels(
        self, labeller: Labeller[TextMethod], shard: TextShard, counts: WorkerCounts, names: Sequence[str]
    ) -> Columns:
        texts, confidence = labeller.method.merge(shard, counts)
        # Few answers can agree and still be wrong: a lone one is as wrong as the crowd's are on average.
        confidence = confidence * (1 - crowd_error_rate(counts) / shard.voters**2)
        return {
            "label": pc.coalesce(take_or_null(shard.answers, shard.gold), texts),
            "confidence": np.where(shard.gold == NONE, confidence, 1.0),
        }

    def worker_columns(self, method: TextMethod, counts: WorkerCounts) -> Columns:
        compared = counts.rows[:, COMPARED]
        error = counts.rows[:, ERROR] / np.maximum(compared, 1e-9)
        return {"quality": 1 - error, "word_error": pa.array(error, mask=compared == 0)}

    def describe(self, fitted: Fitted[TextMethod]) -> Description:
        crowd = fitted.solution.fit.counts.totals["workers"]
        error = float(crowd[ERROR] / crowd[COMPARED]) if crowd[COMPARED] else None
        description = Description({"worker_word_error": error})
        if error and error > _ERROR_OF_PARAPHRASES and not isinstance(fitted.solution.method, Medoid):
            text = (
                f"Answers differ from the merged text in {error:.0%} of their words, so it may mix several wordings. "
                "For translations and paraphrases, pass method='medoid' (--method medoid)."
            )
            description.warnings.append(ReliabilityWarning(text))
        return description

    def gains(self, labels: pa.Table, value: VoteValue, most_votes: int) -> np.ndarray:
        return gains_of_many_parts(to_numpy(labels["confidence"]), to_numpy(labels["votes"]), most_votes)

    def charts(self, fitted: Fitted[TextMethod]) -> list[Chart]:
        return []

    def finding(self, summary: Mapping[str, Any]) -> tuple[str, str] | None:
        if summary["worker_word_error"] is None:
            return None
        headline = f"An answer differs from its task's text in {summary['worker_word_error']:.0%} of its words."
        return headline, "Letter case and punctuation are not counted."

    def distances(self, shard: TextShard, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return word_distances(shard.words.keys_by_text(with_punctuation=False), one, other)

    def are_right(self, labels: Array, truths: Array) -> np.ndarray:
        return _edits_and_words(labels, truths)[0] == 0

    def score_sums(self, pairs: pa.Table) -> Counter[Any]:
        edits, words = _edits_and_words(pairs["label"], pairs["truth"])
        sums = {
            "exact": edits == 0,
            "edits": edits,
            "words": words,
            "error": to_fixed_point(edits / np.maximum(words, 1)),
        }
        return Counter({name: int(values.sum()) for name, values in sums.items()})

    def scores(self, sums: Counter[Any], tasks: int) -> dict[str, Any]:
        return {
            "word_error": sums["error"] / UNIT / tasks,
            "corpus_word_error": sums["edits"] / max(sums["words"], 1),
            "accuracy": sums["exact"] / tasks,
        }


def _edits_and_words(labels: Array, truths: Array) -> tuple[np.ndarray, np.ndarray]:
    """Each label's edit distance from its truth, and the length of that, in words."""
    keys = split_words(pa.concat_arrays([combine_chunks(labels), combine_chunks(truths)])).keys_by_text(
        with_punctuation=False
    )
    true_keys = keys[len(labels) :]
    distance = levenshtein().distance
    edits = [distance(label, truth) for label, truth in zip(keys, true_keys, strict=False)]
    return np.array(edits, float), np.array([len(truth) for truth in true_keys], float)


def _check_limits(shard: ValueShard) -> bool:
    """Refuses what would take too long to align, before any of it is aligned."""
    levenshtein()
    if shard.sizes.max() > limits.MAX_ANSWERS_TO_ALIGN:
        raise InputError(
            f"Task '{shard.tasks[shard.sizes.argmax()]}' has {shard.sizes.max():,} answers, and the limit for text is "
            f"{limits.MAX_ANSWERS_TO_ALIGN:,}. Check task_col= (--task-col), or keep a sample of its answers."
        )
    # A word has at least one character.
    for answer in np.flatnonzero(to_numpy(pc.utf8_length(shard.answers)) > limits.MAX_WORDS_IN_AN_ANSWER):
        words = len(split_words(shard.answers[answer : answer + 1]).key)
        if words > limits.MAX_WORDS_IN_AN_ANSWER:
            task = np.append(shard.task[shard.label == answer], np.flatnonzero(shard.gold == answer))[0]
            raise InputError(
                f"An answer on task '{shard.tasks[task]}' has {words:,} words, and the limit is "
                f"{limits.MAX_WORDS_IN_AN_ANSWER:,}. Split it into several tasks, or leave the row out."
            )
    return True
