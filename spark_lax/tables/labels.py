"""The `labels` table."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core.arrays import taken
from spark_lax.core.probabilities import Calibration, probabilities
from spark_lax.core.shard import NONE, Shard
from spark_lax.core.vote import Decision, final_labels
from spark_lax.engines.base import Table
from spark_lax.engines.tables import presented
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.names import own_name
from spark_lax.votes.text import from_text
from spark_lax.wording import listed

# On a gold task, the probabilities that its votes gave. FairCrowd measures its error rates by these.
WITHOUT_GOLD = "without_gold"
_DETAILS = ("confidence", "probabilities", "votes", "agreement", "tied")


def label_columns(label_type: pa.DataType, has_groups: bool, extras: Sequence[str] = ()) -> list[Column]:
    """Labels as they are made: under fixed names, and with ids still as text."""
    kinds = {
        "task": pa.string(),
        "label": label_type,
        "confidence": pa.float64(),
        "probabilities": pa.map_(label_type, pa.float64()),
        "votes": pa.int64(),
        "agreement": pa.float64(),
        "tied": pa.bool_(),
        "overruled": pa.bool_(),
        "gold": pa.bool_(),
        **({"group": pa.string()} if has_groups else {}),
        **{name: pa.map_(label_type, pa.float64()) if name == WITHOUT_GOLD else pa.float64() for name in extras},
    }
    return [Column(name, kind) for name, kind in kinds.items()]


def shown_columns(columns: VoteColumns, *more: str) -> dict[str, Column | str]:
    """For each of our columns, the user's column that it stands for, or else the name that it gets."""
    in_use = [column.name for column in (columns.task, columns.label, columns.group) if column]
    shown: dict[str, Column | str] = {"task": columns.task, "label": columns.label}
    shown |= {name: own_name(name, in_use) for name in _DETAILS}
    shown["probabilities"] = Column(own_name("probabilities", in_use), pa.map_(columns.label.type, pa.float64()))
    shown |= {"group": columns.group} if columns.group else {}
    return shown | {name: own_name(name, in_use) for name in more}


def labels_table(labels: Table, columns: VoteColumns, *more: str, is_sorted: bool = True) -> Table:
    return presented(labels, shown_columns(columns, *more), is_sorted)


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
    of_option, of_other = probabilities(decision, len(classes), calibration)
    label = final_labels(shard, decision)
    agreeing = np.add.reduceat(shard.shared((shard.label == label[shard.task]).astype(float)), shard.starts[:-1])
    is_gold = shard.gold != NONE
    columns: dict[str, Callable[[], pa.Array | np.ndarray]] = {
        "task": lambda: shard.tasks,
        "label": lambda: classes.take(label),
        "confidence": lambda: np.where(is_gold, 1.0, of_option[decision.winner]),
        "probabilities": lambda: _probability_maps(shard, decision, of_option, of_other, classes),
        "votes": lambda: shard.voters.astype(np.int64),
        "agreement": lambda: agreeing / shard.voters,
        "tied": lambda: decision.tied & ~is_gold,
        "overruled": lambda: ~is_gold & (agreeing < np.maximum.reduceat(shard.option_support, shard.voted.starts[:-1])),
        "gold": lambda: is_gold,
        "group": lambda: shard.groups,
        WITHOUT_GOLD: lambda: taken(
            _probability_maps(shard.hiding(None), decision, of_option, of_other, classes),
            np.where(is_gold, np.arange(len(label)), NONE),
        ),
    }
    return pa.table({name: decision.extras[name] if name in decision.extras else columns[name]() for name in names})


def _probability_maps(
    shard: Shard, decision: Decision, of_option: np.ndarray, of_other: np.ndarray, classes: pa.Array
) -> pa.MapArray:
    task, label, probability = decision.options.task, decision.options.label, of_option
    tasks, class_count = len(shard.tasks), len(classes)
    if class_count <= limits.LISTED_CLASSES and of_other.any():
        probability = np.repeat(of_other, class_count)
        probability[task * class_count + label] = of_option
        task = np.repeat(np.arange(tasks), class_count)
        label = np.tile(np.arange(class_count, dtype=np.int16), tasks)
    if len(gold := np.flatnonzero(shard.gold != NONE)):
        # A gold task lists its own class, which is certain, and those that another task would list.
        is_few, of_gold = class_count <= limits.LISTED_CLASSES, shard.gold[task] != NONE
        listed = (gold[:, None] * class_count + np.arange(class_count)).ravel() if is_few else task[:0]
        cells = np.concatenate(
            [task[of_gold] * class_count + label[of_gold], gold * class_count + shard.gold[gold], listed]
        )
        its_task, its_label = np.divmod(np.unique(cells), class_count)
        order = np.argsort(task := np.concatenate([task[~of_gold], its_task]), kind="stable")
        label = np.concatenate([label[~of_gold], its_label])[order]
        probability = np.concatenate([probability[~of_gold], its_label == shard.gold[its_task]])[order]
    offsets = np.concatenate([[0], np.cumsum(np.bincount(task, minlength=tasks))]).astype(np.int32)
    return pa.MapArray.from_arrays(offsets, classes.take(label), pa.array(probability))
