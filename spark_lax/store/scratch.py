"""A run's intermediate files hold votes, so the store records where they are until they are gone."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spark_lax.engines.files import Location, PathLike
from spark_lax.errors import InputError, InputWarning, SparkLaxWarning
from spark_lax.store.log.commit_log import number_of
from spark_lax.store.snapshot import Snapshot
from spark_lax.wording import cause_of

# The store's folder of records. Each is named for a run, and holds the scratch path that the run was given.
RUNS = "runs"
_RUN_NAME = r"\d{10}-[0-9a-f]{16}"


@contextmanager
def scratch_folder(before: Snapshot, scratch: PathLike | None) -> Iterator[str | None]:
    """A folder for one run, which `remove_dead_runs` can find if the run is killed."""
    if scratch is None or before.engine.name == "memory":
        yield None
        return
    parent = before.engine.locate(scratch)
    record = before.root / RUNS / f"{before.number + 1:010d}-{uuid.uuid4().hex[:16]}"
    folder = _folder_of(record, parent)
    record.write_json(parent.uri)
    try:
        yield folder.uri
    finally:
        folder.delete()
        # A clean-up may have got to it first.
        with suppress(FileNotFoundError):
            record.delete()


def remove_dead_runs(latest: Snapshot) -> list[SparkLaxWarning]:
    """A run whose commit number is taken has either finished or lost, so it needs its files no more."""
    warnings: list[SparkLaxWarning] = []
    for name in (latest.root / RUNS).names():
        if not re.fullmatch(_RUN_NAME, name) or number_of(name) > latest.number:
            continue
        record = latest.root / RUNS / name
        try:
            _folder_of(record, latest.engine.locate(record.read_json())).delete()
            record.delete()
        except (InputError, OSError) as error:
            if record.exists():
                warnings.append(
                    InputWarning(
                        f"The scratch files of a killed run could not be removed ({cause_of(error)}), and may hold "
                        f"votes. '{record}' says where they are. Run a clean-up where that path can be reached."
                    )
                )
    return warnings


def warn_of_other_runs(latest: Snapshot, scratch: PathLike | None) -> list[SparkLaxWarning]:
    """The scratch folders of `aggregate`, and those of earlier releases, do not say whose they are."""
    if scratch is None:
        return []
    parent = latest.engine.locate(scratch)
    if not any(re.fullmatch(r"spark-lax-[0-9a-f]{32}", name) for name in parent.names()):
        return []
    return [
        InputWarning(
            f"'{parent}' has folders named spark-lax-* from other runs, which may hold an erased worker's votes. "
            "Delete them when no job is running."
        )
    ]


def _folder_of(record: Location, parent: Location) -> Location:
    return parent / f"spark-lax-store-{record.name}"
