"""A narrow copy of the table as arrays, so that the passes of a fit move no single rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import to_numpy
from spark_lax.core.placement import by_address
from spark_lax.fairness.columns import ScoreColumns
from spark_lax.fairness.score_check import SideScores
from spark_lax.fairness.scores import Scores
from spark_lax.sharding.checks import too_many_groups
from spark_lax.votes.hints import too_many_classes
from spark_lax.votes.text import as_text

# From some rows and the seed to the arrays that a criterion needs. Criteria that need the same ones share an encoder.
Encoder: TypeAlias = Callable[[Scores, int], Any]


@dataclass
class Overview:
    """What the checks of a table need. In the counts of tasks, None stands for having no group or no label."""

    tasks_by_group: Counter[str | None] = field(default_factory=Counter)
    tasks_by_label: Counter[str | None] = field(default_factory=Counter)
    lists_positive: bool = False
    # The classes that have a probability. Only enough are kept to tell that there are too many.
    listed_classes: set[str] = field(default_factory=set)
    positive_side: SideScores = SideScores()
    other_side: SideScores = SideScores()


class GroupScores(NamedTuple):
    """One group's tasks in a block. See `Scores`."""

    rank: np.ndarray
    hashed: np.ndarray
    positive_steps: np.ndarray


class Block(NamedTuple):
    overview: Overview
    groups: dict[str | None, GroupScores]
    encoded: dict[Encoder, Any]


def make_block(
    rows: pa.Table, *, columns: ScoreColumns, seed: int, encoders: Sequence[Encoder], lists_classes: bool
) -> Block:
    scores = Scores(columns, rows)
    group_codes = scores.group.dictionary_encode(null_encoding="encode")
    group_names = group_codes.dictionary.to_pylist()
    if len(group_names) > limits.MAX_GROUPS + 1:
        raise too_many_groups(columns.group.name)
    scores.require_probabilities()

    ranks = scores.rank.astype(np.int32)
    hashes = scores.hashed(seed)
    rows_by_group = by_address(to_numpy(group_codes.indices), len(group_names))
    groups = {
        name: GroupScores(ranks[members], hashes[members], scores.positive_steps[members])
        for name, members in zip(group_names, rows_by_group, strict=True)
    }

    labels, counts = pc.value_counts(scores.label)[: limits.MAX_CLASSES + 2].flatten()
    overview = Overview(
        tasks_by_group=Counter({name: len(group.rank) for name, group in groups.items()}),
        tasks_by_label=Counter(dict(zip(labels.to_pylist(), counts.to_pylist(), strict=True))),
        lists_positive=scores.lists_positive,
    )
    if lists_classes:
        overview.listed_classes = set(as_text(scores.entries.classes.unique()).to_pylist())
    if columns.score and columns.label:
        steps = scores.rank >> 1
        overview.positive_side = SideScores.of(steps[scores.was_positive])
        overview.other_side = SideScores.of(steps[~scores.was_positive])
    return Block(overview, groups, {encoder: encoder(scores, seed) for encoder in encoders})


def add_overviews(group_col: str, overviews: list[Overview]) -> Overview:
    total = Overview()
    for overview in overviews:
        total.tasks_by_group += overview.tasks_by_group
        total.tasks_by_label += overview.tasks_by_label
        total.lists_positive |= overview.lists_positive
        total.listed_classes |= overview.listed_classes
        total.positive_side += overview.positive_side
        total.other_side += overview.other_side
    if len(total.tasks_by_group.keys() - {None}) > limits.MAX_GROUPS:
        raise too_many_groups(group_col)
    if len(total.tasks_by_label.keys() - {None}) > limits.MAX_CLASSES:
        raise too_many_classes([str(label) for label in total.tasks_by_label])
    total.listed_classes = set(sorted(total.listed_classes)[: limits.LISTED_CLASSES + 1])
    return total
