"""Labels as a table to train on: flat columns of numbers, which scikit-learn and Spark ML take as they are."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, Array, index_in, map_entries, to_numpy
from spark_lax.engines.base import Table
from spark_lax.engines.tables import Derived, Made, all_of, with_columns
from spark_lax.errors import InputError
from spark_lax.kinds.classes.labels import typed_classes
from spark_lax.pipeline.run import Run
from spark_lax.sharding.naming import under_user_names
from spark_lax.votes.columns import Column, class_column
from spark_lax.votes.names import unused_name
from spark_lax.votes.text import as_text
from spark_lax.wording import listed

_MOST_CLASSES = 1_000


def training_table(run: Run, fair_labels: Table | None) -> Table:
    if run.has_questions:
        raise InputError(f"A training set is for one question. Take one of result.questions: {listed(run.fits)}.")
    (fitted,) = run.fits.values()
    columns = fitted.columns
    label = fitted.kind.label_columns(columns.label)[0].named(columns.label.name)
    labels = fair_labels or under_user_names(fitted.labels(), {"task": columns.task, "label": label})
    user_names = [*columns.task.source_names, label.name]

    def ours(name: str) -> str:
        return unused_name(name, user_names)

    table = labels
    layout: dict[str, str | Column] = {name: name for name in user_names}
    weight = Column(ours("weight"), pa.float64())
    if fair_labels:
        # The labels that were changed are the least sure, so weights by confidence would bring the gap back.
        table = _extend(table, layout, [weight], [label.name], lambda rows: [np.ones(len(rows))])
    elif fitted.kind.has_confidence:
        layout[weight.name] = ours("confidence")
    else:
        weigh = partial(_precision_weights, ours("margin"), _mean_square(labels, ours("margin")))
        table = _extend(table, layout, [weight], [ours("margin")], weigh)

    source = ours("fair_probabilities" if fair_labels else "probabilities")
    if fair_labels and source not in labels.names:
        raise InputError("These fair labels have no probabilities. Give fair_crowd the result itself.")
    if source in labels.names and pa.types.is_map(labels.column(source).type):
        classes = _sorted_classes(fitted.shards.vocabulary.classes, class_column(label))
        is_single = fitted.kind.answers.is_class
        if is_single:
            index = Column(ours("label_index"), pa.int64())
            table = _extend(table, layout, [index], [label.name], lambda rows: [index_in(rows[label.name], classes)])
        soft = [Column(name, pa.float64()) for name in _probability_names(classes, user_names)]
        table = _extend(table, layout, soft, [source], lambda rows: _by_class(rows[source], classes, is_single))

    table = Derived(table, layout)
    if run.tasks is None:
        return table
    carried = {column.name: column for column in [*run.tasks.kept, *run.tasks.features]}
    return run.tasks.attach(table, list(carried.values()))


def _extend(
    table: Table,
    layout: dict[str, str | Column],
    columns: Sequence[Column],
    inputs: Sequence[str],
    make: Callable[[pa.Table], Sequence[np.ndarray]],
) -> Table:
    """The table with more columns, which are also added to the layout."""
    names = [column.name for column in columns]

    def made(rows: pa.Table) -> Made:
        return {name: pa.array(values) for name, values in zip(names, make(rows), strict=True)}

    layout.update({name: name for name in names})
    return with_columns(table, all_of(table) | {column.name: column for column in columns}, inputs, made)


def _sorted_classes(classes: Sequence[str], label: Column) -> pa.Array:
    """In the order of scikit-learn's `classes_`."""
    if len(classes) > _MOST_CLASSES:
        raise InputError(f"A training set has a column for each of at most {_MOST_CLASSES:,} classes. Use labels.")
    typed = typed_classes(classes, label)
    return typed.take(pc.sort_indices(typed))


def _probability_names(classes: pa.Array, names_in_use: Sequence[str]) -> list[str]:
    """Without the dots and spaces that Spark's column names would need quotes for."""
    names: list[str] = []
    for text in as_text(classes).to_pylist():
        name = "probability_" + re.sub(r"\W", "_", text)
        while name.lower() in {other.lower() for other in [*names, *names_in_use]}:
            name += "_"
        names.append(name)
    return names


def _by_class(maps: Array, classes: pa.Array, sums_to_one: bool) -> list[np.ndarray]:
    row, keys, values = map_entries(maps)
    column = index_in(keys, classes)
    assert NONE not in column
    chances = np.full((len(classes), len(maps)), np.nan)
    chances[column, row] = to_numpy(values)
    is_unlisted = np.isnan(chances)
    # Among many classes a map leaves out the unlikely ones, which share what is left.
    rest = (1 - np.nansum(chances, axis=0)).clip(0) / is_unlisted.sum(axis=0).clip(1) if sums_to_one else 0.0
    return list(np.where(is_unlisted, rest, chances))


def _mean_square(labels: Table, margin: str) -> float:
    def sums(rows: pa.Table) -> np.ndarray:
        margins = to_numpy(rows[margin].drop_null())
        return np.array([margins @ margins, len(margins)])

    total = labels.parts([margin]).map(sums).reduce(lambda parts: np.sum(parts, axis=0))
    return float(total[0] / total[1]) if total is not None and total[0] else 1.0


def _precision_weights(margin: str, mean_square: float, rows: pa.Table) -> list[np.ndarray]:
    """The inverse variance, if a model's own error is as large as that of a usual label. An exact label has 1."""
    return [mean_square / (mean_square + np.nan_to_num(to_numpy(rows[margin]) ** 2, nan=mean_square))]
