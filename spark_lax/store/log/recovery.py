"""A store's commits, also where some markers of its log were lost, as when it is copied without empty files."""

from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.store import MANIFEST, RECEIPT, read_manifest
from spark_lax.store.log.commit_log import CommitLog, attempts_in, number_of
from spark_lax.wording import listed


def read_commits(root: Location, is_writer: bool) -> dict[int, str]:
    """The attempt that won each number. A writer puts lost markers back, and finishes a dead writer's proposal."""
    # Attempts are listed before the log, so that the commit before each of them is in it.
    attempts = attempts_in(root)
    log = CommitLog(root / "commits")
    listing = log.read()
    commits = listing.commits
    # An attempt starts only after the number before its own was committed.
    last_certain = max([*commits, *(number_of(name) - 1 for name in attempts)], default=0)
    for number in range(1, last_certain + 2):
        if number in commits:
            continue
        rivals = [name for name in attempts if number_of(name) == number]
        winner = _winner_among(root, rivals, listing.proposed(number), is_certain=number <= last_certain)
        if winner is None:
            if number <= last_certain:
                raise InputError(
                    f"The store at '{root}' is damaged: nothing is left of its commit {number}, in commits/ or "
                    "attempts/. Nothing was changed. Copy the whole store again, with its empty files."
                )
            break
        commits[number] = winner
        if is_writer:
            log.confirm(winner)
    next_number = len(commits) + 1
    if is_writer and (unfinished := listing.proposed(next_number)):
        commits[next_number] = log.decide(unfinished)
    return dict(sorted(commits.items()))


def _winner_among(root: Location, rivals: list[str], proposed: str | None, is_certain: bool) -> str | None:
    """Which of the attempts at one number got it. `is_certain` says that one of them must have."""
    folders = {name: root / "attempts" / name for name in rivals}
    candidates = [name for name, folder in folders.items() if (folder / RECEIPT).exists()]
    if not candidates:
        finished = [name for name, folder in folders.items() if (folder / MANIFEST).exists()]
        # Version 1 left no receipt, so its last finished attempt counts, as a retry would make it.
        candidates = [name for name in finished if is_certain or _is_version_1(root, folders[name])]
    if proposed in candidates:
        return proposed
    if len(candidates) > 1:
        raise InputError(
            f"The store at '{root}' has lost part of commits/, and any of these in attempts/ could be the batch that "
            f"counted: {listed(candidates)}. Copy the whole store again, with its empty files, or remove all but one."
        )
    return candidates[0] if candidates else None


def _is_version_1(root: Location, folder: Location) -> bool:
    try:
        return read_manifest(root, folder, number_of(folder.name)).format_version == 1
    except (InputError, OSError):  # It is being written or removed.
        return False
