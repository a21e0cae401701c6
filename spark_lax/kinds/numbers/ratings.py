"""The kind "ordinal": each answer is a level of a scale."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import NONE, Array, combine_chunks, take_or_null, to_numpy
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.passes import Passes
from spark_lax.core.shard import Vocabulary
from spark_lax.core.value_shard import ValueShard
from spark_lax.engines.base import Parts
from spark_lax.errors import InputError
from spark_lax.kinds.base import AnswerParser, Columns, Fitted, Labeller
from spark_lax.kinds.charts import Chart, class_balance
from spark_lax.kinds.numbers import parsing
from spark_lax.kinds.numbers.kind import BIAS_AND_SPREAD, OUTLIERS_AND_MARGIN, Numbers, null_for_nan
from spark_lax.methods.base import setting
from spark_lax.methods.numbers.base import NumberMethod, nearest_level
from spark_lax.methods.numbers.plain import CommonestValue, Mean, Median
from spark_lax.methods.numbers.ranks import Ranks, find_ranks
from spark_lax.methods.numbers.scale import Scale
from spark_lax.methods.numbers.weighted import WeightedMedian
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.answers import AnswerFormat
from spark_lax.votes.columns import Column
from spark_lax.votes.spelling import text_of
from spark_lax.votes.text import as_text, float_text, from_text, text_like
from spark_lax.wording import listed


@dataclass(frozen=True, kw_only=True)
class Ratings(Numbers):
    """With `order`, a level's value is its position there. Without, the levels are the numbers that were given."""

    name = "ordinal"
    methods = (WeightedMedian, Mean, Median, CommonestValue)
    answers = AnswerFormat(as_text)
    level = "ordinal"
    has_classes = True

    order: Sequence[Any] | None = setting(None, "the levels of a rating, from low to high")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order is not None:
            is_list = isinstance(self.order, Iterable) and not isinstance(self.order, str | set | dict)
            order = [text_of(level) for level in self.order] if is_list else []
            if len(set(order)) < len(order) or not 2 <= len(order) <= limits.MAX_LEVELS:
                raise InputError(f"order is {self.order!r}. Give a list of the levels, each once, from low to high.")
            object.__setattr__(self, "order", order)

    def unused_settings(self, label: Column) -> dict[str, str]:
        if self.decimal and self.order:
            return {"decimal": "the levels are those of order"}
        return super().unused_settings(label)

    def respell_known(self, known: Parts[pa.Table], label: Column) -> Parts[pa.Table]:
        return known if self.order or categories_of(label) else super().respell_known(known, label)

    def parser(self, shards: VoteShards, label: Column) -> AnswerParser:
        # A model that has levels but no order was fitted on numbers, and reads new votes as numbers too.
        order = self.order or (None if shards.vocabulary.classes else categories_of(label))
        if order:
            _typed_levels(order, label)
            return AnswerParser(
                parse=lambda shard: shard.with_values(parsing.steps_of(shard.answers, order)),
                vocabulary=shards.vocabulary.including(order),
                settings={"order": order},
            )
        as_numbers = super().parser(shards, label)
        parse = as_numbers.parse
        assert parse
        values = shards.summarise(partial(_levels_in, parse), _distinct_levels)
        vocabulary = shards.vocabulary.including(str(float_text(value)) for value in values)
        _typed_levels(vocabulary.classes, label)
        return replace(as_numbers, vocabulary=vocabulary)

    def ranks(self, passes: Passes) -> Ranks:
        return Ranks() if self.order else find_ranks(passes)

    def label_columns(self, label: Column) -> list[Column]:
        levels = [label.named(name) for name in ("label", "low", "high")]
        return [*levels, Column("score", pa.float64()), *OUTLIERS_AND_MARGIN]

    def labels(
        self, labeller: Labeller[NumberMethod], shard: ValueShard, counts: WorkerCounts, names: Sequence[str]
    ) -> Columns:
        level_names, level_values = self.scale(shard.vocabulary)
        ranks = Scale.of(counts.totals).ranks
        scale = ranks.of_values(level_values)
        method = labeller.method
        average = method.average(shard, counts)
        estimate = method.estimate(average, shard, counts)
        chosen = method.levels(average, estimate, shard, counts, scale)
        has_interval = ~np.isnan(estimate.margin)
        low = np.minimum(nearest_level(estimate.value - estimate.margin, scale), chosen)
        high = np.maximum(nearest_level(estimate.value + estimate.margin, scale), chosen)

        is_gold = shard.gold != NONE
        gold = to_numpy(shard.answers)[shard.gold]
        typed_levels = _typed_levels(level_names, labeller.label)

        def shown(level: np.ndarray) -> pa.Array:
            return take_or_null(typed_levels, np.where(is_gold, nearest_level(gold, level_values), level))

        return {
            "label": shown(chosen),
            "low": shown(np.where(has_interval, low, NONE)),
            "high": shown(np.where(has_interval, high, NONE)),
            "score": np.where(is_gold, gold, ranks.values_of(estimate.value)),
            "wild_votes": shard.per_task(average.is_outlier.astype(np.int64)),
            "margin": null_for_nan(np.where(is_gold, 0, estimate.margin)),
        }

    def vote_answers(self, label: Column, shard: ValueShard, votes: np.ndarray) -> Array:
        level_names, scale = self.scale(shard.vocabulary)
        values = to_numpy(super().vote_answers(label, shard, votes))
        return _typed_levels(level_names, label).take(nearest_level(values, scale))

    def charts(self, fitted: Fitted[NumberMethod]) -> list[Chart]:
        level_names, _ = self.scale(fitted.shards.vocabulary)
        return [class_balance(fitted.labels(), level_names), BIAS_AND_SPREAD]

    def for_scoring(self, pairs: Parts[pa.Table], label: Column) -> Self:
        return replace(self, order=self.order or categories_of(label))

    def scores(self, sums: Counter[Any], tasks: int) -> dict[str, Any]:
        return super().scores(sums, tasks) | {"accuracy": sums["exact"] / tasks}

    def scale(self, vocabulary: Vocabulary) -> tuple[list[str], np.ndarray]:
        """The levels from low to high, and their values."""
        if self.order:
            return list(self.order), np.arange(len(self.order), dtype=float)
        names = sorted(vocabulary.classes, key=float)
        return names, np.array([float(name) for name in names])

    def _values(self, texts: Array) -> np.ndarray:
        return to_numpy(parsing.steps_of(combine_chunks(texts), self.order)) if self.order else super()._values(texts)


