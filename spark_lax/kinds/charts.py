"""The data of the charts that a kind asks for. The report draws them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import combine_chunks
from spark_lax.engines.base import Table
from spark_lax.votes.text import as_text

_SHOWN_CLASSES = 12


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str


@dataclass(frozen=True)
class Bars(Chart):
    tasks_by_name: Mapping[str, int]
    tasks: int


@dataclass(frozen=True)
class Histogram(Chart):
    edges: np.ndarray
    tasks: np.ndarray


@dataclass(frozen=True)
class WorkerScatter(Chart):
    """Two columns of `workers` against each other."""

    across: str
    up: str


def class_balance(labels: Table, order: Sequence[str] = ()) -> Bars:
    """The commonest classes, in the given order or else by frequency. A label may be a list of classes."""
    tasks = labels.parts(["label"]).map(_tasks_by_class).reduce(lambda parts: sum(parts, Counter())) or Counter()
    commonest = sorted(tasks, key=lambda name: (-tasks[name], name))[:_SHOWN_CLASSES]
    shown = [name for name in dict.fromkeys([*order, *commonest]) if name in commonest]
    return Bars("Class balance", "Tasks by their label.", {name: tasks[name] for name in shown}, labels.count())


def _tasks_by_class(rows: pa.Table) -> Counter[str]:
    labels = combine_chunks(rows["label"])
    classes = labels.flatten() if pa.types.is_list(labels.type) else labels
    names, counts = pc.value_counts(as_text(classes)).flatten()
    return Counter(dict(zip(names.to_pylist(), counts.to_pylist(), strict=True)))
