"""Where a DataFrame is just Parquet files on a mounted path, the Python workers read those files themselves.

Spark would hand the rows over one at a time, which takes longer than all the rest of a run. The workers must get
exactly the rows that Spark would, so any doubt about the plan or about one file leaves the reading to Spark.
"""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import pyarrow as pa
from py4j.protocol import Py4JError
from pyarrow import parquet
from pyspark.sql import DataFrame

from spark_lax.core.chunks import runs_of_rows
from spark_lax.engines.base import Engine, Parts
from spark_lax.engines.checksums import verify_parquet
from spark_lax.engines.files import unreadable
from spark_lax.engines.memory.arrow_frames import in_plain_type
from spark_lax.engines.spark.scan_plan import PLAIN_TYPES, LeftToSpark, is_on_large_parquet, planned_scan
from spark_lax.engines.spark.shared_paths import not_shared
from spark_lax.errors import InputError
from spark_lax.votes.columns import plain_type
from spark_lax.wording import cause_of, counted

_BYTES_PER_TASK = 128_000_000
_ROWS_PER_BATCH = 65_536
# Spark needs extra libraries for some other codecs, and writers disagree on what LZ4 means.
_CODECS = {"UNCOMPRESSED", "SNAPPY", "GZIP", "ZSTD"}


class _File(NamedTuple):
    path: str
    size: int
    row_groups: int
    # For each wanted column that the file has, its name there. The others are null, as in Spark.
    stored_names: dict[str, str]


class _Split(NamedTuple):
    file: _File
    row_groups: range


class Scan(NamedTuple):
    # None if Spark has to read the rows.
    parts: Parts[pa.Table] | None
    # For the log: who reads the files, and why. None if the source is not Parquet, or is small.
    explanation: str | None


def plan_direct_scan(engine: Engine, frame: DataFrame, types: Mapping[str, pa.DataType]) -> Scan:
    """`types` gives a name and a type to each column of the frame."""
    try:
        if not is_on_large_parquet(frame):
            return Scan(None, None)
        files = _inspect_files(frame, types)
    except (LeftToSpark, Py4JError, OSError, pa.ArrowException) as reason:
        return Scan(None, f"Spark reads the Parquet files: {cause_of(reason)}")
    tasks = _assign_to_tasks(files, frame.sparkSession.sparkContext.defaultParallelism)
    parts = engine.numbers(len(tasks)).flat_map(partial(_read_task, tasks, pa.schema(types)))
    return Scan(parts, f"Python workers read {counted(len(files), 'Parquet file')} directly")


def _inspect_files(frame: DataFrame, types: Mapping[str, pa.DataType]) -> list[_File]:
    for data_type in types.values():
        if data_type not in PLAIN_TYPES:
            raise LeftToSpark(f"a column has the type {data_type}")
    scan = planned_scan(frame)
    stored_names = dict(zip(types, scan.stored_names, strict=True))
    files = [_inspect(path, size, stored_names, types) for path, size in scan.file_sizes.items()]
    files = [file for file in files if file.row_groups]
    if not files:
        raise LeftToSpark("they have no rows")
    return files


def _inspect(path: str, size: int, stored_names: Mapping[str, str], types: Mapping[str, pa.DataType]) -> _File:
    """Reads the footer. Whether a type may be widened, for one, depends on the version of Spark."""
    if os.path.getsize(path) != size:
        raise LeftToSpark(f"'{path}' changed after Spark listed it")
    with parquet.ParquetFile(path) as file:
        schema = file.schema_arrow
        metadata = file.metadata
    fields = {field.name.lower(): field for field in schema}
    if len(fields) < len(schema):
        raise LeftToSpark(f"two columns of '{path}' differ only in letter case")
    present = {name: fields[stored.lower()] for name, stored in stored_names.items() if stored.lower() in fields}
    if not present:
        raise LeftToSpark(f"'{path}' has none of the columns")
    for name, field in present.items():
        if plain_type(field.type) != types[name]:
            raise LeftToSpark(f"'{field.name}' is {field.type} in '{path}', and {types[name]} in the table")
    if metadata.num_row_groups and not _has_usual_codecs(path, metadata):
        raise LeftToSpark(f"'{path}' is encrypted, or has an unusual codec")
    return _File(path, size, metadata.num_row_groups, {name: field.name for name, field in present.items()})


def _has_usual_codecs(path: str, metadata: parquet.FileMetaData) -> bool:
    # A file whose columns are encrypted has its footer signed, and the signature follows the footer.
    with open(path, "rb") as file:
        file.seek(-8, os.SEEK_END)
        if int.from_bytes(file.read(4), "little") != metadata.serialized_size:
            return False
    first_group = metadata.row_group(0)
    return all(first_group.column(at).compression in _CODECS for at in range(first_group.num_columns))


def _assign_to_tasks(files: list[_File], cores: int) -> list[list[_Split]]:
    """Makes whole rounds of tasks for the cores. A large file is shared, by its row groups, among several tasks."""
    total_size = sum(file.size for file in files)
    task_count = cores * -(-total_size // (cores * _BYTES_PER_TASK))
    splits = []
    for file in files:
        sharers = min(-(-file.size * task_count // total_size), file.row_groups)
        splits += [_Split(file, range(first, file.row_groups, sharers)) for first in range(sharers)]
    return [splits[task::task_count] for task in range(min(task_count, len(splits)))]


def _read_task(tasks: list[list[_Split]], schema: pa.Schema, task: int) -> Iterator[pa.Table]:
    return runs_of_rows(batch for split in tasks[task] for batch in _read_split(split, schema))


def _read_split(split: _Split, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    path, size, _, stored_names = split.file
    if not os.path.exists(path) or os.path.getsize(path) != size:
        raise InputError(f"'{path}' changed while it was read, or is not shared. {not_shared(path, 'input')}")
    columns = list(dict.fromkeys(stored_names.values()))
    try:
        with parquet.ParquetFile(path) as file:
            verify_parquet(path, file.metadata, split.row_groups, columns)
            for batch in file.iter_batches(_ROWS_PER_BATCH, list(split.row_groups), columns, use_threads=False):
                yield _in_schema(batch, stored_names, schema)
    except (OSError, pa.ArrowException) as error:
        raise unreadable(path, "parquet", error) from None


def _in_schema(batch: pa.RecordBatch, stored_names: Mapping[str, str], schema: pa.Schema) -> pa.RecordBatch:
    columns = []
    for field in schema:
        if field.name in stored_names:
            columns.append(in_plain_type(batch[stored_names[field.name]], field.type))
        else:
            columns.append(pa.nulls(len(batch), field.type))
    return pa.record_batch(columns, schema.names)
