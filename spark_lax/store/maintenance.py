"""Rolling a store back, and cleaning it up."""

import errno
import re
from dataclasses import replace
from operator import itemgetter

from spark_lax.engines.tables import of_parts
from spark_lax.errors import PerformanceWarning, SparkLaxWarning
from spark_lax.formats.store import FAIR_SUMS, MANIFEST, MODEL, REPORT, SAMPLE, TABLES, Compaction
from spark_lax.store import segments
from spark_lax.store.handle import StoreHandle
from spark_lax.store.log.attempt import Attempt
from spark_lax.store.log.commit_log import CommitLog, attempts_in, number_of
from spark_lax.store.log.damage import require_intact
from spark_lax.store.scratch import remove_dead_runs
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.summaries import CleanUpSummary

# Spark and Arrow report a full disk or quota only as text.
_NO_SPACE = r"No space left on device|Disk quota exceeded|QuotaExceededException|not enough space on the disk"


def roll_back(store: StoreHandle, batch_id: str) -> None:
    before = store.latest_for_writing()
    target = before.after_batch(batch_id)
    require_intact(target)
    # Nothing undoes an erase.
    excluded = before.exclusions.without_erased(target.state.excluded)
    attempt = Attempt(before, "rollback")
    with attempt.committing():
        attempt.manifest.state = replace(target.state, erased=before.state.erased, excluded=excluded)
        attempt.manifest.summary = {"returned_to": target.manifest.batch_id}


def clean_up(store: StoreHandle, keep: int) -> tuple[CleanUpSummary, list[SparkLaxWarning]]:
    """Deletes before it writes, so that it also works on a full disk."""
    latest = store.latest_with_batches()
    kept = [latest.at(number) for number in latest.state.batch_numbers[-keep:]]
    require_intact(latest, *filter(latest.can_read, kept))
    attempts_before = set(attempts_in(store.root))
    remove_unused_files(latest)

    warnings: list[SparkLaxWarning] = []
    compacted = _compact_if_there_is_room(store, keep)
    if compacted is None:
        _free_space(store, keep)
        compacted = _compact_if_there_is_room(store, keep)
    if compacted is None:
        warnings.append(
            PerformanceWarning(
                "Old batches were deleted, but the disk has no room to compact the rest. "
                "Free some space, and clean up again."
            )
        )

    latest = store.latest()
    remove_unused_files(latest)
    warnings += remove_dead_runs(latest)
    removed = attempts_before.difference(attempts_in(store.root))
    return CleanUpSummary(segments_compacted=compacted or 0, attempts_removed=len(removed)), warnings


def remove_unused_files(latest: Snapshot) -> None:
    """Removes the attempts that lost their number, and the files that no readable batch needs."""
    for name in attempts_in(latest.root):
        if latest.commits.get(number_of(name), name) != name:
            (latest.root / "attempts" / name).delete()
    if latest.oldest_readable:
        _remove_unreadable_batches(latest)
    CommitLog(latest.root / "commits").remove_ballots(below=latest.number - 1)


def _remove_unreadable_batches(latest: Snapshot) -> None:
    oldest = latest.at(latest.oldest_readable)
    # The oldest readable batch can be a quiet one, which uses the files of earlier commits.
    commits_in_use = {
        "votes": oldest.segments,
        "labels": oldest.segments,
        "tallies": [oldest.state.tallies],
        "gold": [oldest.state.gold],
        MODEL: [oldest.state.model],
        SAMPLE: [oldest.state.sample],
        FAIR_SUMS: [oldest.state.fair_sums],
    }
    later_commits = range(oldest.number + 1, latest.number + 1)
    clean_ups = [number for number in later_commits if latest.at(number).manifest.kind == "clean-up"]
    for number in [*range(1, oldest.number + 1), *clean_ups]:
        folder = latest.folder(number)
        for name in folder.names():
            if name in commits_in_use and number not in commits_in_use[name]:  # type: ignore[operator]
                (folder / name).delete()


def _oldest_kept(latest: Snapshot, keep: int) -> Snapshot:
    return latest.at(latest.state.batch_numbers[-keep:][0])


def _compact_if_there_is_room(store: StoreHandle, keep: int) -> int | None:
    try:
        return _compact(store, keep)
    except Exception as error:
        if _is_out_of_space(error):
            return None
        raise


def _compact(store: StoreHandle, keep: int) -> int:
    """This commits even with nothing to compact, since taking a number makes all attempts at it certain losers."""
    before = store.latest_for_writing()
    oldest = _oldest_kept(before, keep)
    replaced = _count_replaced_segments(oldest) if before.can_read(oldest) else 0
    attempt = Attempt(before, "clean-up")
    with store.workspace(before) as workspace, attempt.committing():
        if replaced:
            store.require_writable()
            rows = workspace.cache.persist(segments.compact(oldest, oldest.segments))
            for name in before.segment_tables:
                attempt.write(name, of_parts(store.engine, TABLES[name], rows.map(itemgetter(name))))
            attempt.manifest.base = Compaction(commit=attempt.number, through=oldest.number)
        attempt.manifest.summary = {"segments_compacted": replaced}
    return replaced


def _count_replaced_segments(oldest: Snapshot) -> int:
    """How many folders a compaction through that batch would replace, or 0 if there is nothing to gain."""
    recent = [number for number in oldest.state.batch_numbers if number > oldest.compacted_through]
    count = sum((oldest.folder(number) / "labels").exists() for number in recent)
    if oldest.base:
        count += 1
    return count if count > 1 else 0


def _free_space(store: StoreHandle, keep: int) -> None:
    """Gives up the old batches without compacting, which needs room for one manifest only."""
    latest = store.latest()
    # These can be made again.
    (store.root / REPORT).delete()
    for number in latest.commits:
        if number != latest.state.sample:
            (latest.folder(number) / SAMPLE).delete()
    try:
        _give_up_old_batches(store, keep)
    except Exception as error:
        if not _is_out_of_space(error):
            raise
        # No writer can finish on this disk. One that is still alive notices the loss before it commits.
        for name in attempts_in(store.root):
            folder = store.root / "attempts" / name
            if number_of(name) > latest.number and not (folder / MANIFEST).exists():
                folder.delete()
        _give_up_old_batches(store, keep)
    latest = store.latest()
    remove_unused_files(latest)
    remove_dead_runs(latest)


def _give_up_old_batches(store: StoreHandle, keep: int) -> None:
    before = store.latest_for_writing()
    attempt = Attempt(before, "clean-up")
    with attempt.committing():
        attempt.manifest.oldest_readable = max(_oldest_kept(before, keep).number, before.oldest_readable)
        attempt.manifest.summary = {"segments_compacted": 0}


def _is_out_of_space(error: Exception) -> bool:
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or bool(re.search(_NO_SPACE, str(error)))
