"""How large some files are once they are unpacked, and whether this machine has room for them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
from pyarrow import orc, parquet

from spark_lax import limits
from spark_lax.engines.files import Location
from spark_lax.errors import InputError

_GZIP_RATIO = 8
_BYTES_PER_VOTE = 32


def unpacked_bytes(files: Sequence[Location], container: str | None = None) -> int:
    """An estimate, from sizes and footers alone."""
    return sum(_unpacked(file, container or file.name.lower().rpartition(".")[2]) for file in files)


def room() -> int:
    """The most unpacked bytes that the memory engine takes."""
    memory = [limits.ASSUMED_MEMORY]
    with suppress(AttributeError, ValueError):  # Windows cannot be asked.
        memory = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError, ValueError):  # A container's limit, if it has one.
        memory.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return int(min(memory) * limits.SHARE_OF_MEMORY)


def require_room(files: Sequence[Location], container: str | None = None) -> None:
    size = unpacked_bytes(files, container)
    most = room()
    if size > most:
        what = f"'{files[0]}'" if len(files) == 1 else f"'{files[0]}' and {len(files) - 1:,} more"
        raise InputError(
            f"{what} is too large for memory: about {size / 1e9:,.1f} GB unpacked, where this machine has room for "
            f"{most / 1e9:,.1f} GB. Pass --engine spark or, in Python, give a session first."
        )


def _unpacked(file: Location, container: str) -> int:
    system, path = file.in_arrow
    size = file.size()
    if container not in ("parquet", "pq", "orc"):
        return size * (_GZIP_RATIO if container == "gz" else 1)
    try:
        with system.open_input_file(path) as opened:
            rows = orc.ORCFile(opened).nrows if container == "orc" else parquet.read_metadata(opened).num_rows
    except (pa.ArrowException, OSError):
        return size  # Reading it will name the fault.
    return int(max(size, rows * _BYTES_PER_VOTE))
