"""Leaving no trace of erased workers: one segment takes the place of all, and the rest is deleted or rewritten."""

from collections import Counter
from operator import itemgetter
from typing import Any

import pyarrow as pa

from spark_lax.engines.base import RunCache
from spark_lax.engines.grouping import grouped
from spark_lax.formats.store import MANIFEST, SPARE_MANIFEST, no_rows, ranges_of
from spark_lax.store import maintenance as upkeep
from spark_lax.store import segments
from spark_lax.store import tallies as tally_book
from spark_lax.store.exclusions import Roster
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.update.relabel import Inputs, Outcome

_NAMES_WORKERS = "These workers are near copies"


def erased_tables(
    before: Snapshot, tables: Inputs, roster: Roster, outcome: Outcome, number: int, cache: RunCache
) -> Inputs:
    """All current rows of the store, after this batch."""
    rows, state = (
        cache.hold(segments.compacted(before, before.segments, tables, outcome.counts["to_decide"])),
        outcome.state,
    )
    tables = tables | {"labels": rows.map(itemgetter("labels"))}
    state["segments"] = ranges_of([number])
    if before.settings.keep_votes:
        return tables | {"votes": rows.map(lambda each: _without(roster, each["votes"]))}
    # Without votes, no task can be decided again, and the tallies are all that names a worker.
    stored = before.tallies()
    sides = grouped("worker", tally_book.shards_of_tallies(state), kept=stored.parts(stored.names))
    kept = cache.hold(
        sides.map(
            lambda each: tally_book.with_batch(
                _without(roster, each[1]["kept"]), no_rows("tallies"), roster.has_questions
            )
        )
    )
    outline = kept.map(itemgetter(1)).total(tally_book.add_outlines) or tally_book.add_outlines([])
    state |= {"tallies": number if outline.workers else None, "workers": outline.workers}
    state["votes_by_class"] = dict(
        sum((Counter({label: votes}) for (_, label), votes in sorted(outline.votes.items())), Counter())
    )
    return tables | {"tallies": kept.map(itemgetter(0))}


def remove_traces(now: Snapshot) -> None:
    """After the commit. It can be repeated, and so finishes what a killed run began."""
    roster = Roster.of(now.manifest)
    (now.root / "report.html").delete()
    upkeep.remove_unused(now)
    for number in range(1, now.number + 1):
        folder, manifest = now.folder(number), now.at(number).manifest
        has_spare = (folder / SPARE_MANIFEST).exists()
        if (clean := _scrubbed(roster, manifest)) != manifest or has_spare:
            # A file is not replaced at once on every file system, so a whole one is always at hand.
            if not has_spare or not _is_whole(folder / SPARE_MANIFEST):
                (folder / SPARE_MANIFEST).write_json(clean)
            (folder / MANIFEST).write_json(clean)
            (folder / SPARE_MANIFEST).delete()


def _is_whole(file: Any) -> bool:
    return bool(file.read_bytes().endswith(b"\n}\n"))


def _without(roster: Roster, rows: pa.Table) -> pa.Table:
    return rows.filter(~roster.erases(rows["worker"]))


def _scrubbed(roster: Roster, manifest: dict[str, Any]) -> dict[str, Any]:
    def others(names: list[str]) -> list[str]:
        return [name for name in names if not roster.has_erased(name)]

    summary = dict(manifest["summary"])
    if "agreement_dropped" in summary:
        summary["agreement_dropped"] = [row for row in summary["agreement_dropped"] if others([row["worker"]])]
        summary["warnings"] = [line for line in summary["warnings"] if _NAMES_WORKERS not in line]
    summary |= {"named_workers": others(summary["named_workers"])} if "named_workers" in summary else {}
    return manifest | {
        "summary": summary,
        "state": manifest["state"] | {"excluded": others(manifest["state"]["excluded"])},
    }
