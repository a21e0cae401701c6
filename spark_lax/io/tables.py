"""Any source as a table, with its columns as they are."""

from collections.abc import Sequence

from spark_lax.engines.base import Table
from spark_lax.io.options import TextOptions
from spark_lax.io.source import Source
from spark_lax.io.text.delimited import read_delimited
from spark_lax.io.text.json_files import read_json
from spark_lax.votes.names import SYNONYMS

USUAL_NAMES = [name for names in SYNONYMS.values() for name in names]


def read_table(source: Source, expected: Sequence[str | None], options: TextOptions) -> Table:
    """`expected` are column names that help to find the header."""
    names = [name for name in expected if name]
    if source.container == "csv":
        separator = "\t" if options.separator in ("tab", "\\t") else options.separator
        return read_delimited(source, names, options.encoding, separator)
    if source.container == "xlsx":
        from spark_lax.io.text.workbook import read_workbooks  # openpyxl is slow to import.

        return read_workbooks(source, names, options.sheet)
    if source.container == "json":
        return read_json(source)
    return source.engine.read(source.name, source.container, source.patterns, source.files)
