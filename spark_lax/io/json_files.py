"""JSON and JSON Lines."""

import json

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax.engine.columns import column
from spark_lax.errors import InputError
from spark_lax.io.dialect import PADDING
from spark_lax.io.source import NoRowsError, Source

_UNREADABLE = "lax_unreadable"
# .json, .jsonl and .ndjson, zipped or not, in any letter case.
_JSON_FILES = "*.*[jJ][sS][oO][nN]*"


def read_json(source: Source, schema: str | None = None) -> DataFrame:
    """With a schema, the column `file` holds each row's path."""
    head = source.head(source.files[0])[0]
    is_lines = _is_json_lines(head)
    lookup = {"recursiveFileLookup": True, "pathGlobFilter": _JSON_FILES} if schema else {}
    reader = source.reader(multiLine=not is_lines, columnNameOfCorruptRecord=_UNREADABLE, **lookup)
    with source.reading():
        frame = (reader.schema(f"{schema}, {_UNREADABLE} string") if schema else reader).json(source.patterns)
        located = frame.withColumn("file" if schema else "lax_file", F.col("_metadata.file_path"))
        if frame.columns == [_UNREADABLE]:
            raise InputError(
                f"'{source.name}' is not valid JSON in UTF-8{_fault_in(head)}. Correct it, or export it again."
            )
        # Spark refuses a query that reads nothing but the unreadable records.
        for row in located.where(F.col(_UNREADABLE).isNotNull()).take(1) if _UNREADABLE in frame.columns else []:
            raise InputError(
                f"'{row[-1].rpartition('/')[2]}' has a record that is not valid JSON of this format: "
                f"{row[_UNREADABLE][:80]!r}. Correct or remove it."
            )
        records = source.reader(**lookup).text(source.patterns, wholetext=not is_lines)
        _refuse_unread_values(records, json.detect_encoding(head))
    if schema:
        return located.drop(_UNREADABLE)
    if not frame.columns:
        raise NoRowsError(source.name)
    return frame.select(*(_trimmed(field) for field in frame.schema if field.name != _UNREADABLE))


def _refuse_unread_values(records: DataFrame, encoding: str) -> None:
    """Spark reads the first value of a line or file, and drops whatever follows it without a word."""
    text = F.col("value") if encoding.startswith("utf-8") else F.decode(F.col("value").cast("binary"), "UTF-16")
    values = F.from_json(F.concat(F.lit("["), F.btrim(text, F.lit(PADDING)), F.lit("]")), "array<string>")
    for (file,) in records.where(values.isNull() | (F.size(values) > 1)).select("_metadata.file_name").take(1):
        raise InputError(
            f"'{file}' has several JSON values in a row. Save it in UTF-8, as one array or with one object on each "
            "line, and all files in the same way."
        )


def _trimmed(field: T.StructField) -> F.Column:
    value = column(field.name)
    return F.btrim(value, F.lit(PADDING)).alias(field.name) if isinstance(field.dataType, T.StringType) else value


def _is_json_lines(head: bytes) -> bool:
    first, *_ = head.removeprefix(b"\xef\xbb\xbf").lstrip().splitlines() or [b""]
    try:
        return isinstance(json.loads(first), dict) and b"\0" not in first
    except ValueError:
        return False


def _fault_in(head: bytes) -> str:
    try:
        json.loads(head)
    except ValueError as error:
        return f" ({error})"
    return ""
