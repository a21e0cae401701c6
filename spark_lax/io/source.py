"""What a user's name for their data stands for: files of some format, or a catalog table."""

from __future__ import annotations

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from spark_lax.engines.base import Engine, FileSplit
from spark_lax.engines.files import Location, PathLike, file_key, is_remote
from spark_lax.engines.table_names import is_table_name
from spark_lax.errors import InputError
from spark_lax.wording import listed

CONTAINERS = ("csv", "tsv", "json", "jsonl", "parquet", "orc", "delta", "xlsx", "table", "iceberg")
TEXT_CONTAINERS = ("csv", "json", "xlsx")
_BY_SUFFIX = {
    **dict.fromkeys(("csv", "tsv", "txt", "tab"), "csv"),
    **dict.fromkeys(("json", "jsonl", "ndjson"), "json"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("xlsx", "xlsm"), "xlsx"),
    "orc": "orc",
}
HEAD_BYTES = 1_000_000
_GZIP_MARK = b"\x1f\x8b"


class NoRowsError(InputError):
    """The source is there, but empty. For a label store that is a quiet night."""

    def __init__(self, name: object) -> None:
        super().__init__(f"'{name}' is empty, so there are no rows. Check the path.")


@dataclass(frozen=True)
class Source:
    engine: Engine
    name: str
    # csv, json, parquet, orc, delta, xlsx or table.
    container: str
    # The paths or globs, as Spark's readers take them, and the files in them.
    patterns: list[str]
    files: list[str]
    # What a folder holds beside those files, and could be votes.
    left_out: tuple[str, ...] = ()

    @staticmethod
    def of(engine: Engine, source: PathLike, container: str | None = None, deep: bool = False) -> Source:
        """`deep` takes in the JSON files of all folders below the source."""
        name = os.fspath(source)
        container = container and _BY_SUFFIX.get(container, container)
        if container == "table":
            return _table(engine, name)
        place = engine.locate_source(name)
        is_glob = not place.exists()
        if is_glob and not any(letter in name for letter in "*?[{"):
            if container in (None, "iceberg") and looks_like_table(name):
                return _table(engine, name)
            raise InputError(f"There is no file or folder '{name}'.{_where_spark_looked(name, place)} Check the path.")
        if container == "delta" or (place.is_folder() and (place / "_delta_log").exists()):
            return Source(engine, name, container="delta", patterns=[place.uri], files=[])
        if container == "iceberg" or _is_iceberg(place):
            return _iceberg_folder(engine, name, place)
        files = engine.files(place, is_glob, deep)
        if deep:
            files = [file for file in files if container_named(file) == "json"]
        left_out = () if deep else _left_out(place, files)
        if not files:
            raise _no_files(name, place, is_glob, left_out)
        if len(files) == 1 and not engine.locate_source(files[0]).size():
            raise NoRowsError(name)
        return Source(
            engine=engine,
            name=name,
            container=container or _container_of(name, files),
            patterns=[place.uri if is_glob else place.pattern],
            files=files,
            left_out=left_out,
        )

    @staticmethod
    def of_files(engine: Engine, files: list[str], container: str | None) -> Source:
        container = _BY_SUFFIX.get(container, container) if container else _container_of(files[0], files)
        places = [engine.locate_source(file) for file in files]
        for file, place in zip(files, places, strict=True):
            if not place.exists() or place.is_folder():
                raise InputError(f"There is no file '{file}'. Check the path; a list takes only files.")
        patterns = [place.pattern for place in places]
        return Source(engine, files[0], container, patterns=patterns, files=[place.uri for place in places])

    @property
    def places(self) -> list[Location]:
        return [self.engine.locate_source(file) for file in self.files]

    @property
    def warnings(self) -> list[str]:
        if not self.left_out:
            return []
        return [
            f"Not read in '{self.name}': {listed(self.left_out, most=10)}. Files in subfolders, files "
            "whose name starts with _, Parquet files beside partition folders and a stream's uncommitted files are "
            "left out. To read them, move or rename them, or give a glob such as */*.csv."
        ]


def looks_like_table(name: str) -> bool:
    return is_table_name(name) and container_named(name) is None


def container_named(file: str) -> str | None:
    return _BY_SUFFIX.get(_suffix(file))


