"""Which files of a folder are data. These are Spark's rules, and both engines follow them."""

import json
from collections.abc import Sequence
from urllib.parse import unquote

from spark_lax.engines.files import Location, file_key

_SINK_LOG = "_spark_metadata"
_TYPED_SUFFIXES = (".parquet", ".pq", ".orc")


def is_hidden(name: str) -> bool:
    """Partition folders may start with an underscore, as in `_day=1`."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("._COPYING_")


def without_strays(folder: Location, files: Sequence[str]) -> list[str]:
    """In a folder that has partitions, Spark reads only the Parquet and ORC files that are in one of them."""
    start = len(file_key(folder.uri).rstrip("/")) + 1
    is_partitioned = {file: "=" in file_key(file)[start:].rpartition("/")[0] for file in files}
    if not any(is_partitioned.values()):
        return list(files)
    return [file for file in files if is_partitioned[file] or not file.lower().endswith(_TYPED_SUFFIXES)]


def without_uncommitted(folder: Location, files: Sequence[str]) -> list[str]:
    """A streaming sink logs the files of each finished batch. Its other files are from batches that failed."""
    log = folder / _SINK_LOG
    if not log.is_folder():
        return list(files)
    batches = sorted((name for name in log.names() if name.removesuffix(".compact").isdigit()), key=_batch_number)
    # A compacted entry repeats all that came before it.
    first = max((at for at, name in enumerate(batches) if name.endswith(".compact")), default=0)
    committed = set()
    for name in batches[first:]:
        _version, *entries = (log / name).read_bytes().splitlines()
        committed |= {_file_name(unquote(json.loads(entry)["path"])) for entry in entries}
    return [file for file in files if _file_name(file) in committed]


def _batch_number(name: str) -> int:
    return int(name.removesuffix(".compact"))


def _file_name(path: str) -> str:
    """The sink's files have unique names, so its log still serves after the folder was moved."""
    return path.rpartition("/")[2]
