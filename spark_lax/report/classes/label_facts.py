"""What the report shows of the labels."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import mask, summed_by, to_numpy
from spark_lax.engines.base import Table
from spark_lax.engines.grouping import keeping_first
from spark_lax.report.tables import SHOWN_TASKS, Rows, shorten, to_rows

CONFIDENCE_BINS = 20
UNSURE_BELOW = 0.7
_COLUMNS = ["task", "label", "confidence", "votes", "agreement", "tied", "overruled", "gold"]
_COUNTS = ["tasks", "tied", "overruled", "gold", "against_gold"]


@dataclass(frozen=True, kw_only=True)
class LabelFacts:
    # Tasks in each of the equal bins of confidence.
    confidence: list[int]
    # The commonest first.
    tasks_by_class: dict[str, int]
    tied: int
    # The labels that differ from the majority, and the surest of them.
    overruled: int
    surest_overruled: Rows
    least_certain: Rows
    # The labels that were given as gold, and those of them that most of their votes were against.
    gold: int
    against_gold: int

    @property
    def tasks(self) -> int:
        return sum(self.confidence)

    @property
    def unsure(self) -> int:
        return sum(self.confidence[: round(UNSURE_BELOW * CONFIDENCE_BINS)])


class _Part(NamedTuple):
    # The `_COUNTS` by `label` and by `bin` of confidence.
    counts: pa.Table
    surest_overruled: pa.Table
    least_certain: pa.Table


def gather_label_facts(labels: Table) -> LabelFacts:
    total = labels.parts(_COLUMNS).map(_part_of).reduce(_add_parts)
    counts = to_rows(total.counts) if total else []
    confidence = [0] * CONFIDENCE_BINS
    tasks_by_class = Counter[str]()
    for row in counts:
        confidence[row["bin"]] += row["tasks"]
        tasks_by_class[row["label"]] += row["tasks"]
    return LabelFacts(
        confidence=confidence,
        tasks_by_class=dict(sorted(tasks_by_class.items(), key=lambda item: (-item[1], item[0]))),
        tied=sum(row["tied"] for row in counts),
        overruled=sum(row["overruled"] for row in counts),
        surest_overruled=to_rows(total.surest_overruled) if total else [],
        least_certain=to_rows(total.least_certain) if total else [],
        gold=sum(row["gold"] for row in counts),
        against_gold=sum(row["against_gold"] for row in counts),
    )


def _part_of(labels: pa.Table) -> _Part:
    labels = shorten(labels, "task", "label")
    is_gold = mask(labels["gold"])
    counts = {
        "bin": np.minimum(np.floor(to_numpy(labels["confidence"]) * CONFIDENCE_BINS + 1e-9), CONFIDENCE_BINS - 1),
        "tasks": np.ones(len(labels)),
        "tied": mask(labels["tied"]),
        "overruled": mask(labels["overruled"]),
        "gold": is_gold,
        "against_gold": is_gold & (to_numpy(labels["agreement"]) < 0.5),
    }
    table = pa.table({"label": labels["label"], **{name: values.astype(np.int64) for name, values in counts.items()}})
    return _add_parts([_Part(table, labels.filter(labels["overruled"]), labels)])


def _add_parts(parts: list[_Part]) -> _Part:
    surest = keeping_first([("confidence", "descending"), ("task", "ascending")], SHOWN_TASKS)
    least_sure = keeping_first([(name, "ascending") for name in ("confidence", "votes", "task")], SHOWN_TASKS)
    return _Part(
        counts=summed_by(pa.concat_tables(part.counts for part in parts), ["label", "bin"], _COUNTS),
        surest_overruled=surest([part.surest_overruled for part in parts]),
        least_certain=least_sure([part.least_certain for part in parts]),
    )
