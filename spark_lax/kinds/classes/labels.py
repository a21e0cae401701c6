"""The rows of `labels`, for single classes."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core.arrays import maps_of, take_or_null
from spark_lax.core.probabilities import Calibration, probabilities
from spark_lax.core.shard import NONE, Shard
from spark_lax.core.vote import Decision, final_labels
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.names import unused_name
from spark_lax.votes.text import from_text
from spark_lax.wording import listed

# On a gold task, the probabilities that its votes gave. FairCrowd measures its error rates by these.
WITHOUT_GOLD = "without_gold"
_DETAILS = ("confidence", "probabilities", "votes", "agreement", "tied")


def decision_columns(label_type: pa.DataType) -> list[Column]:
    """What is known about how each label was decided."""
    types = {
        "confidence": pa.float64(),
        "probabilities": pa.map_(label_type, pa.float64()),
        "votes": pa.int64(),
        "agreement": pa.float64(),
        "tied": pa.bool_(),
        # Whether another class had more votes.
        "overruled": pa.bool_(),
    }
    return [Column(name, column_type) for name, column_type in types.items()]


def label_columns(label_type: pa.DataType, has_groups: bool) -> list[Column]:
    """Labels as a store keeps them: under fixed names, and with ids as text."""
    columns = [Column("task"), Column("label", label_type), *decision_columns(label_type), Column("gold", pa.bool_())]
    return [*columns, Column("group")] if has_groups else columns


def shown_columns(columns: VoteColumns, *more: str) -> dict[str, Column | str]:
    """For each of our columns, the user's column that it stands for, or else the name that it gets."""
    in_use = [column.name for column in (columns.task, columns.label, columns.group) if column]
    shown: dict[str, Column | str] = {"task": columns.task, "label": columns.label}
    shown |= {name: unused_name(name, in_use) for name in _DETAILS}
    shown["probabilities"] = Column(unused_name("probabilities", in_use), pa.map_(columns.label.type, pa.float64()))
    shown |= {"group": columns.group} if columns.group else {}
    return shown | {name: unused_name(name, in_use) for name in more}


def typed_classes(classes: Sequence[str], label: Column) -> pa.Array:
    try:
        return from_text(pa.array(classes, pa.string()), label.type)
    except pa.ArrowInvalid:
        raise InputError(
            f"The label column has the type {label.type_name}, which cannot hold all of these classes from "
            f"the votes, the gold labels and the model: {listed(classes)}. Spell the classes the same way in each."
        ) from None


def label_rows(
    shard: Shard, decision: Decision, calibration: Calibration, classes: pa.Array, names: Sequence[str]
) -> pa.Table:
    """`classes` holds the vocabulary's classes in the user's type. Only the named columns are made."""
    label = final_labels(shard, decision)
    is_gold = shard.gold != NONE

    @cache
    def chances() -> tuple[np.ndarray, np.ndarray]:
        return probabilities(decision, len(classes), calibration)

    @cache
    def votes_for_label() -> np.ndarray:
        agrees = shard.label == label[shard.task]
        return np.add.reduceat(shard.times_share(agrees.astype(float)), shard.starts[:-1])

    def is_overruled() -> np.ndarray:
        most_votes = np.maximum.reduceat(shard.option_support, shard.voted.starts[:-1])
        return ~is_gold & (votes_for_label() < most_votes)

    def without_gold() -> pa.Array:
        by_votes_alone = _probability_maps(shard.without_gold(None), decision, *chances(), classes)
        return take_or_null(by_votes_alone, np.where(shard.sampled_gold != NONE, np.arange(len(label)), NONE))

    makers: dict[str, Callable[[], pa.Array | np.ndarray]] = {
        "task": lambda: shard.tasks,
        "label": lambda: classes.take(label),
        "confidence": lambda: np.where(is_gold, 1.0, chances()[0][decision.winner]),
        "probabilities": lambda: _probability_maps(shard, decision, *chances(), classes),
        "votes": lambda: shard.voters.astype(np.int64),
        "agreement": lambda: votes_for_label() / shard.voters,
        "tied": lambda: decision.tied & ~is_gold,
        "overruled": is_overruled,
        "gold": lambda: shard.sampled_gold != NONE,
        "corrected": lambda: shard.is_corrected,
        "group": lambda: shard.groups,
        WITHOUT_GOLD: without_gold,
    }
    return pa.table({name: decision.extras[name] if name in decision.extras else makers[name]() for name in names})


class _Entries(NamedTuple):
    """The entries of the tasks' maps, task by task."""

    task: np.ndarray
    label: np.ndarray
    probability: np.ndarray


def _probability_maps(
    shard: Shard, decision: Decision, of_option: np.ndarray, of_other: np.ndarray, classes: pa.Array
) -> pa.MapArray:
    """`of_option` and `of_other` are as `probabilities` gives them."""
    task_count = len(shard.tasks)
    class_count = len(classes)
    entries = _Entries(decision.options.task, decision.options.label, of_option)
    if class_count <= limits.LISTED_CLASSES and of_other.any():
        probability = np.repeat(of_other, class_count)
        probability[entries.task * class_count + entries.label] = of_option
        task = np.repeat(np.arange(task_count), class_count)
        label = np.tile(np.arange(class_count, dtype=np.int16), task_count)
        entries = _Entries(task, label, probability)
    if np.any(shard.gold != NONE):
        entries = _with_certain_gold(entries, shard.gold, class_count)
    return maps_of(entries.task, classes.take(entries.label), entries.probability, np.ones(task_count, bool))


def _with_certain_gold(entries: _Entries, gold: np.ndarray, class_count: int) -> _Entries:
    """A gold task lists its own class with probability 1, and with 0 those that another task would list."""
    gold_tasks = np.flatnonzero(gold != NONE)
    is_on_gold = gold[entries.task] != NONE
    # A cell is a task and a class as one number.
    cells = [
        entries.task[is_on_gold] * class_count + entries.label[is_on_gold],
        gold_tasks * class_count + gold[gold_tasks],
    ]
    if class_count <= limits.LISTED_CLASSES:
        cells.append((gold_tasks[:, None] * class_count + np.arange(class_count)).ravel())
    task, label = np.divmod(np.unique(np.concatenate(cells)), class_count)
    certain = _Entries(task, label, label == gold[task])
    joined = [np.concatenate([old[~is_on_gold], new]) for old, new in zip(entries, certain, strict=True)]
    order = np.argsort(joined[0], kind="stable")
    return _Entries(*(column[order] for column in joined))
