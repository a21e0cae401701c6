"""Any source as a DataFrame, with its columns as they are."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame

from spark_lax.engine.tables import needs_delta
from spark_lax.io.delimited import read_delimited
from spark_lax.io.json_files import read_json
from spark_lax.io.names import SYNONYMS
from spark_lax.io.source import Source
from spark_lax.io.workbook import read_workbooks

TEXT_CONTAINERS = ("csv", "json", "xlsx")


@dataclass(frozen=True)
class TextOptions:
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None


def read_table(source: Source, expected: Sequence[str | None], options: TextOptions) -> DataFrame:
    """`expected` are column names, beyond the usual ones, that help to find the header."""
    names = [*(name for name in expected if name), *(name for names in SYNONYMS.values() for name in names)]
    if source.container == "csv":
        separator = "\t" if options.separator in ("tab", "\\t") else options.separator
        return read_delimited(source, names, options.encoding, separator)
    if source.container == "xlsx":
        return read_workbooks(source, names, options.sheet)
    if source.container == "json":
        return read_json(source)
    with source.reading(), needs_delta():
        if source.container == "table":
            return source.spark.table(source.patterns[0])
        if source.container == "delta":
            return source.spark.read.format("delta").load(source.patterns[0])
        return source.spark.read.format(source.container).option("mergeSchema", True).load(source.patterns)
