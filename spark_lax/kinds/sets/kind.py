"""The kind "multi": each answer is a set of classes, which may be empty."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core.arrays import Array, combine_chunks, lists_of_sizes, map_entries, maps_of, to_numpy
from spark_lax.core.counts import CELLS, WorkerCounts
from spark_lax.core.ticks import ticks
from spark_lax.core.value_of_votes import VoteValue
from spark_lax.core.value_shard import ValueShard
from spark_lax.engines.base import Parts
from spark_lax.errors import InputError, InputWarning
from spark_lax.kinds.base import AnswerParser, Columns, Description, Fitted, Kind, Labeller, add_counters
from spark_lax.kinds.charts import Chart, WorkerScatter, class_balance
from spark_lax.kinds.sets import parsing, scoring
from spark_lax.methods.base import setting
from spark_lax.methods.sets.base import SetDecision, SetMethod
from spark_lax.methods.sets.blocks import TickedShard
from spark_lax.methods.sets.exclusive import exclusive_classes
from spark_lax.methods.sets.majority import SetMajority
from spark_lax.methods.sets.rates import rates_of
from spark_lax.methods.sets.weighted import WeightedSets
from spark_lax.require import require_whole_number
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.answers import AnswerFormat
from spark_lax.votes.choices import SEVERAL
from spark_lax.votes.columns import FROM_TEXT, Column, class_column, find_answers
from spark_lax.votes.spelling import respellings
from spark_lax.votes.text import from_text
from spark_lax.wording import listed

# Among many classes, `probabilities` leaves out those that are less likely than this.
_RARE = 0.01


@dataclass(frozen=True, kw_only=True)
class Sets(Kind[SetMethod]):
    name = "multi"
    methods = (WeightedSets, SetMajority)
    answers = AnswerFormat(parsing.texts_of, find_answers, waived_reason=SEVERAL)
    level = "sets"
    has_classes = True

    max_labels: int | None = setting(None, "the most classes that a task can get")
    label_separator: str | None = setting(None, "what stands between the classes of an answer")

    def __post_init__(self) -> None:
        if self.max_labels is not None:
            require_whole_number("max_labels", self.max_labels, 1, limits.MAX_LABELS)
        if self.label_separator is not None and not (isinstance(self.label_separator, str) and self.label_separator):
            raise InputError(f"label_separator is {self.label_separator!r}. Give the text between two classes.")

    def unused_settings(self, label: Column) -> dict[str, str]:
        if self.label_separator and not label.is_text:
            return {"label_separator": f"the answers in '{label.name}' are not text"}
        return {}

    def parser(self, shards: VoteShards, label: Column) -> AnswerParser:
        separators = shards.summarise(lambda shard: parsing.separators_in(shard.answers), add_counters)
        separator = self.label_separator or parsing.separator_for(separators)
        votes_by_spelling = shards.summarise(partial(parsing.classes_in, separator), _add_classes)
        changes = respellings(votes_by_spelling, shards.vocabulary.classes) if label.notes.get(FROM_TEXT) else {}
        class_votes = Counter[str]()
        for spelling, votes in votes_by_spelling.items():
            class_votes[changes.get(spelling, spelling)] += votes
        vocabulary = shards.vocabulary.including(class_votes)
        if not vocabulary.classes:
            raise InputError(f"No answer in '{label.name}' names a class. Check label_col= (--label-col).")
        parsing.require_few_classes(list(vocabulary.classes))

        parse = partial(parsing.coded, separator, vocabulary, changes)
        if self.max_labels is None and vocabulary.class_count > limits.MAX_LABELS:
            _require_small_sets(replace(shards, vocabulary=vocabulary), parse)

        settings = {}
        notes = []
        warnings = []
        if separators[separator] and separator != parsing.LISTED:
            settings["label_separator"] = separator
            notes.append(f"Answers were split at {separator!r}; label_separator= names another.")
        if changes:
            notes.append(f"Counted {listed((f'{old!r} as {new!r}' for old, new in changes.items()), 10)}.")
        if unvoted := sorted(name for name, votes in class_votes.items() if not votes):
            text = f"Nobody voted for these gold labels: {listed(unvoted)}. Check their spelling."
            warnings.append(InputWarning(text))
        return AnswerParser(
            parse=parse,
            vocabulary=vocabulary,
            settings=settings,
            class_votes=+class_votes,
            notes=notes,
            warnings=warnings,
        )

    def label_columns(self, label: Column) -> list[Column]:
        class_type = class_column(label).type
        return [
            Column("label", pa.list_(class_type)),
            Column("confidence", pa.float64()),
            Column("probabilities", pa.map_(class_type, pa.float64())),
        ]

    def labels(
        self, labeller: Labeller[SetMethod], shard: ValueShard, counts: WorkerCounts, names: Sequence[str]
    ) -> Columns:
        classes = _typed_classes(shard, labeller.label)
        blocks = [_label_rows(decision, classes) for decision in labeller.method.decide(shard, counts)]
        return {name: pa.concat_arrays([block[name] for block in blocks]) for name in names}

    def worker_columns(self, method: SetMethod, counts: WorkerCounts) -> Columns:
        sensitivity, specificity = rates_of(counts).of_workers
        return {
            "quality": (sensitivity + specificity) / 2,
            "sensitivity": sensitivity,
            "specificity": specificity,
            "classes_per_vote": counts.rows[:, CELLS + 2] / counts.votes,
        }

    def describe(self, fitted: Fitted[SetMethod]) -> Description:
        totals = fitted.solution.fit.counts.totals
        sizes = totals["sizes"]
        description = Description({"classes_per_task": float(sizes @ np.arange(len(sizes)) / sizes.sum())})
        is_exclusive = exclusive_classes(totals)
        if is_exclusive.any() and not is_exclusive.all():
            exclusive = listed(compress(fitted.shards.vocabulary.classes, is_exclusive), 10)
            description.notes.append(
                f"Workers chose these only alone, so no label has them beside another: {exclusive}."
            )
        if totals["answer_sizes"][1] == totals["answer_sizes"].sum():
            text = "Every answer names exactly one class. If a task has just one, leave kind='multi' out."
            description.warnings.append(InputWarning(text))
        return description

    def vote_answers(self, label: Column, shard: ValueShard, votes: np.ndarray) -> Array:
        vote, ticked_class = ticks(shard.answers, shard.label[votes])
        return lists_of_sizes(np.bincount(vote, minlength=len(votes)), _typed_classes(shard, label).take(ticked_class))

    def gains(self, labels: pa.Table, value: VoteValue, most_votes: int) -> np.ndarray:
        """Each class is a question of yes or no, and the set is right if all of them are."""
        task, _, chances = map_entries(labels["probabilities"])
        class_is_right = np.maximum(to_numpy(chances), 1 - to_numpy(chances))
        class_gains = value.gains_if_right_or_wrong(class_is_right, to_numpy(labels["votes"])[task], most_votes)
        log_growth = np.zeros((len(labels), most_votes + 1))
        np.add.at(log_growth, task, np.log1p(class_gains / class_is_right[:, None]))
        confidence = to_numpy(labels["confidence"])[:, None]
        return np.minimum(confidence * np.expm1(log_growth), 1 - confidence)

    def charts(self, fitted: Fitted[SetMethod]) -> list[Chart]:
        caption = "How seldom each ticks a wrong class, and how often a right one."
        workers = WorkerScatter("Sensitivity against specificity", caption, "specificity", "sensitivity")
        return [class_balance(fitted.labels()), workers]

    def finding(self, summary: Mapping[str, Any]) -> tuple[str, str]:
        return f"A task has {summary['classes_per_task']:.1f} classes on average.", "An empty choice is an answer too."

    def for_scoring(self, pairs: Parts[pa.Table], label: Column) -> Self:
        if self.label_separator:
            return self
        answers = pairs.map(
            lambda rows: pa.concat_arrays([combine_chunks(rows[name]).unique() for name in ("label", "truth")])
        )
        separators = answers.map(parsing.separators_in).reduce(add_counters) or Counter()
        return replace(self, label_separator=parsing.separator_for(separators))

    def score_sums(self, pairs: pa.Table) -> Counter[Any]:
        assert self.label_separator
        return scoring.set_sums(pairs, self.label_separator)

    def scores(self, sums: Counter[Any], tasks: int) -> dict[str, Any]:
        return scoring.set_scores(sums, tasks)


def _label_rows(decision: SetDecision, classes: pa.Array) -> dict[str, pa.Array]:
    task_count = len(decision.confidence)
    chosen_task, chosen_class = np.nonzero(decision.is_chosen.T)
    is_listed = decision.is_chosen | (decision.chances >= _RARE) | (len(classes) <= limits.LISTED_CLASSES)
    task, listed_class = np.nonzero(is_listed.T)
    chances = decision.chances[listed_class, task]
    return {
        "label": lists_of_sizes(np.bincount(chosen_task, minlength=task_count), classes.take(chosen_class)),
        "confidence": pa.array(decision.confidence),
        "probabilities": maps_of(task, classes.take(listed_class), chances, np.ones(task_count, bool)),
    }


def _require_small_sets(shards: VoteShards, parse: Callable[[ValueShard], ValueShard]) -> None:
    """Refuses a task whose label would otherwise be cut short."""

    def largest_majority(shard: ValueShard) -> int:
        ticked = TickedShard(parse(shard))
        return max(int((ticked.tick_shares(block) > 0.5).sum(axis=0).max()) for block in ticked.blocks())

    size = shards.summarise(largest_majority, lambda sizes: max(sizes))
    if size > limits.MAX_LABELS:
        raise InputError(
            f"Most voters on one task agree on {size:,} classes; the limit for a label is {limits.MAX_LABELS}. "
            "Split the classes into several questions."
        )


def _add_classes(parts: list[Counter[str]]) -> Counter[str]:
    total = add_counters(parts)
    parsing.require_few_classes(list(total))
    return total


def _typed_classes(shard: ValueShard, label: Column) -> pa.Array:
    return from_text(pa.array(shard.vocabulary.classes, pa.string()), class_column(label).type)
