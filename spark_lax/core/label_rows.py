"""A shard's decision as the rows of the `labels` table."""

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.core.probabilities import Calibration, probabilities
from spark_lax.core.shard import NONE, Shard
from spark_lax.core.vote import Decision


def final_labels(shard: Shard, decision: Decision) -> np.ndarray:
    return np.where(shard.gold == NONE, decision.label, shard.gold)


def label_rows(shard: Shard, decision: Decision, calibration: Calibration, classes: pa.Array) -> pa.RecordBatch:
    """`classes` holds the space's classes in the user's type."""
    of_option, of_other = probabilities(decision, len(classes), calibration)
    label = final_labels(shard, decision)
    agreeing = np.add.reduceat((shard.label == label[shard.task]).astype(np.int64), shard.starts[:-1])
    is_gold = shard.gold != NONE
    columns = {
        "task": shard.tasks,
        "label": classes.take(label),
        "confidence": np.where(is_gold, 1.0, of_option[decision.winner]),
        "probabilities": _probability_maps(shard, decision, of_option, of_other, classes),
        "votes": shard.sizes.astype(np.int64),
        "agreement": agreeing / shard.sizes,
        "tied": decision.tied & ~is_gold,
        "overruled": agreeing < np.maximum.reduceat(shard.option_votes, shard.voted.starts[:-1]),
    }
    if shard.groups is not None:
        columns["group"] = shard.groups
    return pa.RecordBatch.from_pydict(columns)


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
    is_gold = shard.gold[task] != NONE
    if is_gold.any():
        # A gold task keeps one entry, which is certain.
        keep = ~is_gold | (np.diff(task, prepend=NONE) != 0)
        label = np.where(is_gold, shard.gold[task], label)[keep]
        probability = np.where(is_gold, 1.0, probability)[keep]
        task = task[keep]
    offsets = np.concatenate([[0], np.cumsum(np.bincount(task, minlength=tasks))]).astype(np.int32)
    return pa.MapArray.from_arrays(offsets, classes.take(label), pa.array(probability))
