"""Comparing a store's files with its manifests, before any of them is read or deleted."""

from typing import NamedTuple

import pyarrow.compute as pc

from spark_lax.engines.base import Table
from spark_lax.engines.files import Location
from spark_lax.errors import InputError, WriteError
from spark_lax.store.snapshot import Snapshot


class _StoredTable(NamedTuple):
    commit: int
    name: str


def part_sizes(folder: Location) -> dict[str, int]:
    """The size of each file that a reader of the folder would read."""
    return {name: size for name, size in folder.sizes().items() if name[0] not in "._"}


def require_written(folder: Location, tables: dict[str, dict[str, int]]) -> None:
    """Checks, just before the commit, that an attempt's files are still as they were written."""
    for name, sizes in tables.items():
        if fault := _fault_in(folder / name, sizes):
            raise WriteError(f"The batch was not stored, as {fault}. Check the storage, and run it again.")


def is_intact(commit: Snapshot, table: str) -> bool:
    """Whether a table that this commit wrote still has its files."""
    files = commit.manifest.files
    return _fault_in(commit.folder(commit.number) / table, None if files is None else files.get(table, {})) is None


def require_intact(latest: Snapshot, *others: Snapshot) -> None:
    """Raises InputError if a file that one of these snapshots of a store needs is missing or changed."""
    needed = sorted({table for snapshot in (latest, *others) for table in _tables_of(snapshot)})
    listed_files = {commit: latest.at(commit).manifest.files for commit in {table.commit for table in needed}}
    for commit, name in needed:
        files = listed_files[commit]
        if fault := _fault_in(latest.folder(commit) / name, None if files is None else files.get(name, {})):
            raise _damage_error(latest, commit, fault)
    _require_all_rows(latest, [table for table in needed if listed_files[table.commit] is None])


def _tables_of(snapshot: Snapshot) -> list[_StoredTable]:
    if not snapshot.number:
        return []
    tables = [_StoredTable(commit, name) for commit in snapshot.segments for name in snapshot.segment_tables]
    if snapshot.state.tallies:
        tables.append(_StoredTable(snapshot.state.tallies, "tallies"))
    if snapshot.state.gold:
        tables.append(_StoredTable(snapshot.state.gold, "gold"))
    return tables


def _fault_in(folder: Location, expected: dict[str, int] | None) -> str | None:
    """Without `expected` sizes, any files will do that are not empty."""
    actual = part_sizes(folder)
    if expected is None:
        expected = {name: size or 1 for name, size in actual.items()}
    for name in sorted(actual.keys() | expected.keys()):
        if name not in expected:
            return f"'{folder / name}' was not written by it"
        if name not in actual:
            return f"'{folder / name}' is missing"
        if actual[name] != expected[name]:
            return f"'{folder / name}' is cut short or changed"
    return None if actual else f"'{folder}' is missing or empty"


def _require_all_rows(latest: Snapshot, tables: list[_StoredTable]) -> None:
    """Version 1 did not list its files, so its rows are counted: all at once, and one by one to name a fault."""
    if _has_all_rows(latest, tables):
        return
    for table in tables:
        if not _has_all_rows(latest, [table]):
            folder = latest.folder(table.commit) / table.name
            raise _damage_error(latest, table.commit, f"some rows of '{folder}' are missing")


def _has_all_rows(latest: Snapshot, tables: list[_StoredTable]) -> bool:
    if commits := [commit for commit, name in tables if name == "labels"]:
        expected = sum(_tasks_written(latest.at(commit)) for commit in commits)
        if latest.read("labels", commits).count() != expected:
            return False
    if commits := [commit for commit, name in tables if name == "votes"]:
        expected = _sum_of_votes(latest.read("labels", commits))
        if latest.read("votes", commits).count() != expected:
            return False
    if commits := [commit for commit, name in tables if name == "tallies"]:
        expected = sum(latest.at(commit).state.votes for commit in commits)
        return _sum_of_votes(latest.read("tallies", commits)) == expected
    return True


def _tasks_written(snapshot: Snapshot) -> int:
    manifest = snapshot.manifest
    if manifest.kind == "clean-up" and manifest.base:
        return snapshot.at(manifest.base.through).state.tasks
    return int(manifest.summary.get("tasks", 0))


def _sum_of_votes(table: Table) -> int:
    return table.parts(["votes"]).map(lambda rows: pc.sum(rows["votes"]).as_py() or 0).reduce(sum) or 0


def _damage_error(latest: Snapshot, commit: int, fault: str) -> InputError:
    remedy = "Restore that from a copy"
    if earlier_batches := [number for number in latest.state.batch_numbers if number < commit]:
        previous = latest.at(earlier_batches[-1])
        if latest.can_read(previous) and commit not in previous.segments:
            remedy += f", or roll back to the batch '{previous.manifest.batch_id}' and add the later ones again"
    return InputError(f"The store at '{latest.root}' is damaged: {fault}. Nothing was changed. {remedy}.")
