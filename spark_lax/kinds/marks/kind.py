"""The kinds "spans" and "boxes": each answer is a list of marks, which may be empty."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, combine_chunks, lists_of_sizes, to_numpy
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.value_of_votes import VoteValue, gains_of_many_parts
from spark_lax.errors import InputWarning
from spark_lax.kinds.base import AnswerParser, Columns, Description, Fitted, Kind, Labeller
from spark_lax.kinds.charts import Chart, WorkerScatter
from spark_lax.kinds.marks import parsing, scoring
from spark_lax.kinds.marks.reading import canonical_texts, find_marks
from spark_lax.kinds.marks.shapes import Box, Shape, Span
from spark_lax.methods.base import setting
from spark_lax.methods.marks.base import COMPARED, FOUND, MARKS, OBJECTS, POSITION_ERROR, RIGHT_CLASS, MarkMethod
from spark_lax.methods.marks.majority import MarkMajority
from spark_lax.methods.marks.shard import Marks, MarkShard
from spark_lax.methods.marks.weighted import WeightedBoxes, WeightedSpans
from spark_lax.require import require_number
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.answers import AnswerFormat
from spark_lax.votes.columns import FROM_TEXT, Column
from spark_lax.votes.spelling import respellings
from spark_lax.wording import listed

_MARKS_AT_ONCE = 500_000
_BELIEFS = [("confidence", pa.float64()), ("label_confidence", pa.float64()), ("votes", pa.int64())]


def _answer_format(shape: Shape) -> AnswerFormat:
    return AnswerFormat(to_checked_text=partial(canonical_texts, shape), find_column=find_marks, size=10)


@dataclass(frozen=True, kw_only=True)
class MarkKind(Kind[MarkMethod]):
    shape: ClassVar[Shape]
    # The overlap at which a mark counts as right: in `f1`, and in the agreement of two workers.
    usual_iou: ClassVar[float]
    confidence_is = "the F1 that the objects of a task are expected to have"

    min_confidence: float = setting(0.5, "keep what is likelier than this; lower for recall, higher for precision")

    def __post_init__(self) -> None:
        require_number("min_confidence", self.min_confidence, 0, 1)

    def parser(self, shards: VoteShards, label: Column) -> AnswerParser:
        marks_by_spelling = shards.summarise(partial(parsing.count_classes, self.shape), parsing.add_classes)
        changes = respellings(marks_by_spelling, shards.vocabulary.classes) if label.notes.get(FROM_TEXT) else {}
        class_marks = Counter[str]()
        for spelling, marks in marks_by_spelling.items():
            class_marks[changes.get(spelling, spelling)] += marks
        unlabelled = class_marks.pop("", 0)

        notes = []
        warnings = []
        if changes:
            notes.append(f"Counted {listed((f'{old!r} as {new!r}' for old, new in changes.items()), 10)}.")
        if unlabelled:
            notes.append(f"Marks without a label ({unlabelled:,}) count as a class of their own, whose label is null.")
        elif not class_marks.total():
            warnings.append(InputWarning(f"No answer in '{label.name}' has a mark. Check label_col= (--label-col)."))
        if unvoted := sorted(name for name, marks in class_marks.items() if not marks):
            text = f"Nobody voted for these gold labels: {listed(unvoted)}. Check their spelling."
            warnings.append(InputWarning(text))
        return AnswerParser(
            parse=partial(parsing.parse_marks, self.shape, changes),
            vocabulary=shards.vocabulary.including(class_marks),
            class_votes=+class_marks,
            notes=notes,
            warnings=warnings,
        )

    def label_columns(self, label: Column) -> list[Column]:
        return [
            Column("label", pa.list_(pa.struct([*self.shape.fields, *_BELIEFS]))),
            Column("confidence", pa.float64()),
        ]

    def labels(
        self, labeller: Labeller[MarkMethod], shard: MarkShard, counts: WorkerCounts, names: Sequence[str]
    ) -> Columns:
        objects, confidence = labeller.method.decide(shard, counts)
        return {"label": self._as_lists(shard, objects.marks, len(shard.tasks), objects[1:]), "confidence": confidence}

    def worker_columns(self, method: MarkMethod, counts: WorkerCounts) -> Columns:
        cells = counts.rows.T
        marked_and_true = cells[MARKS] + cells[OBJECTS]
        return {
            "quality": np.where(marked_and_true > 0, 2 * cells[FOUND] / np.maximum(marked_and_true, 1e-9), 1.0),
            "recall": _ratio(cells[FOUND], cells[OBJECTS]),
            "precision": _ratio(cells[FOUND], cells[MARKS]),
            "label_accuracy": _ratio(cells[RIGHT_CLASS], cells[COMPARED]),
            "position_error": _ratio(cells[POSITION_ERROR], cells[COMPARED]),
            "marks_per_vote": cells[MARKS] / counts.votes,
        }

    def describe(self, fitted: Fitted[MarkMethod]) -> Description:
        crowd = fitted.solution.fit.counts.totals["workers"]
        return Description(
            {
                "marks": round(crowd[MARKS]),
                "worker_recall": float(crowd[FOUND] / crowd[OBJECTS]) if crowd[OBJECTS] else None,
                "worker_precision": float(crowd[FOUND] / crowd[MARKS]) if crowd[MARKS] else None,
            }
        )

    def vote_answers(self, label: Column, shard: MarkShard, votes: np.ndarray) -> Array:
        marks = shard.vote_marks.of(votes)
        return self._as_lists(shard, marks, len(votes), [pa.nulls(len(marks.owner), type) for _, type in _BELIEFS])

    def gains(self, labels: pa.Table, value: VoteValue, most_votes: int) -> np.ndarray:
        return gains_of_many_parts(to_numpy(labels["confidence"]), to_numpy(labels["votes"]), most_votes)

    def without_beliefs(self, labels: Array) -> Array:
        # JSON escapes the quotes within a class's name, so this matches only our own keys.
        names = "|".join(name for name, _ in _BELIEFS)
        return pc.replace_substring_regex(labels, f',"({names})":[^,}}]*', "")

    def charts(self, fitted: Fitted[MarkMethod]) -> list[Chart]:
        caption = "How many of the objects each found, and how many of their marks are objects."
        return [WorkerScatter("Precision against recall", caption, "recall", "precision")]

    def finding(self, summary: Mapping[str, Any]) -> tuple[str, str] | None:
        if summary["worker_recall"] is None or summary["worker_precision"] is None:
            return None
        return (
            f"A worker finds {summary['worker_recall']:.0%} of the objects, and "
            f"{summary['worker_precision']:.0%} of the marks are on one.",
            "An object that nobody marked cannot be counted, so the true recall is lower.",
        )

    def distances(self, shard: MarkShard, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """1 − the F1 of one answer against the other."""
        marks = shard.answer_marks
        sizes = np.bincount(marks.owner, minlength=len(shard.answers))
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes[one] + sizes[other]) // _MARKS_AT_ONCE)) + 1
        blocks = zip(np.split(one, cuts), np.split(other, cuts), strict=True)
        f1 = [scoring.f1_by_owner(marks.of(left), marks.of(right), len(left), self.usual_iou) for left, right in blocks]
        return 1 - np.concatenate(f1)

    def are_right(self, labels: Array, truths: Array) -> np.ndarray:
        labelled, true, _ = scoring.both_sides(self.shape, combine_chunks(labels), combine_chunks(truths))
        return scoring.f1_by_owner(labelled, true, len(labels), self.usual_iou) == 1

    def score_sums(self, pairs: pa.Table) -> Counter[Any]:
        return scoring.mark_sums(self.shape, pairs, self.usual_iou)

    def scores(self, sums: Counter[Any], tasks: int) -> dict[str, Any]:
        return scoring.mark_scores(sums, tasks)

    def _as_lists(self, shard: MarkShard, marks: Marks, owners: int, beliefs: Sequence[Any]) -> pa.Array:
        labels = pa.array([name or None for name in shard.class_names], pa.string()).take(marks.label)
        columns = [*self.shape.from_edges(marks.edges).T, labels, *beliefs]
        fields = [pa.field(*field) for field in (*self.shape.fields, *_BELIEFS)]
        arrays = [pa.array(column, field.type) for column, field in zip(columns, fields, strict=True)]
        structs = pa.StructArray.from_arrays(arrays, fields=fields)
        return lists_of_sizes(np.bincount(marks.owner, minlength=owners), structs)


@dataclass(frozen=True, kw_only=True)
class Spans(MarkKind):
    name = "spans"
    level = "spans"
    methods = (WeightedSpans, MarkMajority)
    shape = Span()
    answers = _answer_format(shape)
    usual_iou = Span.strict_iou


@dataclass(frozen=True, kw_only=True)
class Boxes(MarkKind):
    name = "boxes"
    level = "boxes"
    methods = (WeightedBoxes, MarkMajority)
    shape = Box()
    answers = _answer_format(shape)
    usual_iou = Box.loose_iou


def _ratio(part: np.ndarray, total: np.ndarray) -> pa.Array:
    """Null where there is nothing to measure."""
    return pa.array(np.minimum(part / np.maximum(total, 1e-9), 1), mask=total <= 0)
