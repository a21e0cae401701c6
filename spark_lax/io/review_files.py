"""The file that goes to an expert: a workbook, a CSV file, or Label Studio tasks. `io.corrections` reads it back."""

import io
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa

from spark_lax.core.arrays import combine_chunks
from spark_lax.engines.base import Engine
from spark_lax.engines.files import Location, PathLike, path_text
from spark_lax.engines.memory import MemoryEngine
from spark_lax.engines.memory.writers import csv_bytes
from spark_lax.engines.tables import of_rows
from spark_lax.errors import InputError
from spark_lax.io.output_file import sheet_values, text_cell
from spark_lax.io.writing import as_csv_cells, cell_texts
from spark_lax.sharding.known_column import CORRECTION
from spark_lax.votes.columns import Column

_SUFFIXES = (".xlsx", ".csv", ".json")
_MOST_CELL_CHARACTERS = 32_000
_WIDEST_COLUMN = 60
_LINK = re.compile(r"https?://[^\s\x00-\x1f]{1,2000}")
_PICTURE = re.compile(r"\S+\.(jpe?g|png|gif|webp|bmp)(\?\S*)?", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class ReviewSheet:
    rows: pa.Table
    # The columns that name the task. They are written as text, which no spreadsheet reformats.
    key_names: Sequence[str]
    # The columns that show the item.
    item_names: Sequence[str]
    # For each row, the answers to choose from. Empty where the answer is free.
    choices: Sequence[tuple[str, ...]]
    takes_several: bool
    takes_number: bool


def locate_review_file(engine: Engine, path: PathLike, overwrite: bool) -> Location:
    text = path_text(path)
    if not text.lower().endswith(_SUFFIXES):
        raise InputError(f"The review file '{text}' must end in .xlsx, .csv or, for Label Studio, .json.")
    file = engine.locate(text)
    if file.is_folder():
        raise InputError(f"The review file '{text}' is a folder. Choose another name.")
    if file.exists() and not overwrite:
        raise InputError(
            f"The review file '{text}' already exists, and may hold an expert's answers. "
            "Choose another name, or pass overwrite=True (--overwrite)."
        )
    engine.require_lasting(file.parent, "output folder")
    return file


def write_review_file(sheet: ReviewSheet, file: Location) -> list[Location]:
    """The files that were written. Label Studio's tasks have the settings of their project beside them."""
    if CORRECTION in [name.lower() for name in sheet.rows.column_names]:
        raise InputError(f"The expert answers in a column '{CORRECTION}'. Rename the column that has this name.")
    stem, _, suffix = file.name.rpartition(".")
    if suffix.lower() == "json":
        interface = file.parent / f"{stem}.labeling-config.xml"
        interface.write_text(_label_studio_interface(sheet))
        file.write_text(json.dumps(_label_studio_tasks(sheet), ensure_ascii=False, indent=1))
        return [file, interface]
    file.write_bytes(_workbook(sheet) if suffix.lower() == "xlsx" else _csv(sheet))
    return [file]


def _csv(sheet: ReviewSheet) -> bytes:
    rows = sheet.rows.append_column(CORRECTION, pa.nulls(len(sheet.rows), pa.string()))
    cells = as_csv_cells(of_rows(MemoryEngine(), [Column(field.name, field.type) for field in rows.schema], rows))
    return csv_bytes(cells.parts(cells.names).reduce(pa.concat_tables))


def _workbook(sheet: ReviewSheet) -> bytes:
    from openpyxl import Workbook  # It is slow to import.
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter

    workbook = Workbook()
    page = workbook.active
    page.title = "review"
    page.freeze_panes = "A2"
    columns = {name: _cell_values(sheet, name) for name in sheet.rows.column_names}
    columns[CORRECTION] = [None] * len(sheet.rows)
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        page.append([text_cell(page, value) if isinstance(value, str) else value for value in row])

    wrapped = Alignment(wrap_text=True, vertical="top")
    to_fill_in = PatternFill("solid", fgColor="FFF2CC")
    for (name, values), cells in zip(columns.items(), page.iter_cols(), strict=True):
        longest = max(len(str(value)) for value in [name, *values])
        page.column_dimensions[get_column_letter(cells[0].column)].width = min(max(longest + 2, 10), _WIDEST_COLUMN)
        cells[0].font = Font(bold=True)
        for cell, value in zip(cells[1:], values, strict=True):
            cell.alignment = wrapped
            if name == CORRECTION:
                cell.fill = to_fill_in
                # As text, or Excel would turn a class such as 1-2 into a date.
                cell.number_format = "General" if sheet.takes_number else "@"
            elif name in sheet.item_names and isinstance(value, str) and _LINK.fullmatch(value):
                cell.hyperlink = value
    _add_drop_downs(workbook, sheet, get_column_letter(len(columns)))
    data = io.BytesIO()
    workbook.save(data)
    return data.getvalue()


def _cell_values(sheet: ReviewSheet, name: str) -> list[Any]:
    values = combine_chunks(sheet.rows[name])
    if name in sheet.key_names:
        return list(cell_texts(values).to_pylist())
    return [_shortened(value) for value in sheet_values(values)]


def _shortened(value: Any) -> Any:
    if isinstance(value, str) and len(value) > _MOST_CELL_CHARACTERS:
        return value[:_MOST_CELL_CHARACTERS] + " […]"
    return value


def _add_drop_downs(workbook: Any, sheet: ReviewSheet, letter: str) -> None:
    """The lists lie on a hidden sheet, because one written into the rule can hold no comma and only 255 characters."""
    from openpyxl.worksheet.datavalidation import DataValidation

    lists = [choices for choices in dict.fromkeys(sheet.choices) if choices]
    if not lists:
        return
    hidden = workbook.create_sheet("choices")
    hidden.sheet_state = "hidden"
    first_row = 1
    for choices in lists:
        for choice in choices:
            hidden.append([text_cell(hidden, choice)])
        cells = f"choices!$A${first_row}:$A${first_row + len(choices) - 1}"
        first_row += len(choices)
        # Only a warning, as the expert may know a class that no worker chose.
        rule = DataValidation(type="list", formula1=cells, allow_blank=True, errorStyle="warning")
        rule.showErrorMessage = not sheet.takes_several
        rule.error = "No worker gave this answer."
        rows = [row for row, of_row in enumerate(sheet.choices, 2) if of_row == choices]
        rule.sqref = " ".join(f"{letter}{first}:{letter}{last}" for first, last in _runs(rows))
        workbook["review"].add_data_validation(rule)


def _runs(rising: Iterable[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in rising:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return runs


def _label_studio_tasks(sheet: ReviewSheet) -> list[dict[str, Any]]:
    """The columns as text, and under `lax_` names what the interface shows, since it takes only plain names."""
    names = sheet.rows.column_names
    texts = pa.table([cell_texts(combine_chunks(column)).fill_null("") for column in sheet.rows.columns], names)
    tasks = []
    for row, choices in zip(texts.to_pylist(), sheet.choices, strict=True):
        shown: dict[str, Any] = {f"lax_item_{number}": row[name] for number, name in enumerate(sheet.item_names)}
        shown["lax_votes"] = "\n".join(f"{name}: {row[name]}" for name in names if name not in sheet.item_names)
        if choices:
            shown["lax_choices"] = [{"value": choice} for choice in choices]
        tasks.append({"data": row | shown})
    return tasks


def _label_studio_interface(sheet: ReviewSheet) -> str:
    view = ElementTree.Element("View")
    for number, name in enumerate(sheet.item_names):
        values = cell_texts(combine_chunks(sheet.rows[name])).drop_null().to_pylist()
        tag = "Image" if values and all(_PICTURE.fullmatch(value) for value in values) else "Text"
        ElementTree.SubElement(view, tag, name=f"item_{number}", value=f"$lax_item_{number}")
    ElementTree.SubElement(view, "Text", name="votes_so_far", value="$lax_votes")
    control = {"name": CORRECTION, "toName": "votes_so_far"}
    if any(sheet.choices):
        choice = "multiple" if sheet.takes_several else "single"
        ElementTree.SubElement(view, "Choices", control, value="$lax_choices", choice=choice)
    else:
        ElementTree.SubElement(view, "Number" if sheet.takes_number else "TextArea", control)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"
