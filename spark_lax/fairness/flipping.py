"""Applying a rule to a table of labels."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, Array, maps_of, mask, positions, whole
from spark_lax.engines.base import Table
from spark_lax.engines.tables import Made, all_of, with_columns
from spark_lax.fairness.choices import Choices, options_by
from spark_lax.fairness.scores import ScoreColumns, Scores
from spark_lax.fairness.soft_labels import above_cut, soft_chances, soft_maps
from spark_lax.formats.rule import ALL_CLASSES, Cuts
from spark_lax.tables.labels import typed_classes
from spark_lax.votes.columns import Column
from spark_lax.votes.names import own_name
from spark_lax.votes.text import as_text, from_text


def applied(cuts: Cuts, table: Table, columns: ScoreColumns) -> Table:
    """The table with its fair labels, and with `original_label`, `flipped` and soft labels."""
    label = columns.new_label
    typed_classes(
        [
            each
            for each in (cuts.positive, cuts.negative, *cuts.classes)
            if each and (cuts.cuts or cuts.offsets or not columns.label)
        ],
        label,
    )
    made = {
        "label": label.named(label.name),
        "original": label.named(own_name("original_label", table.names)),
        "flipped": Column(own_name("flipped", table.names), pa.bool_()),
    }
    if columns.probabilities and not columns.score:
        kind = pa.map_(columns.probabilities.type.key_type, pa.float64())
        made["soft"] = Column(own_name("fair_probabilities", table.names), kind)
    else:
        made["soft"] = Column(own_name("fair_score", table.names), pa.float64())
    others = [name for name in table.names if name not in columns.inputs]
    confidence = (
        [name for name in others if name.replace("lax_", "") == "confidence"][-1:] if columns.probabilities else []
    )
    made |= {"confidence": Column(confidence[0], pa.float64())} if confidence else {}
    layout = all_of(table) | {column.name: column for column in made.values()}
    names = {role: column.name for role, column in made.items()}
    return with_columns(table, layout, [*columns.inputs, *confidence], partial(_flipped, cuts, columns, names))


def fair_label(cuts: Cuts, columns: ScoreColumns, rows: pa.Table) -> Array:
    return _flipped(cuts, columns, {"label": "label"}, rows)["label"]


def _flipped(cuts: Cuts, columns: ScoreColumns, names: dict[str, str], rows: pa.Table) -> Made:
    scores, kind = Scores(columns, rows), columns.new_label.type
    group = positions(scores.group, pa.array(cuts.cuts, pa.string()))
    cut = np.array([*cuts.cuts.values(), [0, 0]], np.int64)[group].T
    is_positive = above_cut(scores.rank, scores.hashed(cuts.seed), cut)
    # A task whose group has no cut, or whose score is no probability, keeps its label.
    flipped = (group != NONE) & (scores.rank != NONE) & (is_positive != scores.was_positive)
    if cuts.offsets and len(rows):
        flipped, options = options_by(cuts, Choices.of(cuts.criterion, cuts.seed, scores))
        options, flipped = options[scores.rank[flipped] != NONE], flipped & (scores.rank != NONE)

    def label_of(some: Scores, is_positive: np.ndarray) -> pa.Array:
        return pc.if_else(
            is_positive, cuts.positive, pc.coalesce(some.runner_up(), pa.scalar(cuts.negative, pa.string()))
        )

    original = (
        whole(rows[columns.label.name]) if columns.label else from_text(label_of(scores, scores.was_positive), kind)
    )
    changed = Scores(columns, rows.filter(flipped))
    new = (
        pa.array(cuts.classes).take(options)
        if cuts.classes and flipped.any()
        else label_of(changed, ~changed.was_positive)
    )
    made = {"original": original, "flipped": pa.array(flipped)}
    made["label"] = pc.replace_with_mask(original, flipped, from_text(new, kind)) if len(new) else original
    if "confidence" in names:
        confidence = whole(rows[names["confidence"]].cast(pa.float64()))
        made["confidence"] = pc.replace_with_mask(
            confidence, flipped, pa.array(changed.probability_of(new), pa.float64())
        )
    if "soft" in names:
        made["soft"] = _soft(cuts, scores, scores.was_positive ^ flipped, as_text(made["label"]))
    return {name: made[role] for role, name in names.items()}


def _soft(cuts: Cuts, scores: Scores, is_positive: np.ndarray, labels: pa.Array) -> pa.Array:
    if cuts.criterion == ALL_CLASSES:
        row = np.flatnonzero(present := mask(labels.is_valid()))
        return maps_of(row, from_text(labels.drop_null(), scores.entries[1].type), np.ones(len(row)), present)
    # A task outside the limit keeps all its doubt. A rule that has no softness gives hard labels.
    shares = np.array([*cuts.softness.values(), [float(bool(cuts.softness))] * 2])
    chances = soft_chances(scores, is_positive, shares[positions(scores.group, pa.array(cuts.softness, pa.string()))])
    if scores.columns.score or not scores.columns.probabilities:
        return pa.array(chances, mask=scores.rank == NONE)
    return soft_maps(scores, chances, pc.if_else(is_positive, pa.scalar(cuts.negative, pa.string()), labels))
