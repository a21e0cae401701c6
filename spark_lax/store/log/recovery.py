"""A store's commits, also where some markers of its log were lost, as when it is copied without empty files."""

from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.store import MANIFEST, RECEIPT, read_manifest
from spark_lax.store.log.commit_log import CommitLog, attempts_in, number_of
from spark_lax.wording import listed


def commits_of(root: Location, is_writer: bool) -> dict[int, str]:
    """A writer puts lost markers back, and finishes a commit that a dead writer had proposed."""
    # Listed before the log, so that the commit before each of these attempts is in it.
    attempts, log = attempts_in(root), CommitLog(root / "commits")
    listing = log.read()
    commits = listing.commits
    certain = max([*commits, *(number_of(name) - 1 for name in attempts)], default=0)
    for number in range(1, certain + 2):
        if number not in commits:
            own = [name for name in attempts if number_of(name) == number]
            if not (found := _committed(root, own, listing.proposed(number), number <= certain)):
                break
            commits[number] = found
            if is_writer:
                log.confirm(found)
    if len(commits) < certain:
        raise InputError(
            f"The store at '{root}' is damaged: nothing is left of its commit {number}, in commits/ or attempts/. "
            "Nothing was changed. Copy the whole store again, with its empty files."
        )
    if is_writer and (unfinished := listing.proposed(len(commits) + 1)):
        commits[len(commits) + 1] = log.decide(unfinished)
    return dict(sorted(commits.items()))


def _committed(root: Location, names: list[str], proposed: str | None, is_certain: bool) -> str | None:
    """Which of the attempts at one number got it."""
    folders = {name: root / "attempts" / name for name in names}
    whole = [name for name, folder in folders.items() if (folder / RECEIPT).exists()]
    if not whole:
        whole = [name for name, folder in folders.items() if (folder / MANIFEST).exists()]
        # Version 1 left no receipt, so its last whole attempt counts, as a retry would make it.
        whole = [name for name in whole if is_certain or _is_version_1(root, folders[name])]
    if len(whole) > 1 and proposed not in whole:
        raise InputError(
            f"The store at '{root}' has lost part of commits/, and any of these in attempts/ could be the batch that "
            f"counted: {listed(whole)}. Copy the whole store again, with its empty files, or remove all but one."
        )
    return proposed if proposed in whole else next(iter(whole), None)


def _is_version_1(root: Location, folder: Location) -> bool:
    try:
        return bool(read_manifest(root, folder, number_of(folder.name))["format_version"] == 1)
    except (InputError, OSError):  # It is being written or removed.
        return False
