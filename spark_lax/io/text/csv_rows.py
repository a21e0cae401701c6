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
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from spark_lax import limits
from spark_lax.core.arrays import Array, only_where
from spark_lax.engines.base import FileSplit
from spark_lax.errors import InputError
from spark_lax.io.source import unzipped
from spark_lax.io.text.dialect import Dialect, csv_rows, wrong_encoding
from spark_lax.io.text.header import PADDING, without_padding

BLOCK_CHARACTERS = 2_000_000


def cleaned(cells: Array) -> pa.Array:
    """Trimmed, with one kind of line break, and null if blank."""
    trimmed = pc.utf8_trim(pc.replace_substring(cells, "\r\n", "\n"), PADDING)
    return only_where(pc.not_equal(trimmed, ""), trimmed)


class _Block(NamedTuple):
    columns: list[pa.Array]
    # The start of a row whose quotes are still open at the end of the block.
    unfinished: str


@dataclass
class CsvRows:
    file_split: FileSplit
    dialect: Dialect
    # The positions of the wanted columns.
    wanted: Sequence[int]
    _rows_read: int = 0

    def blocks(self) -> Iterator[list[pa.Array]]:
        """Each has an array for every wanted column."""
        with unzipped(self.file_split) as stream:
            try:
                yield from self._blocks(io.TextIOWrapper(stream, self.dialect.encoding, newline=""))
            except UnicodeError as error:
                raise wrong_encoding(self.file_split.name, self.dialect.encoding, error) from None

    def _blocks(self, text: io.TextIOWrapper) -> Iterator[list[pa.Array]]:
        if self.file_split.is_start:
            self._rows_read = len(list(islice(iter(text.readline, ""), self.dialect.header_lines)))
        unfinished = ""
        while block := text.read(BLOCK_CHARACTERS):
            block += text.readline(limits.MAX_ROW_CHARACTERS)
            lines = unfinished + block + ("" if block.endswith(("\n", "\r")) else "\n")
            columns, unfinished = self._read_with_arrow(lines) or self._read_with_python(lines)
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

    def _read_with_arrow(self, lines: str) -> _Block | None:
        """None unless all rows are alike."""
        if self._has_space_before_quote(lines):
            return None
        dialect = self.dialect
        spare = range(len(dialect.header), dialect.fields)
        try:
            table, unfinished_rows = self._parse_with_arrow(lines, [0, *self.wanted, *spare])
        except pa.ArrowInvalid:
            return None
        cells = {int(name): cleaned(table[name]) for name in table.column_names}
        overflows = any(cells[at].null_count < len(table) for at in spare)
        if len(unfinished_rows) != 1 or overflows or "\ufeff" in lines or self._may_have_other_rows(cells):
            return None
        self._rows_read += len(table)
        return _Block([cells[at] for at in self.wanted], unfinished_rows[0])

    def _has_space_before_quote(self, lines: str) -> bool:
        if ' "' not in lines:
            return False
        boundary = re.escape(self.dialect.separator) + "\r\n"
        return bool(re.search(f'[{boundary}] +"(?!"[^{boundary}])', "\n" + lines))

    def _parse_with_arrow(self, lines: str, positions: list[int]) -> tuple[pa.Table, list[str]]:
        """The columns at those positions, and the text of each row that ran into the end mark."""
        end_mark = self._end_mark
        unfinished_rows = []

        def handle_odd_row(row: csv.InvalidRow) -> str:
            unfinished_rows.append(row.text.removesuffix(end_mark))
            return "skip" if row.text.endswith(end_mark) else "error"

        all_names = [str(at) for at in range(self.dialect.fields)]
        names = [str(at) for at in dict.fromkeys(positions)]
        data = (lines + end_mark).encode()
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=all_names, block_size=len(data) + 1, use_threads=False),
            csv.ParseOptions(
                delimiter=self.dialect.separator, newlines_in_values=True, invalid_row_handler=handle_odd_row
            ),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string()), include_columns=names),
        )
        return table, unfinished_rows

    def _may_have_other_rows(self, cells: dict[int, pa.Array]) -> bool:
        """Whether a row may be blank, or repeat the header or a title."""
        starts = pa.array([row[0] for row in (self.dialect.header, *self.dialect.titles)])
        if pc.any(pc.is_in(cells[0].fill_null(""), starts)).as_py():
            return True
        if not cells[0].null_count:
            return False
        return bool(pc.any(reduce(pc.and_, (column.is_null() for column in cells.values()))).as_py())

    def _read_with_python(self, lines: str) -> _Block:
        dialect = self.dialect
        if "\ufeff" in lines:  # A file that was appended brings its byte-order mark along.
            lines = re.sub("(^|[\r\n])\ufeff", r"\1", lines)
        reader = csv_rows(lines + self._end_mark, dialect.separator)
        # The last row is the end mark, with any unfinished row that ran into it.
        *rows, _ = ((row, reader.line_num) for row in reader)
        skipped = {(), dialect.header, *dialect.titles}
        skipped_starts = {"", *(row[0] for row in skipped if row)}
        columns: list[list[str]] = [[] for _ in self.wanted]
        for row, _ in rows:
            is_skipped = not row or (row[0].strip(PADDING) in skipped_starts and without_padding(row) in skipped)
            if not is_skipped:
                self._require_width(row)
                for column, at in zip(columns, self.wanted, strict=True):
                    column.append(row[at] if at < len(row) else "")
            self._rows_read += 1
        finished_lines = rows[-1][1] if rows else 0
        unfinished = "".join(islice(io.StringIO(lines, newline=""), finished_lines, None))
        return _Block([cleaned(pa.array(column, pa.string())) for column in columns], unfinished)

    def _require_width(self, row: list[str]) -> None:
        width = len(self.dialect.header)
        separator = self.dialect.separator
        if len(row) > width and len(without_padding(row)) > width:
            cause = f"it has more fields than the header's {width}. Put quotes around a cell that holds {separator!r}."
            raise self._fault(separator.join(row), cause)

    def _fault(self, text: str, cause: str, unit: str = "row") -> InputError:
        # Rows can be numbered only from the start of a file.
        place = f"{unit} {self._rows_read + 1:,}" if self.file_split.is_start else "a row"
        shown = f" ({text[:80]!r})" if unit == "row" or not self.file_split.is_start else ""
        return InputError(f"'{self.file_split.name}', {place}{shown}: {cause}")
