"""A rating on a scale: the weighted median of the votes, with the weights and biases that numbers have."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.answers import numeric
from spark_lax.core.arrays import NONE, numbers, taken
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.open_shard import OpenShard
from spark_lax.core.shard import Vocabulary
from spark_lax.errors import InputError
from spark_lax.methods.kinds.base import Columns, Look, Reading
from spark_lax.methods.kinds.numeric import Numeric, corrected, estimate, traits
from spark_lax.votes.columns import Column
from spark_lax.votes.spelling import text_of
from spark_lax.votes.text import as_text, float_text, from_text, text_like
from spark_lax.wording import listed

# A twentieth of a task's weight, in units of 2**-30.
_NEARLY = 2**30 // 20


@dataclass(frozen=True, kw_only=True)
class Ordinal(Numeric):
    """With `order`, a level's value is its position there; without, the levels are the numbers that were given."""

    name = "ordinal"
    level = "ordinal"
    texts = staticmethod(as_text)

    order: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order is not None:
            is_list = isinstance(self.order, Iterable) and not isinstance(self.order, str | set | dict)
            order = list(map(text_of, self.order)) if is_list else []
            if not 2 <= len(set(order)) == len(order) <= limits.MAX_LEVELS:
                raise InputError(f"order is {self.order!r}. Give a list of the levels, each once, from low to high.")
            object.__setattr__(self, "order", order)

    def reading(self, look: Look, label: Column, known: Vocabulary) -> Reading:
        order = self.order or (categories_of(label) if not known.classes else None)
        if order:
            _typed(order, label)
            levels = known.including(order)
            return Reading(
                lambda shard: shard.read_as(numeric.steps_of(shard.answers, order)), levels, {"order": order}
            )
        reading = super().reading(look, label, known)
        values = look(lambda shard: _levels([numbers(reading.read(shard).answers)]), _levels)
        return replace(reading, vocabulary=known.including(str(float_text(each)) for each in values))

    def label_columns(self, label: Column) -> dict[str, Column]:
        levels = {name: label.named(name) for name in ("label", "low", "high")}
        return levels | {"score": Column("score", pa.float64()), "wild_votes": Column("wild_votes", pa.int64())}

    def labels(self, label: Column, shard: OpenShard, known: WorkerCounts) -> Columns:
        names, levels = self.scale(shard.vocabulary)
        found = estimate(shard, known)
        score, margin = corrected(found, shard, known)

        def nearest(values: np.ndarray) -> np.ndarray:
            return np.searchsorted((levels[1:] + levels[:-1]) / 2, values - 1e-9)

        # Only a bias of most of a step moves a vote.
        step = nearest(found.values - traits(known)[0][shard.worker] * known.totals["unit"])
        order = np.argsort(shard.task * len(levels) + step, kind="stable")
        reached = np.cumsum(np.rint(found.weight[order] * 2**30))
        half = (np.append(0, reached)[shard.starts[:-1]] + reached[shard.starts[1:] - 1]) / 2
        # Where the weights nearly balance, the mean picks a level between the two middle votes.
        lower, upper = (levels[step[order][np.searchsorted(reached, half + slack)]] for slack in (-_NEARLY, _NEARLY))
        chosen = nearest(np.clip(found.mean, lower, upper) + score - found.mean)
        low, high = np.minimum(nearest(score - margin), chosen), np.maximum(nearest(score + margin), chosen)
        low, high = (np.where(np.isnan(margin), NONE, each) for each in (low, high))
        is_gold, gold, typed = shard.gold != NONE, numbers(shard.answers)[shard.gold], _typed(names, label)
        steps = {"label": chosen, "low": low, "high": high}
        shown = {name: taken(typed, np.where(is_gold, nearest(gold), each)) for name, each in steps.items()}
        return shown | {
            "score": np.where(is_gold, gold, score),
            "wild_votes": shard.per_task(found.is_wild.astype(np.int64)),
        }

    def scale(self, vocabulary: Vocabulary) -> tuple[list[str], np.ndarray]:
        """The levels from low to high, and their values."""
        if self.order:
            return list(self.order), np.arange(len(self.order), dtype=float)
        names = sorted(vocabulary.classes, key=float)
        return names, np.array(list(map(float, names)))


def categories_of(label: Column) -> list[str] | None:
    """Those of an ordered categorical."""
    return (
        list(map(text_of, label.native.categories))
        if getattr(label.native, "ordered", False) and hasattr(label.native, "categories")
        else None
    )


def _levels(parts: list[np.ndarray]) -> np.ndarray:
    if len(levels := np.unique(np.concatenate(parts))) > limits.MAX_LEVELS:
        raise InputError(
            f"The ratings have more than {limits.MAX_LEVELS:,} levels. Pass kind='numeric' (--kind numeric)."
        )
    return levels


def _typed(levels: Sequence[str], label: Column) -> pa.Array:
    try:
        return from_text(text_like(pa.array(levels, pa.string()), label.type), label.type)
    except pa.ArrowInvalid:
        raise InputError(
            f"'{label.name}' has the type {label.type_name}, which cannot hold all of these levels: {listed(levels)}. "
            "Spell them alike in the votes, the gold and order."
        ) from None
