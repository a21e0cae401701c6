"""Marks against the truth, and against each other."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import combine_chunks
from spark_lax.core.exact import UNIT, to_fixed_point
from spark_lax.core.overlap import Overlaps, find_overlaps, match_greedily
from spark_lax.kinds.marks.reading import as_marks
from spark_lax.kinds.marks.shapes import Shape
from spark_lax.methods.marks.shard import Marks

_BY_CLASS = ("right", "labelled", "true")


def match_marks(left: Marks, right: Marks, least_iou: float) -> Overlaps:
    """Pairs the marks of the same owner and class one to one, the best overlap first."""
    # The slack keeps an overlap of exactly the least from being lost to rounding.
    pairs = find_overlaps(left.regions, right.regions, least_iou - 1e-13)
    pairs = pairs.where(left.label[pairs.left] == right.label[pairs.right])
    return pairs.where(match_greedily(pairs.left, pairs.right, pairs.iou))


def f1_by_owner(left: Marks, right: Marks, owners: int, least_iou: float) -> np.ndarray:
    """Two answers without marks agree fully."""
    matched = np.bincount(left.owner[match_marks(left, right, least_iou).left], minlength=owners)
    marks = np.bincount(left.owner, minlength=owners) + np.bincount(right.owner, minlength=owners)
    return np.where(marks > 0, 2 * matched / np.maximum(marks, 1), 1.0)


def both_sides(shape: Shape, labels: pa.Array, truths: pa.Array) -> tuple[Marks, Marks, tuple[str, ...]]:
    """Two columns of canonical answers, with one list of classes."""
    marks, class_names = as_marks(shape, pa.concat_arrays([labels, truths]))
    rows = np.arange(len(labels))
    return marks.of(rows), marks.of(rows + len(labels)), class_names


def mark_sums(shape: Shape, pairs: pa.Table, usual_iou: float) -> Counter[Any]:
    labelled, true, class_names = both_sides(shape, combine_chunks(pairs["label"]), combine_chunks(pairs["truth"]))
    matched = match_marks(labelled, true, usual_iou)
    loosely = match_marks(labelled, true, shape.loose_iou)
    sums = Counter[Any]()
    sums["exact"] = int(np.count_nonzero(f1_by_owner(labelled, true, len(pairs), usual_iou) == 1))
    sums["strictly"] = len(match_marks(labelled, true, shape.strict_iou).iou)
    sums["loosely"] = len(loosely.iou)
    sums["iou"] = int(to_fixed_point(loosely.iou).sum())
    for what, labels in zip(_BY_CLASS, (labelled.label[matched.left], labelled.label, true.label), strict=True):
        for name, count in zip(class_names, np.bincount(labels, minlength=len(class_names)).tolist(), strict=True):
            sums[what, name] = count
    return sums


def mark_scores(sums: Counter[Any], tasks: int) -> dict[str, Any]:
    class_names = sorted({key[1] for key in sums if isinstance(key, tuple)})
    right, labelled, true = (sum(sums[what, name] for name in class_names) for what in _BY_CLASS)
    return {
        **_rates(right, labelled, true),
        "exact_f1": _rates(sums["strictly"], labelled, true)["f1"],
        "overlap_f1": _rates(sums["loosely"], labelled, true)["f1"],
        "mean_iou": sums["iou"] / UNIT / sums["loosely"] if sums["loosely"] else None,
        "accuracy": sums["exact"] / tasks,
        "classes": {
            name: {"truths": sums["true", name], **_rates(*(sums[what, name] for what in _BY_CLASS))}
            for name in class_names
        },
    }


def _rates(right: int, labelled: int, true: int) -> dict[str, Any]:
    return {
        "f1": 2 * right / (labelled + true) if labelled + true else None,
        "precision": right / labelled if labelled else None,
        "recall": right / true if true else None,
    }
