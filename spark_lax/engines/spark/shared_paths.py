"""Proving that the executors see the same files as the driver.

A plain path names a folder on each machine's own disk, unless it is a shared mount. Spark does not notice: its
executors write to their disks, the driver commits an empty folder, and the job succeeds.
"""

import os
import re
import uuid
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import TypeVar

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from spark_lax.engines.base import Part
from spark_lax.engines.files import Location, require_writable
from spark_lax.engines.listing import is_hidden
from spark_lax.engines.spark.backends import file_reader
from spark_lax.engines.spark.session import is_classic
from spark_lax.errors import InputError

Path = TypeVar("Path", str, Location)

# Spark spreads these looks over its free cores. With more paths, it would start a further job to list them.
_LOOKS = 32
NOT_SHARED = "Spark's executors do not see"


def not_shared(path: object, what: str) -> InputError:
    return InputError(
        f"{NOT_SHARED} the {what} '{path}' as the driver does, so it is not on storage that they share. "
        "Use a path that every machine of the cluster can reach: HDFS, an object store, a volume or a shared mount."
    )


def runs_on_one_machine(spark: SparkSession) -> bool:
    """True in local mode, where the driver is the only executor."""
    return is_classic(spark) and re.fullmatch(r"local(\[.*\])?", str(spark.sparkContext.master)) is not None


def require_shared_folder(spark: SparkSession, folder: Location, what: str) -> None:
    """Writes a marker into the folder, and has the executors look for it."""
    require_writable(folder)
    if runs_on_one_machine(spark):
        return
    hidden_folder = folder / f".spark-lax-{uuid.uuid4().hex}"
    marker = hidden_folder / "marker"
    try:
        marker.write_text("\n")
        is_shared = _executors_see(spark, [marker])
    finally:
        hidden_folder.delete()
    if not is_shared:
        raise not_shared(folder, what)


def require_shared_files(spark: SparkSession, files: Sequence[Location], name: object, what: str) -> None:
    """For files that are only read. A copy of the same size on each machine passes too."""
    if runs_on_one_machine(spark):
        return
    # Spark's readers skip hidden and empty files.
    visible = sample_of([file for file in files if not is_hidden(file.name)])
    sample = [file for file in visible if not file.is_folder() and file.size()]
    if sample and not _executors_see(spark, sample):
        raise not_shared(name, what)


def sample_of(paths: Sequence[Path]) -> Sequence[Path]:
    """As many as the executors are asked to look at, evenly spread."""
    return paths[:: max(-(-len(paths) // _LOOKS), 1)]


def if_marker_is_seen(marker: str, parts: Iterator[Part]) -> Iterator[Part]:
    """Runs in a task that is about to write beside the marker. It fails the task, so that nothing is lost."""
    if not os.path.exists(marker):
        raise FileNotFoundError(f"{NOT_SHARED} '{marker}'.")
    return parts


def _executors_see(spark: SparkSession, files: Sequence[Location]) -> bool:
    """Spark's own reader looks, as Python workers may be kept from paths that Spark can use."""
    looks = list(islice(cycle(files), _LOOKS))
    reader = file_reader(spark).format("binaryFile").option("ignoreMissingFiles", True)
    try:
        # Each task asks its own machine for the length.
        rows = reader.load([file.pattern for file in looks]).select("length").collect()
    except AnalysisException as error:
        if "PATH_NOT_FOUND" not in str(error):
            raise
        return False  # The Connect server does not see the client's file.
    sizes = {file.uri: file.size() for file in files}
    return sorted(row["length"] for row in rows) == sorted(sizes[file.uri] for file in looks)
