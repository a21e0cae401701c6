"""Excel workbooks. They are small by nature, so the driver reads them."""

import io
import zipfile
from collections.abc import Iterable, Sequence
from functools import reduce

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.utils.exceptions import InvalidFileException
from pyspark.sql import DataFrame

from spark_lax import limits
from spark_lax.core.text import text_of
from spark_lax.errors import InputError, listed
from spark_lax.io.dialect import too_many_columns, without_padding
from spark_lax.io.names import distinct_names, header_position, matching
from spark_lax.io.source import NoRowsError, Source

_TITLE_ROWS = 50
Rows = list[tuple[str, ...]]


def read_workbooks(source: Source, expected: Sequence[str], sheet: str | None) -> DataFrame:
    frames = [_read(source, file, expected, sheet) for file in source.files]
    return reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), frames)


def _read(source: Source, file: str, expected: Sequence[str], sheet: str | None) -> DataFrame:
    place = source.place(file)
    if place.size() > limits.MAX_WORKBOOK_BYTES:
        raise _too_large(place, f"{limits.MAX_WORKBOOK_BYTES // 10**6} MB")
    try:
        book = openpyxl.load_workbook(io.BytesIO(place.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, InvalidFileException, KeyError):
        raise InputError(f"'{place}' is not an xlsx workbook. Save it again as .xlsx, without a password.") from None
    heads = {
        each.title: _texts(each.iter_rows(max_row=_TITLE_ROWS, values_only=True), place) for each in book.worksheets
    }
    title = _chosen_sheet(heads, expected, sheet, place)
    # The stated size of a sheet can be wrong, and would cut rows off.
    book[title].reset_dimensions()
    rows = _texts(book[title].iter_rows(values_only=True), place)
    position = header_position(rows[:_TITLE_ROWS], expected) or 0
    header = rows[position]
    if len(header) > limits.MAX_COLUMNS:
        raise too_many_columns(str(place), len(header))
    for number, row in enumerate(rows[position:], position + 1):
        if len(row) > len(header):
            cell = f"{get_column_letter(len(row))}{number}"
            raise InputError(f"'{place}', cell {cell}: its column has no name. Name the column, or clear the cell.")
    data = [[cell or None for cell in row] + [None] * (len(header) - len(row)) for row in rows[position + 1 :] if row]
    schema = ", ".join(f"c{at} string" for at in range(len(header)))
    return source.spark.createDataFrame(data, schema).toDF(*distinct_names(header))


def _chosen_sheet(heads: dict[str, Rows], expected: Sequence[str], sheet: str | None, place: object) -> str:
    filled = [title for title, rows in heads.items() if any(rows)]
    if not filled:
        raise NoRowsError(place)
    if sheet is not None:
        candidates = matching(filled, [sheet])
    else:
        known = {title: max(len(matching(row, expected)) for row in heads[title]) for title in filled}
        candidates = [title for title in filled if known[title] == max(known.values())]
    if len(candidates) != 1:
        raise InputError(f"'{place}' has the sheets {listed(filled)}. Name the one to read with sheet= (--sheet).")
    return candidates[0]


def _texts(rows: Iterable[Sequence[object]], place: object) -> Rows:
    texts, cells = [], 0
    for row in rows:
        texts.append(without_padding(["" if value is None else text_of(value) for value in row]))
        cells += len(texts[-1])
        if cells > limits.MAX_WORKBOOK_CELLS:
            raise _too_large(place, f"{limits.MAX_WORKBOOK_CELLS:,} cells")
    return texts


def _too_large(place: object, limit: str) -> InputError:
    return InputError(f"'{place}' is over the limit for a workbook, {limit}. Save it as CSV.")
