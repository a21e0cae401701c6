"""Rolling a store back, and cleaning it up."""

from operator import itemgetter

from spark_lax.engines.base import RunCache
from spark_lax.engines.tables import of_parts
from spark_lax.formats.store import FAIR_SUMS, SAMPLE, TABLES, numbers_in, ranges_of
from spark_lax.store import segments
from spark_lax.store.log.attempt import Attempt
from spark_lax.store.log.commit_log import CommitLog, attempts_in, number_of
from spark_lax.store.log.damage import require_whole
from spark_lax.store.snapshot import Snapshot


def roll_back(before: Snapshot, target: Snapshot) -> None:
    require_whole(target)
    attempt = Attempt(before, "rollback")
    with attempt.committing():
        attempt.manifest |= {"state": target.state, "summary": {"returned_to": target.manifest["batch_id"]}}


def clean_up(before: Snapshot, keep: int, cache: RunCache) -> dict[str, int]:
    """Taking the next commit number first makes every attempt under a lower one a certain loser."""
    attempt = Attempt(before, "clean-up")
    batches = numbers_in(before.state["batches"])
    oldest = before.at(batches[max(len(batches) - keep, 0)])
    kept = [each for each in map(before.at, batches[-keep:]) if each.fits(before.base)]
    require_whole(before, *kept)
    compacts = oldest.fits(before.base) and _leaves_files(oldest)
    with attempt.committing():
        if compacts:
            rows = cache.hold(segments.compacted(oldest, oldest.segments, {}))
            for name in segments.tables_of(before):
                attempt.write(name, of_parts(before.engine, TABLES[name], rows.map(itemgetter(name))))
            covered = ranges_of(number for number in batches if number <= oldest.number)
            attempt.manifest["base"] = {"commit": attempt.number, "through": oldest.number, "batches": covered}
        attempt.manifest["summary"] = {"segments_compacted": _leaves_files(oldest) if compacts else 0}
    return attempt.manifest["summary"] | {"attempts_removed": remove_unused(attempt.outcome)}


def _leaves_files(oldest: Snapshot) -> int:
    """How many segments a compaction through that batch replaces, counting those that a later one took in; or 0."""
    first = oldest.base["through"] if oldest.base else 0
    numbers = [each for each in numbers_in(oldest.state["batches"]) if each > first]
    count = bool(oldest.base) + sum((oldest.folder(each) / "labels").exists() for each in numbers)
    return count if count > 1 else 0


def remove_unused(now: Snapshot) -> int:
    abandoned = [name for name in attempts_in(now.root) if now.commits.get(number_of(name), name) != name]
    for name in abandoned:
        (now.root / "attempts" / name).delete()
    if base := now.base:
        # The oldest readable batch can be a quiet one, which uses the tallies and gold of an earlier commit.
        oldest = now.at(base["through"]).state
        later = set(range(base["through"] + 1, now.number + 1))
        old_bases = {
            number for number in later if number < base["commit"] and now.at(number).manifest["kind"] == "clean-up"
        }
        for number in sorted({*range(1, base["through"] + 1), *old_bases} - {base["commit"]}):
            for table in ("votes", "labels", *(name for name in ("tallies", "gold") if number != oldest[name])):
                (now.folder(number) / table).delete()
            for name, file in (("sample", SAMPLE), ("fair_sums", FAIR_SUMS)):
                if number != oldest[name]:
                    (now.folder(number) / file).delete()
    CommitLog(now.root / "commits").remove_ballots(below=now.number - 1)
    return len(abandoned)
