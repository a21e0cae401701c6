"""Comparing a store's files with its manifests, before any of them is read or deleted."""

import pyarrow.compute as pc

from spark_lax.engines.base import Table
from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.store import numbers_in
from spark_lax.store.snapshot import Snapshot


def parts_in(folder: Location) -> dict[str, int]:
    """The size of each file that a reader of the folder would read."""
    return {name: size for name, size in folder.sizes().items() if name[0] not in "._"}


def require_whole(*snapshots: Snapshot) -> None:
    """All are of one store."""
    now, needs = snapshots[0], sorted({need for each in snapshots for need in _needs(each)})
    stores = {number: now.at(number) for number, _ in needs}
    for number, table in needs:
        if fault := _fault(stores[number], table):
            raise _damaged(now, number, fault)
    # Version 1 did not list its files, so its rows are counted.
    unlisted = [(number, table) for number, table in needs if stores[number].manifest["files"] is None]
    if unlisted and not _has_all_rows(now, unlisted):
        for number, table in unlisted:
            if not _has_all_rows(now, [(number, "labels")] * (table == "votes") + [(number, table)]):
                raise _damaged(now, number, f"some rows of '{now.folder(number) / table}' are missing")


def _needs(snapshot: Snapshot) -> list[tuple[int, str]]:
    if not snapshot.number:
        return []
    tables = ("labels", "votes") if snapshot.settings.keep_votes else ("labels",)
    whole_store = [(snapshot.state[table], table) for table in ("tallies", "gold") if snapshot.state[table]]
    return [*((number, table) for number in snapshot.segments for table in tables), *whole_store]


def _fault(then: Snapshot, table: str) -> str | None:
    folder, listed = then.folder(then.number) / table, then.manifest["files"]
    found = parts_in(folder)
    expected = {name: size or 1 for name, size in found.items()} if listed is None else listed.get(table, {})
    for name in sorted(found.keys() | expected.keys()):
        if name not in expected:
            return f"'{folder / name}' was not written by it"
        if found.get(name) != expected[name]:
            return f"'{folder / name}' is {'missing' if name not in found else 'cut short or changed'}"
    return None if found else f"'{folder}' is missing or empty"


def _has_all_rows(now: Snapshot, needs: list[tuple[int, str]]) -> bool:
    def of(table: str) -> list[Snapshot]:
        return [now.at(number) for number, each in needs if each == table]

    def rows(table: str, commits: list[Snapshot]) -> Table:
        return now.read(table, [each.number for each in commits])

    def tasks(then: Snapshot) -> int:
        base = then.manifest["base"] if then.manifest["kind"] == "clean-up" else None
        return int(now.at(base["through"]).state["tasks"] if base else then.manifest["summary"].get("tasks", 0))

    def votes_in(table: Table) -> int:
        return table.parts(["votes"]).map(lambda part: pc.sum(part["votes"]).as_py() or 0).total(sum) or 0

    labels, votes, tallies = of("labels"), of("votes"), of("tallies")
    tallied = sum(sum(each.state["votes_by_class"].values()) for each in tallies)
    return (
        (not labels or rows("labels", labels).count() == sum(map(tasks, labels)))
        and (not votes or rows("votes", votes).count() == votes_in(rows("labels", votes)))
        and (not tallies or votes_in(rows("tallies", tallies)) == tallied)
    )


def _damaged(now: Snapshot, number: int, fault: str) -> InputError:
    earlier = [each for each in numbers_in(now.state["batches"]) if each < number]
    way_back = ""
    if earlier and (then := now.at(earlier[-1])).fits(now.base) and number not in then.segments:
        way_back = f", or roll back to the batch '{then.manifest['batch_id']}' and add the later ones again"
    return InputError(
        f"The store at '{now.root}' is damaged: {fault}. Nothing was changed. Restore that from a copy{way_back}."
    )