def categories_of(label: Column) -> list[str] | None:
    """The levels of an ordered pandas categorical."""
    if getattr(label.native, "ordered", False) and hasattr(label.native, "categories"):
        return [text_of(category) for category in label.native.categories]
    return None


def _levels_in(parse: Callable[[ValueShard], ValueShard], shard: ValueShard) -> np.ndarray:
    for text in shard.answers.filter(pc.match_substring_regex(shard.answers, r"^-?\d{16,100}$")).to_pylist():
        if Decimal(str(float_text(float(text)))) != int(text):
            raise InputError(
                f"The level {text} has more digits than a floating-point number holds, so it would be changed. List "
                "the levels from low to high with order= (--order)."
            )
    parsed = parse(shard)
    values = to_numpy(parsed.answers)
    # Gold such as 3.67, the mean of some experts' ratings, lies between the levels and is none of them.
    is_level = values == np.rint(values)
    is_level[parsed.label] = True
    return _distinct_levels([values[is_level]])


def _distinct_levels(parts: list[np.ndarray]) -> np.ndarray:
    levels = np.unique(np.concatenate(parts))
    if len(levels) > limits.MAX_LEVELS:
        raise InputError(
            f"The ratings have more than {limits.MAX_LEVELS:,} levels. Pass kind='numeric' (--kind numeric)."
        )
    return levels


def _typed_levels(levels: Sequence[str], label: Column) -> pa.Array:
    try:
        return from_text(text_like(pa.array(levels, pa.string()), label.type), label.type)
    except pa.ArrowInvalid:
        raise InputError(
            f"'{label.name}' has the type {label.type_name}, which cannot hold all of these levels: {listed(levels)}. "
            "Spell them alike in the votes, the gold and order."
        ) from None
