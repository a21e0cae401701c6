"""Shows the item beside its id, wherever a report lists tasks."""

from dataclasses import replace

import pyarrow as pa

from spark_lax.io.writing import cell_texts
from spark_lax.report.html import Card, Page
from spark_lax.sharding.task_table import TaskTable

# More would not fit beside the figures.
_SHOWN_COLUMNS = 3


def with_kept_columns(page: Page, tasks: TaskTable | None) -> Page:
    if tasks is None or not tasks.kept:
        return page
    listed = [str(row[0]) for _, cards in page.sections for card in cards if _lists_tasks(card) for row in card.rows]
    values = replace(tasks, kept=tasks.kept[:_SHOWN_COLUMNS]).look_up(pa.array(listed, pa.string()))
    rows = zip(*(cell_texts(column).to_pylist() for column in values.values()), strict=True)
    cells_by_task = dict(zip(listed, rows, strict=True))

    def with_kept_columns(card: Card) -> Card:
        if not _lists_tasks(card):
            return card
        return replace(
            card,
            header=[card.header[0], *values, *card.header[1:]],
            rows=[[row[0], *cells_by_task[str(row[0])], *row[1:]] for row in card.rows],
            texts=card.texts + len(values),
            wide=True,
        )

    return replace(
        page, sections=[(title, [with_kept_columns(card) for card in cards]) for title, cards in page.sections]
    )


def _lists_tasks(card: Card) -> bool:
    return bool(card.header) and card.header[0] == "task"
