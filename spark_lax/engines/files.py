"""Small files, listings and deletions beside the tables that an engine reads and writes."""

from __future__ import annotations

import json
import os
import re
import uuid
from dataclasses import dataclass
from typing import Any, Protocol

from pyarrow import fs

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
    def name(self) -> str:
        return self._path.rstrip("/").rpartition("/")[2]

    @property
    def in_arrow(self) -> tuple[fs.FileSystem, str]:
        assert isinstance(self._backend, ArrowFiles)
        return self._backend.system, self._path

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
        except (ValueError, RecursionError) as error:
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


def path_text(path: PathLike) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The path is a {type(path).__name__}. Name a file or folder.")
    text = os.path.expanduser(os.fspath(path))
    if not text.strip():
        raise InputError("The path is empty. Name a file or folder.")
    return text


def on_platform() -> bool:
    """Under spark-submit, Spark Connect or Databricks."""
    return any(key in os.environ for key in ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION"))


def is_remote(path: str) -> bool:
    return re.match(r"(?!file:)([A-Za-z][\w+.-]+://|dbfs:|hdfs:)", path) is not None


def file_key(uri: str) -> str:
    """Equal for the ways in which Spark spells one file."""
    return re.sub(r"^(\w+:)?/*", "", uri)


def unreadable(name: object, container: str, cause: object) -> InputError:
    first_line = str(cause).partition("\n")[0][:300]
    return InputError(
        f"Cannot read '{name}' as {container} ({first_line}). Check the file, or name its format= (--format)."
    )


def through_arrow(text: str) -> Location:
    on_databricks = "DATABRICKS_RUNTIME_VERSION" in os.environ
    if "://" in text and not text.startswith("file:"):
        scheme, rest = text.split("://", 1)
        try:
            system, path = fs.FileSystem.from_uri(f"{'s3' if scheme == 's3a' else scheme}://{rest}")
        except (ValueError, OSError) as error:
            raise InputError(f"Cannot reach '{text}' from here ({error}). Use a mounted path or a volume.") from None
        return Location(text, path, ArrowFiles(system))
    if text.startswith("dbfs:") and not text.startswith("dbfs:/Volumes/"):
        return Location(text, "/dbfs" + text.removeprefix("dbfs:"), ArrowFiles(fs.LocalFileSystem()))
    path = os.path.abspath(text.removeprefix("dbfs:").removeprefix("file://").removeprefix("file:"))
    is_volume = on_databricks and path.startswith("/Volumes/")
    return Location(path if is_volume else f"file:{path}", path, ArrowFiles(fs.LocalFileSystem()))


@dataclass(frozen=True)
class ArrowFiles:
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
