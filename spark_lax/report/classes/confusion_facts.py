"""Which classes the workers mistake for which."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import combine_chunks, summed_by, to_numpy
from spark_lax.core.intervals import wilson
from spark_lax.engines.base import Table
from spark_lax.engines.grouping import Sides, cogroup, first_rows, keeping_first, shards_for
from spark_lax.report.tables import Rows, to_rows

SHOWN_CLASSES = 12
_SHOWN_PAIRS = 8
# By the lower end of the share's interval, so that one stray vote on a rare class does not come first.
_MOST_CONFUSED_FIRST = [("share_low", "descending"), ("label", "ascending"), ("answer", "ascending")]


@dataclass(frozen=True, kw_only=True)
class ConfusionFacts:
    # The most confused pairs: a `label`, another `answer`, its `votes`, and their `share` of the label's votes.
    pairs: Rows
    # All classes if they are few, and otherwise those of the pairs, filled up with the commonest.
    classes: list[str]
    # [label, answer] among those classes: the share of all votes on the tasks of that label.
    shares: np.ndarray


def gather_confusion_facts(tallies: Table, votes_by_class: Mapping[str, int]) -> ConfusionFacts:
    cells = tallies.parts(["label", "answer", "votes"]).map(lambda rows: _add_cells([rows]))
    classes = sorted(votes_by_class, key=lambda name: (-votes_by_class[name], name))
    if len(classes) <= SHOWN_CLASSES:
        matrix = cells.reduce(_add_cells)
        pairs = [] if matrix is None else to_rows(_most_confused(matrix))
    else:
        # The cells of many classes can be too many for the driver, so each label's are brought together elsewhere.
        shards = shards_for(min(len(classes) ** 2, sum(votes_by_class.values())))
        by_label = cogroup("label", shards, cells=cells).map(_most_confused_of_shard)
        pairs = to_rows(first_rows(by_label, _MOST_CONFUSED_FIRST, _SHOWN_PAIRS))
        confused = [pair[side] for pair in pairs for side in ("label", "answer")]
        classes = list(dict.fromkeys([*confused, *classes]))[:SHOWN_CLASSES]
        matrix = cells.map(partial(_among_classes, pa.array(classes, pa.string()))).reduce(_add_cells)
    classes.sort()
    return ConfusionFacts(pairs=pairs, classes=classes, shares=_shares(to_rows(matrix), classes))


def _add_cells(tables: list[pa.Table]) -> pa.Table:
    rows = pa.concat_tables(table.select(["label", "answer", "votes"]) for table in tables)
    return summed_by(rows, ["label", "answer"], ["votes"])


def _most_confused_of_shard(shard: tuple[int, Sides]) -> pa.Table:
    _, sides = shard
    return _most_confused(_add_cells([sides["cells"]]))


def _most_confused(cells: pa.Table) -> pa.Table:
    """`cells` has all the cells of each of its labels."""
    cells = cells.filter(pc.and_(pc.greater(cells["votes"], 0), cells["label"].is_valid()))
    label = to_numpy(combine_chunks(cells["label"]).dictionary_encode().indices)
    votes = to_numpy(cells["votes"])
    label_votes = np.bincount(label, votes)[label]
    low, _ = wilson(votes, label_votes)
    cells = cells.append_column("share", pa.array(votes / label_votes, pa.float64()))
    cells = cells.append_column("share_low", pa.array(low, pa.float64()))
    mistakes = cells.filter(pc.not_equal(cells["label"], cells["answer"]))
    return keeping_first(_MOST_CONFUSED_FIRST, _SHOWN_PAIRS)([mistakes])


def _among_classes(classes: pa.Array, cells: pa.Table) -> pa.Table:
    """Keeps these labels. Their votes for any other class are pooled under a null answer."""
    cells = cells.filter(pc.is_in(cells["label"], classes))
    answer = pc.if_else(pc.is_in(cells["answer"], classes), cells["answer"], pa.scalar(None, pa.string()))
    return _add_cells([pa.table({"label": cells["label"], "answer": answer, "votes": cells["votes"]})])


def _shares(cells: Rows, classes: list[str]) -> np.ndarray:
    index = {name: position for position, name in enumerate(classes)}
    # The last column is for the answers that are not shown.
    votes = np.zeros((len(classes), len(classes) + 1))
    for cell in cells:
        if cell["label"] in index:
            votes[index[cell["label"]], index.get(cell["answer"], -1)] += cell["votes"]
    return votes[:, :-1] / np.maximum(votes.sum(axis=1, keepdims=True), 1)
