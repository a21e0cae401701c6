"""A card for each disputed task."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from spark_lax.kinds.base import Fitted
from spark_lax.kinds.marks.kind import Boxes, Spans
from spark_lax.kinds.text.kind import Text
from spark_lax.report.cells import Passage, cell
from spark_lax.report.disputes.boxes import outlines
from spark_lax.report.disputes.gathering import Dispute, gather_disputes
from spark_lax.report.disputes.spans import find_text_column, span_passages
from spark_lax.report.disputes.words import word_passages
from spark_lax.report.html import Card
from spark_lax.sharding.task_table import TaskTable
from spark_lax.wording import counted

_LONGEST_WORKER = 30


def dispute_cards(fitted: Fitted[Any], tasks: TaskTable | None, has_worker_ids: bool) -> list[Card]:
    """None for the kinds whose answers fit into a cell of a table."""
    if isinstance(fitted.kind, Spans):
        return _span_cards(gather_disputes(fitted), tasks, has_worker_ids)
    if isinstance(fitted.kind, Boxes):
        legend = "Merged boxes are blue, and the workers' are orange."
        return [
            Card(_title(dispute), _caption(dispute, legend), partial(outlines, dispute))
            for dispute in gather_disputes(fitted)
        ]
    if isinstance(fitted.kind, Text):
        legend = "Words that differ from the merged text are orange, and those that an answer lacks are struck out."
        return [_table(dispute, word_passages(dispute), legend, has_worker_ids) for dispute in gather_disputes(fitted)]
    return []


def _span_cards(disputes: list[Dispute], tasks: TaskTable | None, has_worker_ids: bool) -> list[Card]:
    kept = tasks.look_up(pa.array([dispute.task for dispute in disputes])) if tasks and disputes else {}
    column = find_text_column(disputes, {name: values.to_pylist() for name, values in kept.items()})
    cards = []
    for number, dispute in enumerate(disputes):
        units = column.units[number] if column else None
        legend = "Merged spans are blue, and others are orange. "
        if column and units is not None:
            legend += (
                f"The offsets are read as {'tokens' if column.counts_tokens else 'characters'} of '{column.name}'."
            )
        elif kept:
            legend += "No kept column has a text that is long enough for them."
        else:
            legend += "To see them on their text, name its column with keep= (--keep)."
        passages = span_passages(dispute, units, counts_tokens=bool(column and column.counts_tokens))
        cards.append(_table(dispute, passages, legend, has_worker_ids))
    return cards


def _table(dispute: Dispute, passages: Sequence[Passage], legend: str, has_worker_ids: bool) -> Card:
    """The first passage is the merged one. Workers whose passages are the same share a row."""
    workers_by_passage: dict[Passage, list[str]] = {}
    for worker, passage in zip(dispute.workers, passages[1:], strict=True):
        workers_by_passage.setdefault(passage, []).append(worker[:_LONGEST_WORKER])
    rows = [["merged", passages[0]]]
    for passage, workers in workers_by_passage.items():
        rows.append([workers if has_worker_ids else counted(len(workers), "answer"), passage])
    return Card(_title(dispute), _caption(dispute, legend), header=["who", "answer"], rows=rows, texts=2, wide=True)


def _title(dispute: Dispute) -> str:
    return f"Task {cell(dispute.task)}"


def _caption(dispute: Dispute, legend: str) -> str:
    shown = f", of which {len(dispute.answers)} are shown" if len(dispute.answers) < dispute.votes else ""
    return f"Confidence {dispute.confidence:.2f}, from {counted(dispute.votes, 'answer')}{shown}. {legend}"