def head_of(place: Location) -> tuple[bytes, bool]:
    """The first bytes of a file, unzipped, and whether they are all of it."""
    data = place.read_bytes(HEAD_BYTES)
    if not data.startswith(_GZIP_MARK):
        return data, place.size() <= HEAD_BYTES
    try:
        unzipper = zlib.decompressobj(zlib.MAX_WBITS | 16)
        return unzipper.decompress(data, HEAD_BYTES), unzipper.eof and not unzipper.unused_data
    except zlib.error as error:
        raise _broken_zip(place.name, error) from None


@contextmanager
def unzipped(file_split: FileSplit) -> Iterator[IO[bytes]]:
    stream = file_split.stream
    try:
        yield gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(_GZIP_MARK) else stream  # type: ignore[attr-defined,misc]
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise _broken_zip(file_split.name, error) from None


def _broken_zip(name: str, error: Exception) -> InputError:
    return InputError(f"'{name}' is not a whole gzip file ({error}). Copy or zip it again.")


def _no_files(name: str, place: Location, is_glob: bool, left_out: tuple[str, ...]) -> InputError:
    if is_glob or any(entry[0] not in "._" for entry in place.names()):
        return InputError(
            f"'{name}' matches no file. Check the path; for files in folders, use a glob such as */*.csv."
        )
    if left_out:
        return InputError(
            f"Files whose name starts with _ are not read, and '{name}' has only {listed(left_out)}. Rename them."
        )
    return NoRowsError(name)


def _where_spark_looked(name: str, place: Location) -> str:
    """On a cluster, a path with no scheme is often not on the user's own machine."""
    if is_remote(name) or not is_remote(place.uri):
        return ""
    return f" Spark looked for '{place.uri}'; a file on a machine's own disk needs 'file:' before its full path."


def _is_iceberg(place: Location) -> bool:
    return place.is_folder() and any(name.endswith(".metadata.json") for name in (place / "metadata").names())


def _iceberg_folder(engine: Engine, name: str, place: Location) -> Source:
    if not (place / "metadata" / "version-hint.text").exists():
        raise InputError(
            f"Only its catalog knows the current rows of the Iceberg table in '{name}'. "
            "Give the table's name, as in catalog.schema.table."
        )
    return Source(engine, name, container="iceberg", patterns=[place.uri], files=[])


def _left_out(folder: Location, files: list[str]) -> tuple[str, ...]:
    """The folder's entries that could hold votes, and are not among the files."""
    start = len(file_key(folder.uri).rstrip("/")) + 1
    read = {file_key(file)[start:].partition("/")[0] for file in files}
    others = [name for name in folder.names() if name not in read and not name.startswith(".")]
    # Files that are hidden, lie beside partition folders, or were not committed by a streaming sink.
    skipped = [name for name in others if container_named(name) and not (folder / name).is_folder()]
    folders = [
        f"{name}/{inner}"
        for name in others
        if name[0] != "_"
        for inner in (folder / name).names()[:5]
        if inner[0] != "."
    ]
    return (*skipped, *folders)


def _suffix(name: str) -> str:
    return name.lower().removesuffix(".gz").rpartition(".")[2]


def _container_of(name: str, files: list[str]) -> str:
    containers = set(map(container_named, files))
    if len(containers) == 1 and (container := containers.pop()):
        return container
    suffixes = sorted({f".{_suffix(file.rpartition('/')[2])}" for file in files})
    if len(suffixes) > 1:
        raise InputError(
            f"'{name}' holds files of several kinds ({listed(suffixes)}). Pick some with a glob, such as *.csv."
        )
    raise InputError(
        f"Cannot tell the format of '{name}' from its name. Give format= (--format): {listed(CONTAINERS)}; "
        "or cvat for CVAT's boxes, or bio for tagged tokens."
    )


def _table(engine: Engine, name: str) -> Source:
    if not engine.has_table(name):
        remedy = "or, for a table, use Spark (--engine spark)"
        if engine.name == "spark":
            remedy = "and the catalog of the session"
        looked = _where_spark_looked(name, engine.locate_source(name))
        raise InputError(f"There is no file, folder or table '{name}'.{looked} Check the name, {remedy}.")
    return Source(engine, name, container="table", patterns=[], files=[])
