"""Applying a rule to a table of labels."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import NONE, Array, combine_chunks, index_in, maps_of, mask
from spark_lax.engines.base import Table
from spark_lax.engines.tables import Made, all_of, with_columns
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.registry import criterion_named
from spark_lax.fairness.scores import Scores
from spark_lax.fairness.soft_labels import soft_chances, soft_maps
from spark_lax.formats.rule import FairRule
from spark_lax.kinds.classes.labels import typed_classes
from spark_lax.votes.columns import Column
from spark_lax.votes.names import unused_name
from spark_lax.votes.text import as_text, from_text


def apply_rule(rule: FairRule, table: Table, columns: ScoreColumns) -> Table:
    """The table with its fair labels, and with `original_label`, `flipped` and soft labels. It is lazy."""
    label = columns.new_label
    if rule.changes_labels or not columns.label:
        # This fails here, and not in an executor, if the label column cannot hold the rule's classes.
        typed_classes([name for name in (rule.positive, rule.negative, *rule.classes) if name], label)

    outputs = {
        "label": label.named(label.name),
        "original": label.named(unused_name("original_label", table.names)),
        "flipped": Column(unused_name("flipped", table.names), pa.bool_()),
    }
    if columns.probabilities and not columns.score:
        map_type = pa.map_(columns.probabilities.type.key_type, pa.float64())
        outputs["soft"] = Column(unused_name("fair_probabilities", table.names), map_type)
    else:
        outputs["soft"] = Column(unused_name("fair_score", table.names), pa.float64())
    inputs = columns.inputs
    confidences = [name for name in table.names if name not in inputs and name.replace("lax_", "") == "confidence"]
    if columns.probabilities and confidences:
        outputs["confidence"] = Column(confidences[-1], pa.float64())
        inputs.append(confidences[-1])

    layout = all_of(table) | {column.name: column for column in outputs.values()}
    output_names = {role: column.name for role, column in outputs.items()}
    return with_columns(table, layout, inputs, partial(_fair_columns, rule, columns, output_names))


def fair_label(rule: FairRule, columns: ScoreColumns, rows: pa.Table) -> Array:
    """The fair labels of some rows, in the type of the label column."""
    return _fair_columns(rule, columns, {"label": "label"}, rows)["label"]


def _fair_columns(rule: FairRule, columns: ScoreColumns, output_names: dict[str, str], rows: pa.Table) -> Made:
    """`output_names` has the name of each column that is wanted, by its role."""
    scores = Scores(columns, rows)
    label_type = columns.new_label.type
    if columns.label:
        original = combine_chunks(rows[columns.label.name])
    else:
        original = from_text(_label_of_side(rule, scores, scores.was_positive), label_type)

    is_flipped, new_labels = criterion_named(rule.criterion).flips(rule, scores)
    flipped_scores = Scores(columns, rows.filter(is_flipped))
    if new_labels is None:
        new_labels = _label_of_side(rule, flipped_scores, ~flipped_scores.was_positive)

    by_role = {"label": original, "original": original, "flipped": pa.array(is_flipped)}
    if len(new_labels):
        by_role["label"] = pc.replace_with_mask(original, is_flipped, from_text(new_labels, label_type))
    if "confidence" in output_names:
        confidence = combine_chunks(rows[output_names["confidence"]].cast(pa.float64()))
        new_confidence = pa.array(flipped_scores.probability_of(new_labels), pa.float64())
        by_role["confidence"] = pc.replace_with_mask(confidence, is_flipped, new_confidence)
    if "soft" in output_names:
        by_role["soft"] = _soft_labels(rule, scores, scores.was_positive ^ is_flipped, as_text(by_role["label"]))
    return {name: by_role[role] for role, name in output_names.items()}


def _label_of_side(rule: FairRule, scores: Scores, is_positive: np.ndarray) -> pa.Array:
    """A task that is not positive gets its best other class, or else the rule's negative one."""
    negative = pc.coalesce(scores.runner_up(), pa.scalar(rule.negative, pa.string()))
    return pc.if_else(is_positive, rule.positive, negative)


def _soft_labels(rule: FairRule, scores: Scores, is_positive: np.ndarray, labels: pa.Array) -> pa.Array:
    if not criterion_named(rule.criterion).has_positive_class:
        has_label = mask(labels.is_valid())
        rows = np.flatnonzero(has_label)
        return maps_of(rows, from_text(labels.drop_null(), scores.entries.classes.type), np.ones(len(rows)), has_label)
    # A task outside the limit keeps all its doubt. A rule that has no softness gives hard labels.
    kept_outside = [1.0, 1.0] if rule.softness else [0.0, 0.0]
    kept_by_group = np.array([*rule.softness.values(), kept_outside])
    group = index_in(scores.group, pa.array(rule.softness, pa.string()))
    fair_positive = soft_chances(scores, is_positive, kept_by_group[group])
    if not scores.columns.uses_probabilities:
        return pa.array(fair_positive, mask=scores.rank == NONE)
    negatives = pc.if_else(is_positive, pa.scalar(rule.negative, pa.string()), labels)
    return soft_maps(scores, fair_positive, negatives)
