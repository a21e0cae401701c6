"""Listing, reading and writing files without Spark, in the layouts that Spark reads and writes."""

import base64
import csv
import fnmatch
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import orc, parquet

from spark_lax.core.chunks import runs_of_rows
from spark_lax.engines.base import Engine, Table
from spark_lax.engines.files import Location, unreadable
from spark_lax.engines.memory.arrow_frames import in_plain_type
from spark_lax.engines.memory.parts import MemoryParts
from spark_lax.engines.tables import Computed
from spark_lax.votes.columns import Column, plain_type


def files_in(place: Location, deep: bool) -> list[str]:
    if not place.is_folder():
        return [place.uri]
    names = [name for name in place.names() if not name.startswith(".") and (not name.startswith("_") or "=" in name)]
    below = [place / name for name in names if deep or "=" in name or not (place / name).is_folder()]
    return [file for each in below for file in files_in(each, deep)]


def matches(engine: Engine, glob: str) -> list[Location]:
    if choice := re.search(r"\{([^{}]*)\}", glob):
        globs = [glob[: choice.start()] + each + glob[choice.end() :] for each in choice[1].split(",")]
        return [place for each in globs for place in matches(engine, each)]
    fixed = re.split(r"[*?\[]", glob)[0].rpartition("/")[0]
    places = [engine.locate(fixed + "/")]
    for step in filter(None, glob[len(fixed) :].split("/")):
        visible = [(place, name) for place in places for name in place.names() if name[0] not in "._"]
        places = [place / name for place, name in visible if fnmatch.fnmatchcase(name, step.replace("[^", "[!"))]
    return places


def read_typed(engine: Engine, name: str, container: str, files: list[str]) -> Table:
    @contextmanager
    def reading() -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise unreadable(name, container, error) from None

    root, places = engine.locate(name), [engine.locate(file).in_arrow for file in files]
    format = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us") if container == "parquet" else container
    options = {"format": format, "filesystem": places[0][0]}
    if root.is_folder():
        options |= {"partitioning": "hive", "partition_base_dir": root.in_arrow[1]}
    with reading():
        paths = [path for _, path in places]
        first = ds.dataset(paths, **options)
        schemas = [first.schema, *(fragment.physical_schema for fragment in first.get_fragments())]
        if len({tuple(schema.types) for schema in schemas[1:]}) > 1:  # Writers lay the same values out differently.
            schemas = [pa.schema((field.name, plain_type(field.type)) for field in schema) for schema in schemas]
        dataset = ds.dataset(paths, pa.unify_schemas(schemas, promote_options="permissive"), **options)
        size, pieces = dataset.count_rows(), list(dataset.get_fragments())
        if container == "parquet":
            pieces = [group for piece in pieces for group in piece.split_by_row_group()]

    def rows(names: Sequence[str], piece: Any) -> Iterator[pa.Table]:
        with reading():
            for run in runs_of_rows(piece.to_batches(dataset.schema, columns=list(names), use_threads=False)):
                yield pa.table({each: in_plain_type(run[each], plain_type(run[each].type)) for each in names})

    columns = [Column(field.name, plain_type(field.type)) for field in dataset.schema]
    return Computed(
        engine, columns, lambda names: MemoryParts.of(pieces).flat_map(lambda each: rows(names, each)), size
    )


def read_own(engine: Engine, columns: Sequence[Column], folders: Sequence[Location]) -> pa.Table:
    schema = pa.schema((column.name, column.type) for column in columns)
    tables = [schema.empty_table()]
    for file in (engine.locate(each) for folder in folders for each in files_in(folder, False)):
        try:
            rows = parquet.ParquetFile(pa.BufferReader(file.read_bytes())).read(use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise unreadable(file, "parquet", error) from None
        present = {
            name: in_plain_type(rows[name], schema.field(name).type)
            for name in schema.names
            if name in rows.column_names
        }
        tables.append(
            pa.table([present.get(each.name, pa.nulls(len(rows), each.type)) for each in columns], schema=schema)
        )
    return pa.concat_tables(tables)


def write_rows(rows: pa.Table, folder: Location, format: str) -> None:
    (folder / "_SUCCESS").write_text("")
    system, path = (folder / f"part-00000.{format}").in_arrow
    with system.open_output_stream(path) as stream:
        if format == "parquet":
            parquet.write_table(
                rows, stream, coerce_timestamps="us", allow_truncated_timestamps=True, store_schema=False
            )
        elif format == "orc":
            orc.write_table(rows, stream)
        else:
            with io.TextIOWrapper(stream, "utf-8", newline="") as text:
                (_write_csv if format == "csv" else _write_json)(rows, text)


def _write_csv(rows: pa.Table, text: io.TextIOWrapper) -> None:
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(rows.column_names)
    for batch in rows.to_batches(100_000):
        writer.writerows(zip(*(column.to_pylist() for column in batch.columns), strict=True))


def _write_json(rows: pa.Table, text: io.TextIOWrapper) -> None:
    maps = {field.name for field in rows.schema if pa.types.is_map(field.type)}
    for batch in rows.to_batches(100_000):
        for row in batch.to_pylist():
            present = {name: value for name, value in row.items() if value is not None}
            present |= {name: _json_map(present[name]) for name in maps & present.keys()}
            text.write(json.dumps(present, ensure_ascii=False, separators=(",", ":"), default=_json_value) + "\n")


def _json_map(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    return {key if isinstance(key, str | int | float) else str(key): value for key, value in pairs}


def _json_value(value: Any) -> Any:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return (
        float(value) if isinstance(value, Decimal) else value.isoformat() if hasattr(value, "isoformat") else str(value)
    )
