"""A result as one CSV file or workbook, for people who will open it in a spreadsheet."""

import io
import os
import re
from collections.abc import Collection, Iterable, Mapping
from math import isfinite
from typing import Any

import pyarrow as pa

from spark_lax.core.arrays import combine_chunks
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import Location, PathLike, path_text
from spark_lax.engines.memory.writers import csv_bytes
from spark_lax.errors import ArgumentWarning, InputError
from spark_lax.io.writing import as_csv_cells, cell_texts, sorted_by_first_column

_SUFFIXES = (".csv", ".xlsx")
# Excel's limits. The first also bounds what a Spark driver collects.
_MOST_ROWS = 1_048_575
_MOST_CELL_CHARACTERS = 32_767
_MOST_EXACT_INTEGER = 10**15 - 1
# XML cannot hold these characters. A workbook spells them as _x0001_, so text that looks like that is escaped too.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class OutputFile:
    """A CSV file gets the first table. A workbook gets a sheet for each table."""

    def __init__(self, engine: Engine, path: PathLike, overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
        """Finds out, before any work is done, whether the file can be written. It never replaces one of `inputs`."""
        text = path_text(path)
        if not names_a_file(text):
            raise InputError(f"The output file '{text}' must end in .csv or .xlsx. For other formats, use --output.")
        self._engine = engine
        self.file = engine.locate(text)
        if self.file.is_folder():
            raise InputError(f"The output file '{text}' is a folder. Remove it, or choose another name.")
        if is_an_input(engine, self.file, inputs):
            raise InputError(f"The output file '{text}' is also an input. Choose another name.")
        if self.file.exists() and not overwrite:
            raise InputError(f"The output file '{text}' already exists. Choose another name, or pass --overwrite.")
        engine.require_lasting(self.file.parent, "output folder")

    def write(self, tables: Mapping[str, Table], ordered: Collection[str] = ()) -> None:
        """The file appears whole, or not at all. The tables are sorted, but for those that are `ordered`."""
        if self.file.name.lower().endswith(".xlsx"):
            for name, table in tables.items():
                self._require_few_rows(name, table)
            data = _workbook_bytes({name: _collect(table, name in ordered) for name, table in tables.items()})
        else:
            name, table = next(iter(tables.items()))
            if self._engine.name == "spark":
                self._require_few_rows(name, table)
            data = csv_bytes(_collect(as_csv_cells(table, in_one_part=name not in ordered), is_sorted=True))
        self.file.write_bytes(data)

    def _require_few_rows(self, name: str, table: Table) -> None:
        rows = table.count()
        if rows > _MOST_ROWS:
            raise InputError(
                f"The table '{name}' has {rows:,} rows, and '{self.file}' can take {_MOST_ROWS:,}. "
                "Write a folder with --output and --output-format csv."
            )


def is_an_input(engine: Engine, file: Location, inputs: Iterable[PathLike]) -> bool:
    return file.exists() and any(_is_same_file(file, engine.locate_source(source)) for source in inputs)


def _is_same_file(file: Location, other: Location) -> bool:
    if file.local_path and other.local_path and other.exists():
        return os.path.samefile(file.local_path, other.local_path)
    return other.uri == file.uri


def names_a_file(path: PathLike) -> bool:
    return os.fspath(path).lower().endswith(_SUFFIXES)


def folder_name_warnings(folder: PathLike) -> list[ArgumentWarning]:
    """For an output folder whose name suggests that the user wanted one file."""
    if not names_a_file(folder):
        return []
    return [
        ArgumentWarning(
            f"'{folder}' is written as a folder of tables, although its name is that of a file. "
            "For one CSV file or workbook, pass that name to --output-file in place of --output."
        )
    ]


def _collect(table: Table, is_sorted: bool = False) -> pa.Table:
    rows = table.parts(table.names).reduce(pa.concat_tables)
    if rows is None:
        return pa.schema((column.name, column.type) for column in table.columns).empty_table()
    return rows if is_sorted else sorted_by_first_column(rows)


def _workbook_bytes(tables: Mapping[str, pa.Table]) -> bytes:
    from openpyxl import Workbook  # It is slow to import.

    workbook = Workbook(write_only=True)
    for name, rows in tables.items():
        columns = [sheet_values(combine_chunks(column)) for column in rows.columns]
        _require_short_cells(name, rows.column_names, columns)
        sheet = workbook.create_sheet(name)
        sheet.freeze_panes = "A2"
        for row in [rows.column_names, *zip(*columns, strict=True)]:
            sheet.append([text_cell(sheet, value) if isinstance(value, str) else value for value in row])
    data = io.BytesIO()
    workbook.save(data)
    return data.getvalue()


def sheet_values(values: pa.Array) -> list[Any]:
    """Numbers stay numbers, unless Excel would change them, as it does to ids of 16 digits."""
    if pa.types.is_boolean(values.type):
        return list(values.to_pylist())
    if pa.types.is_floating(values.type):
        return [number if number is None or isfinite(number) else str(number) for number in values.to_pylist()]
    if pa.types.is_integer(values.type):
        integers = values.to_pylist()
        if all(abs(integer or 0) <= _MOST_EXACT_INTEGER for integer in integers):
            return list(integers)
    return list(cell_texts(values).to_pylist())


def _require_short_cells(table: str, names: list[str], columns: list[list[Any]]) -> None:
    for name, values in zip(names, columns, strict=True):
        if any(isinstance(value, str) and len(value) > _MOST_CELL_CHARACTERS for value in values):
            raise InputError(
                f"In the table '{table}', the column '{name}' has text of more than {_MOST_CELL_CHARACTERS:,} "
                "characters, which a workbook would cut short. Write a .csv file."
            )


def text_cell(sheet: Any, text: str) -> Any:
    """Left to itself, openpyxl would take text that starts with = for a formula."""
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text))
    cell.data_type = "s"
    return cell
