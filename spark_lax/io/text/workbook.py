"""Excel workbooks. They are small by nature, so the driver reads them."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
import pyarrow as pa
from openpyxl.cell.cell import ERROR_CODES
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.utils.exceptions import InvalidFileException

from spark_lax import limits
from spark_lax.engines.base import Table
from spark_lax.engines.files import Location
from spark_lax.engines.tables import of_rows
from spark_lax.errors import InputError
from spark_lax.io.source import NoRowsError, Source
from spark_lax.io.text.header import TITLE_ROWS, header_position, require_few_columns, without_padding
from spark_lax.votes.columns import Column
from spark_lax.votes.names import distinct_names, matching
from spark_lax.votes.spelling import text_of
from spark_lax.wording import listed

Rows = list[tuple[str, ...]]
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)"')
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    InvalidFileException,
    ParseError,
    LookupError,
    ValueError,
    TypeError,
    OSError,
)


def read_workbooks(source: Source, expected: Sequence[str], sheet: str | None) -> Table:
    tables = []
    spelling: dict[str, str] = {}
    for place in source.places:
        rows = _table(place, expected, sheet)
        tables.append(rows.rename_columns([spelling.setdefault(name.lower(), name) for name in rows.column_names]))
    rows = pa.concat_tables(tables, promote_options="default")
    return of_rows(source.engine, list(map(Column, rows.column_names)), rows)


def _table(place: Location, expected: Sequence[str], sheet: str | None) -> pa.Table:
    rows, merged = _sheet(place, expected, sheet)
    position = header_position(rows[:TITLE_ROWS], expected) or 0
    header = rows[position]
    require_few_columns(place, len(header))
    if len(header) * len(rows) > 10 * limits.MAX_WORKBOOK_CELLS:
        raise _too_large(place, f"{limits.MAX_WORKBOOK_CELLS:,} cells")
    for number, row in enumerate(rows[position:], position + 1):
        if len(row) > len(header):
            cell = f"{get_column_letter(len(row))}{number}"
            raise InputError(f"'{place}', cell {cell}: its column has no name. Name the column, or clear the cell.")
    columns = [[(row[at] or None) if at < len(row) else None for row in rows] for at in range(len(header))]
    # A cell that is merged downward shows its value on all of its rows.
    for column, top, _, bottom in merged:
        if position + 1 < top <= len(rows) and column <= len(header):
            cells = columns[column - 1]
            cells[top:bottom] = [cells[top - 1]] * len(cells[top:bottom])
    is_data = [at > position and row not in ((), header) for at, row in enumerate(rows)]
    table = pa.table([pa.array(cells, pa.string()) for cells in columns], distinct_names(header))
    return table.filter(pa.array(is_data))


def _sheet(place: Location, expected: Sequence[str], sheet: str | None) -> tuple[Rows, list[Any]]:
    """Its rows, and the first and last column and row of each merged cell."""
    if place.size() > limits.MAX_WORKBOOK_BYTES:
        raise _too_large(place, f"{limits.MAX_WORKBOOK_BYTES // 10**6} MB")
    data = io.BytesIO(place.read_bytes())
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(data).infolist()) > 20 * limits.MAX_WORKBOOK_BYTES:
            raise _too_large(place, f"{20 * limits.MAX_WORKBOOK_BYTES // 10**6:,} MB unpacked")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They concern styles and extensions.
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
            heads = {}
            for worksheet in book.worksheets:
                worksheet.reset_dimensions()  # The stated size of a sheet can be wrong, and would cut rows off.
                heads[worksheet.title] = _texts(worksheet.iter_rows(max_row=TITLE_ROWS, values_only=True), place)
            chosen = book[_chosen_sheet(heads, expected, sheet, place)]
            rows = _texts(chosen.iter_rows(values_only=True), place)
        # In read-only mode, which a large sheet needs, openpyxl does not give merged cells.
        return rows, [range_boundaries(cells.decode()) for cells in _MERGED.findall(chosen._get_source().read())]
    except InputError:
        raise
    except _SIGNS_OF_DAMAGE:
        raise InputError(f"'{place}' is not an xlsx workbook. Save it again as .xlsx, without a password.") from None


def _chosen_sheet(heads: dict[str, Rows], expected: Sequence[str], sheet: str | None, place: object) -> str:
    filled = [title for title, rows in heads.items() if any(rows)]
    if not filled:
        raise NoRowsError(place)
    if sheet is not None:
        candidates = matching(filled, [sheet])
    else:
        expected_names = {title: max(len(matching(row, expected)) for row in heads[title]) for title in filled}
        candidates = [title for title in filled if expected_names[title] == max(expected_names.values())]
    if len(candidates) != 1:
        raise InputError(f"'{place}' has the sheets {listed(filled)}. Name the one to read with sheet= (--sheet).")
    return candidates[0]


def _texts(rows: Iterable[Sequence[object]], place: object) -> Rows:
    texts = []
    cells = 0
    for row in rows:
        texts.append(
            without_padding(["" if value is None or value in ERROR_CODES else text_of(value) for value in row])
        )
        cells += len(texts[-1]) or 1
        if cells > limits.MAX_WORKBOOK_CELLS:
            raise _too_large(place, f"{limits.MAX_WORKBOOK_CELLS:,} cells")
    return texts


def _too_large(place: object, limit: str) -> InputError:
    return InputError(f"'{place}' is over the limit for a workbook, {limit}. Save it as CSV.")
