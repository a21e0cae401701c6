"""Hadoop's checksum files, which Spark writes beside each file on a mounted path, and checks when it reads.

`.NAME.crc` holds a mark, the size of a block, and then the CRC-32 of each block of NAME, all big-endian.
"""

import os
import zlib
from collections.abc import Collection, Iterable
from typing import BinaryIO

import numpy as np
from pyarrow import parquet

from spark_lax.errors import InputError

_MARK = b"crc\0"
_HEADER_BYTES = 8
_SUM_BYTES = 4
_BLOCK_BYTES = 512
_BLOCKS_AT_ONCE = 8192
# A Parquet file ends with its footer, the footer's length and a mark.
_BYTES_AFTER_FOOTER = 8


def checksum_path(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.crc")


def write_checksums(path: str) -> None:
    with open(path, "rb") as file, open(checksum_path(path), "wb") as sums:
        sums.write(_MARK + _BLOCK_BYTES.to_bytes(4, "big"))
        while data := file.read(_BLOCK_BYTES * _BLOCKS_AT_ONCE):
            sums.write(_sums_of(data, _BLOCK_BYTES))


def verify_file(path: str) -> None:
    """Raises an InputError if the file has checksums, and does not match them."""
    _verify(path, [range(os.path.getsize(path))])


def verify_parquet(
    path: str, metadata: parquet.FileMetaData, row_groups: Iterable[int], columns: Collection[str]
) -> None:
    """Like `verify_file`, for the footer and for those columns in those row groups, which is all that Spark reads."""
    if not os.path.exists(checksum_path(path)):
        return
    size = os.path.getsize(path)
    spans = [range(size - _BYTES_AFTER_FOOTER - metadata.serialized_size, size)]
    # A list or a map is stored as one or more columns below its name.
    prefixes = tuple(f"{name}." for name in columns)
    leaves = [at for at in range(metadata.num_columns) if f"{metadata.schema.column(at).path}.".startswith(prefixes)]
    for group in row_groups:
        for leaf in leaves:
            chunk = metadata.row_group(group).column(leaf)
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            spans.append(range(start, start + chunk.total_compressed_size))
    _verify(path, spans)


def _verify(path: str, spans: Iterable[range]) -> None:
    if not os.path.exists(checksum_path(path)):
        return
    with open(path, "rb") as file, open(checksum_path(path), "rb") as sums:
        header = sums.read(_HEADER_BYTES)
        block_bytes = int.from_bytes(header[len(_MARK) :], "big")
        if len(header) < _HEADER_BYTES or not header.startswith(_MARK) or not block_bytes:
            return  # Hadoop ignores such a file too.
        for span in spans:
            blocks = range(span.start // block_bytes, -(-span.stop // block_bytes))
            if not _blocks_match(file, sums, blocks, block_bytes):
                raise InputError(
                    f"'{path}' does not match its checksums, so it was damaged or changed after Spark wrote it. "
                    f"Restore it or, if the change was meant, delete '{checksum_path(path)}'."
                )


def _blocks_match(file: BinaryIO, sums: BinaryIO, blocks: range, block_bytes: int) -> bool:
    file.seek(blocks.start * block_bytes)
    sums.seek(_HEADER_BYTES + blocks.start * _SUM_BYTES)
    for first in blocks[::_BLOCKS_AT_ONCE]:
        count = min(_BLOCKS_AT_ONCE, blocks.stop - first)
        if _sums_of(file.read(count * block_bytes), block_bytes) != sums.read(count * _SUM_BYTES):
            return False
    return True


def _sums_of(data: bytes, block_bytes: int) -> bytes:
    sums = [zlib.crc32(data[start : start + block_bytes]) for start in range(0, len(data), block_bytes)]
    return np.array(sums, ">u4").tobytes()
