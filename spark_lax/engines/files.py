"""Small files, listings and deletions beside the tables that an engine reads and writes."""

from __future__ import annotations

import errno
import json
import os
import re
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

from pyarrow import fs

from spark_lax.errors import InputError
from spark_lax.wording import cause_of

PathLike = str | os.PathLike[str]

# How the mounts of object stores say that they have no rename.
_NO_RENAME = (errno.ENOSYS, errno.ENOTSUP, errno.EPERM, errno.EXDEV)


class _Backend(Protocol):
    def kind(self, path: str) -> str | None: ...
    def entries(self, path: str) -> dict[str, int]: ...
    def size(self, path: str) -> int: ...
    def read(self, path: str, most: int) -> bytes: ...
    def write(self, path: str, data: bytes) -> None: ...
    def delete(self, path: str, with_contents: bool) -> None: ...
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
    def parent(self) -> Location:
        return Location(_parent_of(self.uri), _parent_of(self._path), self._backend)

    @property
    def in_arrow(self) -> tuple[fs.FileSystem, str]:
        assert isinstance(self._backend, ArrowFiles)
        return self._backend.system, self._path

    @property
    def local_path(self) -> str | None:
        """The path for Python's `open`, unless the file is on a remote file system."""
        is_local = isinstance(self._backend, ArrowFiles) and self._backend.is_local
        return self._path if is_local else None

    @property
    def pattern(self) -> str:
        """For Spark's readers, which take a path as a glob."""
        return escaped(self.uri)

    def exists(self) -> bool:
        return self._backend.kind(self._path) is not None

    def is_folder(self) -> bool:
        return self._backend.kind(self._path) == "folder"

    def names(self) -> list[str]:
        return sorted(self.sizes())

    def sizes(self) -> dict[str, int]:
        """Of the entries of a folder."""
        return self._backend.entries(self._path) if self.is_folder() else {}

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
        self.write_bytes(text.encode())

    def write_bytes(self, data: bytes) -> None:
        self._backend.write(self._path, data)

    def write_json(self, value: Any) -> None:
        self.write_text(json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")

    def delete(self) -> None:
        if self.exists():
            self._backend.delete(self._path, True)

    def delete_if_empty(self) -> None:
        with suppress(OSError):
            if self.is_folder() and not self.names():
                self._backend.delete(self._path, False)

    def move_to(self, target: Location) -> None:
        self._backend.move(self._path, target._path)


def _parent_of(path: str) -> str:
    return path.rstrip("/").rpartition("/")[0] + "/"


def escaped(uri: str) -> str:
    return "".join(f"\\{letter}" if letter in "\\*?[]{}" else letter for letter in uri)


def require_writable(folder: Location) -> None:
    trial = folder / f".spark-lax-{uuid.uuid4().hex}"
    try:
        trial.write_text("\n")
        trial.delete()
    except OSError as error:
        raise InputError(f"Cannot write to '{folder}' ({cause_of(error)}). Choose another folder.") from None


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


def on_databricks() -> bool:
    return "DATABRICKS_RUNTIME_VERSION" in os.environ


def is_remote(path: str) -> bool:
    return re.match(r"(?!file:)([A-Za-z][\w+.-]+://|dbfs:|hdfs:)", path) is not None


def file_key(uri: str) -> str:
    """Equal for the ways in which Spark spells one file."""
    return re.sub(r"^(\w+:)?/*", "", uri)


def unreadable(name: object, container: str, cause: object) -> InputError:
    return InputError(
        f"Cannot read '{name}' as {container} ({cause_of(cause)}). Check the file, or name its format= (--format)."
    )


def through_arrow(text: str) -> Location:
    """Resolves a path with pyarrow's file systems, and so with no JVM."""
    if "://" in text and not text.startswith("file:"):
        return _in_object_store(text)
    local = ArrowFiles(fs.LocalFileSystem())
    path = text.removeprefix("dbfs:")
    is_dbfs = text.startswith("dbfs:") or (on_databricks() and path.startswith("/mnt/"))
    if is_dbfs and not path.startswith("/Volumes/"):
        return Location(f"dbfs:{path}", f"/dbfs{path}", local)
    path = os.path.abspath(path.removeprefix("file://").removeprefix("file:"))
    # A cluster resolves these by itself, and would take file: for the disk of one of its machines.
    is_mounted = path.startswith(("/Volumes/", "/mnt/")) and not text.startswith("file:")
    return Location(path if is_mounted else f"file:{path}", path, local)


def _in_object_store(uri: str) -> Location:
    # Only the root is a URI. A space, ? or % below it is part of a name.
    scheme, rest = uri.split("://", 1)
    root, _, below = rest.partition("/")
    try:
        system, start = _file_system("s3" if scheme == "s3a" else scheme, root, os.environ.get("AWS_ENDPOINT_URL"))
    except (ValueError, OSError) as error:
        raise InputError(
            f"Cannot reach '{uri}' from here ({error}). Use a mounted path or a volume, "
            "or let Spark reach it: spark-submit jobs/run.py COMMAND."
        ) from None
    return Location(uri, f"{start.rstrip('/')}/{below}".rstrip("/"), ArrowFiles(system))


@lru_cache(maxsize=64)
def _file_system(scheme: str, root: str, s3_endpoint: str | None) -> tuple[fs.FileSystem, str]:
    if scheme == "s3" and s3_endpoint:  # Older versions of pyarrow do not read this variable.
        return fs.S3FileSystem(endpoint_override=s3_endpoint), root
    system, start = fs.FileSystem.from_uri(f"{scheme}://{root}/")
    return system, start


@dataclass(frozen=True)
class ArrowFiles:
    system: fs.FileSystem

    @property
    def is_local(self) -> bool:
        return bool(self.system.type_name == "local")

    def kind(self, path: str) -> str | None:
        return {fs.FileType.Directory: "folder", fs.FileType.File: "file"}.get(self.system.get_file_info(path).type)

    def entries(self, path: str) -> dict[str, int]:
        listed = self.system.get_file_info(fs.FileSelector(path, allow_not_found=True))
        return {info.base_name: info.size or 0 for info in listed}

    def size(self, path: str) -> int:
        return int(self.system.get_file_info(path).size)

    def read(self, path: str, most: int) -> bytes:
        with self.system.open_input_stream(path, compression=None) as stream:
            return bytes(stream.read(most))

    def write(self, path: str, data: bytes) -> None:
        """The file appears whole: on a disk by a rename, and in an object store or its mount when it is closed."""
        if not self.is_local:
            self._write_in_place(path, data)
            return
        folder = os.path.dirname(path)
        draft = f"{folder}/.{uuid.uuid4().hex}"
        self.system.create_dir(folder)
        try:
            self._write_in_place(draft, data)
            if _rename(draft, path):
                return
            self._write_in_place(path, data)
        finally:
            with suppress(OSError):
                os.remove(draft)

    def delete(self, path: str, with_contents: bool) -> None:
        if not with_contents:
            if self.is_local:  # An object store has no folder to remove.
                os.rmdir(path)
        elif self.kind(path) == "folder":
            self.system.delete_dir(path)
        else:
            self.system.delete_file(path)

    def move(self, path: str, target: str) -> None:
        if self.is_local:
            self.system.create_dir(os.path.dirname(target))
            if _rename(path, target):
                return
        if self.kind(path) == "folder":
            for info in self.system.get_file_info(fs.FileSelector(path, recursive=True)):
                if info.is_file:
                    self._copy(info.path, target + info.path.removeprefix(path))
            self.system.delete_dir(path)
        elif self.is_local:
            self._copy(path, target)
            self.system.delete_file(path)
        else:
            self.system.move(path, target)

    def _copy(self, path: str, target: str) -> None:
        if self.is_local:
            self.system.create_dir(os.path.dirname(target))
        self.system.copy_file(path, target)

    def _write_in_place(self, path: str, data: bytes) -> None:
        with self.system.open_output_stream(path, compression=None) as stream:
            stream.write(data)


def _rename(path: str, target: str) -> bool:
    """Returns False on a mount that cannot rename."""
    try:
        os.replace(path, target)
    except OSError as error:
        if error.errno not in _NO_RENAME:
            raise
        return False
    return True
