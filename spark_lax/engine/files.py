"""Small files, listings and deletions beside what Spark writes: what the DataFrame API cannot do.

A classic session reaches remote paths through Hadoop, with Spark's own credentials. Spark Connect
has no JVM on the client, so there Arrow reaches them, and client and cluster must see the same path.
"""

from __future__ import annotations

import json
import os
import uuid
from dataclasses import dataclass
from typing import Any, Protocol

from pyarrow import fs
from pyspark.sql import SparkSession

from spark_lax.errors import InputError

PathLike = str | os.PathLike[str]


class _Backend(Protocol):
    def kind(self, path: str) -> str | None: ...
    def names(self, path: str) -> list[str]: ...
    def size(self, path: str) -> int: ...
    def read(self, path: str, most: int) -> bytes: ...
    def write(self, path: str, data: bytes) -> None: ...
    def delete(self, path: str) -> None: ...
    def move(self, path: str, target: str) -> None: ...


@dataclass(frozen=True)
class Location:
    # As Spark's readers and writers take it.
    uri: str
    _path: str
    _backend: _Backend

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.uri.rstrip('/')}/{name}", f"{self._path.rstrip('/')}/{name}", self._backend)

    def __str__(self) -> str:
        return self.uri.removeprefix("file:")

    @property
    def pattern(self) -> str:
        """For Spark's readers, which take a path as a glob."""
        return "".join(f"\\{letter}" if letter in "\\*?[]{}" else letter for letter in self.uri)

    def exists(self) -> bool:
        return self._backend.kind(self._path) is not None

    def is_folder(self) -> bool:
        return self._backend.kind(self._path) == "folder"

    def names(self) -> list[str]:
        return sorted(self._backend.names(self._path)) if self.is_folder() else []

    def size(self) -> int:
        return self._backend.size(self._path)

    def read_bytes(self, most: int | None = None) -> bytes:
        return self._backend.read(self._path, self.size() if most is None else most)

    def read_json(self) -> Any:
        try:
            return json.loads(self.read_bytes())
        except ValueError as error:
            raise InputError(f"'{self}' is not valid JSON ({error}). Check the path, or restore the file.") from None

    def write_text(self, text: str) -> None:
        self._backend.write(self._path, text.encode())

    def write_json(self, value: Any) -> None:
        self.write_text(json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")

    def delete(self) -> None:
        if self.exists():
            self._backend.delete(self._path)

    def move_to(self, target: Location) -> None:
        self._backend.move(self._path, target._path)


def locate(spark: SparkSession, path: PathLike) -> Location:
    text = os.path.expanduser(os.fspath(path))
    if not text.strip():
        raise InputError("The path is empty. Name a file or folder.")
    # Databricks means DBFS by a path with no scheme, except for volumes.
    on_databricks = "DATABRICKS_RUNTIME_VERSION" in os.environ
    if type(spark).__module__.startswith("pyspark.sql.connect") or (on_databricks and "/Volumes/" in text[:14]):
        return _through_arrow(text, on_databricks)
    jvm: Any = spark._jvm
    try:
        hadoop_path = jvm.org.apache.hadoop.fs.Path(text)
        system = hadoop_path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
    except Exception as error:
        cause = str(getattr(error, "java_exception", error)).splitlines()[0]
        raise InputError(f"Spark cannot use the path '{text}' ({cause}). Check it, and Spark's connectors.") from None
    qualified = system.makeQualified(hadoop_path)
    if qualified.toUri().getScheme() == "file":
        # Hadoop would put a checksum file beside each small file, and refuse one that was edited.
        return Location(qualified.toString(), qualified.toUri().getPath(), _Arrow(fs.LocalFileSystem()))
    return Location(qualified.toString(), qualified.toString(), _Hadoop(jvm, system))


def _through_arrow(text: str, on_databricks: bool) -> Location:
    if "://" in text and not text.startswith("file:"):
        scheme, rest = text.split("://", 1)
        try:
            system, path = fs.FileSystem.from_uri(f"{'s3' if scheme == 's3a' else scheme}://{rest}")
        except (ValueError, OSError) as error:
            raise InputError(f"Cannot reach '{text}' from here ({error}). Use a mounted path or a volume.") from None
        return Location(text, path, _Arrow(system))
    if text.startswith("dbfs:") and not text.startswith("dbfs:/Volumes/"):
        return Location(text, "/dbfs" + text.removeprefix("dbfs:"), _Arrow(fs.LocalFileSystem()))
    path = os.path.abspath(text.removeprefix("dbfs:").removeprefix("file://").removeprefix("file:"))
    is_volume = on_databricks and path.startswith("/Volumes/")
    return Location(path if is_volume else f"file:{path}", path, _Arrow(fs.LocalFileSystem()))


@dataclass(frozen=True)
class _Arrow:
    system: fs.FileSystem

    def kind(self, path: str) -> str | None:
        return {fs.FileType.Directory: "folder", fs.FileType.File: "file"}.get(self.system.get_file_info(path).type)

    def names(self, path: str) -> list[str]:
        return [info.base_name for info in self.system.get_file_info(fs.FileSelector(path))]

    def size(self, path: str) -> int:
        return int(self.system.get_file_info(path).size)

    def read(self, path: str, most: int) -> bytes:
        with self.system.open_input_stream(path, compression=None) as stream:
            return bytes(stream.read(most))

    def write(self, path: str, data: bytes) -> None:
        folder = path.rsplit("/", 1)[0]
        # An object appears whole; a local file does so only by a move.
        is_local = self.system.type_name == "local"
        draft = f"{folder}/.{uuid.uuid4().hex}" if is_local else path
        if is_local:
            self.system.create_dir(folder)
        with self.system.open_output_stream(draft, compression=None) as stream:
            stream.write(data)
        if is_local:
            self.system.move(draft, path)

    def delete(self, path: str) -> None:
        (self.system.delete_dir if self.kind(path) == "folder" else self.system.delete_file)(path)

    def move(self, path: str, target: str) -> None:
        if self.system.type_name == "local" or self.kind(path) == "file":
            self.system.create_dir(target.rsplit("/", 1)[0])
            self.system.move(path, target)
        else:
            fs.copy_files(path, target, source_filesystem=self.system, destination_filesystem=self.system)
            self.system.delete_dir(path)


@dataclass(frozen=True)
class _Hadoop:
    jvm: Any
    system: Any

    def _at(self, path: str) -> Any:
        return self.jvm.org.apache.hadoop.fs.Path(path)

    def kind(self, path: str) -> str | None:
        if not self.system.exists(self._at(path)):
            return None
        return "folder" if self.system.getFileStatus(self._at(path)).isDirectory() else "file"

    def names(self, path: str) -> list[str]:
        return [status.getPath().getName() for status in self.system.listStatus(self._at(path))]

    def size(self, path: str) -> int:
        return int(self.system.getFileStatus(self._at(path)).getLen())

    def read(self, path: str, most: int) -> bytes:
        stream = self.system.open(self._at(path))
        try:
            return bytes(stream.readNBytes(most))
        finally:
            stream.close()

    def write(self, path: str, data: bytes) -> None:
        stream = self.system.create(self._at(path), True)
        try:
            stream.write(data)
        finally:
            stream.close()

    def delete(self, path: str) -> None:
        self.system.delete(self._at(path), True)

    def move(self, path: str, target: str) -> None:
        self.system.mkdirs(self._at(target).getParent())
        if not self.system.rename(self._at(path), self._at(target)):
            raise OSError(f"Could not move {path} to {target}.")
