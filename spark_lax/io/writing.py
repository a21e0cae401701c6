"""One table as files. Parquet, ORC and Delta are exact; CSV is made safe to open in a spreadsheet."""

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engine.columns import column
from spark_lax.engine.files import Location
from spark_lax.engine.tables import needs_delta
from spark_lax.errors import InputError, listed

OUTPUT_FORMATS = ("parquet", "csv", "json", "jsonl", "orc", "delta")
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\z"
# Up to this many rows, text output is one file.
_ONE_FILE_ROWS = 1_000_000


def write_table(table: DataFrame, folder: Location, format: str, rows: int) -> None:
    if format in ("csv", "json", "jsonl") and rows <= _ONE_FILE_ROWS:
        table = table.repartition(1).sortWithinPartitions(column(table.columns[0]))
    if format == "csv":
        for_spreadsheets(table).write.csv(
            folder.uri, header=True, escape='"', ignoreLeadingWhiteSpace=False, ignoreTrailingWhiteSpace=False
        )
        return
    writer = table.write.format("json" if format == "jsonl" else format)
    with needs_delta():
        writer.options(**delta_options(table) if format == "delta" else {}).save(folder.uri)


def delta_options(table: DataFrame) -> dict[str, str]:
    """Delta takes spaces and some punctuation in column names only with column mapping."""
    needs_mapping = any(re.search(r"[ ,;{}()\n\t=]", name) for name in table.columns)
    return {"delta.columnMapping.mode": "name"} if needs_mapping else {}


def for_spreadsheets(table: DataFrame) -> DataFrame:
    """An apostrophe keeps text from being a formula. Excel reads UTF-8 only after a byte-order mark."""
    header = ["'" + name if re.search(_FORMULA, name) else name for name in table.columns]
    cells = table.select(*(_cell(field).alias(f"c{at}") for at, field in enumerate(table.schema)))
    is_ascii = (
        "".join(header).isascii() and cells.where(F.concat_ws("", *cells.columns).rlike(r"[^\x00-\x7f]")).isEmpty()
    )
    if not is_ascii and not re.search('[",\r\n]', header[0]):
        header[0] = "\ufeff" + header[0]
    return cells.toDF(*header)


def unguarded(text: Column) -> Column:
    """Undoes `for_spreadsheets`, for labels that are read back."""
    return F.regexp_replace(text, r"^'(?=\s*[=+\-@]|[\t\r])", "")


def _cell(field: T.StructField) -> Column:
    value = column(field.name)
    if isinstance(field.dataType, T.MapType | T.ArrayType | T.StructType):
        return F.to_json(value)
    if isinstance(field.dataType, T.BinaryType):
        return F.hex(value)
    if isinstance(field.dataType, T.StringType | T.NullType):
        text = value.cast("string")
        return F.when(text.rlike(_FORMULA) & ~text.rlike(_NUMBER), F.concat(F.lit("'"), text)).otherwise(text)
    return value


def output_format(name: str | None) -> str:
    if name is not None and name not in OUTPUT_FORMATS:
        raise InputError(f"There is no output format {name!r}. Choose one of: {listed(OUTPUT_FORMATS)}.")
    return name or "parquet"
