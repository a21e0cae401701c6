"""Listing and reading Parquet and ORC files without Spark, so that they give the rows that Spark would."""

import fnmatch
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import parquet

from spark_lax.core.chunks import runs_of_rows
from spark_lax.engines.base import Engine, Parts, Table
from spark_lax.engines.checksums import verify_file, verify_parquet
from spark_lax.engines.files import Location, through_arrow, unreadable
from spark_lax.engines.listing import is_hidden
from spark_lax.engines.memory.arrow_frames import in_plain_type
from spark_lax.engines.memory.parts import MemoryParts
from spark_lax.engines.tables import Computed
from spark_lax.votes.columns import Column, plain_type


def files_in(place: Location, deep: bool) -> list[str]:
    """Unless `deep`, the only subfolders that are entered are partitions, such as `day=1`."""
    if not place.is_folder():
        return [place.uri]
    files = []
    for name in place.names():
        if not is_hidden(name) and (deep or "=" in name or not (place / name).is_folder()):
            files += files_in(place / name, deep)
    return files


def glob_matches(glob: str) -> list[Location]:
    """Takes Hadoop's globs, which have choices such as `{a,b}`."""
    if choices := re.search(r"\{([^{}]*)\}", glob):
        globs = [glob[: choices.start()] + choice + glob[choices.end() :] for choice in choices[1].split(",")]
        return [place for one_glob in globs for place in glob_matches(one_glob)]
    fixed_start = re.split(r"[*?\[]", glob)[0].rpartition("/")[0]
    places = [through_arrow(fixed_start + "/")]
    for step in filter(None, glob[len(fixed_start) :].split("/")):
        pattern = step.replace("[^", "[!")
        visible = [(place, name) for place in places for name in place.names() if name[0] not in "._"]
        places = [place / name for place, name in visible if fnmatch.fnmatchcase(name, pattern)]
    return places


def read_typed(engine: Engine, name: str, container: str, files: list[str]) -> Table:
    with _reading(name, container):
        dataset = _open_dataset(engine.locate(name), container, [engine.locate(file) for file in files])
        size = dataset.count_rows()
        fragments = list(dataset.get_fragments())
        if container == "parquet":
            fragments = [row_group for file in fragments for row_group in file.split_by_row_group()]

    def read_fragment(names: Sequence[str], fragment: ds.Fragment) -> Iterator[pa.Table]:
        with _reading(name, container):
            _verify_fragment(fragment, names)
            for rows in runs_of_rows(fragment.to_batches(dataset.schema, columns=list(names), use_threads=False)):
                yield pa.table({column: in_plain_type(rows[column], plain_type(rows[column].type)) for column in names})

    def load(names: Sequence[str]) -> Parts[pa.Table]:
        return MemoryParts.of(fragments).flat_map(partial(read_fragment, names))

    return Computed(engine, [Column(field.name, plain_type(field.type)) for field in dataset.schema], load, size)


def read_own(engine: Engine, columns: Sequence[Column], folders: Sequence[Location]) -> pa.Table:
    schema = pa.schema((column.name, column.type) for column in columns)
    files = [engine.locate(file) for folder in folders for file in files_in(folder, deep=False)]
    return pa.concat_tables([schema.empty_table(), *(_read_own_file(file, schema) for file in files)])


def _read_own_file(file: Location, schema: pa.Schema) -> pa.Table:
    with _reading(file, "parquet"):
        rows = parquet.ParquetFile(pa.BufferReader(file.read_bytes())).read(use_threads=False)
        if file.local_path:
            verify_file(file.local_path)
    columns = []
    for field in schema:
        if field.name in rows.column_names:
            columns.append(in_plain_type(rows[field.name], field.type))
        else:
            columns.append(pa.nulls(len(rows), field.type))
    return pa.table(columns, schema=schema)


@contextmanager
def _reading(name: object, container: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise unreadable(name, container, error) from None


def _open_dataset(root: Location, container: str, files: list[Location]) -> ds.Dataset:
    """Its schema has the columns of all files, and those of the partition folders."""
    system = files[0].in_arrow[0]
    paths = [file.in_arrow[1] for file in files]
    format = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us") if container == "parquet" else ds.OrcFileFormat()
    base_folder = root.in_arrow[1] if root.is_folder() else None
    options = ds.FileSystemFactoryOptions(base_folder, ds.HivePartitioning.discover() if base_folder else None)
    factory = ds.FileSystemDatasetFactory(system, paths, format, options)
    partitions = factory.inspect_schemas()[-1]
    schemas = [fragment.physical_schema for fragment in factory.finish(partitions).get_fragments()]
    if len({tuple(schema.types) for schema in schemas}) > 1:  # Writers lay the same values out differently.
        schemas = [pa.schema((field.name, plain_type(field.type)) for field in schema) for schema in schemas]
    # As in Spark, a folder's value takes the place of a file's column of that name, in any letter case.
    from_folders = {field.name.lower(): field for field in partitions}
    schemas = [pa.schema(from_folders.get(field.name.lower(), field) for field in schema) for schema in schemas]
    return factory.finish(pa.unify_schemas([*schemas, partitions], promote_options="permissive"))


def _verify_fragment(fragment: ds.Fragment, names: Sequence[str]) -> None:
    if fragment.filesystem.type_name != "local":
        return
    if isinstance(fragment, ds.ParquetFileFragment):
        verify_parquet(fragment.path, fragment.metadata, [group.id for group in fragment.row_groups], names)
    else:
        verify_file(fragment.path)
