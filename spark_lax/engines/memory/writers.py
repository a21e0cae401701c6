"""Writing a table without Spark, as the folder that Spark would write."""

import base64
import csv
import json
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyarrow import orc, parquet

from spark_lax.engines.files import Location
from spark_lax.errors import WriteError

_ROWS_AT_ONCE = 100_000


def write_rows(rows: pa.Table, folder: Location, format: str) -> None:
    (folder / "_SUCCESS").write_text("")
    file = folder / f"part-00000.{format}"
    system, path = file.in_arrow
    with system.open_output_stream(path) as stream:
        _WRITERS[format](rows, stream)
        bytes_sent = stream.tell()
    # A mount of an object store uploads the file when it is closed, and may not report a failure.
    if not file.exists() or file.size() != bytes_sent:
        raise WriteError(f"'{file}' does not hold all {bytes_sent:,} bytes that were written to it. Check its storage.")


def _write_parquet(rows: pa.Table, stream: pa.NativeFile) -> None:
    parquet.write_table(rows, stream, coerce_timestamps="us", allow_truncated_timestamps=True, store_schema=False)


def csv_bytes(cells: pa.Table) -> bytes:
    stream = pa.BufferOutputStream()
    _write_csv(cells, stream)
    return bytes(stream.getvalue())


def _write_csv(cells: pa.Table, stream: pa.NativeFile) -> None:
    stream.write(_csv_lines([cells.column_names]))
    for batch in cells.to_batches(_ROWS_AT_ONCE):
        stream.write(_csv_lines(zip(*(column.to_pylist() for column in batch.columns), strict=True)))


def _csv_lines(rows: Iterable[Sequence[str | None]]) -> bytes:
    # Before Python 3.13, the writer quotes a lone carriage return only if the line ends with one too.
    lines = _Lines()
    csv.writer(lines, lineterminator="\r\n").writerows(rows)
    return "".join(lines).encode()


class _Lines(list[str]):
    def write(self, line: str) -> None:
        self.append(line.removesuffix("\r\n") + "\n")


def _write_json(rows: pa.Table, stream: pa.NativeFile) -> None:
    map_columns = {field.name for field in rows.schema if pa.types.is_map(field.type)}
    for batch in rows.to_batches(_ROWS_AT_ONCE):
        stream.write("".join(_json_line(row, map_columns) for row in batch.to_pylist()).encode())


def _json_line(row: dict[str, Any], map_columns: set[str]) -> str:
    """As Spark does, it leaves out the null values."""
    fields = {name: value for name, value in row.items() if value is not None}
    for name in map_columns & fields.keys():
        fields[name] = {key if isinstance(key, str | int | float) else str(key): item for key, item in fields[name]}
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"), default=_json_value) + "\n"


def _json_value(value: Any) -> Any:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


_WRITERS = {"parquet": _write_parquet, "orc": orc.write_table, "csv": _write_csv, "json": _write_json}
