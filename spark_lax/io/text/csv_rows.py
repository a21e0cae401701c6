"""The rows of a delimited file, a block at a time.

pyarrow reads a block in which all rows are alike, and converts only the wanted columns. Python's `csv` reads one that
has short, blank or repeated header rows, or spaces before a quote, all of which pyarrow refuses or misreads.
"""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from spark_lax import limits
from spark_lax.core.arrays import Array, only_where
from spark_lax.engines.base import Stretch
from spark_lax.errors import InputError
from spark_lax.io.source import unzipped
from spark_lax.io.text.dialect import Dialect, csv_rows, wrong_encoding
from spark_lax.io.text.header import PADDING, without_padding

BLOCK_CHARACTERS = 2_000_000


def cleaned(cells: Array) -> pa.Array:
    """Trimmed, with one kind of line break, and null if blank."""
    trimmed = pc.utf8_trim(pc.replace_substring(cells, "\r\n", "\n"), PADDING)
    return only_where(pc.not_equal(trimmed, ""), trimmed)


@dataclass
class CsvRows:
    stretch: Stretch
    dialect: Dialect
    # The positions of the wanted columns.
    wanted: Sequence[int]
    _rows_read: int = 0

    def blocks(self) -> Iterator[list[pa.Array]]:
        """Each has an array for every wanted column."""
        with unzipped(self.stretch) as stream:
            try:
                yield from self._blocks(io.TextIOWrapper(stream, self.dialect.encoding, newline=""))
            except UnicodeError as error:
                raise wrong_encoding(self.stretch.name, self.dialect.encoding, error) from None

    def _blocks(self, text: io.TextIOWrapper) -> Iterator[list[pa.Array]]:
        if self.stretch.is_start:
            self._rows_read = len(list(islice(iter(text.readline, ""), self.dialect.header_lines)))
        unfinished = ""
        while block := text.read(BLOCK_CHARACTERS):
            block += text.readline(limits.MAX_ROW_CHARACTERS)
            lines = unfinished + block + ("" if block.endswith(("\n", "\r")) else "\n")
            columns, unfinished = self._regular(lines) or self._irregular(lines)
            if max(len(unfinished), len(block) - BLOCK_CHARACTERS) >= limits.MAX_ROW_CHARACTERS:
                raise self._fault(
                    unfinished or block,
                    f"a row has more than {limits.MAX_ROW_CHARACTERS:,} characters. Shorten it, or close its quote.",
                )
            if len(columns[0]):
                yield columns
        if unfinished:
            raise self._fault(unfinished, "a quote is opened and never closed. Close it, or remove it.", "line")

    @property
    def _end_mark(self) -> str:
        """A row of too many fields. If a block ends inside quotes, this closes them and marks the unfinished row."""
        return '\x01"' + self.dialect.separator * (self.dialect.fields + 1)

    def _regular(self, lines: str) -> tuple[list[pa.Array], str] | None:
        dialect, mark, ends = self.dialect, self._end_mark, []
        if ' "' in lines and re.search(
            f'[{re.escape(dialect.separator)}\r\n] +"(?!"[^{re.escape(dialect.separator)}\r\n])', "\n" + lines
        ):
            return None

        def odd_row(row: csv.InvalidRow) -> str:
            ends.append(row.text.removesuffix(mark))
            return "skip" if row.text.endswith(mark) else "error"

        spare = range(len(dialect.header), dialect.fields)
        names = list(map(str, dict.fromkeys([0, *self.wanted, *spare])))
        data = (lines + mark).encode()
        try:
            table = csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(
                    column_names=list(map(str, range(dialect.fields))), block_size=len(data) + 1, use_threads=False
                ),
                csv.ParseOptions(delimiter=dialect.separator, newlines_in_values=True, invalid_row_handler=odd_row),
                csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.string()), include_columns=names
                ),
            )
        except pa.ArrowInvalid:
            return None
        cells = {int(name): cleaned(table[name]) for name in names}
        starts = pa.array([row[0] for row in (dialect.header, *dialect.titles)])
        has_header = pc.any(pc.is_in(cells[0].fill_null(""), starts)).as_py() or "\ufeff" in lines
        has_blank = cells[0].null_count and pc.any(reduce(pc.and_, (each.is_null() for each in cells.values()))).as_py()
        if len(ends) != 1 or has_header or has_blank or any(cells[at].null_count < len(table) for at in spare):
            return None
        self._rows_read += len(table)
        return [cells[at] for at in self.wanted], ends[0]

    def _irregular(self, lines: str) -> tuple[list[pa.Array], str]:
        dialect, width = self.dialect, len(self.dialect.header)
        # A file that was appended brings its byte-order mark along.
        lines = re.sub("(^|[\r\n])\ufeff", r"\1", lines) if "\ufeff" in lines else lines
        reader, skipped = csv_rows(lines + self._end_mark, dialect.separator), {(), dialect.header, *dialect.titles}
        starts = {"", *(row[0] for row in skipped if row)}
        *rows, _ = ((row, reader.line_num) for row in reader)
        columns: list[list[str]] = [[] for _ in self.wanted]
        for row, _ in rows:
            is_data = row and (row[0].strip(PADDING) not in starts or without_padding(row) not in skipped)
            if is_data and len(row) > width and len(without_padding(row)) > width:
                remedy = f"Put quotes around a cell that holds {dialect.separator!r}."
                raise self._fault(
                    dialect.separator.join(row), f"it has more fields than the header's {width}. {remedy}"
                )
            self._rows_read += 1
            for column, at in zip(columns, self.wanted, strict=True) if is_data else ():
                column.append(row[at] if at < len(row) else "")
        unfinished = "".join(islice(io.StringIO(lines, newline=""), rows[-1][1] if rows else 0, None))
        return [cleaned(pa.array(column, pa.string())) for column in columns], unfinished

    def _fault(self, text: str, cause: str, unit: str = "row") -> InputError:
        # Rows can be numbered only from the start of a file.
        place = f"{unit} {self._rows_read + 1:,}" if self.stretch.is_start else "a row"
        shown = f" ({text[:80]!r})" if unit == "row" or not self.stretch.is_start else ""
        return InputError(f"'{self.stretch.name}', {place}{shown}: {cause}")
